"""A network as a system."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from nlibias.core.labels import ENTAILMENT
from nlibias.models.base import Encoded, PairModel
from nlibias.models.loading import open_model
from nlibias.models.predict import encode_pairs, for_prediction, predict_logits
from nlibias.scoring.answers import from_logits, probability_column


@dataclass
class NetworkSystem:
    """A pair that is too long is read `in_windows` and gets the answer of the window with most
    support; or else it is cut as in training, and `attrs["shortened"]` counts it."""

    model: PairModel
    in_windows: bool
    threshold: float | None = None

    def __call__(self, pairs: pd.DataFrame, description: str = "Predicting") -> pd.DataFrame:
        if not self.in_windows:
            encoded = encode_pairs(self.model, pairs)
            answers = self._answers(encoded, description)
            answers.attrs["shortened"] = encoded.truncated
            return answers
        texts = pairs["premise"].tolist(), pairs["hypothesis"].tolist()
        encoded, counts, cut = self.model.encode_windows(*texts)
        answers = self._answers(encoded, description)
        support = answers[probability_column(ENTAILMENT)].fillna(-1)
        best = support.groupby(np.repeat(np.arange(len(pairs)), counts)).idxmax()
        return answers.loc[best].reset_index(drop=True).assign(windows=counts, cut=cut)

    def _answers(self, encoded: Encoded, description: str) -> pd.DataFrame:
        outputs = slice(1 if self.model.has_lone_score else None)
        logits = predict_logits(self.model, encoded, description)
        return from_logits(logits[:, outputs], self.model.labels[outputs], self.threshold)


def open_system(
    source: str | Path,
    *,
    in_windows: bool,
    labels: Sequence[str] = (),
    threshold: float | None = None,
    trust_remote_code: bool = False,
) -> NetworkSystem:
    """Any trained model that `open_model` opens, made ready to predict."""
    model = open_model(source, labels=labels, trust_remote_code=trust_remote_code)
    return NetworkSystem(for_prediction(model), in_windows, threshold)
