"""One system on one test set, as audit.json records it."""

from typing import Any

import numpy as np
import pandas as pd

from nlibias.auditing import probes
from nlibias.auditing.cells import balanced, pooled, worst_cell
from nlibias.auditing.datasets import Dataset, group_values
from nlibias.auditing.shortcut_sets import bal_scores, stress_scores
from nlibias.auditing.systems.answers import as_predictions
from nlibias.auditing.systems.system import System
from nlibias.common.errors import InputError
from nlibias.common.text.labels import BINARY
from nlibias.common.text.words import BINS, DOCUMENT_WORDS
from nlibias.evaluation.scores import Marks, by_label, cell, is_entailed, mark, overlap_cells


def answered(dataset: Dataset, system: System) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The pairs that have a prediction, and their answers."""
    answers = system.answers[dataset.name]
    known = answers["prediction"].notna()
    if not known.any():
        raise InputError(f"{system.name} has no prediction for any row of {dataset.name}.")
    return (dataset.frame, answers) if known.all() else (dataset.frame[known], answers[known])


def score(dataset: Dataset, system: System | None) -> dict[str, Any]:
    pairs = dataset.pairs
    frame, answers = answered(dataset, system) if system else (dataset.frame, None)
    missing = len(dataset.frame) - len(frame)
    # Without gold labels no row belongs to a cell.
    graded = frame if pairs.labelled else frame.head(0)
    marks = mark(frame, as_predictions(answers)) if answers is not None and len(graded) else None
    sizes = frame["bin"].value_counts()
    scores = {
        "rows": len(frame),
        "dropped": {**pairs.dropped, **({"no prediction": missing} if missing else {})},
        "missing": missing,
        **_accuracies(graded, marks),
        "groups": {column: _groups(graded, column, marks) for column in dataset.groups},
        "bins": {name: int(sizes.get(name, 0)) for name in BINS},
        "labelled": pairs.labelled,
        "rule_generated": dataset.generated,
        "sha256": pairs.table.sha256,
        "pairs_sha256": dataset.fingerprint(),
        "documents": {
            "rows": pairs.documents,
            "rule": f"a premise of more than {DOCUMENT_WORDS} words is measured by its "
            "best-matching sentence",
        },
        "duplicates": probes.duplicates(dataset.frame, dataset.hashes),
        "notes": pairs.notes,
    }
    if system is None:
        return scores | ({"probes": probes.probe(frame)} if pairs.labelled else {})
    if answers is not None and "windows" in answers:
        scores["windowed"] = int((answers["windows"] > 1).sum())
        scores["hypotheses_cut"] = int(answers["cut"].sum())
    if missing:
        scores["first_missing"] = pairs.table.place(dataset.frame.index.difference(frame.index)[0])
    if marks and not dataset.generated:
        scores["sets"] = bal_scores(frame, marks)
        if dataset.name in system.stress:
            scores["sets"] |= stress_scores(*system.stress[dataset.name], frame, marks)
    return scores


def _accuracies(frame: pd.DataFrame, marks: Marks | None) -> dict[str, Any]:
    cells = overlap_cells(frame, marks)
    everything = np.ones(len(frame), dtype=bool)
    overall = cell(marks.correct if marks else None, everything)
    even = balanced(*(pooled(cells, label) for label in BINARY))
    return {
        "accuracy": overall["accuracy"],
        "accuracy_binary": float(marks.correct_binary.mean()) if marks else None,
        "balanced_accuracy": even["accuracy"],
        "intervals": {
            name: {"low": found["low"], "high": found["high"]}
            for name, found in (("accuracy", overall), ("balanced_accuracy", even))
        },
        "three_way": marks.three_way if marks else None,
        "collapsed": marks.collapsed if marks else None,
        "worst_cell": worst_cell(cells),
        "overlap": cells,
    }


def _groups(frame: pd.DataFrame, column: str, marks: Marks | None) -> dict[str, Any]:
    codes, values = pd.factorize(group_values(frame[column]), sort=True)
    entailed = is_entailed(frame)
    return {value: by_label(entailed, marks, codes == code) for code, value in enumerate(values)}
