"""Train the bag of words, and mark the training rows that it forgets or never learns."""

from typing import Any

import pandas as pd

from nlibias.common import paths
from nlibias.training.fit import fit


def main(backbone: str, seed: str) -> None:
    plan, start = paths.PLANS / "forgettables.json", paths.PRETRAINED / backbone
    training, checkpoints = fit("forgettables", plan, start, paths.TRAINING_ROWS, int(seed))
    objective: Any = training.objective
    forgettable = objective.forgettable().cpu().numpy()
    pd.DataFrame({"forgettable": forgettable}).to_parquet(paths.FORGETTABLES, index=False)
    checkpoints.clear()
    print(f"{forgettable.sum():,} of {len(forgettable):,} training rows are forgettable")
