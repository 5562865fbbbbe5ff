"""Records: audit.json and calibration files, which carry the version of their format."""

from pathlib import Path
from typing import Any

from nlibias.runtime.errors import InputError
from nlibias.runtime.files import read_json

FORMAT = 1


def read_record(path: Path, command: str, key: str) -> dict[str, Any]:
    """The file that `nlibias COMMAND` wrote, which is known by having `key`."""
    try:
        record = read_json(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. `nlibias {command}` writes it.") from None
    except (ValueError, RecursionError):
        record = None
    version = record.get("format") if isinstance(record, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(
            f"{path} has format {version}, but this version of nlibias reads only format "
            f"{FORMAT}. Upgrade nlibias."
        )
    if version != FORMAT or not isinstance(record.get(key), dict):
        raise InputError(f"{path} is not a file that `nlibias {command}` wrote.")
    return record
