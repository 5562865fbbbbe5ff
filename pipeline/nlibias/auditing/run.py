"""The audit, from its arguments to its result."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nlibias.auditing import data_findings, findings
from nlibias.auditing.baselines import Baseline, EarlierAnswers
from nlibias.auditing.comparisons import compare
from nlibias.auditing.entries import entry
from nlibias.auditing.first_audit import by_test_set, with_unmatched
from nlibias.auditing.folder import check_folder, check_summary, sparing
from nlibias.auditing.gates import Gates, no_worse_verdict
from nlibias.auditing.markdown import markdown
from nlibias.auditing.mistakes import worst_mistakes
from nlibias.auditing.regressions import Regressions, regressions
from nlibias.auditing.result import Audit
from nlibias.auditing.subjects import Subject, collect
from nlibias.auditing.test_sets import FIRST_AUDIT, TestSet, load_test_sets, several
from nlibias.auditing.twins import about_twins
from nlibias.core.labels import label_named, listed
from nlibias.reading.gold import LabelNames
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import write_text
from nlibias.runtime.records import FORMAT
from nlibias.scoring.answers import PROVENANCE
from nlibias.scoring.slices import group_values
from nlibias.systems.calibration import Calibration
from nlibias.systems.columns import IDS, first_of
from nlibias.systems.stored import PredictionOptions


def audit(
    model: Any = None,
    data: Any = None,
    predictions: Any = None,
    *,
    out: str | os.PathLike | None = None,
    premise: str | None = None,
    hypothesis: str | None = None,
    label: str | None = None,
    label_names: LabelNames | None = None,
    groups: str | Sequence[str] | None = None,
    prediction_column: str | Sequence[str] | None = None,
    id_column: str | None = None,
    model_labels: str | Sequence[str] | None = None,
    threshold: float | None = None,
    trust_remote_code: bool = False,
    calibration: str | os.PathLike | None = None,
    min_balanced_accuracy: float | None = None,
    min_worst_cell: float | None = None,
    baseline: str | os.PathLike | None = None,
    max_drop: float | None = None,
    max_missing: float | None = None,
    no_worse_than: str | os.PathLike | None = None,
    summary: str | os.PathLike | None = None,
) -> Audit:
    """Audit a model, predictions, or data alone. Each of the first three may be a list.

    `model` is what `load_model` takes or returns, and `data` what `read_pairs` takes.
    `predictions` is a file, a DataFrame, or an array or list with an entry for each row. The
    other arguments are the options of `nlibias audit`. Nothing is written without `out` or
    `summary`.
    """
    models, sources, stored = several(model), several(data), _stored(predictions)
    if not sources and (stored or not models):
        raise InputError("Give --data: a file of pairs, or the built-in `twins` or `reverse`.")
    if max_drop is not None and baseline is None:
        raise InputError("--max-drop needs --baseline, the audit.json of an earlier audit.")
    drop = 0.0 if baseline is not None and max_drop is None else max_drop
    missing = 0.0 if no_worse_than is not None and max_missing is None else max_missing
    gates = Gates(min_balanced_accuracy, min_worst_cell, drop, missing)
    scores = None if baseline is None else Baseline.read(Path(baseline))
    answers = None if no_worse_than is None else EarlierAnswers.read(Path(no_worse_than))
    looking_back = [earlier for earlier in (scores, answers) if earlier]
    baselines = tuple(earlier.path.resolve() for earlier in looking_back)
    if out is not None:
        for folder in (Path(out), sparing(Path(out), baselines)):
            check_folder(folder, [*sources, *stored])
    if summary is not None:
        check_summary(Path(summary), None if out is None else Path(out))
    fitted = Calibration.read(Path(calibration)) if calibration else None

    columns = {"premise": premise, "hypothesis": hypothesis, "label": label}

    def load(names: list[Any]) -> list[TestSet]:
        return load_test_sets(names, several(groups), **columns, label_names=label_names)

    test_sets = with_unmatched(load(sources or [FIRST_AUDIT]), looking_back, stored, load)
    earlier_scores, earlier_answers = (by_test_set(each, test_sets) for each in (scores, answers))
    options = PredictionOptions(
        several(prediction_column), id_column, listed(model_labels), threshold
    )
    subjects = collect(
        models, stored, test_sets, options, trust_remote_code=trust_remote_code, calibration=fitted
    )
    if gates and not subjects:
        raise InputError("A gate needs a model or predictions to judge.")

    graded = [test_set for test_set in test_sets if subjects and test_set.pairs.labelled]
    losses = {
        each.name: regressions(
            each, earlier_answers[each.name], subjects[0].answers[each.name], len(earlier_answers)
        )
        for each in test_sets
        if each.name in earlier_answers
    }
    result = Audit(
        _record(test_sets, subjects, gates, earlier_scores, losses),
        _predictions(test_sets, subjects, losses),
        {test_set.name: worst_mistakes(*subjects[0].answered(test_set)) for test_set in graded},
        baselines,
    )
    if out is not None:
        result.save(out)
    if summary is not None:
        write_text(Path(summary), markdown(result.record))
    return result


def _stored(predictions: Any) -> list[Any]:
    """A list holds several sources if it holds files or tables, and else one system's answers."""

    def is_source(item: Any) -> bool:
        if isinstance(item, str):
            return not label_named(item) and (Path(item).suffix[1:2].isalpha() or "/" in item[4:])
        is_long = isinstance(item, list | np.ndarray) and len(item) > 3
        return is_long or isinstance(item, os.PathLike | pd.DataFrame | pd.Series)

    items = several(predictions)
    if isinstance(predictions, list | tuple) and items and not is_source(items[0]):
        return [predictions]
    return items


def _record(
    test_sets: list[TestSet],
    subjects: list[Subject],
    gates: Gates,
    earlier: dict[str, Any],
    losses: dict[str, Regressions],
) -> dict[str, Any]:
    first = subjects[0] if subjects else None
    scores = {test_set.name: entry(test_set, first) for test_set in test_sets}
    comparisons = {
        other.name: {
            "system": other.describe(),
            "datasets": {d.name: _compared(d, subjects[0], other) for d in test_sets},
        }
        for other in subjects[1:]
    }
    found = []
    for name, own in scores.items():
        about = list(data_findings.warnings(own))
        if first is None:
            about += data_findings.about_data(own)
        elif own["labelled"]:
            about += findings.about_system(own)
            about += about_twins(own["twins"]) if "twins" in own else findings.about_cells(own)
            for other, compared in comparisons.items():
                about += findings.about_other(other, first.name, compared["datasets"][name])
        found += [{"dataset": name, **finding.recorded()} for finding in about]
    verdicts = [v for name in scores for v in gates.judge(name, scores[name], earlier.get(name))]
    for name, lost in losses.items():
        verdicts.append(
            no_worse_verdict(name, lost, scores[name]["rows"] + scores[name]["missing"])
        )
    return {
        "format": FORMAT,
        "system": first.describe() if first else None,
        "passed": all(verdict["passed"] for verdict in verdicts),
        "gates": verdicts,
        "findings": found,
        "notes": list(dict.fromkeys(note for subject in subjects for note in subject.notes)),
        "datasets": scores,
        "comparisons": comparisons,
    }


def _compared(test_set: TestSet, first: Subject, other: Subject) -> dict[str, Any]:
    answers = (subject.answers[test_set.name] for subject in (first, other))
    difference = compare(test_set, *answers) if test_set.pairs.labelled else {}
    return {**entry(test_set, other), "difference": difference}


def _predictions(
    test_sets: list[TestSet], subjects: list[Subject], losses: dict[str, Regressions]
) -> pd.DataFrame:
    """Each scored row. The second system's columns end in `_2`, and so on."""
    parts = []
    for test_set in test_sets:
        frame = subjects[0].answered(test_set)[0] if subjects else test_set.frame
        part = frame[["premise", "hypothesis", "label", "overlap", "bin"]]
        for column in filter(None, [first_of(IDS, frame.columns), *test_set.groups]):
            name = "source_dataset" if column == "dataset" else column
            part = part if name in part else part.assign(**{name: group_values(frame[column])})
        part = part.assign(dataset=test_set.name)
        for number, subject in enumerate(subjects, 1):
            answers = subject.answers[test_set.name].astype({"prediction": "string"})
            part = part.assign(**answers.add_suffix(f"_{number}" if number > 1 else ""))
        if losses:
            lost = losses[test_set.name].newly_wrong if test_set.name in losses else []
            part = part.assign(newly_wrong=part.index.isin(lost))
        parts.append(part if subjects else part.assign(prediction=None))
    table = pd.concat(parts, ignore_index=True)
    if subjects:
        threshold = subjects[0].answers[test_sets[0].name].attrs.get("threshold")
        table.attrs = {PROVENANCE: {**subjects[0].describe(), "threshold": threshold}}
    return table
