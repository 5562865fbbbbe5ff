"""One system on one test set, as an entry of audit.json: a view of the scorer's table."""

from itertools import chain
from typing import Any

import pandas as pd

from nlibias.auditing import giveaways
from nlibias.auditing.advice import text_shapes
from nlibias.auditing.cells import cells_of, each_cell, worst_cell
from nlibias.auditing.classes import class_scores
from nlibias.auditing.controls import controls
from nlibias.auditing.copies import edit_scores
from nlibias.auditing.label_order import better_order
from nlibias.auditing.logs import accepts, shares_where
from nlibias.auditing.shortcut_sets import bal_scores, stress_scores
from nlibias.auditing.subjects import Subject
from nlibias.auditing.test_sets import TestSet
from nlibias.auditing.twins import twin_scores
from nlibias.core.words import BINS, DOCUMENT_RULE
from nlibias.scoring import slices
from nlibias.scoring.answers import is_collapsed
from nlibias.scoring.estimates import Key
from nlibias.scoring.marks import is_three_way
from nlibias.scoring.scorer import Rules, score
from nlibias.scoring.slices import ACCURACY, AUC, BALANCED, BINARY_ACCURACY, BY_LABEL

REPLIES_SHOWN = 3


def entry(test_set: TestSet, subject: Subject | None) -> dict[str, Any]:
    pairs, everything = test_set.pairs, test_set.frame
    frame, answers = subject.answered(test_set) if subject else (everything, None)
    missing = len(everything) - len(frame)
    # Without gold labels no row belongs to a cell.
    graded = (frame, answers) if pairs.labelled else (frame.head(0), None)
    sizes = frame["bin"].value_counts()
    found = {
        "rows": len(frame),
        "dropped": {**pairs.dropped, **({"no prediction": missing} if missing else {})},
        "missing": missing,
        **_scores(test_set, *graded),
        "bins": {name: int(sizes.get(name, 0)) for name in BINS},
        "labelled": pairs.labelled,
        "rule_generated": test_set.generated,
        "sha256": pairs.table.sha256,
        "pairs_sha256": test_set.pairs_hash(),
        "documents": {"rows": pairs.documents, "rule": DOCUMENT_RULE},
        "duplicates": giveaways.duplicates(everything, test_set.hashes),
        "notes": pairs.notes,
    }
    if subject is None or answers is None:
        return found | ({"probes": giveaways.giveaways(frame)} if pairs.labelled else {})
    if "windows" in answers:
        found["windowed"] = int((answers["windows"] > 1).sum())
        found["hypotheses_cut"] = int(answers["cut"].sum())
    if missing:
        found["first_missing"] = pairs.table.place(everything.index.difference(frame.index)[0])
        found |= _unreadable(test_set, subject.answers[test_set.name])
    found["texts"] = text_shapes(frame)
    if not pairs.labelled:
        found["accepted"] = shares_where(frame, accepts(answers))
        if test_set.name in subject.made:
            found["edits"] = edit_scores(*subject.made[test_set.name])
        return found
    if missing:
        found["missing_by_cell"] = _counts(everything.drop(frame.index))
    first = test_set.is_first[frame.index]
    distinct = (frame, answers) if first.all() else (frame[first], answers[first])
    if order := better_order(*distinct):
        found["label_order"] = order
    if test_set.twins:
        found["twins"] = twin_scores(frame, answers)
    elif test_set.template:
        found["classes"] = class_scores(
            everything, subject.answers[test_set.name], test_set.template
        )
    elif not test_set.generated:
        found["controls"] = controls(*distinct)
        found["sets"] = bal_scores(*distinct)
        if test_set.name in subject.made:
            found["sets"] |= stress_scores(*subject.made[test_set.name], frame, answers)
    return found


def _unreadable(test_set: TestSet, answers: pd.DataFrame) -> dict[str, Any]:
    """A few different replies that held no answer."""
    if "reply" not in answers:
        return {}
    replies = answers["reply"][answers["prediction"].isna()].dropna()
    shown = replies.drop_duplicates().head(REPLIES_SHOWN).items()
    examples = [
        {"place": test_set.pairs.table.place(row), "reply": text[:200]} for row, text in shown
    ]
    return {"unreadable": {"rows": len(replies), "examples": examples}} if examples else {}


def _counts(frame: pd.DataFrame) -> list[dict[str, Any]]:
    [table] = score(frame, [None], slices.bins(frame, (BY_LABEL,)), Rules())
    cells = each_cell(cells_of(table, slices.BIN))
    return [{key: cell[key] for key in ("bin", "label", "n")} for cell in cells]


def _scores(test_set: TestSet, frame: pd.DataFrame, answers: pd.DataFrame | None) -> dict[str, Any]:
    groups = test_set.groups
    wanted = chain(
        [slices.whole(frame, ACCURACY, BINARY_ACCURACY, BY_LABEL, BALANCED, AUC)],
        slices.bins(frame),
        slices.lengths(frame),
        *(slices.groups(slices.group_values(frame[column])) for column in groups),
    )
    [table] = score(frame, [answers], wanted, Rules(), test_set.repeats(frame))
    overall = {"accuracy": table[Key(ACCURACY)], "balanced_accuracy": table[Key(BALANCED)]}
    return {
        "accuracy": overall["accuracy"].value,
        "accuracy_binary": table[Key(BINARY_ACCURACY)].value,
        "balanced_accuracy": overall["balanced_accuracy"].value,
        "auc": table[Key(AUC)].value,
        "intervals": {name: {"low": s.low, "high": s.high} for name, s in overall.items()},
        "three_way": None if answers is None else is_three_way(frame, answers),
        "collapsed": None if answers is None else is_collapsed(answers),
        "worst_cell": worst_cell(table),
        "overlap": cells_of(table, slices.BIN),
        "lengths": cells_of(table, slices.LENGTH),
        "groups": {column: cells_of(table, slices.group_of(column)) for column in groups},
    }
