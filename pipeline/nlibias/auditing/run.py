"""The audit, from its arguments to its result."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nlibias.auditing.baselines import Baseline, Earlier
from nlibias.auditing.first_audit import by_test_set, with_unmatched
from nlibias.auditing.folder import check_summary, replaceable_files, sparing, withdraw_summary
from nlibias.auditing.gates import MAX_DROP, NO_WORSE, Gates
from nlibias.auditing.logs import to_label
from nlibias.auditing.markdown import markdown_summary
from nlibias.auditing.mistakes import worst_mistakes
from nlibias.auditing.predictions import edits_of, predictions_of
from nlibias.auditing.record import record_of
from nlibias.auditing.regressions import regressions
from nlibias.auditing.result import Audit
from nlibias.auditing.subjects import Subject, collect
from nlibias.auditing.test_sets import FIRST_AUDIT, TestSet, load_test_sets, several
from nlibias.core.asking import CONCURRENCY, TIMEOUT, WHOLE
from nlibias.core.labels import label_named, listed
from nlibias.reading.gold import LabelNames
from nlibias.runtime.errors import InputError
from nlibias.runtime.outputs import claimed
from nlibias.systems.asking import Asking
from nlibias.systems.calibration import Calibration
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
    prompt: str | os.PathLike | None = None,
    endpoint: str | None = None,
    cache: str | os.PathLike | None = None,
    claims: str = WHOLE,
    evidence: str = WHOLE,
    concurrency: int = CONCURRENCY,
    timeout: float = TIMEOUT,
    api_key_env: str | None = None,
    limit: int | None = None,
    classes: str | Sequence[str] | None = None,
    template: str | Sequence[str] | None = None,
) -> Audit:
    """Audit a model, predictions, or data alone. Each of the first three may be a list.

    `model` is what `load_model` takes or returns, and `data` what `read_pairs` takes.
    `predictions` is a file, a DataFrame, or an array or list with an entry for each row. The
    other arguments are the options of `nlibias audit`. Nothing is written without `out`,
    `summary` or `cache`, except that an endpoint's answers are kept until the audit is finished.
    """
    with ExitStack() as stack:
        if summary is not None:
            verdict = stack.enter_context(claimed(Path(summary), "--summary"))
            check_summary(Path(summary), None if out is None else Path(out))
            withdraw_summary(Path(summary))
        models, sources, stored = several(model), several(data), _stored(predictions)
        if not sources and (stored or not models):
            raise InputError("Give --data: a file of pairs, or the built-in `twins` or `reverse`.")
        asking = Asking(
            trust_remote_code,
            prompt,
            endpoint,
            cache,
            claims,
            evidence,
            concurrency,
            timeout,
            api_key_env,
        )
        claim = None if out is None else stack.enter_context(claimed(Path(out), is_folder=True))
        looking_back = {
            gate: Baseline.read(Path(given), needs_answers=gate == NO_WORSE)
            for gate, given in ((MAX_DROP, baseline), (NO_WORSE, no_worse_than))
            if given is not None
        }
        if max_drop is not None and not looking_back:
            raise InputError("--max-drop needs --baseline or --no-worse-than, an earlier audit.")
        missing = 0.0 if looking_back and max_missing is None else max_missing
        gates = Gates(min_balanced_accuracy, min_worst_cell, max_drop, missing)
        fitted = Calibration.read(Path(calibration)) if calibration else None
        columns = {"premise": premise, "hypothesis": hypothesis, "label": label}

        def load(names: list[Any]) -> list[TestSet]:
            return load_test_sets(
                names,
                several(groups),
                classes,
                several(template),
                limit,
                **columns,
                label_names=label_names,
            )

        test_sets = load(sources or [FIRST_AUDIT])
        test_sets = with_unmatched(test_sets, list(looking_back.values()), stored, load)
        baselines = tuple(each.path.resolve() for each in looking_back.values())
        has_edits = bool(models) and not all(each.pairs.labelled for each in test_sets)
        for passed in () if out is None else (True, False):
            folder = sparing(Path(out or ""), baselines, passed=passed)
            replaceable_files(folder, [*sources, *stored], has_edits=has_edits)
        earlier = {gate: by_test_set(each, test_sets) for gate, each in looking_back.items()}
        options = PredictionOptions(
            several(prediction_column), id_column, listed(model_labels), threshold
        )
        subjects = collect(models, stored, test_sets, options, asking, calibration=fitted)
        result = _judged(test_sets, subjects, gates, earlier, baselines)
        if claim and result._destination(claim.path) == claim.path:
            result._write(claim)
        elif claim:
            result.save(claim.path)
        if summary is not None:
            verdict.write_text(markdown_summary(result.record))
    return result


def _judged(
    test_sets: list[TestSet],
    subjects: list[Subject],
    gates: Gates,
    earlier: dict[str, dict[str, Earlier]],
    baselines: tuple[Path, ...],
) -> Audit:
    """`earlier` has, for each gate that looks back, its baseline on each test set."""
    if gates and not subjects:
        raise InputError("A gate needs a model or predictions to judge.")
    losses = {
        each.name: {
            gate: regressions(
                each, own[each.name], subjects[0].answers[each.name], len(own), gates.max_drop
            )
            for gate, own in earlier.items()
            if each.name in own
        }
        for each in test_sets
    }
    wanted = {
        each.name: to_label(each.frame, [subject.answers[each.name] for subject in subjects])
        for each in test_sets
        if subjects and not each.pairs.labelled
    }
    return Audit(
        record_of(test_sets, subjects, gates, losses, wanted),
        predictions_of(test_sets, subjects, losses, wanted),
        {
            each.name: {
                subject.name: worst_mistakes(*subject.answered(each)) for subject in subjects
            }
            for each in test_sets
            if each.pairs.labelled and not each.template
        },
        baselines,
        edits_of(test_sets, subjects),
    )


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
