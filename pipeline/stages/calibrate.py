"""Step 7. Shift one baseline's answers in data/predictions by a threshold for each overlap.

This control is in neither paper. `fit_calibration` fits it on the dev set, as `calibrate --budget`
would.
"""

import pandas as pd

from nlibias.core.answers import provenance_of
from nlibias.core.plan import BASELINE, CALIBRATED
from nlibias.reading.pairs import load_pairs
from nlibias.runtime import paths
from nlibias.runtime.files import sha256, write_json
from nlibias.scoring.calibration import Aim, SystemAnswers, SystemRecord, fit_calibration
from nlibias.study.data.stage_files import filled, read_answers, read_plan, write_answers


def main(backbone: str, seed: str) -> None:
    baseline, run = (paths.Run(backbone, method, int(seed)) for method in (BASELINE, CALIBRATED))
    plan = read_plan("calibrate", backbone)
    dev = load_pairs(paths.pairs(plan["dev"]), documents=True)
    system = SystemRecord.of(str(baseline), provenance_of(baseline.predictions(dev.table.name)))
    answers = read_answers(baseline, dev.table.name)
    aim = Aim(budget=plan["budget"])
    calibration = fit_calibration(dev, [SystemAnswers(system, answers)], aim)
    write_json(run.under(paths.PREDICTIONS) / "calibration.json", calibration.as_json())

    system.name, system.calibration = str(run), calibration.shift
    for name, path in filled(plan["test_sets"]).items():
        pairs = pd.read_parquet(path, columns=["premise", "hypothesis"])
        answers = calibration.apply(read_answers(baseline, name), pairs, str(baseline))
        rows = {"pairs_hash": sha256(path), "sample": plan["samples"].get(name)}
        write_answers(run.predictions(name), answers, system.as_json() | rows)
    print(f"{run}: shift = {calibration.shift}")
