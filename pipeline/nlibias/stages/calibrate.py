"""Shift one baseline's entailment logit by overlap, as fitted on mismatched dev."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from nlibias.common import paths
from nlibias.common.files import write_json
from nlibias.common.params import load_settings
from nlibias.common.settings import BASELINE, CALIBRATED
from nlibias.common.text.labels import THREE_WAY
from nlibias.evaluation.calibration import fit_shift
from nlibias.evaluation.stored import stored_probabilities


def main(backbone: str, seed: str) -> None:
    settings = load_settings()
    baseline, run = (paths.Run(backbone, method, int(seed)) for method in (BASELINE, CALIBRATED))
    shift = fit_shift(
        pd.read_parquet(paths.pairs(paths.MISMATCHED)),
        stored_probabilities(baseline, paths.MISMATCHED),
        THREE_WAY,
        budget=settings.runs.calibrate.budget,
    )
    write_json(run.under(paths.PREDICTIONS) / "shift.json", asdict(shift))
    for name, path in paths.test_sets(settings.datasets).items():
        overlap = pd.read_parquet(path, columns=["overlap"])["overlap"].to_numpy()
        shifted = shift.apply(stored_probabilities(baseline, name), THREE_WAY, overlap)
        table = pd.DataFrame(shifted.astype(np.float32), columns=THREE_WAY)
        table.to_parquet(run.predictions(name), index=False)
    print(f"{run}: shift = {shift.intercept} {shift.slope:+} × overlap")
