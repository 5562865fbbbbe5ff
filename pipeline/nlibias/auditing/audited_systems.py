"""The systems of an audit, each with its answers: models are run, and stored predictions read."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import pandas as pd

from nlibias.auditing.test_sets import TestSet, unique_name
from nlibias.core.answers import provenance_of
from nlibias.core.passages import texts_of
from nlibias.data.matching import CHANCE_OVERLAP
from nlibias.reading.predictions.recognising import usual_predictions
from nlibias.reading.predictions.stored import PredictionOptions, StoredSystem, read_predictions
from nlibias.runtime.errors import InputError
from nlibias.scoring.calibration import (
    CalibrationRecord,
    FittedOn,
    SystemRecord,
    refuse_training_rows,
)
from nlibias.scoring.shift import NO_SHIFT, Shift
from nlibias.systems.loading import by_sentences, load_models
from nlibias.systems.model import Model
from nlibias.systems.options import WAYS, ModelOptions


class Extra(NamedTuple):
    """Further pairs for a model to answer, and how it reads them if not as it reads the rest."""

    pairs: pd.DataFrame
    segmentation: Mapping[str, str]


class Gating(NamedTuple):
    """What the first system is held to."""

    has_limit_on_accuracy: bool
    baseline_shifts: list[Shift | None]

    def is_flattered_by(self, shift: Shift) -> bool:
        """Return whether a shift's own rows would help it pass. A baseline that has the same shift
        has had the same help."""
        return self.has_limit_on_accuracy or any(old != shift for old in self.baseline_shifts)


# By the names of their test set and of the check that asks.
ExtraPairs = Mapping[tuple[str, str], Extra]


@dataclass
class AuditedSystem:
    record: SystemRecord
    answers: dict[str, pd.DataFrame] = field(default_factory=dict)  # by test set, to all its rows
    # The ExtraPairs, each with its answers.
    extra: dict[tuple[str, str], tuple[pd.DataFrame, pd.DataFrame]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    parameters: int | None = None
    pairs_per_second: float | None = None  # if all of them were answered in this run

    @property
    def name(self) -> str:
        return self.record.name

    def answered(self, test_set: TestSet) -> pd.DataFrame:
        """Return the pairs for which it has a prediction."""
        known = self.answers[test_set.name]["prediction"].notna()
        if not known.any():
            raise InputError(f"{self.name} has no prediction for any row of {test_set.name}.")
        return test_set.frame if known.all() else test_set.frame[known]


def gather_answers(
    models: Sequence[Any],
    predictions: Sequence[Any],
    test_sets: list[TestSet],
    prediction_options: PredictionOptions,
    model_options: ModelOptions,
    calibration: CalibrationRecord | None = None,
    extra: ExtraPairs | None = None,
    gating: Gating | None = None,
    is_for_a_fit: bool = False,
) -> list[AuditedSystem]:
    """Return the models and then the stored predictions. The calibration is for the first of them.

    Stored ones are read first, so that a bad file fails before a long run. A calibrated system is
    followed by its uncalibrated self, which costs no second run. With `gating`, the first is
    judged only on answers that it gives now, to rows that it was not fitted on. A fit refuses
    the rows that it was trained on.
    """
    stored = []
    if predictions:
        stored = _from_files(predictions, test_sets, prediction_options)
    elif prediction_options.columns or not models:
        stored = _from_columns(test_sets, prediction_options)
    loaded = load_models(models, model_options, calibration)
    systems = [AuditedSystem(model._record, parameters=model._parameters) for model in loaded]
    systems += stored
    calibrations = [model.calibration for model in loaded] + [None] * len(stored)
    if calibration:
        if not systems:
            raise InputError("--calibration needs a model or predictions to apply to.")
        systems[0].notes += calibration.check(systems[0].record)
        calibrations[0] = calibration
    fit = calibration.fitted_on if calibration else loaded[0]._fitted_on if loaded else None
    trained_on = systems[0].record.trained_on if systems else []
    if is_for_a_fit:
        rows, remedy = test_sets[0], "Give --data other labelled pairs."
        refuse_training_rows(trained_on, rows.frame, rows.name, remedy)
    elif fit or trained_on:
        shift = calibrations[0].shift if calibrations[0] else NO_SHIFT
        is_refused = gating is not None and gating.is_flattered_by(shift)
        systems[0].notes += _notes_on_seen_rows(fit, trained_on, test_sets, is_refused)
    if loaded and loaded[0]._cache:
        loaded[0]._cache.begin(is_for_a_gate=gating is not None)
    as_usual = {key: each.pairs for key, each in (extra or {}).items() if not each.segmentation}
    for model, system in zip(loaded, systems, strict=False):
        _run(model, system, test_sets, as_usual)
    if loaded and not calibrations[0] and is_segmentation_open(loaded[0], model_options):
        for key, (pairs, other) in (extra or {}).items():
            if other:
                answers = by_sentences(loaded[0], other).score(texts_of(pairs))
                systems[0].extra[key] = pairs, answers.set_axis(pairs.index)
    for model in loaded:
        model._finish()

    found: list[AuditedSystem] = []
    for plain, own in zip(systems, calibrations, strict=True):
        used = plain.answers[test_sets[0].name].attrs.get("threshold")
        plain.record.threshold = prediction_options.threshold if used is None else used
        for system in _with_calibration(plain, own, test_sets) if own else [plain]:
            system.record.name = unique_name(system.name, [earlier.name for earlier in found])
            found.append(system)
    return found


def _notes_on_seen_rows(
    fit: FittedOn | None, trained_on: list[FittedOn], test_sets: list[TestSet], is_refused: bool
) -> Iterator[str]:
    """Yield a note on each test set that has rows of a fit, unless such a set is refused."""
    uses = [("The calibration was fitted on", fit)] if fit else []
    uses += [("The model's repair used", rows) for rows in trained_on]
    for test_set in test_sets:
        share, use = max(
            (rows.share_of(test_set.hashes, test_set.pairs.table.sha256), use) for use, rows in uses
        )
        seen = f"{use} rows of {test_set.name} (about {share:.0%} of them)"
        if is_refused and share > CHANCE_OVERLAP:
            raise InputError(
                f"{seen}, so they cannot test it. Give --data other labelled pairs, or leave out "
                "the gates."
            )
        if share:
            yield f"{seen}, so these scores flatter it. Audit it on other data."


def is_segmentation_open(model: Model, model_options: ModelOptions) -> bool:
    """Return whether the user has left it open how this model reads long texts."""
    return not any(getattr(model_options, side) or side in model._setup for side in WAYS)


def _run(
    model: Model,
    system: AuditedSystem,
    test_sets: list[TestSet],
    extra: Mapping[tuple[str, str], pd.DataFrame],
) -> None:
    """Ask for all the pairs in one go, so that a server's calls can be counted first."""
    tables = [*(each.frame for each in test_sets), *extra.values()]
    pairs = pd.concat(map(texts_of, tables), ignore_index=True)
    reused, started = model._cache.reused if model._cache else 0, time.perf_counter()
    answers = model.score(pairs)
    if not model._cache or model._cache.reused == reused:
        system.pairs_per_second = len(pairs) / (time.perf_counter() - started)
    ends = pairwise(accumulate(map(len, tables), initial=0))
    parts = (
        answers.iloc[a:b].set_axis(rows.index) for rows, (a, b) in zip(tables, ends, strict=True)
    )
    system.answers = {each.name: next(parts) for each in test_sets}
    system.extra = {key: (rows, next(parts)) for key, rows in extra.items()}
    system.notes += model.notes


def _from_files(
    sources: Sequence[Any], test_sets: list[TestSet], options: PredictionOptions
) -> list[AuditedSystem]:
    """Read each system from one source for each test set, in the order of the test sets."""
    if len(sources) % len(test_sets):
        raise InputError(
            f"There are {len(test_sets)} test sets but {len(sources)} files of predictions. "
            "Give each system one --predictions for each --data, in the same order."
        )
    systems = []
    for start in range(0, len(sources), len(test_sets)):
        parts = zip(sources[start:], test_sets, strict=False)
        tables = [
            read_predictions(source, each.name, bool(options.columns)) for source, each in parts
        ]
        # Named columns may hold another system's answers than the first one's.
        made_by = {} if options.columns else provenance_of(sources[start])
        for asked in options.columns or [""]:
            name = asked if len(options.columns) > 1 else tables[0].name
            system = AuditedSystem(SystemRecord.of(name, made_by), notes=list(tables[0].notes))
            for table, each in zip(tables, test_sets, strict=True):
                is_sample = len(table.frame) == len(each.frame)
                pairs = each.pairs if is_sample else each.unsampled or each.pairs
                answers = StoredSystem(table, pairs, asked, options, system.notes)(each.frame)
                if options.threshold is None and made_by:
                    answers.attrs["threshold"] = made_by.get("threshold")
                system.answers[each.name] = answers
            systems.append(system)
    return systems


def _from_columns(test_sets: list[TestSet], options: PredictionOptions) -> list[AuditedSystem]:
    """Read the columns that the user named; or else one such as `prediction`, if there is one."""
    usual = [usual_predictions(test_set.pairs) for test_set in test_sets]
    systems = []
    for asked in options.columns or ([""] if all(usual) else []):
        system = AuditedSystem(SystemRecord.of(f"column {asked or usual[0]}"))
        for each in test_sets:
            stored = StoredSystem(each.pairs.table, each.pairs, asked, options, system.notes)
            system.answers[each.name] = stored(each.frame)
        systems.append(system)
    return systems


def _with_calibration(
    system: AuditedSystem, calibration: CalibrationRecord, test_sets: list[TestSet]
) -> list[AuditedSystem]:
    """Return the system with the shift, and without it at the threshold that it was fitted at."""
    system.record.check_uncalibrated()
    setup = system.record.setup

    def under(applied: CalibrationRecord) -> AuditedSystem:
        answers = {
            each.name: applied.apply(system.answers[each.name], each.frame, system.name, setup)
            for each in test_sets
        }
        extra = {
            key: (rows, applied.apply(own, rows, system.name, setup))
            for key, (rows, own) in system.extra.items()
        }
        record = system.record.model_copy(update={"threshold": applied.threshold})
        return replace(system, record=record, answers=answers, extra=extra)

    shifted = under(calibration)
    shifted.record.name = f"{system.name}, calibrated"
    shifted.record.calibration = calibration.shift
    if system.record.threshold == calibration.threshold:
        return [shifted, system]
    return [shifted, under(calibration.model_copy(update={"shift": NO_SHIFT}))]
