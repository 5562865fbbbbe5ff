"""Gather every system's answers: stored ones first, so that a bad file fails before a long run."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from nlibias.auditing.datasets import Dataset, unique_name
from nlibias.auditing.shortcut_sets import stress_rows
from nlibias.auditing.systems.calibration import Calibration
from nlibias.auditing.systems.model import Model, load_model
from nlibias.auditing.systems.stored import Reading, from_columns, from_files
from nlibias.auditing.systems.system import System
from nlibias.common.errors import InputError


def collect(
    models: Sequence[Any],
    predictions: Sequence[Any],
    datasets: list[Dataset],
    reading: Reading,
    *,
    trust_remote_code: bool,
    calibration: Calibration | None = None,
    stress: bool = True,
) -> list[System]:
    """Models, then stored predictions. The calibration is for the first of them.

    A calibrated system is followed by its uncalibrated self, which costs no second run.
    """
    if predictions:
        stored = from_files(predictions, datasets, reading)
    else:
        stored = from_columns(datasets, reading) if reading.columns or not models else []
    loaded = [
        load_model(
            model,
            model_labels=reading.model_labels,
            threshold=reading.threshold,
            trust_remote_code=trust_remote_code,
        )
        for model in models
    ]
    systems = [System(model.name, model.name, model.revision) for model in loaded] + stored
    shifts = [model.calibration for model in loaded] + [None] * len(stored)
    if calibration:
        if not systems:
            raise InputError("--calibration needs a model or predictions to apply to.")
        systems[0].notes += calibration.check(systems[0].model, systems[0].revision)
        shifts[0] = calibration
    for model, system in zip(loaded, systems, strict=False):
        _run(model, system, datasets, stress)

    found: list[System] = []
    for plain, shift in zip(systems, shifts, strict=True):
        for system in [_calibrated(plain, shift, datasets), plain] if shift else [plain]:
            system.name = unique_name(system.name, [earlier.name for earlier in found])
            found.append(system)
    return found


def _run(model: Model, system: System, datasets: list[Dataset], stress: bool) -> None:
    for dataset in datasets:
        system.answers[dataset.name] = model.score(dataset.frame).set_axis(dataset.frame.index)
        wanted = stress and dataset.pairs.labelled and not dataset.generated
        rows = stress_rows(dataset.frame) if wanted else None
        if rows is not None:
            system.stress[dataset.name] = rows, model.score(rows)
    system.notes += model.notes


def _calibrated(system: System, calibration: Calibration, datasets: list[Dataset]) -> System:
    system.check_uncalibrated()
    notes = [
        f"The calibration was fitted on rows of {dataset.name} (about {share:.0%} of its rows are "
        "here), so these scores flatter it. Audit it on other data."
        for dataset in datasets
        if (share := calibration.share_seen(dataset.hashes))
    ]
    return replace(
        system,
        name=f"{system.name}, calibrated",
        calibration=asdict(calibration.shift),
        answers={
            dataset.name: calibration.apply(
                system.answers[dataset.name], dataset.frame, system.name
            )
            for dataset in datasets
        },
        stress={
            name: (rows, calibration.apply(answers, rows, system.name))
            for name, (rows, answers) in system.stress.items()
        },
        notes=notes,
    )
