"""The one scorer: from pairs and answers to one long table of scores for each system.

scores.csv, metrics.json and audit.json are views of it. Where they differ, `Rules` says how.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.core.labels import BINARY, CONTRADICTION
from nlibias.core.words import BINS
from nlibias.scoring import slices
from nlibias.scoring.answers import contradiction_of, support_of
from nlibias.scoring.bootstrap import PremiseBootstrap, interval
from nlibias.scoring.formulas import (
    MIN_ROWS,
    Accuracy,
    accuracy_of,
    effective_rows,
    placements,
    wilson,
)
from nlibias.scoring.marks import Mask, is_entailed, mark
from nlibias.scoring.slices import ALL, BIN, BY_LABEL, LOW_BINS, Slice

WORST_CELL, WORST_LOW_CELL = "worst_cell", "worst_low_cell"  # measures that come with the cells
_FEW_REPEATS = 1.1  # a mean number of copies, up to which rows are as good as independent


@dataclass(frozen=True)
class Rules:
    smallest_cell: int = MIN_ROWS  # that can be the worst
    resamples: int = 0  # of the premises, for paired differences and for the AUC's interval
    unit: str = "premise"  # the column whose values are resampled
    bundles: int | None = None  # resample the premises in at most this many bundles
    independent_rows: bool = True  # so that Wilson's interval holds; else it is resampled


class Key(NamedTuple):
    """Which score of a test set: a measure, on a slice, for one gold label or for all."""

    measure: str
    by: str = ALL
    name: str = ""
    label: str = ""


@dataclass(frozen=True)
class Score:
    """A value on n rows, with its 95% interval. What cannot be measured is None."""

    n: int
    value: float | None = None
    low: float | None = None
    high: float | None = None
    # The value, and then its value in each resample. All of a test set's scores share the draws.
    replicates: NDArray[np.float64] | None = field(default=None, repr=False)
    cell: Key | None = None  # of a worst cell: which it is
    distinct: int | None = None  # units, where the rows repeat them

    @property
    def counted(self) -> int:
        return self.distinct or self.n

    def as_accuracy(self) -> Accuracy:
        found = Accuracy(n=self.n, accuracy=self.value, low=self.low, high=self.high)
        if self.distinct:
            found["distinct"] = self.distinct
        return found


ScoreTable = dict[Key, Score]


def score(
    pairs: pd.DataFrame,
    answers: Sequence[pd.DataFrame | None],
    wanted: Iterable[Slice],
    rules: Rules,
    units: NDArray | None = None,
) -> list[ScoreTable]:
    """A table for each system's answers, of which none may be missing. None gives counts alone.

    Rows with the same value in `units`, such as copies of one pair, count once towards
    `smallest_cell`, and widen Wilson's interval.
    """
    scorer = _Scorer(pairs, [each for each in answers if each is not None], rules, units)
    tables: list[ScoreTable] = [{} for _ in answers]
    for piece in wanted:
        for key, n, found in scorer.measure(piece):
            remaining = iter(found)
            for table, given in zip(tables, answers, strict=True):
                table[key] = Score(n) if given is None else next(remaining, Score(n))
    for table in tables:
        for key in [key for key in table if key.measure == slices.BALANCED]:
            sides = (table[key._replace(measure=BY_LABEL, label=label)] for label in BINARY)
            table[key] = balanced(*sides)
        if Key(BY_LABEL, BIN, BINS[0], BINARY[0]) in table:
            table[Key(WORST_CELL)] = _worst(table, BINS, rules.smallest_cell)
            table[Key(WORST_LOW_CELL)] = _worst(table, LOW_BINS, rules.smallest_cell)
    return tables


class _Scorer:
    """Measures all the systems at once, since they share each resample's matrix product."""

    def __init__(
        self, pairs: pd.DataFrame, answers: list[pd.DataFrame], rules: Rules, units: NDArray | None
    ) -> None:
        self.units = None if units is None else pd.factorize(units)[0]
        marks = [mark(pairs, each) for each in answers]
        self.correct = np.array([each.correct for each in marks])
        self.binary = np.array([each.correct_binary for each in marks])
        self.pairs, self.answers = pairs, answers
        self.support = [support_of(each) for each in answers]
        self.entailed, self.rules, self.bootstrap = is_entailed(pairs), rules, None
        if rules.resamples:
            self.bootstrap = PremiseBootstrap(pairs[rules.unit], rules.resamples, rules.bundles)

    def measure(self, piece: Slice) -> Iterator[tuple[Key, int, list[Score]]]:
        """Each score's key and size, and its value for every system, or else for none."""
        for measure in piece.measures:
            key, n = Key(measure, piece.by, piece.name), int(piece.rows.sum())
            if measure == BY_LABEL:
                for label, side in zip(BINARY, (self.entailed, ~self.entailed), strict=True):
                    rows = piece.rows & side
                    found = self._accuracies(self.binary, rows)
                    yield key._replace(label=label), int(rows.sum()), found
            elif measure == slices.AUC:
                yield key, n, self._areas(piece.rows, self.entailed, self.support)
            elif measure == slices.CONTRADICTION_AUC:
                contradicted = (self.pairs["label"] == CONTRADICTION).to_numpy(dtype=bool)
                ranks = [contradiction_of(each) for each in self.answers]
                yield key, n, self._areas(piece.rows, contradicted, ranks)
            elif measure == slices.BALANCED:
                yield key, n, []
            else:
                right = self.correct if measure == slices.ACCURACY else self.binary
                yield key, n, self._accuracies(right, piece.rows)

    def _accuracies(self, right: Mask, rows: Mask) -> list[Score]:
        if not len(right) or not (n := int(rows.sum())):
            return []
        drawn = self.bootstrap.means(right, rows) if self.bootstrap else [None] * len(right)
        found = []
        for own, replicates in zip(right, drawn, strict=True):
            if self.rules.independent_rows or replicates is None:
                found.append(self._share(own[rows], rows, replicates))
            else:
                found.append(_resampled(n, replicates))
        return found

    def _share(self, right: Mask, rows: Mask, replicates: NDArray[np.float64] | None) -> Score:
        found = counted_score(int(right.sum()), len(right), replicates)
        if self.units is None:
            return found
        sizes = np.unique(self.units[rows], return_counts=True)[1]
        if (sizes**2).sum() <= _FEW_REPEATS * found.n and len(sizes) >= min(found.n, MIN_ROWS):
            return found
        worth = effective_rows(right, self.units[rows])
        low, high = wilson(right.mean() * worth, worth)
        return replace(found, low=float(low), high=float(high), distinct=len(sizes))

    def _areas(self, rows: Mask, positive: Mask, ranks: Sequence[NDArray | None]) -> list[Score]:
        """The AUC is a mean of placements over either class. To first order a resample moves
        it by the sum of the two means' changes, which saves sorting every resample."""
        n, wanted = int(rows.sum()), positive[rows]
        if wanted.all() or not wanted.any():
            return []
        places = (None if own is None else placements(own[rows], wanted) for own in ranks)
        if not self.bootstrap:
            return [Score(n, None if p is None else float(p[wanted].mean())) for p in places]
        values = np.zeros(self.binary.shape, dtype=np.float32)
        for own, result in zip(places, values, strict=True):
            result[rows] = 0 if own is None else own
        sides = (positive, ~positive)
        first, second = (self.bootstrap.means(values, rows & side) for side in sides)
        return [
            Score(n) if own is None else _resampled(n, replicates)
            for own, replicates in zip(ranks, first + second - second[:, :1], strict=True)
        ]


def counted_score(right: int, n: int, replicates: NDArray[np.float64] | None = None) -> Score:
    """So many of n independent rows."""
    found = accuracy_of(right, n)
    return Score(n, found["accuracy"], found["low"], found["high"], replicates)


def _resampled(n: int, replicates: NDArray[np.float64]) -> Score:
    value, low, high = interval(replicates)
    return Score(n, value, max(low, 0.0), min(high, 1.0), replicates)


def balanced(first: Score, second: Score) -> Score:
    """The mean of two accuracies. Its interval squares and adds theirs (Newcombe 1998)."""
    n = first.n + second.n
    if first.value is None or second.value is None:
        return Score(n)
    mean = (first.value + second.value) / 2
    below, above = (
        math.hypot(getattr(first, end) - first.value, getattr(second, end) - second.value) / 2
        for end in ("low", "high")
    )
    drawn = [side.replicates for side in (first, second) if side.replicates is not None]
    return Score(n, mean, mean - below, mean + above, np.mean(drawn, axis=0) if drawn else None)


def mean_over_bins(table: ScoreTable, measure: str) -> Score:
    """Of BY_LABEL or AUC, in the bins where each label has MIN_ROWS rows.

    Within a bin neither label counts for more, so that overlap alone scores one half.
    """
    found, rows = [], 0
    for name in BINS:
        cells = [table[Key(BY_LABEL, BIN, name, label)] for label in BINARY]
        if min(cell.counted for cell in cells) >= MIN_ROWS:
            found += cells if measure == BY_LABEL else [table[Key(measure, BIN, name)]]
            rows += sum(cell.n for cell in cells)
    drawn = [each.replicates for each in found if each.replicates is not None]
    return _resampled(rows, np.mean(drawn, axis=0)) if drawn else Score(0)


def _worst(table: ScoreTable, bins: Sequence[str], smallest: int) -> Score:
    """The least accurate of the cells that are large enough. In a resample it may be another."""
    keys = [Key(BY_LABEL, BIN, name, label) for name in bins for label in BINARY]
    filled = (key for key in keys if table[key].value is not None)
    cells = {key: table[key] for key in filled if table[key].counted >= smallest}
    if not cells:
        return Score(0)
    key = min(cells, key=lambda key: cells[key].value or 0.0)
    if cells[key].replicates is None:
        return replace(cells[key], cell=key)
    lowest = np.fmin.reduce(np.array([cell.replicates for cell in cells.values()]))
    return replace(_resampled(cells[key].n, lowest), cell=key)
