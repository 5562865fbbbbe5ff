"""Records, which carry the version of their format: of audits, repairs, runs and calibrations."""

from pathlib import Path
from typing import Any

from nlibias.runtime.errors import InputError
from nlibias.runtime.files import read_json

FORMAT = 1


class NewerFormatError(InputError):
    """A later release wrote the file."""


def refuse_newer(path: Path, version: object, newest: int) -> None:
    if isinstance(version, int) and version > newest:
        raise NewerFormatError(
            f"{path} has format {version}, and this nlibias reads up to {newest}. Upgrade nlibias."
        )


def read_record(path: Path, command: str, key: str) -> dict[str, Any]:
    """The file that `nlibias COMMAND` wrote, which is known by having `key`."""
    try:
        record = read_json(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. `nlibias {command}` writes it.") from None
    except (ValueError, RecursionError):
        record = None
    version = record.get("format") if isinstance(record, dict) else None
    refuse_newer(path, version, FORMAT)
    if version != FORMAT or not isinstance(record.get(key), dict):
        raise InputError(f"{path} is not a file that `nlibias {command}` wrote.")
    return record
