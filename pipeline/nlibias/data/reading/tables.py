"""Any file, folder or data set as one table."""

import csv
import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from nlibias.common.errors import InputError
from nlibias.common.files import sha256

SUFFIXES = (".parquet", ".jsonl", ".csv", ".tsv", ".txt")


@dataclass
class Table:
    """Cells of delimited text are always strings, even numbers. An empty cell is null."""

    frame: pd.DataFrame
    name: str
    origin: str
    sha256: str
    class_names: dict[str, list[str]] = field(default_factory=dict)

    def place(self, row: int) -> str:
        return f"{self.origin}, row {row + 1}"


def read_table(source: Any, *, recognise: Callable[[Sequence[str]], bool] | None = None) -> Table:
    if isinstance(source, pd.DataFrame):
        digest = hashlib.sha256(source.to_csv().encode()).hexdigest()
        return Table(source.reset_index(drop=True), "data", "the DataFrame", digest)
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    files = sorted(p for p in path.rglob("*") if p.suffix in SUFFIXES) if path.is_dir() else [path]
    names: dict[str, list[str]] = {}
    frame = pd.concat([_read(file, names) for file in files], ignore_index=True)
    return Table(frame, path.stem, str(path), sha256(path), names)


def _read(path: Path, names: dict[str, list[str]]) -> pd.DataFrame:
    if path.suffix == ".parquet":
        stored = json.loads((pq.read_schema(path).metadata or {}).get(b"huggingface", "{}"))
        features = stored.get("info", {}).get("features", {})
        names.update({key: f["names"] for key, f in features.items() if "names" in f})
        return pd.read_parquet(path)
    with path.open(encoding="utf-8-sig") as file:
        if path.suffix == ".jsonl":
            return pd.DataFrame([json.loads(line) for line in file if line.strip()])
        tabs = "\t" in file.readline()
    sep, quoting = ("\t", csv.QUOTE_NONE) if tabs else (",", csv.QUOTE_MINIMAL)
    return pd.read_csv(path, sep=sep, quoting=quoting, dtype=str, keep_default_na=False)
