"""audit.json, from the subjects' answers: scores, findings and the gates' verdicts."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from nlibias.auditing import advice, classes, data_findings, logs, system_findings
from nlibias.auditing.choice import choice_row
from nlibias.auditing.copies import about_edits
from nlibias.auditing.differences import compare
from nlibias.auditing.entries import entry
from nlibias.auditing.findings import Finding, Recorded
from nlibias.auditing.gates import Gates
from nlibias.auditing.regressions import SHOWN_CHARACTERS, Regressions
from nlibias.auditing.subjects import Subject
from nlibias.auditing.test_sets import TestSet, row_identity
from nlibias.auditing.twins import about_twins
from nlibias.runtime.records import FORMAT

ROWS_TO_LABEL = 20  # that the record lists


def record_of(
    test_sets: list[TestSet],
    subjects: list[Subject],
    gates: Gates,
    losses: dict[str, dict[str, Regressions]],
    to_label: dict[str, pd.Series],
) -> dict[str, Any]:
    """`losses` has, for each test set, what each gate that looks back found."""
    first = subjects[0] if subjects else None
    scores = {test_set.name: entry(test_set, first) for test_set in test_sets}
    comparisons = {
        other.name: {
            "system": other.describe(),
            "datasets": {d.name: _compared(d, subjects[0], other) for d in test_sets},
        }
        for other in subjects[1:]
    }
    found, choice = [], {}
    for test_set in test_sets:
        name, own = test_set.name, scores[test_set.name]
        about = list(data_findings.warnings(own, has_system=bool(first)))
        if first is None:
            about += data_findings.about_data(own)
        else:
            entries = [own, *(compared["datasets"][name] for compared in comparisons.values())]
            each = [
                (s, e, list(_about(e, s.setup))) for s, e in zip(subjects, entries, strict=True)
            ]
            about += each[0][2]
            about += _about_rivals(test_set, test_sets, subjects) if test_set.template else []
            for other, theirs, _ in each[1:]:
                about += _about_other(other, first.name, theirs)
            if comparisons:
                choice[name] = [choice_row(*parts) for parts in each]
        if name in to_label:
            own["label_first"] = _rows_to_label(test_set, to_label[name], subjects)
        found += [{"dataset": name, **finding.recorded()} for finding in about]
    verdicts = [v for name in scores for v in gates.verdicts(name, scores[name], losses[name])]
    return {
        "format": FORMAT,
        "system": first.describe() if first else None,
        "passed": all(verdict["passed"] for verdict in verdicts),
        "gates": verdicts,
        "findings": found,
        "notes": list(dict.fromkeys(note for subject in subjects for note in subject.notes)),
        "datasets": scores,
        "comparisons": comparisons,
        **({"choice": choice} if comparisons else {}),
    }


def _about(scores: Recorded, setup: Recorded) -> Iterator[Finding]:
    """One system on one test set."""
    if not scores["labelled"]:
        yield from logs.about_logs(scores, setup)
        yield from about_edits(scores, setup)
    elif "classes" in scores:
        yield from classes.about_classes(scores["classes"])
    else:
        yield from advice.about_leaning(scores, setup)
        yield from system_findings.about_system(scores)
        yield from (
            about_twins(scores["twins"])
            if "twins" in scores
            else system_findings.about_cells(scores)
        )
        yield from advice.about_lengths(scores, setup)


def _about_other(other: Subject, first: str, scores: Recorded) -> Iterator[Finding]:
    name = other.name
    yield from data_findings.missing(scores, name)
    if not scores["labelled"]:
        yield logs.about_disagreement(name, first, scores["disagreement"])
    elif "classes" not in scores:
        yield from advice.about_leaning(scores, other.setup, name)
        yield from system_findings.about_other(name, first, scores)


def _about_rivals(
    test_set: TestSet, test_sets: list[TestSet], subjects: list[Subject]
) -> Iterator[Finding]:
    """The zero-shot systems on this template; and, once for each file, its templates."""

    def outcomes(each: TestSet, subject: Subject) -> pd.DataFrame:
        return classes.outcomes(each.frame, subject.answers[each.name])

    yield from classes.about_rivals({s.name: outcomes(test_set, s) for s in subjects}, "system")
    own = [each for each in test_sets if each.pairs.table.sha256 == test_set.pairs.table.sha256]
    if own[0] is test_set:
        templates = {str(each.template): outcomes(each, subjects[0]) for each in own}
        yield from classes.about_rivals(templates, "template")


def _compared(test_set: TestSet, first: Subject, other: Subject) -> dict[str, Any]:
    answers = [subject.answers[test_set.name] for subject in (first, other)]
    if test_set.pairs.labelled:
        return {**entry(test_set, other), "difference": compare(test_set, *answers)}
    differing = logs.disagreement(test_set.frame, *answers)
    return {**entry(test_set, other), "difference": {}, "disagreement": differing}


def _rows_to_label(test_set: TestSet, reasons: pd.Series, subjects: list[Subject]) -> list[Any]:
    def said(subject: Subject, row: int) -> str | None:
        prediction = subject.answers[test_set.name]["prediction"][row]
        return None if pd.isna(prediction) else prediction

    claims = subjects[0].answers[test_set.name].get("worst_sentence", test_set.frame["hypothesis"])
    return [
        {
            **row_identity(test_set, row),
            "claim": claims[row][:SHOWN_CHARACTERS],
            "reason": reason,
            "predictions": [said(subject, row) for subject in subjects],
        }
        for row, reason in reasons.head(ROWS_TO_LABEL).items()
    ]
