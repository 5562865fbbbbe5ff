"""Wilson's interval, what repeated rows are worth, and the ROC AUC as a mean over rows."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

Z_95 = 1.959963984540054
MIN_ROWS = 20  # a score on fewer distinct rows is shown, but nothing is concluded from it
SLACK = 1e-12  # beside a limit, so that 0.9 − 0.88 is no more than 0.02


class Accuracy(TypedDict):
    """With its 95% interval. Without rows it has None, never 0 or NaN."""

    n: int
    accuracy: float | None
    low: float | None
    high: float | None
    distinct: NotRequired[int]  # pairs, or relations of the twins, where rows repeat them


def counted(cell: Mapping[str, Any]) -> int:
    """What a cell holds towards MIN_ROWS."""
    return cell.get("distinct", cell["n"])


def wilson(right: float, n: float) -> tuple[float, float]:
    # Written out because importing scipy.stats would double an audit's start-up time.
    centre = (right + Z_95**2 / 2) / (n + Z_95**2)
    half = Z_95 * (right * (n - right) / n + Z_95**2 / 4) ** 0.5 / (n + Z_95**2)
    return max(0.0, centre - half), min(1.0, centre + half)


def accuracy_of(right: float, n: int) -> Accuracy:
    if not n:
        return Accuracy(n=0, accuracy=None, low=None, high=None)
    low, high = wilson(right, n)
    return Accuracy(n=n, accuracy=right / n, low=low, high=high)


def effective_rows(right: NDArray[np.bool_], units: NDArray[np.integer]) -> float:
    """How many independent rows would give as sure an accuracy as these, which come in units.

    It is least, and then Kish's (1965) effective size, if the rows of a unit always agree.
    """
    _, codes = np.unique(units, return_inverse=True)
    sizes, n, mean = np.bincount(codes), len(right), right.mean()
    least = n**2 / (sizes**2).sum()
    spread = ((np.bincount(codes, right) - mean * sizes) ** 2).sum()
    if len(sizes) == 1 or not spread:
        return float(least)
    variance = spread / n**2 * len(sizes) / (len(sizes) - 1)
    return float(np.clip(mean * (1 - mean) / variance, least, n))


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
