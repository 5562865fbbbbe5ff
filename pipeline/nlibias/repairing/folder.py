"""Where a repair writes. Its work goes beside the folder, which changes only at the very end."""

import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from nlibias.runtime.errors import InputError
from nlibias.runtime.files import replacing
from nlibias.runtime.outputs import OutputLock, begins_with, check_replaceable, is_record
from nlibias.runtime.progress import say
from nlibias.runtime.records import read_record
from nlibias.systems.repaired import REPAIR_RECORD

RECORD, PAGE = REPAIR_RECORD, "report.html"
QUOTES_MARK = "<!-- nlibias repair -->"  # the first line of the page that quotes the user's pairs
_OURS = "from an earlier repair"
_REMEDY = "Choose another folder for --out."


def quotes_beside(out: Path) -> Path:
    """Return the page with examples. It stays out of the folder, which can then be shared."""
    return out.with_name(f"{out.name}-examples.html")


def rejected_beside(out: Path) -> Path:
    """Return the folder for a model that ranks worse than the original on a test set."""
    return out.with_name(f"{out.name}-rejected")


def check_destination(given: Path, model: str, inputs: Iterable[Any]) -> list[str]:
    """Return the files of the earlier repair in a folder, and refuse one that has any other."""
    out = given.resolve()
    if Path(model).is_dir() and out.is_relative_to(Path(model).resolve()):
        raise InputError(f"{given} is in the folder of the model, which stays as it is. {_REMEDY}")
    for source in (model, *inputs):
        if isinstance(source, str | os.PathLike) and Path(source).resolve().is_relative_to(out):
            raise InputError(f"{given} holds {source}, which would be lost. {_REMEDY}")
    check_replaceable(given / RECORD, is_record("repair", "training"), _OURS)
    earlier_files = []
    if (out / RECORD).exists():
        earlier_files = read_record(out / RECORD, "repair", "training").get("files", [])
    for path in sorted(given.glob("*")):
        check_replaceable(path, lambda path: path.name in earlier_files, _OURS)
    check_replaceable(quotes_beside(out), begins_with(QUOTES_MARK), _OURS)
    return [path.name for path in out.glob("*")]


class Work:
    """What a killed repair needs to go on. That of a repair with other inputs is left alone."""

    def __init__(self, lock: OutputLock, key: str) -> None:
        self.folder = lock.work / key[:16]
        if not self.folder.is_dir() and any(path.is_dir() for path in lock.work.iterdir()):
            say(
                "This repair starts afresh, since the one that was stopped had another model, "
                f"data or options. That one is kept in {lock.work}; its own command resumes it."
            )

    def write(self, name: str, table: pd.DataFrame) -> None:
        with replacing(self.folder / f"{name}.parquet") as temporary:
            table.to_parquet(temporary)

    def read(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(self.folder / f"{name}.parquet")

    def once(self, name: str, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        if not (self.folder / f"{name}.parquet").exists():
            self.write(name, make())
        return self.read(name)

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
