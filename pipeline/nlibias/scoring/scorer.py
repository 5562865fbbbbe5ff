"""The one scorer: from pairs and answers to one long table of scores for each system.

scores.csv, metrics.json and audit.json are views of it. Where they differ, `Rules` says how.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.core.answers import (
    Mask,
    contradiction_of,
    has_label,
    is_entailed,
    mark_each,
    support_of,
)
from nlibias.core.labels import BINARY, CONTRADICTION
from nlibias.core.words import BINS
from nlibias.data.related_rows import GROUP, groupings
from nlibias.scoring import slices
from nlibias.scoring.estimates import (
    MIN_ROWS,
    Estimate,
    Key,
    Scores,
    are_many,
    balanced,
    effective_units,
    go_together,
)
from nlibias.scoring.slices import BIN, BY_LABEL, LOW_BINS, Slice
from nlibias.scoring.statistics import RESAMPLES, PremiseBootstrap, placements

WORST_CELL, WORST_LOW_CELL = "worst_cell", "worst_low_cell"  # measures that come with the cells


@dataclass(frozen=True)
class Rules:
    smallest_cell: int = MIN_ROWS  # that can be the worst
    resamples: int = 0  # of the units, for paired differences and for the AUC's interval
    unit: str = "premise"  # the column whose values are resampled
    bundles: int | None = None  # resample the units in at most this many bundles
    independent_rows: bool = True  # so that Wilson's interval holds; else it is resampled


# For paired differences. Bundles of groups are as independent as groups, and bound the memory.
PAIRED = Rules(resamples=RESAMPLES, unit=GROUP, bundles=20_000)


def score(
    pairs: pd.DataFrame,
    answers: Sequence[pd.DataFrame | None],
    wanted: Iterable[Slice],
    rules: Rules,
    units: NDArray | None = None,
) -> list[Scores]:
    """Return a table of scores for each system's answers, of which none may be missing.

    None in place of answers gives only the counts of rows.

    Rows with the same value in `units`, such as copies of one pair, count once towards
    `smallest_cell`, and widen Wilson's interval. So do related rows, if the pairs have groups.
    """
    scorer = _Scorer(pairs, [each for each in answers if each is not None], rules, units)
    tables: list[Scores] = [Scores() for _ in answers]
    for piece in wanted:
        for key, n, found in scorer.measure(piece):
            remaining = iter(found)
            for table, given in zip(tables, answers, strict=True):
                table[key] = Estimate(n) if given is None else next(remaining, Estimate(n))
    for table in tables:
        for key in [key for key in table if key.measure == slices.BALANCED]:
            sides = (table[key._replace(measure=BY_LABEL, label=label)] for label in BINARY)
            table[key] = balanced(*sides)
        if Key(BY_LABEL, BIN, BINS[0], BINARY[0]) in table:
            table[Key(WORST_CELL)] = table.worst(rules.smallest_cell)
            table[Key(WORST_LOW_CELL)] = table.worst(rules.smallest_cell, LOW_BINS)
    return tables


class _Scorer:
    """Measures all the systems at once, since they share each resample's matrix product."""

    def __init__(
        self, pairs: pd.DataFrame, answers: list[pd.DataFrame], rules: Rules, units: NDArray | None
    ) -> None:
        self.copies = None if units is None else pd.factorize(units)[0]
        has_groups = GROUP in pairs and are_many(pairs[GROUP].to_numpy())
        self.groupings = list(groupings(pairs)) if has_groups else []
        marks = list(mark_each(pairs, answers))
        self.correct = np.array([each.correct for each in marks])
        self.binary = np.array([each.correct_binary for each in marks])
        self.pairs, self.answers = pairs, answers
        self.support = [support_of(each) for each in answers]
        self.entailed, self.rules, self.bootstrap = is_entailed(pairs), rules, None
        if rules.resamples:
            self.bootstrap = PremiseBootstrap(pairs[rules.unit], rules.resamples, rules.bundles)

    def measure(self, piece: Slice) -> Iterator[tuple[Key, int, list[Estimate]]]:
        """Yield each score's key and size, and its value for every system, or else for none."""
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
                contradicted = has_label(self.pairs, CONTRADICTION)
                ranks = [contradiction_of(each) for each in self.answers]
                yield key, n, self._areas(piece.rows, contradicted, ranks)
            elif measure == slices.BALANCED:
                yield key, n, []
            else:
                right = self.correct if measure == slices.ACCURACY else self.binary
                yield key, n, self._accuracies(right, piece.rows)

    def _accuracies(self, right: Mask, rows: Mask) -> list[Estimate]:
        if not len(right) or not (n := int(rows.sum())):
            return []
        drawn = self.bootstrap.means(right, rows) if self.bootstrap else [None] * len(right)
        units, copies = self._units(rows), None if self.copies is None else self.copies[rows]
        related = [numbers[rows] for numbers in self.groupings]

        def share(hits: Mask) -> Estimate:
            return Estimate.of_rows(hits, copies, (r for r in related if go_together(hits, r)))

        return [
            replace(share(own[rows]), replicates=replicates, units=units)
            if self.rules.independent_rows or replicates is None
            else Estimate.resampled(n, replicates, units)
            for own, replicates in zip(right, drawn, strict=True)
        ]

    def _units(self, rows: Mask) -> float:
        return effective_units(self.bootstrap.premises[rows]) if self.bootstrap else math.inf

    def _areas(self, rows: Mask, positive: Mask, ranks: Sequence[NDArray | None]) -> list[Estimate]:
        """The AUC is a mean of placements over either class. To first order a resample moves
        it by the sum of the two means' changes, which saves sorting every resample."""
        n, wanted = int(rows.sum()), positive[rows]
        if wanted.all() or not wanted.any():
            return []
        places = (None if own is None else placements(own[rows], wanted) for own in ranks)
        if not self.bootstrap:
            return [Estimate(n, None if p is None else float(p[wanted].mean())) for p in places]
        values = np.zeros(self.binary.shape, dtype=np.float32)
        for own, result in zip(places, values, strict=True):
            result[rows] = 0 if own is None else own
        sides = (positive, ~positive)
        units = min(self._units(rows & side) for side in sides)
        first, second = (self.bootstrap.means(values, rows & side) for side in sides)
        return [
            Estimate(n) if own is None else Estimate.resampled(n, replicates, units)
            for own, replicates in zip(ranks, first + second - second[:, :1], strict=True)
        ]
