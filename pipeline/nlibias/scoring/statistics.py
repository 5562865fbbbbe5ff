"""The statistics under every score: Wilson's interval, the AUC, a sign test and a bootstrap."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Z_95 = 1.959963984540054


def wilson(right: float, n: float) -> tuple[float, float]:
    # Written out because importing scipy.stats would double an audit's start-up time.
    centre = (right + Z_95**2 / 2) / (n + Z_95**2)
    half = Z_95 * (right * (n - right) / n + Z_95**2 / 4) ** 0.5 / (n + Z_95**2)
    return max(0.0, centre - half), min(1.0, centre + half)


def placements(support: NDArray[np.floating], entailed: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return, for each row, the share of the other class's rows that it is rightly ranked against.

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


_EXACT_WORK = 2e7  # past this many additions the normal curve is as good


def sign_test(changes: NDArray[np.integer], units: ArrayLike) -> float:
    """Return the chance of so large a sum, if each unit's changes could as well have gone the other
    way.

    `changes` is +1, −1 or 0 for each row. With one row in each unit, this is McNemar's exact
    test, one-sided.
    """
    changed = changes != 0
    codes, _ = pd.factorize(np.asarray(units)[changed])
    nets = np.bincount(codes, changes[changed]).astype(np.int64)
    sizes = np.abs(nets[nets != 0])
    if len(sizes) * sizes.sum() > _EXACT_WORK:
        return math.erfc((nets.sum() - 1) / math.sqrt(2 * (sizes**2).sum())) / 2
    chances = np.ones(1)  # of each sum of the sizes that come out positive
    for size in sizes:
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    return min(1.0, float(chances[nets[nets > 0].sum() :].sum()))


RESAMPLES = 1000
_CHUNK = 20_000  # premises per matrix product, which bounds the memory


class Interval(NamedTuple):
    """An estimate and its 95% percentile interval."""

    value: float
    low: float
    high: float


def interval(replicates: NDArray[np.floating]) -> Interval:
    """Summarise replicates whose first entry is the estimate on the data as it is."""
    drawn = replicates[1:][np.isfinite(replicates[1:])]
    low, high = np.percentile(drawn, [2.5, 97.5]) if len(drawn) else (np.nan, np.nan)
    return Interval(float(replicates[0]), float(low), float(high))


def _draws(units: int, resamples: int, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Return how often each unit is drawn, a column per resample. Column 0 takes each unit once."""
    counts = np.ones((resamples + 1, units), dtype=np.uint8)
    for row in counts[1:]:
        row[:] = np.bincount(rng.integers(units, size=units), minlength=units)
    return np.ascontiguousarray(counts.T)


class PremiseBootstrap:
    """Seeded resamples of one test set."""

    def __init__(self, premises: pd.Series, resamples: int, bundles: int | None = None) -> None:
        codes, distinct = pd.factorize(premises)
        units = min(len(distinct), bundles or len(distinct))
        self.premises = codes % units
        self._counts = _draws(units, resamples, np.random.default_rng(0))

    def means(self, values: NDArray, rows: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Return each system's mean over the chosen rows: (systems, rows) → (systems, 1 +
        resamples).

        A resample that holds none of the rows gives NaN.
        """
        present, premise = np.unique(self.premises[rows], return_inverse=True)
        weights = [None, *(system[rows] for system in values)]
        sums = np.stack([np.bincount(premise, weight, len(present)) for weight in weights])
        totals = np.zeros((len(sums), self._counts.shape[1]))
        for start in range(0, len(present), _CHUNK):
            part = slice(start, start + _CHUNK)
            totals += sums[:, part] @ self._counts[present[part]].astype(np.float64)
        with np.errstate(invalid="ignore"):
            return totals[1:] / totals[0]
