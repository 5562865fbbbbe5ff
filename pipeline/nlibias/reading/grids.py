"""Rows of text entries, from delimited text or a spreadsheet: find the header and make columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import median_high, median_low

import numpy as np
import pandas as pd
import pyarrow as pa

from nlibias.core.labels import MISSING, label_named
from nlibias.reading.limits import check_columns
from nlibias.reading.sheets import BATCH_ROWS, Recognise, Sheet, check_names
from nlibias.runtime.errors import InputError

# A row's number in its file, and its entries without padding.
GridRow = tuple[int, list[str]]

SAMPLE_ROWS = 200
_TITLE_ROWS = 50
NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?|inf)", re.IGNORECASE)
_ANSWER = re.compile(r"true|false|yes|no|label_\d+", re.IGNORECASE)


class RowError(InputError):
    """A row does not fit the table. Another way to read the quotes may get further."""

    def __init__(self, message: str, number: int = 0) -> None:
        super().__init__(message)
        self.number = number


def read_grid(
    rows: Iterable[GridRow],
    origin: str,
    unit: str,
    recognise: Recognise | None,
    trimmed: bool = False,
) -> Sheet:
    """`trimmed` says that empty entries at the end of a row may be absent, as trailing tabs are."""
    # One empty entry is how a table of one column writes a missing value.
    filled = (row for row in rows if any(row[1]) or len(row[1]) == 1)
    head = []
    for number, entries in islice(filled, SAMPLE_ROWS):
        check_columns(len(entries), f"{origin}, {unit} {number}")
        head.append((number, entries))
    sample = [entries for _, entries in head]
    if not any(map(any, sample)):
        raise InputError(f"{origin} is empty.")
    position = recognised_header(sample, recognise)
    if position is None:
        position = _likely_header(sample)
    if position is None:
        header, body = [""] * len(sample[0]), head
        names = [str(i) for i in range(len(header))]
    else:
        header, body = sample[position], head[position + 1 :]
        names = [name or f"column {i}" for i, name in enumerate(header, 1)]
    check_names(names, f"{origin}, {unit} {head[position or 0][0]}")

    needed = _extent(header) or len(header)
    if trimmed and body:
        usual = median_high(_extent(entries) for _, entries in body)
        if usual > needed / 2 and (recognise is None or recognise(header[:usual])):
            needed = min(needed, usual)

    fitted = _fitted(chain(body, filled), header, needed, f"{origin}, {unit}")
    frame, numbers = _columns(fitted, names)
    unused = [n for n, entry in zip(names, header, strict=True) if not (entry or frame[n].count())]
    frame = frame.drop(columns=unused)
    if position is None:
        frame.columns = pd.Index(names[: frame.shape[1]])
    return Sheet(frame, origin, unit, np.array(numbers, dtype=np.int64))


def _columns(rows: Iterator[GridRow], names: list[str]) -> tuple[pd.DataFrame, list[int]]:
    tables: list[pa.Table] = []
    numbers: list[int] = []
    while len(numbers) == len(tables) * BATCH_ROWS:
        # One flat list: with a list for each row, garbage collection takes a third of the time.
        flat: list[str] = []
        for number, entries in islice(rows, BATCH_ROWS):
            numbers.append(number)
            flat += entries
        texts = pa.array([entry or None for entry in flat], pa.large_string())
        columns = {name: texts[i :: len(names)] for i, name in enumerate(names)}
        tables.append(pa.table(columns))
    return pa.concat_tables(tables).to_pandas(), numbers


def recognised_header(sample: Sequence[list[str]], recognise: Recognise | None) -> int | None:
    """Return the position of the first row whose names the caller knows."""
    if recognise is None:
        return None
    for position in _wide_rows(sample):
        entries = sample[position]
        several_names = sum(entry_kind(entry) == "text" for entry in entries) > 1
        if recognise(entries) and (several_names or not _is_data(position, sample)):
            return position
    return None


def entry_kind(entry: str) -> str:
    if entry.lower() in MISSING:
        return "missing"
    if NUMBER.fullmatch(entry):
        return "number"
    if _ANSWER.fullmatch(entry):
        return "answer"
    return "label" if label_named(entry) else "text"


def _likely_header(sample: Sequence[list[str]]) -> int | None:
    """Return the first row that is too wide for a title; None if that row is already data."""
    position = next(_wide_rows(sample), 0)
    entries = sample[position]
    # Labels that we do not know, such as "pos", show themselves by coming again.
    repeated = any(
        row[-1] == entries[-1] != "" and (row != entries or len(entries) == 1)
        for row in sample[position + 1 :]
    )
    return None if repeated or _is_data(position, sample) else position


def _wide_rows(sample: Sequence[list[str]]) -> Iterator[int]:
    """Yield positions of the rows near the top that span more than half of the table."""
    extents = [_extent(entries) for entries in sample]
    usual = median_low(extents[len(extents) // 2 :]) if extents else 0
    return (i for i, extent in enumerate(extents[:_TITLE_ROWS]) if extent > usual / 2)


def _extent(entries: Sequence[str]) -> int:
    return max((i for i, entry in enumerate(entries, 1) if entry), default=0)


def _is_data(position: int, sample: Sequence[list[str]]) -> bool:
    """Return whether a row has a number above numbers, or a label above labels."""
    entries = sample[position]
    others = [row for row in sample[position + 1 :] or sample if len(row) == len(entries)]
    kinds = [entry_kind(entry) for entry in entries]
    numeric = [i for i, kind in enumerate(kinds) if kind == "number"]
    # pandas names unnamed columns 0, 1, 2, and writes the scores below them with a point.
    counts_up = len(numeric) > 1 and all(entries[i] == str(n) for n, i in enumerate(numeric))
    if counts_up and not any(row[i].isdigit() for row in others for i in numeric):
        return False
    if kinds[-1] == "missing" and (entries[-1] or len(entries) == 1) and kinds.count("text") < 2:
        return True
    if entries == ["", "0"]:
        return False
    return any(
        kind not in ("text", "missing") and any(entry_kind(row[i]) == kind for row in others)
        for i, kind in enumerate(kinds)
    )


def _fitted(
    rows: Iterable[GridRow], header: list[str], needed: int, place: str
) -> Iterator[GridRow]:
    """Yield the rows at the header's width, without the copies of it that joined files hold."""
    width = len(header)
    for number, entries in rows:
        if len(entries) != width:
            if not any(entries):
                continue
            if len(entries) < needed or any(entries[width:]):
                cause = (
                    "The row may be cut short, or hold a line break outside quotes."
                    if len(entries) < needed
                    else "Put quotes around text that holds the separator."
                )
                raise RowError(
                    f"{place} {number}: expected {width} fields but found {len(entries)}. {cause}",
                    number,
                )
            entries = (entries + [""] * width)[:width]
        if entries != header or not any(entries):
            yield number, entries
