"""Train the bag of words, and mark the training rows that it forgets or never learns."""

from typing import Any

import pandas as pd

from nlibias.runtime import paths
from nlibias.study.fitting import fitted_helper

NAME = "forgettables"


def main(backbone: str) -> None:
    with fitted_helper(NAME, NAME, paths.helper_plan(NAME), backbone) as (training, _):
        objective: Any = training.objective
        forgettable = objective.forgettable().cpu().numpy()
        pd.DataFrame({"forgettable": forgettable}).to_parquet(paths.FORGETTABLES, index=False)
    print(f"{forgettable.sum():,} of {len(forgettable):,} training rows are forgettable")
