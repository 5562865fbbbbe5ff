"""Intervals that cover the luck of training as well as the choice of test rows.

The seeds' part is a t interval with Welch and Satterthwaite's degrees of freedom. The rows' part
is resampled. The two are squared and added (Zou and Donner 2008): to count the rows among the
degrees of freedom would shrink the interval just when three seeds agree by chance.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from nlibias.scoring.estimates import reach_of

_ROUNDING = 2e-6  # of stored scores. An interval that ends at zero must not seem to exclude it.


class Covers(StrEnum):
    """What an interval allows for."""

    SEEDS = "rows and seeds"
    BORROWED = "borrowed variance"  # a side with one seed is taken to vary as the others do
    ROWS = "rows only"  # every side has one seed
    UNTRAINED = "rows, nothing trained"  # so no seed could matter

    @property
    def mark(self) -> str:
        """The words for it on a page. A CSV file has the value."""
        return "seed variance assumed" if self == Covers.BORROWED else self.value


class Measured(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float
    covers: Covers


@dataclass(frozen=True)
class Seeded:
    """A statistic of one backbone and method. Arithmetic is within each seed."""

    n: int  # the rows of the smallest score in it
    values: NDArray[np.float64]  # one for each seed
    replicates: NDArray[np.float64]  # the mean over seeds, and then that in each resample of rows
    is_trained: bool = True
    units: float = math.inf  # the effective number of premises that were resampled

    def __add__(self, other: Self) -> Self:
        return replace(
            self,
            n=min(self.n, other.n),
            units=min(self.units, other.units),
            values=self.values + other.values,
            replicates=self.replicates + other.replicates,
        )

    def __mul__(self, factor: float) -> Self:
        return replace(self, values=self.values * factor, replicates=self.replicates * factor)


Term = tuple[float, Seeded]  # with its weight


def _seeds_reach(terms: Sequence[Term]) -> tuple[float, Covers]:
    """Half the width of the t interval."""
    trained = [(weight, each.values) for weight, each in terms if each.is_trained]
    several = [(weight, values) for weight, values in trained if len(values) > 1]
    if not several:
        return 0.0, Covers.ROWS if trained else Covers.UNTRAINED
    borrowers = sum(weight**2 for weight, values in trained if len(values) == 1)
    freedoms = np.array([len(values) - 1 for _, values in several])
    factors = np.array([weight**2 / len(values) for weight, values in several])
    # A borrowed variance is the same estimate again, so it brings no degrees of freedom.
    factors += borrowers * freedoms / freedoms.sum()
    variances = factors * [values.var(ddof=1) for _, values in several]
    covers = Covers.BORROWED if borrowers else Covers.SEEDS
    if not (total := variances.sum()):
        return 0.0, covers
    freedom = 1 / ((variances / total) ** 2 / freedoms).sum()
    return float(stdtrit(freedom, 0.975) * math.sqrt(total)), covers


def with_seeds(terms: Sequence[Term], below: float, above: float) -> Measured:
    """Return the weighted sum of the terms' means, given how far its interval over rows reaches."""
    value = float(sum(weight * each.values.mean() for weight, each in terms))
    reach, covers = _seeds_reach(terms)
    ends = value - math.hypot(below, reach), value + math.hypot(above, reach)
    low, high = (0.0 if abs(end) < _ROUNDING else end for end in ends)
    return Measured(value, low, high, covers)


def combine(terms: Sequence[Term]) -> Measured:
    """Return the weighted sum, paired over the rows. The terms' seeds count as independent."""
    replicates = np.sum([weight * each.replicates for weight, each in terms], axis=0)
    n, units = min(each.n for _, each in terms), min(each.units for _, each in terms)
    reach = reach_of(replicates, n, units) or 1.0  # too few premises rule nothing out
    return with_seeds(terms, reach, reach)
