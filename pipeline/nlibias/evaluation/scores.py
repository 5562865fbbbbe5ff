"""The one scorer: from gold labels and predictions to accuracies, cells and AUC."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from nlibias.common.text.labels import BINARY, ENTAILMENT, NON_ENTAILMENT
from nlibias.common.text.words import BINS

Z_95 = 1.959963984540054
MIN_ROWS = 20  # a score on fewer rows is shown, but nothing is concluded from it
LOW_BINS, HIGH_BINS = BINS[:3], BINS[-2:]  # under 40% overlap; 80% or more


class Cell(TypedDict):
    """An accuracy with its 95% Wilson interval. An empty cell has None, never 0 or NaN."""

    n: int
    accuracy: float | None
    low: float | None
    high: float | None


def wilson(right: float, n: int) -> tuple[float, float]:
    # Written out because importing scipy.stats would double an audit's start-up time.
    centre = (right + Z_95**2 / 2) / (n + Z_95**2)
    half = Z_95 * (right * (n - right) / n + Z_95**2 / 4) ** 0.5 / (n + Z_95**2)
    return max(0.0, centre - half), min(1.0, centre + half)


def cell(correct: NDArray[np.bool_] | None, rows: NDArray[np.bool_]) -> Cell:
    """The accuracy on the chosen rows. Without predictions, only their count."""
    n = int(rows.sum())
    if correct is None or n == 0:
        return Cell(n=n, accuracy=None, low=None, high=None)
    right = int(correct[rows].sum())
    low, high = wilson(right, n)
    return Cell(n=n, accuracy=right / n, low=low, high=high)


def placements(support: NDArray[np.floating], entailed: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each row, the share of the other class's rows that it is rightly ranked against.

    Ties count a half. The mean over either class is the ROC AUC (DeLong et al. 1988).
    """

    def share_below(values: NDArray[np.floating], others: NDArray[np.floating]) -> ArrayLike:
        others = np.sort(others)
        below = np.searchsorted(others, values, "left") + np.searchsorted(others, values, "right")
        return below / (2 * len(others))

    result = np.empty(len(support))
    result[entailed] = share_below(support[entailed], support[~entailed])
    result[~entailed] = share_below(-support[~entailed], -support[entailed])
    return result


def auc(support: NDArray[np.floating], entailed: NDArray[np.bool_]) -> float | None:
    """The ROC AUC of the entailment score; None unless both labels occur."""
    if entailed.all() or not entailed.any():
        return None
    return float(placements(support, entailed)[entailed].mean())


@dataclass(frozen=True)
class Predictions:
    """One system's answers, in the order of the rows that it was given."""

    labels: NDArray[Any]
    support: NDArray[np.floating] | None  # rises with P(entailment); None if only labels are known
    three_way: bool

    @classmethod
    def from_probabilities(
        cls, probabilities: NDArray[np.floating], names: tuple[str, ...]
    ) -> "Predictions":
        """Take the argmax before any merging: adding two probabilities first gives other labels."""
        labels = np.array(names, dtype=object)[probabilities.argmax(axis=1)]
        return cls(labels, probabilities[:, names.index(ENTAILMENT)], NON_ENTAILMENT not in names)


@dataclass(frozen=True)
class Marks:
    """Which rows one system got right."""

    correct: NDArray[np.bool_]  # three-way when both sides have three labels, else binary
    correct_binary: NDArray[np.bool_]
    support: NDArray[np.floating] | None
    three_way: bool
    collapsed: bool  # one label for every row


def is_entailed(pairs: pd.DataFrame) -> NDArray[np.bool_]:
    return (pairs["label"] == ENTAILMENT).to_numpy(dtype=bool)


def mark(pairs: pd.DataFrame, predictions: Predictions) -> Marks:
    binary = (predictions.labels == ENTAILMENT) == is_entailed(pairs)
    three_way = predictions.three_way and not (pairs["label"] == NON_ENTAILMENT).any()
    correct = predictions.labels == pairs["label"].to_numpy(dtype=object) if three_way else binary
    collapsed = len(pairs) > 1 and bool((predictions.labels == predictions.labels[0]).all())
    return Marks(correct, binary, predictions.support, three_way, collapsed)


def by_label(
    entailed: NDArray[np.bool_], marks: Marks | None, rows: NDArray[np.bool_]
) -> dict[str, Any]:
    """The two cells of the chosen rows, one per binary gold label."""
    correct = None if marks is None else marks.correct_binary
    sides = (rows & entailed, rows & ~entailed)
    return {label: cell(correct, side) for label, side in zip(BINARY, sides, strict=True)}


def overlap_cells(pairs: pd.DataFrame, marks: Marks | None) -> dict[str, dict[str, Any]]:
    """All seven bins, each with its two cells and its AUC."""
    entailed = is_entailed(pairs)
    support = None if marks is None else marks.support
    result = {}
    for name in BINS:
        rows = (pairs["bin"] == name).to_numpy(dtype=bool)
        area = None if support is None else auc(support[rows], entailed[rows])
        result[name] = {**by_label(entailed, marks, rows), "auc": area}
    return result
