"""Resampling by premise, for intervals on paired differences.

About three hypotheses share each premise, so rows are not independent: whole premises are
drawn. Every score of one test set sees the same draws, so any difference between two sets
of replicates is paired.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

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
    """How often each unit is drawn, a column per resample. Column 0 takes each unit once."""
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
        """Each system's mean over the chosen rows: (systems, rows) → (systems, 1 + resamples).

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
