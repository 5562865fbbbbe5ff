"""`nlibias calibrate`, from its arguments to its file. `scoring/calibration.py` fits the shift."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nlibias.auditing.audited_systems import gather_answers
from nlibias.auditing.run import prediction_sources
from nlibias.auditing.test_sets import DataOptions, load_test_sets
from nlibias.reading.gold import LabelNames
from nlibias.reading.predictions.stored import PredictionOptions
from nlibias.render.document import Document, Item, Items, Paragraph
from nlibias.render.style import percent
from nlibias.render.terminal import to_terminal
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import write_json
from nlibias.runtime.outputs import check_replaceable, claimed, is_record
from nlibias.scoring.calibration import (
    BUDGET,
    CalibrationRecord,
    ChangedClaims,
    Outcome,
    check_budget,
    check_rows,
    fit_calibration,
)
from nlibias.scoring.estimates import SLACK
from nlibias.systems.options import CONCURRENCY, TIMEOUT, WHOLE, ModelOptions, options_from, several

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
        with claimed(Path(file)) as claim:
            _check_destination(Path(file))
            write_json(claim.path, self.record)


def calibrate(
    model: Any = None,
    data: Any = None,
    predictions: Any = None,
    *,
    out: str | os.PathLike | None = None,
    budget: float = BUDGET,
    premise: str | None = None,
    hypothesis: str | None = None,
    label: str | None = None,
    label_names: LabelNames | None = None,
    prediction_column: str | Sequence[str] | None = None,
    id_column: str | None = None,
    model_labels: str | Sequence[str] | None = None,
    threshold: float | None = None,
    trust_remote_code: bool = False,
    prompt: str | os.PathLike | None = None,
    endpoint: str | None = None,
    cache: str | os.PathLike | None = None,
    claims: str = WHOLE,
    evidence: str = WHOLE,
    concurrency: int = CONCURRENCY,
    timeout: float = TIMEOUT,
    api_key_env: str | None = None,
    limit: int | None = None,
) -> Calibration:
    """Fit a shift of one system's entailment logit by word overlap, on labelled pairs.

    The first three arguments are those of `audit`, for one system and one data set. The others are
    the options of `nlibias calibrate`. No file is written without `out`.
    """
    arguments = dict(locals())
    check_budget(budget)
    models, sources, stored = several(model), several(data), prediction_sources(predictions)
    if len(sources) != 1:
        raise InputError("Give --data: one file of labelled pairs like those that it will see.")
    if len(models) > 1 or (models and (stored or prediction_column)):
        raise InputError(_ONE_SYSTEM)
    with ExitStack() as stack:
        if out is not None:
            claim = stack.enter_context(claimed(Path(out)))
            _check_destination(Path(out))
        [test_set] = load_test_sets(sources, options_from(DataOptions, arguments))
        pairs = test_set.pairs
        check_rows(pairs.frame, pairs.table.origin)  # before a model is run
        reading = options_from(PredictionOptions, arguments)
        asking = options_from(ModelOptions, arguments)
        systems = gather_answers(models, stored, [test_set], reading, asking)
        if not systems or (len(systems) > 1 and not models):
            raise InputError(_ONE_SYSTEM)
        system = systems[0]
        check_rows(system.answered(test_set), pairs.table.origin)
        record = fit_calibration(pairs, system.answers[test_set.name], system.record, budget)
        result = Calibration(record.as_json(), [*pairs.notes, *system.notes])
        if out is not None:
            write_json(claim.path, result.record)
    return result


def _check_destination(file: Path) -> None:
    check_replaceable(file, is_record("calibrate", "shift"), "a calibration")


def _summary(record: CalibrationRecord, notes: Sequence[str]) -> Document:
    effect, fitted_on = record.cross_validated, record.fitted_on
    before, after = effect.before, effect.after

    def worst(outcome: Outcome) -> str:
        cell = outcome.worst_cell
        return f"{percent(cell.accuracy)}% ({cell.label} in bin {cell.bin})"

    def changed(kind: str, claims: ChangedClaims) -> str:
        return (
            f"Of {claims.n:,} {kind} claims, it newly accepts {claims.newly_accepted:,} and "
            f"newly rejects {claims.newly_rejected:,}."
        )

    results = [
        f"Accuracy: from {percent(before.accuracy)}% to {percent(after.accuracy)}%.",
        f"Worst cell: from {worst(before)} to {worst(after)}.",
        changed("false", effect.wrong_claims),
        changed("true", effect.true_claims),
    ]
    warnings = []
    if after.worst_cell.right.value <= before.worst_cell.right.value:
        warnings.append("The shift does not lift the worst cell here, so it is not worth using.")
    if (cost := before.accuracy - after.accuracy) > record.budget + SLACK:
        warnings.append(
            f"On rows that it was not fitted on, the shift costs {percent(cost, 2)} points of "
            f"accuracy, which is over the budget of {percent(record.budget, 2)}. Lower "
            "--budget, or calibrate on more rows."
        )
    if fitted_on.missing:
        warnings.append(f"Rows with no prediction were left out: {fitted_on.missing:,}.")
    items = [*map(Item, results), *(Item(text, "warning") for text in warnings)]
    return Document(
        [
            Paragraph(f"Add to the entailment logit: {record.shift}"),
            Paragraph(f"Cross-validated on {fitted_on.rows:,} pairs of {fitted_on.data}:"),
            Items([*items, *(Item(text, "note") for text in dict.fromkeys(notes))]),
        ]
    )
