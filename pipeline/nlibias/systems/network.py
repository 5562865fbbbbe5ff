"""A network as a system."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nlibias.core.answers import LOGIT, from_logits, probability_column
from nlibias.core.labels import ENTAILMENT
from nlibias.models.base import PairModel
from nlibias.models.loading import open_model
from nlibias.models.predict import encode_pairs, for_prediction, predict_logits
from nlibias.runtime.progress import progress
from nlibias.systems.system import CacheableSystem, Keep

_KEEP_SECONDS = 5  # about the most work that an interruption loses
_FIRST_PAIRS = 8


@dataclass
class NetworkSystem(CacheableSystem):
    """A pair that is too long is read `in_windows` and gets the answer of the window with most
    support; or else it is cut as in training, and `attrs["shortened"]` counts it."""

    model: PairModel
    in_windows: bool
    threshold: float | None = None

    may_change = False  # since a cache goes by the hash of its weights

    def __call__(self, pairs: pd.DataFrame, description: str = "Predicting") -> pd.DataFrame:
        if self.in_windows:
            return self.read(self._best_windows(pairs, description).reset_index(drop=True))
        encoded = encode_pairs(self.model, pairs)
        answers = self._answers(predict_logits(self.model, encoded, description))
        answers.attrs["shortened"] = encoded.truncated
        return answers

    def ask(self, pairs: pd.DataFrame, keep: Keep | None = None, kept: int = 0) -> pd.DataFrame:
        if keep is None:
            return self._best_windows(pairs)
        # Pairs of like length go together, and the longest first, so that no part is slow.
        lengths = pairs["premise"].str.len() + pairs["hypothesis"].str.len()
        waiting, size, parts = pairs.loc[lengths.sort_values().index[::-1]], _FIRST_PAIRS, []
        with progress("Predicting", kept + len(pairs), "pairs", kept, alone=True) as advance:
            while len(waiting):
                started = time.monotonic()
                parts.append(self._best_windows(waiting.iloc[:size]))
                keep(parts[-1])
                advance(len(parts[-1]))
                waiting = waiting.iloc[size:]
                size *= 1 + (time.monotonic() - started < _KEEP_SECONDS / 2)
        return pd.concat(parts).loc[pairs.index]

    def read(self, outputs: pd.DataFrame) -> pd.DataFrame:
        logits = outputs.drop(columns=["windows", "cut"]).to_numpy(dtype=float)
        own = {LOGIT: logits[:, self.model.labels.index(ENTAILMENT)]}
        own = own if self.model.ranks_classes_by_logit else {}
        return self._answers(logits).assign(**outputs[["windows", "cut"]], **own)

    def is_answer(self, outputs: Mapping[str, Any]) -> bool:
        names = {*map(str, range(len(self.model.labels))), "windows", "cut"}
        return outputs.keys() == names and all(isinstance(v, int | float) for v in outputs.values())

    def _best_windows(self, pairs: pd.DataFrame, description: str = "Predicting") -> pd.DataFrame:
        texts = pairs["premise"].tolist(), pairs["hypothesis"].tolist()
        encoded, counts, cut = self.model.encode_windows(*texts)
        logits = predict_logits(self.model, encoded, description)
        support = self._answers(logits)[probability_column(ENTAILMENT)].fillna(-1)
        best = support.groupby(np.repeat(np.arange(len(pairs)), counts)).idxmax()
        outputs = pd.DataFrame(logits[best], pairs.index).rename(columns=str)
        return outputs.assign(windows=counts, cut=cut)

    def _answers(self, logits: np.ndarray) -> pd.DataFrame:
        outputs = slice(1 if self.model.has_lone_score else None)
        return from_logits(logits[:, outputs], self.model.labels[outputs], self.threshold)


def open_saved(folder: Path) -> NetworkSystem:
    """Open a model that the pipeline trained. It cuts a long pair, as its training did."""
    return NetworkSystem(for_prediction(open_model(folder)), in_windows=False)
