"""Intervals that cover the luck of training as well as the choice of test rows.

Models that go on from one baseline share its luck, and are said to have the same **lineage**. They
are compared seed by seed, and the seeds' part of the interval is a t interval of the differences.
Between independently trained models it has Welch and Satterthwaite's degrees of freedom.

The rows' part is resampled. The two parts are squared and added (Zou and Donner 2008): to count the
rows among the degrees of freedom would shrink the interval just when three seeds agree by chance.
"""

import math
from collections import defaultdict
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
    BORROWED = "borrowed variance"  # a term with one seed is taken to vary as the others do
    ROWS = "rows only"  # every term has one seed, or one pair of models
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
    """A statistic with a value for each seed. Arithmetic is within each seed."""

    n: int  # the rows of the smallest score in it
    values: NDArray[np.float64]
    replicates: NDArray[np.floating]  # for each seed, its value and then that in each resample
    lineages: tuple[str, ...]  # one for each seed; none for a model that took no training step
    units: float = math.inf  # the effective number of premises that were resampled
    limits: tuple[float, float] = (0.0, 1.0)  # the least and the most that it can be

    def of_lineages(self, lineages: Sequence[str]) -> Self:
        """Return it for these of its seeds alone, in this order."""
        if tuple(lineages) == self.lineages:
            return self
        seeds = [self.lineages.index(lineage) for lineage in lineages]
        values, replicates = self.values[seeds], self.replicates[seeds]
        return replace(self, values=values, replicates=replicates, lineages=tuple(lineages))

    def shared_lineages(self, other: Self) -> list[str]:
        return [lineage for lineage in self.lineages if lineage in other.lineages]

    def __add__(self, other: Self) -> Self:
        """Add seed by seed, on the seeds that both have."""
        shared = self.shared_lineages(other)
        first, second = self.of_lineages(shared), other.of_lineages(shared)
        return replace(
            first,
            n=min(self.n, other.n),
            units=min(self.units, other.units),
            values=first.values + second.values,
            replicates=first.replicates + second.replicates,
            limits=(self.limits[0] + other.limits[0], self.limits[1] + other.limits[1]),
        )

    def __mul__(self, factor: float) -> Self:
        low, high = sorted(limit * factor for limit in self.limits)
        values, replicates = self.values * factor, self.replicates * factor
        return replace(self, values=values, replicates=replicates, limits=(low, high))


Term = tuple[float, Seeded]  # with its weight


def contrast_terms(first: Seeded, second: Seeded, weight: float = 1.0) -> list[Term]:
    """Return the terms of `first` minus `second`: one if their seeds can be paired, else two."""
    if first.shared_lineages(second):
        return [(weight, first + second * -1)]
    return [(weight, first), (-weight, second)]


def _summed_by_seed(terms: Sequence[Term]) -> list[Term]:
    """Make one term of those that have the same lineages, and leave out untrained models."""
    alike: dict[frozenset[str], list[Term]] = defaultdict(list)
    for weight, statistic in terms:
        if statistic.lineages:
            alike[frozenset(statistic.lineages)].append((weight, statistic))
    summed = []
    for group in alike.values():
        weights = np.array([weight for weight, _ in group])
        scale = max(weights[weights > 0].sum(), -weights[weights < 0].sum())
        parts = [statistic * (weight / scale if scale else 1) for weight, statistic in group]
        summed.append((float(scale), sum(parts[1:], parts[0])))
    return summed


def _seeds_reach(terms: Sequence[Term]) -> tuple[float, Covers]:
    """Return half the width of the t interval, and what it covers."""
    trained = _summed_by_seed(terms)
    several = [(weight, term.values) for weight, term in trained if len(term.values) > 1]
    if not several:
        return 0.0, Covers.ROWS if trained else Covers.UNTRAINED
    freedoms = np.array([len(values) - 1 for _, values in several])
    variances = np.array([values.var(ddof=1) for _, values in several])
    pooled = math.sqrt(np.average(variances, weights=freedoms))
    covers = Covers.BORROWED if len(several) < len(trained) else Covers.SEEDS

    # Where terms share only some of their lineages, those seeds are taken to move together.
    deviations: dict[str, float] = defaultdict(float)
    for weight, term in trained:
        deviation = term.values.std(ddof=1) if len(term.values) > 1 else pooled
        for lineage in term.lineages:
            deviations[lineage] += weight * deviation / len(term.values)
    if not (error := math.hypot(*deviations.values())):
        return 0.0, covers
    if len(deviations) < sum(len(term.values) for _, term in trained):
        return float(stdtrit(freedoms.min(), 0.975) * error), covers

    # A borrowed variance is the same estimate again, so it brings no degrees of freedom.
    borrowed = sum(weight**2 for weight, term in trained if len(term.values) == 1)
    factors = [weight**2 / len(values) for weight, values in several]
    shares = (factors + borrowed * freedoms / freedoms.sum()) * variances / error**2
    return float(stdtrit(1 / (shares**2 / freedoms).sum(), 0.975) * error), covers


def with_seeds(terms: Sequence[Term], below: float, above: float) -> Measured:
    """Return the weighted sum of the terms' means, given how far its interval over rows reaches."""
    value = float(sum(weight * term.values.mean() for weight, term in terms))
    reach, covers = _seeds_reach(terms)
    limits = np.sum([sorted(weight * end for end in term.limits) for weight, term in terms], axis=0)
    ends = np.clip([value - math.hypot(below, reach), value + math.hypot(above, reach)], *limits)
    low, high = (0.0 if abs(end) < _ROUNDING else float(end) for end in ends)
    return Measured(value, low, high, covers)


def combine(terms: Sequence[Term]) -> Measured:
    """Return the weighted sum, paired over the rows, and over seeds with the same lineages."""
    means = [weight * term.replicates.mean(axis=0, dtype=float) for weight, term in terms]
    n, units = min(term.n for _, term in terms), min(term.units for _, term in terms)
    reach = reach_of(np.sum(means, axis=0), n, units) or math.inf  # too few premises
    return with_seeds(terms, reach, reach)
