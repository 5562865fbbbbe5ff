"""The audit, from its arguments to its result."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nlibias.auditing import data_findings, findings
from nlibias.auditing.comparisons import compare
from nlibias.auditing.datasets import FIRST_AUDIT, Dataset, group_values, load_datasets
from nlibias.auditing.gates import Gates, earlier_scores
from nlibias.auditing.mistakes import worst_mistakes
from nlibias.auditing.records import FORMAT
from nlibias.auditing.result import Audit, check_folder
from nlibias.auditing.scoring import answered, score
from nlibias.auditing.systems.answers import listed
from nlibias.auditing.systems.calibration import Calibration
from nlibias.auditing.systems.collect import collect
from nlibias.auditing.systems.columns import IDS, first_of
from nlibias.auditing.systems.stored import Reading
from nlibias.auditing.systems.system import PROVENANCE, System
from nlibias.common.errors import InputError
from nlibias.common.text.labels import label_named
from nlibias.data.reading.gold import LabelNames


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
) -> Audit:
    """Audit a model, predictions, or data alone. Each of the first three may be a list.

    `model` is what `load_model` takes or returns, and `data` what `read_pairs` takes.
    `predictions` is a file, a DataFrame, or an array or list with an entry for each row. The
    other arguments are the options of `nlibias audit`. Nothing is written without `out`.
    """
    models, sources, stored = _several(model), _several(data), _stored(predictions)
    if not sources and (stored or not models):
        raise InputError("Give --data: a file of pairs, or `reverse` for the built-in set.")
    if max_drop is not None and baseline is None:
        raise InputError("--max-drop needs --baseline, the audit.json of an earlier audit.")
    drop = 0.0 if baseline is not None and max_drop is None else max_drop
    gates = Gates(min_balanced_accuracy, min_worst_cell, drop, max_missing)
    if out is not None:
        check_folder(Path(out), [*sources, *stored])
    fitted = Calibration.read(Path(calibration)) if calibration else None

    columns = {"premise": premise, "hypothesis": hypothesis, "label": label}
    datasets = load_datasets(
        sources or [FIRST_AUDIT], _several(groups), **columns, label_names=label_names
    )
    earlier = earlier_scores(Path(baseline), datasets) if baseline is not None else {}
    reading = Reading(_several(prediction_column), id_column, listed(model_labels), threshold)
    systems = collect(
        models, stored, datasets, reading, trust_remote_code=trust_remote_code, calibration=fitted
    )
    if gates and not systems:
        raise InputError("A gate needs a model or predictions to judge.")

    graded = [dataset for dataset in datasets if systems and dataset.pairs.labelled]
    result = Audit(
        _record(datasets, systems, gates, earlier),
        _predictions(datasets, systems),
        {dataset.name: worst_mistakes(*answered(dataset, systems[0])) for dataset in graded},
    )
    if out is not None:
        result.save(out)
    return result


def _several(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _stored(predictions: Any) -> list[Any]:
    """A list holds several sources if it holds files or tables, and else one system's answers."""

    def is_source(item: Any) -> bool:
        if isinstance(item, str):
            return not label_named(item) and (Path(item).suffix[1:2].isalpha() or "/" in item[4:])
        is_long = isinstance(item, list | np.ndarray) and len(item) > 3
        return is_long or isinstance(item, os.PathLike | pd.DataFrame | pd.Series)

    items = _several(predictions)
    if isinstance(predictions, list | tuple) and items and not is_source(items[0]):
        return [predictions]
    return items


def _record(
    datasets: list[Dataset], systems: list[System], gates: Gates, earlier: dict[str, Any]
) -> dict[str, Any]:
    first = systems[0] if systems else None
    scores = {dataset.name: score(dataset, first) for dataset in datasets}
    comparisons = {
        other.name: {
            "system": other.describe(),
            "datasets": {d.name: _compared(d, systems[0], other) for d in datasets},
        }
        for other in systems[1:]
    }
    found = []
    for name, own in scores.items():
        about = list(data_findings.warnings(own))
        if first is None:
            about += data_findings.about_data(own)
        elif own["labelled"]:
            about += findings.about_system(own)
            for other, compared in comparisons.items():
                about += findings.about_other(other, first.name, compared["datasets"][name])
        found += [{"dataset": name, **finding._asdict()} for finding in about]
    verdicts = [v for name in scores for v in gates.judge(name, scores[name], earlier.get(name))]
    return {
        "format": FORMAT,
        "system": first.describe() if first else None,
        "passed": all(verdict["passed"] for verdict in verdicts),
        "gates": verdicts,
        "findings": found,
        "notes": list(dict.fromkeys(note for system in systems for note in system.notes)),
        "datasets": scores,
        "comparisons": comparisons,
    }


def _compared(dataset: Dataset, first: System, other: System) -> dict[str, Any]:
    answers = (system.answers[dataset.name] for system in (first, other))
    difference = compare(dataset.frame, *answers) if dataset.pairs.labelled else {}
    return {**score(dataset, other), "difference": difference}


def _predictions(datasets: list[Dataset], systems: list[System]) -> pd.DataFrame:
    """Each scored row. The second system's columns end in `_2`, and so on."""
    parts = []
    for dataset in datasets:
        frame = answered(dataset, systems[0])[0] if systems else dataset.frame
        part = frame[["premise", "hypothesis", "label", "overlap", "bin"]]
        for column in filter(None, [first_of(IDS, frame.columns), *dataset.groups]):
            name = "source_dataset" if column == "dataset" else column
            part = part if name in part else part.assign(**{name: group_values(frame[column])})
        part = part.assign(dataset=dataset.name)
        for number, system in enumerate(systems, 1):
            answers = system.answers[dataset.name].astype({"prediction": "string"})
            part = part.assign(**answers.add_suffix(f"_{number}" if number > 1 else ""))
        parts.append(part if systems else part.assign(prediction=None))
    table = pd.concat(parts, ignore_index=True)
    if systems:
        threshold = systems[0].answers[datasets[0].name].attrs.get("threshold")
        table.attrs = {PROVENANCE: {**systems[0].describe(), "threshold": threshold}}
    return table
