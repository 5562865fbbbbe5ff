"""The calibration that goes with a repaired model, in its folder or on the Hub."""

import os
from pathlib import Path
from typing import Any

from nlibias.models.revisions import local_folder, split_revision
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import read_json
from nlibias.runtime.records import read_record
from nlibias.scoring.calibration import CalibrationRecord
from nlibias.scoring.shift import NO_SHIFT

REPAIR_RECORD, CARRIED = "repair.json", "calibration.json"
NEEDS_CALIBRATION = "nlibias_needs_calibration"  # a key of config.json


def _file_of(model: str, name: str) -> Path | None:
    if Path(model).exists():
        return Path(model) / name if (Path(model) / name).is_file() else None
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HFValidationError

    source, revision = split_revision(model)
    try:
        return Path(hf_hub_download(source, name, revision=revision))
    except (OSError, HFValidationError):  # it has no such file, or loading will say what is wrong
        return None


def carried_by(model: Any) -> CalibrationRecord | None:
    """Return the calibration that a repair wrote beside these weights, if it wrote one.

    A file of that name which the user put there is not applied unless it is asked for.
    """
    if not isinstance(model, str | os.PathLike):
        return None
    name = os.fspath(model)
    record = _file_of(name, REPAIR_RECORD)
    if record is None or CARRIED not in read_record(record, "repair", "training").get("files", []):
        return None
    if (file := _file_of(name, CARRIED)) is None:
        raise _incomplete(name)
    carried = CalibrationRecord.read(file)
    # Release 0.3 recorded only the held-out rows. They stand for the file that they are from.
    carried.trained_on = carried.trained_on or [carried.fitted_on]
    return carried


def refuse_without_calibration(model: Any) -> None:
    """Refuse a repaired model from the Hub whose calibration did not come with it.

    `push_to_hub` uploads the weights alone, and a cache that other code filled has only those.
    """
    folder = local_folder(model) if isinstance(model, str) and not Path(model).is_dir() else None
    if folder and read_json(folder / "config.json").get(NEEDS_CALIBRATION):
        raise _incomplete(model)


def _incomplete(model: str) -> InputError:
    return InputError(
        f"{model} is a repaired checker that needs its {REPAIR_RECORD} and {CARRIED}, which could "
        "not be found. Copy or upload the whole folder of the repair, or give --calibration."
    )


def refuse_carried_shift(model: Any, command: str) -> None:
    """Refuse to fit anew a repaired checker whose answers are not those of its weights alone."""
    if (carried := carried_by(model)) and carried.shift != NO_SHIFT:
        raise InputError(
            f"{model} is a repaired checker with a threshold of its own, in {CARRIED}. To "
            f"{command} its weights without that, copy the folder and delete {REPAIR_RECORD} there."
        )
