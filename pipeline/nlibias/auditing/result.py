"""A finished audit, and its three files."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from nlibias.auditing.page import audit_page
from nlibias.auditing.terminal import summary
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import replacing, write_json, write_text
from nlibias.runtime.records import read_record

PAGE, PREDICTIONS, RECORD = FILES = ("report.html", "predictions.parquet", "audit.json")


@dataclass(frozen=True)
class Audit:
    """What `audit` returns. `record` is audit.json, and `predictions` is predictions.parquet."""

    record: dict[str, Any] = field(repr=False)
    predictions: pd.DataFrame = field(repr=False)
    _mistakes: dict[str, Any] = field(repr=False)

    @property
    def datasets(self) -> dict[str, Any]:
        """The first system's scores, by test set."""
        return self.record["datasets"]

    @property
    def passed(self) -> bool:
        """Whether every gate was met."""
        return self.record["passed"]

    def __str__(self) -> str:
        return summary(self.record)

    def save(self, folder: str | os.PathLike) -> None:
        """Write the three files. None takes an earlier one's place until all are written."""
        folder = Path(folder)
        check_folder(folder)
        with ExitStack() as stack:
            page, predictions, record = (stack.enter_context(replacing(folder / f)) for f in FILES)
            write_text(page, audit_page(self.record, self._mistakes))
            self.predictions.to_parquet(predictions, index=False)
            write_json(record, self.record)


def check_folder(folder: Path, inputs: Iterable[Any] = ()) -> None:
    """Only an earlier audit's files are ever replaced, and never one that is being read."""
    check_writable(folder)
    present = [folder / name for name in FILES if (folder / name).exists()]
    remedy = "Choose another folder for --out."
    for path in present:
        if path.is_dir() or not (folder / RECORD).is_file():
            raise InputError(f"{path} is not from an earlier audit, and would be lost. {remedy}")
        check_not_read(path, inputs)
    if present:
        try:
            read_record(folder / RECORD, "audit", "datasets")
        except InputError as error:
            raise InputError(f"{error} It would be lost. {remedy}") from None


def check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not a folder that can be written. Choose another --out.")


def check_not_read(path: Path, inputs: Iterable[Any]) -> None:
    paths = (Path(source) for source in inputs if isinstance(source, str | os.PathLike))
    if any(source.resolve() == path.resolve() for source in paths):
        raise InputError(
            f"{path} is an input of this run, and would be lost. Choose another --out."
        )
