"""A measured value with its interval, the table of such values, and every guard on them.

Related rows rise and fall together, so it is their groups that count as independent **units**.
This module alone decides when there are too few rows or units to conclude anything, and how much
wider an interval is for their being few.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.core.labels import BINARY
from nlibias.core.words import BINS
from nlibias.runtime.records import Record
from nlibias.scoring.slices import ALL, AUC, BALANCED, BIN, BY_LABEL
from nlibias.scoring.statistics import Z_95, Interval, interval, wilson

MIN_ROWS = 20  # a score on fewer distinct rows is shown, but nothing is concluded from it
MIN_UNITS = 10  # with fewer, the spread between them is not known
SLACK = 1e-12  # beside a limit, so that 0.9 − 0.88 is no more than 0.02
_FEW_REPEATS = 1.1  # a mean number of copies, up to which rows are as good as independent
_MANY_UNITS = 1000  # from which Student's t is as good as the normal curve
_Z_ONE_SIDED = 1.6448536269514722


class Accuracy(Record):
    """An estimated share as the records store it. Without rows it has None, never 0 or NaN."""

    n: int
    accuracy: float | None
    low: float | None
    high: float | None
    distinct: int | None = None  # pairs, or relations of the twins, where rows repeat them
    independent: float | None = None  # rows that would give this interval, where those are fewer

    @property
    def counted(self) -> int:
        """The rows that count towards MIN_ROWS."""
        return self.distinct or self.n

    @property
    def right(self) -> Interval:
        """The share that is right, with its interval. It must have been measured."""
        assert self.accuracy is not None and self.low is not None and self.high is not None
        return Interval(self.accuracy, self.low, self.high)

    @property
    def wrong(self) -> Interval:
        value, low, high = self.right
        return Interval(1 - value, 1 - high, 1 - low)


class Difference(Record):
    """A paired difference as the records store it. On too few rows it has no interval."""

    n: int
    value: float | None
    low: float | None
    high: float | None
    p: float

    added_later: ClassVar = {"n": 0, "p": 1.0}

    @property
    def interval(self) -> Interval | None:
        if self.value is None or self.low is None or self.high is None:
            return None
        return Interval(self.value, self.low, self.high)


class Key(NamedTuple):
    """Which score of a test set: a measure, on a slice, for one gold label or for all."""

    measure: str
    by: str = ALL
    name: str = ""
    label: str = ""


@dataclass(frozen=True)
class Estimate:
    """A value on n rows, with its 95% interval. What cannot be measured is None."""

    n: int
    value: float | None = None
    low: float | None = None
    high: float | None = None
    # The value, and then its value in each resample. All of a test set's scores share the draws.
    replicates: NDArray[np.float64] | None = field(default=None, repr=False)
    cell: Key | None = None  # of a worst cell: which it is
    distinct: int | None = None  # pairs or relations, where the rows repeat them
    independent: float | None = None  # rows that would give its interval, where those are fewer
    units: float = math.inf  # the effective number of those that were resampled

    @classmethod
    def of_count(cls, right: float, n: int, replicates: NDArray | None = None) -> "Estimate":
        """Return the share that so many are of n independent rows, with Wilson's interval."""
        return cls(n, right / n, *wilson(right, n), replicates) if n else cls(0)

    @classmethod
    def of_rows(
        cls,
        right: NDArray[np.bool_],
        copies: NDArray[np.integer] | None = None,
        groupings: Iterable[NDArray[np.integer]] = (),
    ) -> "Estimate":
        """Return the share of rows that are right. Rows with equal `copies` count as one.

        Its interval allows for those, and for the `groupings` of related rows.
        """
        share, worth = cls.of_count(int(right.sum()), len(right)), float(len(right))
        if copies is not None and _are_repeated(copies):
            share = replace(share, distinct=len(pd.unique(copies)))
            worth = effective_rows(right, copies)
        by_each = (effective_rows(right, units) for units in groupings if _are_repeated(units))
        worth = min(worth, jointly_worth(len(right), by_each))
        if worth == len(right):
            return share
        low, high = wilson(right.mean() * worth, worth)
        return replace(share, low=float(low), high=float(high), independent=round(worth, 2))

    @classmethod
    def of_crossed_rows(
        cls, right: NDArray[np.bool_], groupings: Iterable[NDArray[np.integer]], inflation: float
    ) -> "Estimate":
        """Return the share of rows that are right, where each belongs to several kinds of unit.

        `inflation` multiplies the variance for any further reason.
        """
        n, counts = len(right), ((codes, len(pd.unique(codes))) for codes in groupings)
        by_each = (
            effective_rows(right, codes) / student(count) ** 2
            for codes, count in counts
            if count < n
        )
        worth = max(1, int(jointly_worth(n, by_each) / inflation))
        return cls(n, float(right.mean()), *wilson(float(right.mean()) * worth, worth))

    @classmethod
    def resampled(cls, n: int, replicates: NDArray[np.float64], units: float) -> "Estimate":
        value, low, high = interval(replicates)
        return cls(n, value, max(low, 0.0), min(high, 1.0), replicates, units=units)

    @property
    def counted(self) -> int:
        """The rows that count towards MIN_ROWS."""
        return self.distinct or self.n

    @property
    def sign(self) -> int:
        """1 if its interval is above zero, −1 if it is below, and otherwise 0."""
        return 0 if self.low is None or self.high is None else (self.low > 0) - (self.high < 0)

    @property
    def p(self) -> float:
        """The two-sided chance of a value so far from zero, going by its interval."""
        if not self.value or self.low is None or self.high is None:
            return 1.0
        from scipy.special import stdtr, stdtrit  # slow to import

        reach = self.value - self.low if self.value > 0 else self.high - self.value
        freedom = min(self.units, _MANY_UNITS) - 1
        return float(2 * stdtr(freedom, -abs(self.value) / reach * stdtrit(freedom, 0.975)))

    def minus(self, other: "Estimate", n: int | None = None) -> "Estimate":
        """Return the paired difference. On too few rows or units it has a value but no interval.

        `n` is the number of rows that count, if that is not `counted`.
        """
        n, units = self.counted if n is None else n, min(self.units, other.units)
        if self.replicates is None or other.replicates is None:
            return Estimate(n)
        replicates = self.replicates - other.replicates
        value, reach = float(replicates[0]), reach_of(replicates, n, units)
        if reach is None or n < MIN_ROWS:
            return Estimate(n, value, units=units)
        low, high = max(-1.0, value - reach), min(1.0, value + reach)
        return Estimate(n, value, low, high, replicates, units=units)

    def as_accuracy(self) -> Accuracy:
        return Accuracy(
            n=self.n,
            accuracy=self.value,
            low=self.low,
            high=self.high,
            distinct=self.distinct,
            independent=self.independent,
        )

    def as_difference(self) -> Difference:
        return Difference(n=self.n, value=self.value, low=self.low, high=self.high, p=self.p)


class Scores(dict[Key, Estimate]):
    """The long table: every score of one system on one test set.

    >>> changes = after.minus(before)
    >>> changes[Key(AUC)].sign  # 1 if it clearly ranks the pairs better
    >>> after.worst(smallest=20).cell  # which cell is the least accurate
    """

    def minus(self, other: "Scores") -> "Scores":
        """Return each paired difference. A score of both labels has as many rows as the rarer."""

        def rows(key: Key) -> int | None:
            sides = [self.get(key._replace(measure=BY_LABEL, label=label)) for label in BINARY]
            known = [side.counted for side in sides if side]
            return min(known) if known and key.measure in (BALANCED, AUC) else None

        return Scores({key: own.minus(other[key], rows(key)) for key, own in self.items()})

    def worst(
        self, smallest: int = MIN_ROWS, bins: Sequence[str] = BINS, by: str = BIN
    ) -> Estimate:
        """Return the least accurate of the cells with enough rows. A resample may have another."""
        keys = (Key(BY_LABEL, by, name, label) for name in bins for label in BINARY)
        cells = {
            key: self[key]
            for key in keys
            if self[key].value is not None and self[key].counted >= smallest
        }
        if not cells:
            return Estimate(0)
        key = min(cells, key=lambda key: cells[key].value or 0.0)
        if cells[key].replicates is None:
            return replace(cells[key], cell=key)
        lowest = np.fmin.reduce(np.array([cell.replicates for cell in cells.values()]))
        return replace(Estimate.resampled(cells[key].n, lowest, cells[key].units), cell=key)

    def mean_over_bins(self, measure: str, bins: Sequence[str] = BINS, by: str = BIN) -> Estimate:
        """Return the mean of BY_LABEL or AUC, in the bins where each label has MIN_ROWS rows.

        Within a bin neither label counts for more, so that overlap alone scores one half.
        """
        found, rows = [], 0
        for name in bins:
            cells = [self[Key(BY_LABEL, by, name, label)] for label in BINARY]
            if min(cell.counted for cell in cells) >= MIN_ROWS:
                found += cells if measure == BY_LABEL else [self[Key(measure, by, name)]]
                rows += sum(cell.n for cell in cells)
        if not (drawn := [each.replicates for each in found if each.replicates is not None]):
            return Estimate(0)
        return Estimate.resampled(rows, np.mean(drawn, axis=0), max(each.units for each in found))


def accuracy_of(right: float, n: int) -> Accuracy:
    """Return the share that `right` is of n independent rows, as a record stores it."""
    return Estimate.of_count(right, n).as_accuracy()


def balanced(first: Estimate, second: Estimate) -> Estimate:
    """Return the mean of two accuracies. Its interval squares and adds theirs (Newcombe 1998)."""
    n = first.n + second.n
    if first.value is None or second.value is None:
        return Estimate(n)
    mean = (first.value + second.value) / 2
    below, above = (
        math.hypot(getattr(first, end) - first.value, getattr(second, end) - second.value) / 2
        for end in ("low", "high")
    )
    drawn = [side.replicates for side in (first, second) if side.replicates is not None]
    replicates, units = np.mean(drawn, axis=0) if drawn else None, min(first.units, second.units)
    return Estimate(n, mean, mean - below, mean + above, replicates, units=units)


def _are_repeated(units: NDArray[np.integer]) -> bool:
    """Return whether rows share their units often enough for it to matter."""
    sizes = np.bincount(pd.factorize(units)[0])
    return (sizes**2).sum() > _FEW_REPEATS * len(units) or len(sizes) < min(len(units), MIN_ROWS)


def go_together(right: NDArray[np.bool_], units: NDArray[np.integer]) -> bool:
    """Return whether the rows of a unit agree by two standard errors more than independent ones.

    In a small cell the measured agreement is mostly noise, which could only widen its interval.
    """
    sizes, n = np.bincount(pd.factorize(units)[0]), len(right)
    by_chance = 2 * math.sqrt(2 * (sizes * (sizes - 1)).sum()) / n
    return by_chance > 0 and n / effective_rows(right, units) > max(_FEW_REPEATS, 1 + by_chance)


def jointly_worth(n: int, by_each: Iterable[float]) -> float:
    """Return how many independent rows n rows are worth, from that for each kind of unit alone.

    What each kind adds to the variance is summed (Cameron, Gelbach and Miller 2011).
    """
    worths = list(by_each)
    return worths[0] if len(worths) == 1 else n / (1 + sum(n / worth - 1 for worth in worths))


def effective_units(codes: NDArray[np.integer]) -> float:
    """Return how many units of equal size these rows' units are worth (Kish 1965)."""
    sizes = np.bincount(pd.factorize(codes)[0])
    return float(len(codes) ** 2 / (sizes**2).sum())


def effective_rows(right: NDArray[np.bool_], units: NDArray[np.integer]) -> float:
    """Return how many independent rows would give as sure an accuracy as these, in their units.

    It is least, and then `effective_units`, if the rows of a unit always agree.
    """
    codes = pd.factorize(units)[0]
    sizes, n, mean, least = np.bincount(codes), len(right), right.mean(), effective_units(codes)
    spread = ((np.bincount(codes, right) - mean * sizes) ** 2).sum()
    if len(sizes) == 1 or not spread:
        return least
    variance = spread / n**2 * len(sizes) / (len(sizes) - 1)
    return float(np.clip(mean * (1 - mean) / variance, least, n))


def student(units: float) -> float:
    """Return how much further Student's t reaches than the normal curve, on so many units."""
    if units >= _MANY_UNITS:
        return 1.0
    from scipy.special import stdtrit  # slow to import

    return float(stdtrit(units - 1, 0.975) / Z_95)


def reach_of(replicates: NDArray[np.float64], n: int, units: float) -> float | None:
    """Return how far a difference's interval reaches each way; None on too few units.

    Resampling understates the spread of few units and mistakes its skew, so the longer side of its
    interval is widened to Student's. Where no row differs no resample does, though 3 in n might
    (Hanley and Lippman-Hand 1983).
    """
    value, low, high = found = interval(replicates)
    if units < MIN_UNITS or not np.isfinite(found).all():
        return None
    wider = student(units) / math.sqrt(1 - 1 / units)
    return max(min(1.0, 3 / n), wider * max(value - low, high - value))


def largest_loss(lost: float, gained: float, n: int) -> float:
    """Return the largest fall in accuracy that n paired rows do not rule out, one-sided at 95%."""
    spread = math.sqrt(max(0.0, lost + gained - (lost - gained) ** 2 / n))
    return min(1.0, (lost - gained + max(3, _Z_ONE_SIDED * spread)) / n)


def are_many(groups: NDArray[np.integer]) -> bool:
    """Return whether so many groups can speak for others. Fewer speak only for themselves, and
    their rows are then the units."""
    return len(pd.unique(groups)) >= MIN_ROWS
