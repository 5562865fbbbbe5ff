"""The gate that looks back. A system passes only where it has shown that nothing much was lost.

Two things must hold. No place, such as a cell or a group, is worse beyond chance. And a fall in
accuracy of more than the margin is ruled out, so that "could not tell" is never a pass.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nlibias.auditing.baselines import Earlier
from nlibias.auditing.cells import pooled
from nlibias.auditing.classes import outcomes
from nlibias.auditing.test_sets import TestSet, row_identity
from nlibias.core.labels import BINARY
from nlibias.scoring import slices
from nlibias.scoring.answers import from_labels
from nlibias.scoring.estimates import MIN_ROWS, SLACK, largest_loss, units_for_a_test
from nlibias.scoring.marks import Mask, is_entailed, is_three_way, mark
from nlibias.scoring.sign_test import sign_test

LEVEL = 0.05  # the most that an equally good system is found worse, over all the tests of an audit
# The least that 1,000 rows can rule out for nearly any two systems that are equally good.
MARGIN = 0.08
ROWS_KEPT = 20  # of those newly wrong in each place
SHOWN_CHARACTERS = 200
_TOP_1 = "top-1 accuracy"


class Place(NamedTuple):
    """Some rows of a test set, and which rows each of the two systems has right."""

    family: str  # each has an equal share of LEVEL, so that many groups do not blunt the cells
    name: str
    rows: Mask
    was: Mask
    now: Mask
    is_headline: bool = False  # so that the margin applies to it


class Regressions(NamedTuple):
    shared: int  # distinct pairs that the earlier system answered
    p: float  # the smallest, corrected for the number of tests
    worse: list[dict[str, Any]]  # the places that lost beyond chance, surest first
    newly_wrong: pd.Index
    bound: tuple[float, str]  # the largest fall that is not ruled out, and in which score
    margin: float

    @property
    def passed(self) -> bool:
        return self.shared >= MIN_ROWS and not self.worse and self.bound[0] <= self.margin + SLACK


def regressions(
    test_set: TestSet, earlier: Earlier, answers: pd.DataFrame, sets: int, margin: float | None
) -> Regressions:
    """Compare the two by today's gold labels. A pair that has lost its answer is now wrong.

    `sets` is how many test sets share LEVEL. A `margin` of the user's also excuses any place that
    fell by no more than that.
    """
    is_paired = isinstance(earlier, pd.DataFrame)
    frame = test_set.frame[test_set.is_first] if is_paired else test_set.frame
    if isinstance(earlier, pd.DataFrame):
        known, places = frame.index.isin(earlier.index), _paired(test_set, frame, earlier, answers)
    else:
        known, places = np.ones(len(frame), dtype=bool), _unpaired(test_set, earlier, answers)
    units = units_for_a_test(frame[test_set.unit])
    tests = [
        (place, sign_test(place.was[rows].astype(int) - place.now[rows], units[rows]))
        for place in places
        if (place.was != place.now)[rows := place.rows & known].any()  # any other cannot fail
    ]
    sizes = Counter(place.family for place, _ in tests)
    corrected = [(min(1.0, p * sizes[each.family] * len(sizes) * sets), each) for each, p in tests]
    worse = []
    for p, place in sorted(corrected, key=lambda each: each[0]):
        rows = place.rows & known
        was, now = place.was[rows], place.now[rows]
        if p < LEVEL and was.mean() - now.mean() > (margin or 0) + SLACK:
            loss = {"name": place.name, "n": len(was), "p": float(p), "rows": []}
            loss |= {"before": float(was.mean()), "after": float(now.mean())}
            if isinstance(earlier, pd.DataFrame):
                lost = frame.index[rows][was & ~now]
                loss |= {"newly_wrong": len(lost), "newly_right": int((now & ~was).sum())}
                loss["rows"] = [_row(test_set, row, earlier, answers) for row in lost[:ROWS_KEPT]]
            worse.append(loss)
    headlines = [place for place in places if place.is_headline and place.rows.any()]
    overall = headlines[0]
    return Regressions(
        shared=int(known.sum()),
        p=float(min((p for p, _ in corrected), default=1.0)),
        worse=worse,
        newly_wrong=frame.index[known & overall.was & ~overall.now & is_paired],
        bound=max((_bound(place, known, test_set), place.name) for place in headlines),
        margin=MARGIN if margin is None else margin,
    )


def _bound(place: Place, known: Mask, test_set: TestSet) -> float:
    """Return the largest fall that is not ruled out. A pair that the earlier system did not answer
    is taken to have been right."""
    was, now = (place.was | ~known)[place.rows], place.now[place.rows]
    lost, gained = int((was & ~now).sum()), int((now & ~was).sum())
    if not lost and test_set.unsampled is None:  # then nothing is left to chance
        return -gained / len(was)
    return largest_loss(lost, gained, len(was))


def _right(frame: pd.DataFrame, answers: pd.DataFrame) -> tuple[Mask, Mask]:
    """Return which rows are right: with as many labels as there are, and with two."""
    marks, answered = mark(frame, answers), answers["prediction"].notna().to_numpy()
    return marks.correct & answered, marks.correct_binary & answered


def _gold_wins(test_set: TestSet, frame: pd.DataFrame, answers: pd.DataFrame) -> Mask:
    """Return, for each pair of a zero-shot test set, whether its class wins for its text."""
    if "wins" in answers and answers["wins"].notna().any():
        wins = answers["wins"]
    else:
        wins = outcomes(test_set.frame, answers.reindex(test_set.frame.index))["wins"]
    return wins.reindex(frame.index).eq(True).fillna(False).to_numpy(dtype=bool)


def _paired(
    test_set: TestSet, frame: pd.DataFrame, earlier: pd.DataFrame, answers: pd.DataFrame
) -> list[Place]:
    labels = earlier["prediction"].reindex(frame.index).to_numpy(dtype=object)
    both = from_labels(labels), answers.loc[frame.index]
    three_way = all(is_three_way(frame, each) for each in both)
    full, binary = zip(*(_right(frame, each) for each in both), strict=True)
    overall = ("three-way accuracy", *full) if three_way else ("accuracy", *binary)
    places = list(_places(frame, test_set.groups, overall, binary))
    if test_set.template:
        was, now = (_gold_wins(test_set, frame, each) for each in (earlier, answers))
        places.append(Place("all", _TOP_1, is_entailed(frame), was, now, is_headline=True))
    return places


def _unpaired(test_set: TestSet, scores: dict[str, Any], answers: pd.DataFrame) -> list[Place]:
    """An audit.json alone says how many rows of each cell were right, but not which.

    They are drawn at random, which is how two systems differ that have nothing in common. Only
    where a count is just as it was are they taken to be the same rows.
    """
    frame, rng = test_set.frame, np.random.default_rng(0)

    def drawn(now: Mask, cells: list[tuple[Mask, Any]]) -> Mask:
        counts = [round((cell["accuracy"] or 0) * cell["n"]) for _, cell in cells]
        if counts == [now[rows].sum() for rows, _ in cells]:
            return now
        was = np.zeros(len(frame), dtype=bool)
        for (rows, _), count in zip(cells, counts, strict=True):
            was[rng.permutation(np.flatnonzero(rows))[:count]] = True
        return was

    entailed, (_, now) = is_entailed(frame), _right(frame, answers)
    cells = [
        (piece.rows & side, pooled(scores["overlap"], label, [piece.name]))
        for piece in slices.bins(frame)
        for label, side in zip(BINARY, (entailed, ~entailed), strict=True)
    ]
    binary = drawn(now, cells), now
    places = list(_places(frame, [], ("accuracy", *binary), binary))
    if test_set.template and "classes" in scores:
        wins = _gold_wins(test_set, frame, answers) & entailed
        was = drawn(wins, [(entailed, scores["classes"]["top_1"])])
        places.append(Place("all", _TOP_1, entailed, was, wins, is_headline=True))
    return places


def _places(
    frame: pd.DataFrame, groups: list[str], overall: tuple[Any, ...], binary: tuple[Mask, ...]
) -> Iterator[Place]:
    """`overall` has the name of the accuracy, and then its marks, as `binary` has them."""
    entailed, (accuracy, *marks) = is_entailed(frame), overall
    sides = list(zip(BINARY, (entailed, ~entailed), strict=True))
    yield Place("all", accuracy, np.ones(len(frame), dtype=bool), *marks)._replace(is_headline=True)
    was, now = binary
    yield from (Place("all", f"all {label}s", side, was, now) for label, side in sides)
    for piece in slices.bins(frame):
        for label, side in sides:
            yield Place("cells", f"{label} in bin {piece.name}", piece.rows & side, was, now)
    for column in groups:
        for piece in slices.groups(slices.group_values(frame[column])):
            where = f"{column} {piece.name[:80]!r}"
            yield Place("groups", f"{accuracy} in {where}", piece.rows, *marks)
            for label, side in sides:
                yield Place("groups", f"{label} in {where}", piece.rows & side, was, now)


def _row(
    test_set: TestSet, row: int, earlier: pd.DataFrame, answers: pd.DataFrame
) -> dict[str, Any]:
    pair, now = test_set.frame.loc[row], answers["prediction"][row]
    return {
        **row_identity(test_set, row),
        **{key: pair[key][:SHOWN_CHARACTERS] for key in ("premise", "hypothesis", "label")},
        "before": earlier["prediction"][row],
        "after": None if pd.isna(now) else now,
    }
