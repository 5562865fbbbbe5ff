"""The named scores of a test set, for many models at once, with their bootstrap replicates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.common import paths
from nlibias.common.text.labels import NON_ENTAILMENT
from nlibias.common.text.phrases import CWB_PHRASES
from nlibias.common.text.words import BINS
from nlibias.evaluation.bootstrap import PremiseBootstrap
from nlibias.evaluation.hard_rows import HARD_ROWS, hard_rows
from nlibias.evaluation.scores import LOW_BINS, Marks, is_entailed, placements

SIDES = ("pos", "neg")  # entailment and non-entailment, as in HANS+ and HANS−
_GROUPS = {"hans": "heuristic", "reverse": "subcase"}

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Score:
    name: str
    n: int
    replicates: NDArray[np.float64] | None  # (models, 1 + resamples); None if there are no rows
    is_accuracy: bool = True  # of n rows, so that a Wilson interval applies


def prefix(test_set: str) -> str:
    """How the names of a test set's scores begin."""
    return "mnli" if test_set == paths.MATCHED else test_set


def _shortcut_slices(name: str, pairs: pd.DataFrame) -> Iterator[tuple[str, Mask]]:
    kind = name.removesuffix("_mismatched")
    hard = hard_rows(kind, pairs)
    yield f"{name}_hr", hard
    if kind == "cwb_bal":  # many borrowed rows share their premise with a training row
        borrowed = pairs["borrowed"].to_numpy(dtype=bool)
        yield f"{name}_hr_dev", hard & ~borrowed
        yield f"{name}_hr_borrowed", hard & borrowed
    if kind == "cwb_stress":  # the original negation set of Naik et al.
        negation = (pairs["stress_phrase"] == CWB_PHRASES["not"]).to_numpy(dtype=bool)
        yield f"{name}_not", negation
        yield f"{name}_not_hr", negation & hard


def _worst(name: str, cells: list[Score]) -> Score:
    filled = [cell for cell in cells if cell.replicates is not None]
    if not filled:
        return Score(name, 0, None)
    lowest = np.fmin.reduce(np.array([cell.replicates for cell in filled]))
    return Score(name, min(cell.n for cell in filled), lowest, is_accuracy=False)


def measure_set(
    test_set: str, pairs: pd.DataFrame, marks: Sequence[Marks], resamples: int
) -> Iterator[Score]:
    name, bootstrap = prefix(test_set), PremiseBootstrap(pairs["premise"], resamples)
    correct = np.array([m.correct for m in marks])
    binary = np.array([m.correct_binary for m in marks])
    everything, entailed = np.ones(len(pairs), dtype=bool), is_entailed(pairs)

    def accuracy(score: str, values: NDArray, rows: Mask) -> Score:
        return Score(score, int(rows.sum()), bootstrap.means(values, rows) if rows.any() else None)

    def by_side(score: str, rows: Mask) -> list[Score]:
        sides = zip(SIDES, (entailed, ~entailed), strict=True)
        return [accuracy(f"{score}_{side}", binary, rows & mask) for side, mask in sides]

    def area(score: str, rows: Mask) -> Score:
        """The AUC is a mean of placements over either class. To first order a resample moves
        it by the sum of the two means' changes, which saves sorting every resample."""
        if not (rows & entailed).any() or not (rows & ~entailed).any():
            return Score(score, int(rows.sum()), None)
        values = np.zeros(binary.shape, dtype=np.float32)
        for system, result in zip(marks, values, strict=True):
            result[rows] = placements(np.asarray(system.support)[rows], entailed[rows])
        first, second = (bootstrap.means(values, rows & side) for side in (entailed, ~entailed))
        return Score(score, int(rows.sum()), first + second - second[:, :1], is_accuracy=False)

    if name == "wanli":  # the paper does not say which it reports
        yield accuracy(name, binary, everything)
        yield accuracy(f"{name}_three_way", correct, everything)
    else:
        yield accuracy(name, correct, everything)
    if name.removesuffix("_mismatched") in HARD_ROWS:
        yield from (accuracy(score, correct, rows) for score, rows in _shortcut_slices(name, pairs))
        return

    if name != "wanli" and not (pairs["label"] == NON_ENTAILMENT).any():
        yield accuracy(f"{name}_binary", binary, everything)
    yield from by_side(name, everything)
    yield area(f"{name}_auc", everything)
    cells = []
    for overlap_bin in BINS:
        rows = (pairs["bin"] == overlap_bin).to_numpy(dtype=bool)
        cells += by_side(f"{name}_{overlap_bin}", rows)
        yield area(f"{name}_{overlap_bin}_auc", rows)
    yield from cells
    yield _worst(f"{name}_worst_cell", cells)
    yield _worst(f"{name}_worst_low_cell", cells[: len(SIDES) * len(LOW_BINS)])
    if (column := _GROUPS.get(name)) in pairs:
        for group in sorted(pairs[column].dropna().unique()):
            rows = (pairs[column] == group).to_numpy(dtype=bool)
            yield from by_side(f"{name}_{column}_{group}", rows)
