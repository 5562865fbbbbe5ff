"""Where a system does worse than an earlier one, pair by pair and beyond chance."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nlibias.auditing.test_sets import TestSet, row_identity
from nlibias.core.labels import BINARY
from nlibias.scoring import slices
from nlibias.scoring.answers import from_labels
from nlibias.scoring.formulas import MIN_ROWS
from nlibias.scoring.marks import Mask, is_entailed, is_three_way, mark
from nlibias.scoring.sign_test import sign_test

LEVEL = 0.05  # the most that an equally good system fails, over all the tests of an audit
ROWS_KEPT = 20  # of those newly wrong in each place
SHOWN_CHARACTERS = 200


class Test(NamedTuple):
    family: str  # each has an equal share of LEVEL, so that many groups do not blunt the cells
    name: str
    rows: Mask
    binary: bool


class Regressions(NamedTuple):
    shared: int  # distinct pairs that the earlier system answered
    p: float  # the smallest, corrected for the number of tests
    worse: list[dict[str, Any]]  # the places where it is under LEVEL, surest first
    newly_wrong: pd.Index


def regressions(
    test_set: TestSet, earlier: pd.Series, answers: pd.DataFrame, sets: int
) -> Regressions:
    """Both are marked by today's gold labels. A pair that has lost its answer is now wrong.

    `sets` is how many test sets share LEVEL.
    """
    frame = test_set.frame.loc[earlier.index]
    both = [from_labels(earlier.to_numpy(dtype=object)), answers.loc[earlier.index]]
    three_way = all(is_three_way(frame, each) for each in both)
    answered = both[1]["prediction"].notna().to_numpy()
    old, new = (mark(frame, each) for each in both)
    marks = {True: (old.correct_binary, new.correct_binary & answered)}
    marks[False] = (old.correct, new.correct & answered) if three_way else marks[True]
    losses = {binary: was.astype(int) - now for binary, (was, now) in marks.items()}

    units = pd.factorize(frame[test_set.unit])[0]
    if units.max() + 1 < MIN_ROWS:  # so few documents could never show a loss
        units = np.arange(len(frame))
    overall = "three-way accuracy" if three_way else "accuracy"
    tests = [
        (test, sign_test(losses[test.binary][test.rows], units[test.rows]))
        for test in _tests(frame, test_set.groups, overall)
        if losses[test.binary][test.rows].any()  # any other cannot fail
    ]
    sizes = pd.Series([test.family for test, _ in tests]).value_counts()
    corrected = [(min(1.0, p * sizes[t.family] * len(sizes) * sets), t) for t, p in tests]
    worse = []
    for p, test in sorted(corrected, key=lambda each: each[0]):
        if p < LEVEL:
            was, now = (each[test.rows] for each in marks[test.binary])
            lost = frame.index[test.rows][was & ~now]
            worse.append(
                {
                    "name": test.name,
                    "n": len(was),
                    "before": float(was.mean()),
                    "after": float(now.mean()),
                    "p": float(p),
                    "newly_wrong": len(lost),
                    "newly_right": int((now & ~was).sum()),
                    "rows": [_row(test_set, r, earlier, answers) for r in lost[:ROWS_KEPT]],
                }
            )
    smallest = float(min((p for p, _ in corrected), default=1.0))
    return Regressions(len(frame), smallest, worse, frame.index[losses[False] > 0])


def _tests(frame: pd.DataFrame, groups: list[str], overall: str) -> Iterator[Test]:
    entailed = is_entailed(frame)
    sides = list(zip(BINARY, (entailed, ~entailed), strict=True))
    yield Test("all", overall, np.ones(len(frame), dtype=bool), binary=False)
    yield from (Test("all", f"all {label}s", side, binary=True) for label, side in sides)
    for piece in slices.bins(frame):
        for label, side in sides:
            yield Test("cells", f"{label} in bin {piece.name}", piece.rows & side, binary=True)
    for column in groups:
        for piece in slices.groups(slices.group_values(frame[column])):
            where = f"{column} {piece.name[:80]!r}"
            yield Test("groups", f"{overall} in {where}", piece.rows, binary=False)
            for label, side in sides:
                yield Test("groups", f"{label} in {where}", piece.rows & side, binary=True)


def _row(test_set: TestSet, row: int, earlier: pd.Series, answers: pd.DataFrame) -> dict[str, Any]:
    pair, now = test_set.frame.loc[row], answers["prediction"][row]
    return {
        **row_identity(test_set, row),
        **{key: pair[key][:SHOWN_CHARACTERS] for key in ("premise", "hypothesis", "label")},
        "before": earlier[row],
        "after": None if pd.isna(now) else now,
    }
