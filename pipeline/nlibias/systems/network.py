"""A network as a system."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.core.answers import LOGIT, from_logits, highest_of_each, rejecting, softmax
from nlibias.core.labels import ENTAILMENT
from nlibias.models.base import PairModel
from nlibias.models.encoded import Encoded
from nlibias.models.loading import open_model
from nlibias.models.predict import encode_pairs, for_prediction, predict_logits
from nlibias.runtime.progress import progress
from nlibias.systems.system import CacheableSystem, Keep

_KEEP_SECONDS = 5  # about the most work that an interruption loses
_FIRST_PAIRS = 8


@dataclass
class NetworkSystem(CacheableSystem):
    """A long premise is read `in_windows`, and gets the answer of the window with most support. A
    hypothesis that is too long for that is not supported, since a part of it would pass unread.

    Or else a long pair is cut as in training, and `attrs["shortened"]` counts it.
    """

    model: PairModel
    in_windows: bool
    threshold: float | None = None

    may_change = False  # since a cache goes by the hash of its weights

    def __call__(self, pairs: pd.DataFrame, description: str = "Predicting") -> pd.DataFrame:
        if self.in_windows:
            return self._with_details(*self._best_windows(pairs, description))
        return self.answer(encode_pairs(self.model, pairs), description)

    def answer(self, encoded: Encoded, description: str) -> pd.DataFrame:
        """Return the answers to pairs that are encoded already, and cut if they were too long."""
        answers = self._answers(predict_logits(self.model, encoded, description))
        answers.attrs["shortened"] = encoded.truncated
        return answers

    def ask(self, pairs: pd.DataFrame, keep: Keep | None = None, kept: int = 0) -> pd.DataFrame:
        if keep is None:
            return self._outputs(pairs)
        # Pairs of like length go together, and the longest first, so that no part is slow.
        lengths = pairs["premise"].str.len() + pairs["hypothesis"].str.len()
        waiting, size, parts = pairs.loc[lengths.sort_values().index[::-1]], _FIRST_PAIRS, []
        with progress("Predicting", kept + len(pairs), "pairs", kept, alone=True) as advance:
            while len(waiting):
                started = time.monotonic()
                parts.append(self._outputs(waiting.iloc[:size]))
                keep(parts[-1])
                advance(len(parts[-1]))
                waiting = waiting.iloc[size:]
                size *= 1 + (time.monotonic() - started < _KEEP_SECONDS / 2)
        return pd.concat(parts).loc[pairs.index]

    def read(self, outputs: pd.DataFrame) -> pd.DataFrame:
        logits = outputs.drop(columns=["windows", "cut"]).to_numpy(dtype=float)
        return self._with_details(logits, outputs["windows"].to_numpy(), outputs["cut"].to_numpy())

    def is_answer(self, outputs: Mapping[str, Any]) -> bool:
        names = {*map(str, range(len(self.model.labels))), "windows", "cut"}
        return outputs.keys() == names and all(isinstance(v, int | float) for v in outputs.values())

    def _best_windows(
        self, pairs: pd.DataFrame, description: str = "Predicting"
    ) -> tuple[NDArray, NDArray, NDArray]:
        """Return the logits of each pair's best window, its number of windows, and whether its
        hypothesis was cut."""
        texts = pairs["premise"].tolist(), pairs["hypothesis"].tolist()
        encoded, counts, cut = self.model.encode_windows(*texts)
        logits = predict_logits(self.model, encoded, description)
        if len(logits) > len(pairs):
            support = softmax(logits)[:, self.model.labels.index(ENTAILMENT)]
            logits = logits[highest_of_each(support, counts)]
        return logits, np.array(counts, dtype=np.int64), np.array(cut, dtype=bool)

    def _outputs(self, pairs: pd.DataFrame) -> pd.DataFrame:
        logits, counts, cut = self._best_windows(pairs)
        return pd.DataFrame(logits, pairs.index).rename(columns=str).assign(windows=counts, cut=cut)

    def _with_details(self, logits: NDArray, windows: NDArray, cut: NDArray) -> pd.DataFrame:
        own = {LOGIT: logits[:, self.model.labels.index(ENTAILMENT)].astype(float)}
        own = own if self.model.ranks_classes_by_logit else {}
        answers = self._answers(logits, windows=windows, cut=cut, **own)
        return rejecting(answers, cut.astype(bool))

    def _answers(self, logits: NDArray, **further: NDArray) -> pd.DataFrame:
        outputs = slice(1 if self.model.has_lone_score else None)
        labels = self.model.labels[outputs]
        return from_logits(logits[:, outputs], labels, self.threshold, **further)


def open_saved(folder: Path) -> NetworkSystem:
    """Open a model that the pipeline trained. It cuts a long pair, as its training did."""
    return NetworkSystem(for_prediction(open_model(folder)), in_windows=False)
