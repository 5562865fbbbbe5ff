"""The probabilities that the pipeline's predicting stages stored."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.common.paths import Run
from nlibias.common.text.labels import THREE_WAY


def stored_probabilities(run: Run, test_set: str) -> NDArray[np.float32]:
    """A row per row of the test set, and a column per label of THREE_WAY."""
    return pd.read_parquet(run.predictions(test_set), columns=list(THREE_WAY)).to_numpy()
