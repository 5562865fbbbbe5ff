"""Score pairs with a network. A premise that does not fit is read in overlapping windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from nlibias.auditing.systems.answers import from_logits, probability_column
from nlibias.common.text.labels import ENTAILMENT
from nlibias.common.text.words import words
from nlibias.models.base import Encoded, PairModel
from nlibias.models.predict import predict_logits
from nlibias.models.transformer import PromptModel, Transformer

T = TypeVar("T")

# For each pair: its number of windows, and whether its hypothesis had to be cut even so.
Windowed = tuple[Encoded, list[int], list[bool]]


def windows(items: list[T], size: int) -> list[list[T]]:
    """Neighbours share a quarter, so that any span of that length is whole in some window."""
    last = max(0, len(items) - size)
    return [items[start : start + size] for start in (*range(0, last, size - size // 4), last)]


@dataclass
class NetworkScorer:
    model: PairModel
    labels: tuple[str, ...]
    threshold: float | None

    def __call__(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """Each pair's answer is that of its window with most support."""
        encode = _in_tokens if isinstance(self.model, Transformer) else _in_words
        texts = pairs["premise"].tolist(), pairs["hypothesis"].tolist()
        encoded, counts, cut = encode(self.model, *texts)
        answers = from_logits(predict_logits(self.model, encoded), self.labels, self.threshold)
        support = answers[probability_column(ENTAILMENT)].fillna(-1)
        best = support.groupby(np.repeat(np.arange(len(pairs)), counts)).idxmax()
        return answers.loc[best].reset_index(drop=True).assign(windows=counts, cut=cut)


def _in_tokens(model: Any, premises: Sequence[str], hypotheses: Sequence[str]) -> Windowed:
    tokens = model.tokens
    if isinstance(model, PromptModel):
        hypotheses = [f" {text}" for text in hypotheses]
    firsts, seconds, counts, cut = [], [], [], []
    for first, second in zip(tokens.ids(premises), tokens.ids(hypotheses), strict=True):
        parts = windows(first, max(tokens.room - len(second), tokens.room // 8, 1))
        firsts += parts
        seconds += [second] * len(parts)
        counts.append(len(parts))
        cut.append(len(parts[0]) + len(second) > tokens.room)
    return tokens.join(firsts, seconds), counts, cut


def _in_words(model: Any, premises: Sequence[str], hypotheses: Sequence[str]) -> Windowed:
    """A sentence model reads each text alone, up to a number of words."""
    parts = [windows(words(premise), model.max_length) for premise in premises]
    counts = [len(part) for part in parts]
    firsts = [" ".join(window) for part in parts for window in part]
    seconds = [text for text, count in zip(hypotheses, counts, strict=True) for _ in range(count)]
    cut = [len(words(text)) > model.max_length for text in hypotheses]
    return model.encode(firsts, seconds), counts, cut
