"""Where a repair writes. Its work goes beside the folder, which changes only at the very end."""

import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from nlibias.runtime.errors import InputError
from nlibias.runtime.files import check_writable, replacing
from nlibias.runtime.records import read_record

RECORD, PAGE = "repair.json", "report.html"
_REMEDY = "Choose another folder for --out."


def _beside(out: Path) -> Path:
    return out.with_name(f".{out.name}.repair")


def check_destination(given: Path, model: str, inputs: Iterable[Any]) -> None:
    """Only an empty folder or an earlier repair is ever replaced."""
    out = given.resolve()
    if Path(model).is_dir() and out.is_relative_to(Path(model).resolve()):
        raise InputError(f"{given} is in the folder of the model, which stays as it is. {_REMEDY}")
    if Path.cwd().is_relative_to(out) or os.path.ismount(out):
        raise InputError(f"{given} cannot be replaced as a whole. Give --out a new folder in it.")
    check_writable(out)
    check_writable(out.parent)
    for source in (model, *inputs):
        if isinstance(source, str | os.PathLike) and Path(source).resolve().is_relative_to(out):
            raise InputError(f"{given} holds {source}, which would be lost. {_REMEDY}")
    if (earlier := _beside(out) / "earlier").is_dir() and not out.exists():
        earlier.rename(out)  # killed between the two moves of `deliver`
    own = []
    if (out / RECORD).exists():
        own = read_record(out / RECORD, "repair", "training").get("files", [])
    for path in sorted(out.glob("*")):
        if path.name not in own:
            raise InputError(
                f"{given / path.name} is not from an earlier repair, and would be lost. {_REMEDY}"
            )


class Work:
    """What a killed repair needs to go on. That of a repair with other inputs is discarded."""

    def __init__(self, out: Path, key: str) -> None:
        self.out = out.resolve()
        self.root = _beside(self.out)
        self.folder = self.root / key[:16]
        if not self.folder.is_dir():
            self.clear()

    def write(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        with replacing(self.folder / f"{name}.parquet") as temporary:
            table.to_parquet(temporary)
        return table

    def read(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(self.folder / f"{name}.parquet")

    def once(self, name: str, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        if not (self.folder / f"{name}.parquet").exists():
            self.write(name, make())
        return self.read(name)

    def new_folder(self) -> Path:
        """To fill with what `deliver` moves into place."""
        shutil.rmtree(folder := self.root / "new", ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def deliver(self) -> None:
        earlier = self.root / "earlier"
        shutil.rmtree(earlier, ignore_errors=True)
        if self.out.exists():
            self.out.rename(earlier)
        try:
            (self.root / "new").rename(self.out)
        finally:
            if earlier.exists() and not self.out.exists():
                earlier.rename(self.out)
        self.clear()

    def clear(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)
