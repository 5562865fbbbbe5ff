"""The answers that the pipeline stores: a file for each run and test set, without any text."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nlibias.runtime import paths
from nlibias.runtime.files import replacing
from nlibias.scoring.answers import PROVENANCE, from_probabilities, probabilities_of


def write_answers(path: Path, answers: pd.DataFrame, provenance: dict[str, Any]) -> None:
    """A column of probabilities per label, in the model's order, which settles any tie."""
    probabilities, names = probabilities_of(answers)
    table = pd.DataFrame(probabilities.astype(np.float32), columns=names)
    table = table[list(answers.attrs["labels"])]
    table.attrs = {PROVENANCE: provenance}
    with replacing(path) as temporary:
        table.to_parquet(temporary, index=False)


def read_answers(run: paths.Run, test_set: str) -> pd.DataFrame:
    table = pd.read_parquet(run.predictions(test_set))
    return from_probabilities(table.to_numpy(), tuple(table.columns))
