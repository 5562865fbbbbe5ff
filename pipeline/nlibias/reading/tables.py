"""Any file, folder or data set as one table. The content decides the format, not the ending."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.reading.columnar import from_dataset, from_frame, read_array, read_columnar
from nlibias.reading.decoding import first_bytes, text_of, unpacked
from nlibias.reading.delimited import read_delimited
from nlibias.reading.excel import read_excel
from nlibias.reading.hub import is_hub_name, read_hub
from nlibias.reading.json_text import read_json_rows
from nlibias.reading.sheets import BATCH_ROWS, Recognise, Sheet, choose, stack
from nlibias.runtime import files
from nlibias.runtime.errors import InputError, suggest

_JSON = (".jsonl", ".ndjson", ".json")
# A folder's shards are its files with the first of these endings that it holds.
_FORMATS = (
    *(".parquet", ".arrow", ".feather", ".jsonl", ".ndjson"),
    *(".csv", ".tsv", ".xlsx", ".xlsm", ".txt", ".json"),
)
SUFFIXES = (*_FORMATS, *(f"{suffix}.gz" for suffix in _FORMATS))

_REFUSED = {
    rb"\x80[\x02-\x05]": "a pickle is never read, because it can run code. Save it as Parquet",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as plain .xlsx or CSV",
    rb"\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd": "of compressed files only gzip is read. Unpack it",
    rb"(?s)PK\x03\x04.{26}\w+\.npy": "an archive of arrays. Save one of them with `numpy.save`",
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`",
    rb"(?i)\s*<(!doctype|html|\?xml)": "a web page or XML, not a table. Download the raw file",
}


@dataclass
class Table:
    """Rows as the source has them. Entries of delimited text and of Excel are strings or null."""

    frame: pd.DataFrame
    name: str
    origin: str
    sha256: str
    class_names: dict[str, list[str]]
    notes: list[str]
    # For each file in turn: words such as "dev.csv, line", and the number of each of its rows.
    places: list[tuple[str, NDArray[np.int64]]] = field(repr=False)

    def place(self, row: int) -> str:
        """Return where a row of `frame` is in the source, such as "dev.csv, line 17"."""
        for words, numbers in self.places:
            if row < len(numbers):
                return f"{words} {numbers[row]}"
            row -= len(numbers)
        return self.origin

    def with_rows_repeated(self, counts: int | Sequence[int], without: list[str]) -> "Table":
        """Return copies of each row, which keep its place in the source, `without` some columns."""
        rows = np.arange(len(self.frame)).repeat(counts)
        frame = self.frame.drop(columns=without).iloc[rows].reset_index(drop=True)
        ends = np.cumsum([len(numbers) for _, numbers in self.places])
        counts_by_file = np.split(np.broadcast_to(counts, len(self.frame)), ends[:-1])
        by_file = zip(self.places, counts_by_file, strict=True)
        places = [(words, numbers.repeat(copies)) for (words, numbers), copies in by_file]
        return replace(self, frame=frame, places=places)


def read_table(source: Any, *, recognise: Recognise | None = None) -> Table:
    """Read a path, a Hub name, a DataFrame or a Dataset.

    `path:part` chooses a sheet, a split or a JSON key. `recognise` says whether a row's entries
    are a header that the caller knows. A table with no header gets the columns "0", "1", ….
    """
    if not isinstance(source, str | os.PathLike):
        return _table([_read_object(source)], "data")
    given = os.fspath(source)
    path, part = _locate(given)
    if path is None and is_hub_name(given):
        return _table([read_hub(given)], given.split("/")[1].replace(":", "_"))
    if path is None:
        raise InputError(f"{given}: no such file or folder.{_nearest_file(Path(given))}")
    name = _stem(path) + (f"_{part}" if part else "")
    try:
        if not path.is_dir():
            return _table([_read_file(path, part, recognise)], name, path)
        folder, shards, notes = _shards(path, part)
        table = _table([_read_file(shard, None, recognise) for shard in shards], name, folder)
    except PermissionError as error:
        raise InputError(f"{error.filename}: no permission to read it.") from None
    table.notes += notes
    return table


def _locate(given: str) -> tuple[Path | None, str | None]:
    before, _, after = given.rpartition(":")
    for name, part in ((given, None), (before, after or None)):
        path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises on an unknown user)
        if name and os.path.exists(path):  # noqa: PTH110 (Path's raises on an overlong name)
            return path, part
    return None, None


def _nearest_file(path: Path) -> str:
    try:
        hint = suggest(path.name, [sibling.name for sibling in path.parent.iterdir()])
    except (OSError, ValueError):
        return ""
    return f" {hint}" if hint.endswith("?") else ""


def _ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _stem(path: Path) -> str:
    if path.is_dir():
        return path.resolve().name
    name = re.sub(r"(?i)\.gz$", "", path.name)
    return Path(name).stem if _ending(path) in _FORMATS else name


def _read_object(source: Any) -> Sheet:
    if isinstance(source, pd.DataFrame):
        return from_frame(source, "the DataFrame")
    if hasattr(source, "features") and hasattr(source, "num_rows"):
        return from_dataset(source, "the Dataset")
    if isinstance(source, Mapping) and hasattr(source, "num_rows"):
        if len(source) == 1:
            return _read_object(*source.values())
        splits = ", ".join(map(str, source))
        raise InputError(f"The DatasetDict has the splits {splits}. Pass one of them.")
    raise InputError(
        f"Cannot read a {type(source).__name__}. Pass a path, a Hub name, a DataFrame or a Dataset."
    )


def _read_file(path: Path, part: str | None, recognise: Recognise | None) -> Sheet:
    origin, ending = str(path), _ending(path)
    if not path.is_file():
        raise InputError(f"{origin} is a pipe or a device. Save its content to a file first.")
    with unpacked(path) as plain:
        start = first_bytes(plain, 64)
        for signature, reason in _REFUSED.items():
            if re.match(signature, start):
                raise InputError(f"{origin}: {reason}.")
        if not start:
            raise InputError(f"{origin} is empty.")
        if start.startswith(b"PK\x03\x04"):
            return read_excel(plain, origin, part, recognise)
        if start.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
            _expect_no_part(path, part)
            return read_columnar(plain, origin)
        if start.startswith(b"\x93NUMPY"):
            _expect_no_part(path, part)
            return read_array(plain, origin)
        text = text_of(plain, origin)
        with text.open() as file:
            opening = "".join(file.read(1000).split())
        looks_like_json = opening.startswith(('{"', '[{"', "[[", '["')) or (
            re.match(r"\[[-\d]", opening) and ending not in (".csv", ".tsv")
        )
        if ending in _JSON or looks_like_json:
            sheet = read_json_rows(text, part, recognise)
        else:
            _expect_no_part(path, part)
            sheet = read_delimited(text, recognise)
        sheet.notes += text.notes()
        return sheet


def _expect_no_part(path: Path, part: str | None) -> None:
    if part is not None:
        raise InputError(f"{path} holds one table, so it has no part {part!r}. Leave that out.")


def _shards(folder: Path, part: str | None) -> tuple[Path, list[Path], list[str]]:
    """Return the table's folder, its files in name order, and a note on any left out."""
    if (folder / "dataset_dict.json").is_file():
        splits = sorted(state.parent.name for state in folder.glob("*/state.json"))
        folder /= choose(splits, part, "split", str(folder))
    else:
        _expect_no_part(folder, part)
    found = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and _ending(path) in _FORMATS
        and not any(name.startswith((".", "_", "~$")) for name in path.relative_to(folder).parts)
    ]
    if (folder / "state.json").is_file() and (saved := sorted(folder.glob("data-*.arrow"))):
        # Beside these, `datasets` keeps the cached results of `map` and `filter`.
        return folder, saved, []
    if not found:
        raise InputError(f"{folder} holds no file that ends in {', '.join(_FORMATS)}.")
    ending = min(map(_ending, found), key=_FORMATS.index)
    others = [path.name for path in found if _ending(path) not in (ending, ".json", ".txt")]
    note = f"Only the {ending} files of {folder} were read, not {', '.join(others[:5])}."
    return folder, [path for path in found if _ending(path) == ending], [note] if others else []


def _table(sheets: list[Sheet], name: str, path: Path | None = None) -> Table:
    first = sheets[0]
    for sheet in sheets[1:]:
        if set(sheet.frame) != set(first.frame) or sheet.class_names != first.class_names:
            raise InputError(
                f"{sheet.origin} and {first.origin} have different columns or label names, so "
                "they are not shards of one table. Name one file."
            )
    kept = [(sheet, _filled_rows(sheet.frame)) for sheet in sheets]
    frames = [sheet.frame if rows.all() else sheet.frame[rows] for sheet, rows in kept]
    frame = stack(frames) if len(frames) > 1 else frames[0].reset_index(drop=True)
    origin = str(path) if path else first.origin
    if frame.empty:
        raise InputError(f"{origin} has no rows of data.")
    digest = files.sha256(path) if path else _content_hash(frame)
    notes = [note for sheet in sheets for note in sheet.notes]
    places = [(f"{sheet.origin}, {sheet.unit}", sheet.numbers[rows]) for sheet, rows in kept]
    return Table(frame, name, origin, digest, first.class_names, notes, places)


def _filled_rows(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Return rows that hold something.

    Among scores or labels, a row of nulls is a missing prediction.
    """
    text = [name for name in frame if pd.api.types.infer_dtype(frame[name]) == "string"]
    if len(text) < 2:
        return np.ones(len(frame), dtype=bool)
    filled = frame.notna()
    for name in text:
        filled[name] &= frame[name].ne("").fillna(False)
    return filled.any(axis=1).to_numpy(dtype=bool)


def _content_hash(frame: pd.DataFrame) -> str:
    digest = hashlib.sha256()
    for start in range(0, len(frame), BATCH_ROWS):
        for name, column in frame.iloc[start : start + BATCH_ROWS].items():
            values = [v.tolist() if isinstance(v, np.ndarray) else v for v in column.tolist()]
            digest.update(repr((name, values)).encode())
    return digest.hexdigest()
