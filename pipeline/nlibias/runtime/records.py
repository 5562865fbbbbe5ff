"""Records: the JSON files of audits, repairs, runs and calibrations, which carry their format."""

from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, model_validator

from nlibias.runtime.errors import InputError
from nlibias.runtime.files import read_json

FORMAT = 1


class Record(BaseModel):
    """The typed content of such a file, or a part of it.

    A field that has a default is an optional key: it is left out of the file while it has that
    value. A field without one is always written, as null if it is None.
    """

    model_config = ConfigDict(populate_by_name=True, defer_build=True, protected_namespaces=())

    # The keys that files of earlier releases lack, each with the value that it had there.
    added_later: ClassVar[dict[str, Any]] = {}

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, values: Any) -> Any:
        return cls.added_later | values if isinstance(values, dict) else values

    def as_json(self) -> dict[str, Any]:
        """Return the plain values that the file holds."""
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


class NewerFormatError(InputError):
    """A later release wrote the file."""


def refuse_newer(path: Path, version: object, newest: int) -> None:
    if isinstance(version, int) and version > newest:
        raise NewerFormatError(
            f"{path} has format {version}, and this nlibias reads up to {newest}. Upgrade nlibias."
        )


def read_record(path: Path, command: str, key: str, newest: int = FORMAT) -> dict[str, Any]:
    """Return the values in a file that `nlibias COMMAND` wrote, which is known by having `key`."""
    try:
        record = read_json(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. `nlibias {command}` writes it.") from None
    except (ValueError, RecursionError):
        record = None
    version = record.get("format") if isinstance(record, dict) else None
    refuse_newer(path, version, newest)
    if version not in range(1, newest + 1) or not isinstance(record.get(key), dict):
        raise InputError(f"{path} is not a file that `nlibias {command}` wrote.")
    return record
