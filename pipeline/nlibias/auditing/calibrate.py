"""`nlibias calibrate`, from its arguments to its file. `scoring/calibration.py` has the fit."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nlibias.auditing.audited_systems import gather_answers, is_segmentation_open
from nlibias.auditing.run import prediction_sources
from nlibias.auditing.test_sets import DataOptions, load_test_sets
from nlibias.reading.gold import LabelNames
from nlibias.reading.predictions.stored import PredictionOptions
from nlibias.render.document import Block, Document, Item, Items, Paragraph
from nlibias.render.style import auc_text, percent
from nlibias.render.table import Row, Table
from nlibias.render.terminal import to_terminal
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import write_json
from nlibias.runtime.outputs import check_replaceable, is_record, locked_output
from nlibias.scoring.calibration import (
    NEWEST_FORMAT,
    Aim,
    CalibrationRecord,
    ChangedClaims,
    Outcome,
    SystemAnswers,
    check_rows,
    fit_calibration,
    segmentation_text,
)
from nlibias.scoring.estimates import SLACK
from nlibias.scoring.operating_point import promise_text
from nlibias.scoring.shift import NO_SHIFT
from nlibias.systems.loading import by_sentences, load_models
from nlibias.systems.options import CONCURRENCY, TIMEOUT, ModelOptions, options_from, several
from nlibias.systems.repaired import refuse_carried_shift
from nlibias.systems.sentences import segmentations_to_try

_LARGE_GAP = 0.05  # in the share of true claims that is accepted
_ONE_SYSTEM = "Calibrate one system: give a MODEL, --predictions or one --prediction-column."


@dataclass(frozen=True)
class Calibration:
    """What `calibrate` returns. `record` is the content of its file."""

    record: dict[str, Any] = field(repr=False)
    _notes: Sequence[str] = field(repr=False, default=())

    def __str__(self) -> str:
        return to_terminal(_summary(CalibrationRecord.model_validate(self.record), self._notes))

    def save(self, file: str | os.PathLike) -> None:
        """Write the file, which `audit` and `load_model` take as `calibration`."""
        with locked_output(Path(file)) as lock:
            _check_destination(Path(file))
            write_json(lock.path, self.record)


def calibrate(
    model: Any = None,
    data: Any = None,
    predictions: Any = None,
    *,
    out: str | os.PathLike | None = None,
    max_false_pass: float | None = None,
    budget: float | None = None,
    premise: str | None = None,
    hypothesis: str | None = None,
    label: str | None = None,
    label_names: LabelNames | None = None,
    document_column: str | None = None,
    prediction_column: str | Sequence[str] | None = None,
    id_column: str | None = None,
    model_labels: str | Sequence[str] | None = None,
    threshold: float | None = None,
    trust_remote_code: bool = False,
    prompt: str | os.PathLike | None = None,
    endpoint: str | None = None,
    cache: str | os.PathLike | None = None,
    claims: str | None = None,
    evidence: str | None = None,
    concurrency: int = CONCURRENCY,
    timeout: float = TIMEOUT,
    api_key_env: str | None = None,
    limit: int | None = None,
) -> Calibration:
    """Fit a checker to labelled pairs: how it reads long texts, and its threshold by overlap.

    The first three arguments are those of `audit`, for one system and one data set. The others are
    the options of `nlibias calibrate`. No file is written without `out`.
    """
    arguments = dict(locals())
    aim = options_from(Aim, arguments)
    models, sources, stored = several(model), several(data), prediction_sources(predictions)
    if len(sources) != 1:
        raise InputError("Give --data: one file of labelled pairs like those that it will see.")
    if len(models) > 1 or (models and (stored or prediction_column)):
        raise InputError(_ONE_SYSTEM)
    if models:
        refuse_carried_shift(models[0], "calibrate")
    with ExitStack() as stack:
        if out is not None:
            lock = stack.enter_context(locked_output(Path(out)))
            _check_destination(Path(out))
        [test_set] = load_test_sets(sources, options_from(DataOptions, arguments))
        pairs = test_set.pairs
        check_rows(pairs.frame, pairs.table.origin, aim)  # before a model is loaded
        model_options = options_from(ModelOptions, arguments)
        ways = load_models(models, model_options)
        if ways and not aim.is_budget and is_segmentation_open(ways[0], model_options):
            ways += [by_sentences(ways[0], each) for each in segmentations_to_try(pairs.frame)]
            check_rows(pairs.frame, pairs.table.origin, aim, len(ways))
        prediction_options = options_from(PredictionOptions, arguments)
        systems = gather_answers(
            ways, stored, [test_set], prediction_options, ModelOptions(), is_for_a_fit=True
        )
        if not systems or (len(systems) > 1 and not models):
            raise InputError(_ONE_SYSTEM)
        systems[0].answered(test_set)  # which refuses a system that answered nothing
        candidates = [SystemAnswers(each.record, each.answers[test_set.name]) for each in systems]
        record = fit_calibration(pairs, candidates, aim)
        record.fitted_on.keep_whole_answers(claims)
        if ways:
            record.prompt, record.model_labels = ways[0]._prompt, ways[0]._labels
        notes = [*pairs.notes, *(note for each in systems for note in each.notes)]
        result = Calibration(record.as_json(), notes)
        if out is not None:
            write_json(lock.path, result.record)
    return result


def _check_destination(file: Path) -> None:
    check_replaceable(file, is_record("calibrate", "shift", NEWEST_FORMAT), "a calibration")


def _summary(record: CalibrationRecord, notes: Sequence[str]) -> Document:
    fitted_on, rate = record.fitted_on, record.max_false_pass
    blocks: list[Block] = []
    if rate is not None:
        blocks.append(Paragraph(promise_text(rate)))
    if len(record.readings) > 1:
        rows = [
            Row(
                [
                    segmentation_text(each.setup),
                    auc_text(each.auc),
                    "chosen" if each.setup == record.setup else "",
                ]
            )
            for each in record.readings
        ]
        blocks.append(Table("", ["Reading", "AUC", ""], rows, prose=(2,)))
    items = [
        *(Item(text, "warning") for text in _warnings(record)),
        *(Item(text, "note") for text in dict.fromkeys(notes)),
    ]
    blocks.append(Paragraph(f"Add to the entailment logit: {record.shift}"))
    if not _changes_nothing(record):  # for then the folds' own small shifts would only mislead
        blocks.append(
            Paragraph(f"Cross-validated on {fitted_on.rows:,} pairs of {fitted_on.data}:")
        )
        items[:0] = map(Item, _results(record))
    return Document([*blocks, Items(items)])


def _changes_nothing(record: CalibrationRecord) -> bool:
    return Aim(record.max_false_pass, record.budget) == Aim() and record.shift == NO_SHIFT


def _results(record: CalibrationRecord) -> Iterator[str]:
    effect = record.cross_validated
    before, after = effect.before, effect.after

    def worst(outcome: Outcome) -> str:
        cell = outcome.worst_cell
        return f"{percent(cell.accuracy)}% ({cell.label} in bin {cell.bin})"

    def changed(was: float | None, now: float | None, claims: ChangedClaims) -> str:
        return (
            f"from {percent(was)}% to {percent(now)}% of {claims.n:,} "
            f"({claims.newly_accepted:,} newly accepted, {claims.newly_rejected:,} newly rejected)."
        )

    true = changed(before.true_accepted, after.true_accepted, effect.true_claims)
    false = changed(before.false_passed, after.false_passed, effect.wrong_claims)
    yield f"The true claims that it accepts: {true}"
    yield f"The false claims that pass: {false}"
    yield (
        f"At that same false-pass rate, the original with only its threshold moved accepts "
        f"{percent(effect.true_accepted_by_threshold)}% of the true claims."
    )
    yield f"Accuracy: from {percent(before.accuracy)}% to {percent(after.accuracy)}%."
    yield f"Worst cell: from {worst(before)} to {worst(after)}."


def _warnings(record: CalibrationRecord) -> Iterator[str]:
    before, after = record.cross_validated.before, record.cross_validated.after
    aim = Aim(record.max_false_pass, record.budget)
    if aim.is_budget and after.worst_cell.right.value <= before.worst_cell.right.value:
        yield "The shift does not lift the worst cell here, so it is not worth using."
    if _changes_nothing(record):
        yield (
            "Nothing accepts more true claims without letting more false ones pass, so this file "
            "changes no answer. To allow a higher rate, give --max-false-pass."
        )
    if aim.budget is not None and (cost := before.accuracy - after.accuracy) > aim.budget + SLACK:
        remedy = "Lower --budget" if aim.is_budget else "Try another --max-false-pass"
        yield (
            f"On rows that it was not fitted on, the shift costs {percent(cost, 2)} points of "
            f"accuracy, which is over the budget of {percent(aim.budget, 2)}. {remedy}, or "
            "calibrate on more rows."
        )
    if (gap := record.shortfall) and gap.at_rate - gap.accepted >= _LARGE_GAP:
        yield (
            f"It accepts {percent(gap.accepted, 0)}% of these true claims, where the rate would "
            f"allow {percent(gap.at_rate, 0)}%. On so few rows only a stricter threshold can "
            f"promise it. About {float(f'{gap.further_false_claims:.2g}'):,.0f} more labelled "
            "false claims, about other documents, would close half of that gap."
        )
    if record.fitted_on.missing:
        yield f"Rows with no prediction were left out: {record.fitted_on.missing:,}."
