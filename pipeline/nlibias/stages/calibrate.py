"""Calibrate one baseline on the dev set, as `nlibias calibrate` would, and shift its answers."""

from dataclasses import asdict

import pandas as pd

from nlibias.auditing.calibrating import calibrate
from nlibias.auditing.subjects import Subject
from nlibias.auditing.test_sets import load_test_sets
from nlibias.core.plan import BASELINE, CALIBRATED
from nlibias.runtime import paths
from nlibias.runtime.files import sha256, write_json
from nlibias.study.params import load_settings
from nlibias.study.predictions import read_answers, write_answers
from nlibias.study.test_sets import listed_test_sets
from nlibias.systems.calibration import Calibration
from nlibias.systems.provenance import provenance_of


def main(backbone: str, seed: str) -> None:
    baseline, run = (paths.Run(backbone, method, int(seed)) for method in (BASELINE, CALIBRATED))
    settings = load_settings()
    [dev] = load_test_sets([paths.pairs(settings.splits.dev)], [])
    subject = Subject.of(str(baseline), provenance_of(baseline.predictions(dev.name)))
    subject.answers[dev.name] = read_answers(baseline, dev.name)
    file = run.under(paths.PREDICTIONS) / "calibration.json"
    write_json(file, calibrate(dev, subject, settings.runs.calibrate.budget))

    calibration = Calibration.read(file)
    shift = calibration.shift
    provenance = subject.describe() | {"name": str(run), "calibration": asdict(shift)}
    for name, path in listed_test_sets().items():
        pairs = pd.read_parquet(path, columns=["premise", "hypothesis"])
        answers = calibration.apply(read_answers(baseline, name), pairs, str(baseline))
        rows = {"pairs_hash": sha256(path), "sample": settings.sample_size(backbone, name)}
        write_answers(run.predictions(name), answers, provenance | rows)
    print(f"{run}: shift = {shift.intercept} {shift.slope:+} × overlap")
