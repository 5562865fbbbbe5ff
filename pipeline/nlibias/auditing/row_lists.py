"""The rows that an audit's page holds, so that a click on a number can list them.

A test set of ordinary size is there whole. Of a larger one the page takes the same number from each
set, the surest mistakes first, until its share of a fixed size is used up.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nlibias.auditing.check import Case, Check, RowSet
from nlibias.auditing.checks.zero_shot import outcomes
from nlibias.auditing.test_sets import TestSet
from nlibias.auditing.wording import ALL_ROWS, OVERLAP_HEADING, TEXT_LABELS
from nlibias.core.answers import Marks, is_accepted, is_entailed, mark, support_of
from nlibias.core.sentences import split_sentences
from nlibias.core.words import words
from nlibias.render.document import ListedSet, RowList
from nlibias.render.style import percent, shortened
from nlibias.scoring import slices

_PAGE_CHARACTERS = 4_000_000  # for all the rows of a page
_ROW_CHARACTERS = 170  # about what a row takes besides its texts
_LONGEST_TEXT = 2000
_MISTAKES_FOR_ONE_RIGHT = 3  # where the page cannot hold them all


def row_lists(case: Case, measured: Sequence[tuple[Check[Any], Any]]) -> Iterator[RowList]:
    """Yield a list of the test set's rows, and one for each check that made pairs of its own."""
    room = _PAGE_CHARACTERS // (len(case.test_sets) * max(1, len(case.systems)))
    sets = [RowSet(ALL_ROWS, case.pairs.index)]
    sets += case.cell_sets(OVERLAP_HEADING, slices.bins(case.pairs))
    for check, found in measured:
        own = list(check.row_sets(found, case))
        sets += (each for each in own if not each.is_extra)
        if extra := [each for each in own if each.is_extra]:
            answered = check.extra_answers(case)
            assert answered
            yield _row_list(*answered, extra, None, room // 8)
    yield _row_list(case.pairs, case.answers if case.systems else None, sets, case.test_set, room)


def _row_list(
    pairs: pd.DataFrame,
    answers: pd.DataFrame | None,
    sets: Sequence[RowSet],
    test_set: TestSet | None,
    room: int,
) -> RowList:
    """Return as many rows of the sets as fit in `room` characters, with each set's counts.

    `test_set` is None for pairs that a rule made, which have no place in the user's file.
    """
    if answers is not None and (is_missing := answers["prediction"].isna()).any():
        pairs, answers = pairs[~is_missing], answers[~is_missing]
    marks, doubt = _marks(pairs, answers, test_set), _doubt(pairs, answers)
    members: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # positions of mistakes, and of the rest
    for row_set in sets:
        positions = pairs.index.get_indexer(row_set.rows)
        if len(positions := positions[positions >= 0]):
            is_right = np.ones(len(positions), dtype=bool)
            if marks:
                correct = marks.correct if row_set.is_three_way else marks.correct_binary
                is_right = correct[positions]
            wrong, rest = positions[~is_right], positions[is_right]
            members[row_set.title] = wrong[np.argsort(doubt[wrong], kind="stable")], rest

    # The sets take turns to add rows, so that each gets some if not all fit. A row's turn is its
    # earliest place in any set, among that set's mistakes or among its other rows.
    turns = np.full(len(pairs), np.inf)
    for sides in members.values():
        for side, step in zip(sides, (1, _MISTAKES_FOR_ONE_RIGHT), strict=True):
            turns[side] = np.minimum(turns[side], step * np.arange(len(side)))
    most = min(np.isfinite(turns).sum(), room // _ROW_CHARACTERS)
    queue = np.argsort(turns, kind="stable")[:most]
    table = pairs.iloc[queue].filter(["premise", "hypothesis", "label", "overlap"])
    table = table if answers is None else table.join(answers.iloc[queue])
    table = table[_sizes(table).cumsum() <= room]
    numbers = np.full(len(pairs), -1)  # of each row in the page's list
    numbers[queue[: len(table)]] = np.arange(len(table))

    texts: dict[str, int] = {}
    names = ["rule-generated"] * len(table)
    if test_set:
        names = [place.name for place in test_set.places_of(table.index.tolist())]
    rows = [
        (name, _note(row), [texts.setdefault(text, len(texts)) for text in _texts(row)])
        for name, row in zip(names, table.to_dict("records"), strict=True)
    ]

    def held(positions: np.ndarray) -> list[int]:
        return numbers[positions][numbers[positions] >= 0].tolist()

    listed = [
        ListedSet(
            title, len(wrong) + len(rest), len(wrong) if marks else None, held(wrong), held(rest)
        )
        for title, (wrong, rest) in members.items()
    ]
    return RowList(
        [TEXT_LABELS[name] for name in TEXT_LABELS if name in table], list(texts), rows, listed
    )


def _marks(
    pairs: pd.DataFrame, answers: pd.DataFrame | None, test_set: TestSet | None
) -> Marks | None:
    """Return which rows the system has right; None without a system or without gold labels."""
    if answers is None or (test_set and not test_set.pairs.labelled):
        return None
    if test_set and test_set.template:  # a class is right if it wins exactly where it is gold
        wins = outcomes(pairs, answers)["wins"].reindex(pairs.index, fill_value=False)
        right = wins.to_numpy(bool) == is_entailed(pairs)
        return Marks(right, right)
    return mark(pairs, answers)


def _doubt(pairs: pd.DataFrame, answers: pd.DataFrame | None) -> np.ndarray:
    """Return a number for each row that is lowest where the system is surest of its answer."""
    if answers is None or (support := support_of(answers)) is None:
        return np.zeros(len(pairs))
    rank = pd.Series(support).rank(pct=True).to_numpy()
    return np.where(is_accepted(answers), 1 - rank, rank)


def _sizes(table: pd.DataFrame) -> np.ndarray:
    """Return about how many characters each row adds to the page. A text is stored only once."""
    texts = (table[name].fillna("") for name in TEXT_LABELS if name in table)
    lengths = (each.str.len().clip(upper=_LONGEST_TEXT) * ~each.duplicated() for each in texts)
    return np.asarray(sum(lengths)) + _ROW_CHARACTERS


def _texts(row: dict[str, Any]) -> Iterator[str]:
    """Yield the row's texts. One that only repeats the source or the claim is left empty."""
    premise, hypothesis = row["premise"], row["hypothesis"]
    is_long = len(premise) > _LONGEST_TEXT
    yield shortened(closest_sentence(premise, hypothesis) if is_long else premise, _LONGEST_TEXT)
    yield shortened(hypothesis, _LONGEST_TEXT)
    for name in filter(row.__contains__, ("worst_sentence", "best_evidence")):
        is_new = isinstance(row[name], str) and row[name] not in (premise, hypothesis)
        yield shortened(row[name], _LONGEST_TEXT) if is_new else ""


def _note(row: dict[str, Any]) -> str:
    parts = [f"gold {row['label']}"] if isinstance(row.get("label"), str) else []
    if "prediction" in row:
        parts.append(f"predicted {row['prediction']}")
    if "p_entailment" in row:
        parts.append(f"P(entailment) {percent(row['p_entailment'])}%")
    elif "score" in row:
        parts.append(f"score {row['score']:.3g}")
    if "overlap" in row:
        parts.append(f"overlap {percent(row['overlap'], 0)}%")
    return ", ".join(parts)


def closest_sentence(premise: str, hypothesis: str) -> str:
    """Return the premise's sentence that has most of the hypothesis's words, between ellipses."""
    wanted = set(words(hypothesis))
    best = max(split_sentences(premise), key=lambda text: len(wanted & set(words(text))))
    return best if best == premise else f"… {best} …"
