"""Columns of any type as text to measure, or as something that Parquet can store."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nlibias.reading import limits
from nlibias.reading.layouts import RECORD_PREMISE
from nlibias.reading.sheets import column_of, whole_characters
from nlibias.reading.tables import Table
from nlibias.runtime.errors import InputError

_LIST = list | tuple | np.ndarray
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
# As Python, NumPy and JSON spell a list of texts.
_SPELLED_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED.pattern})[\s,]*)*+\]")


def text_column(table: Table, name: str) -> pd.Series:
    """Return the column as text, empty where it has none.

    A list of passages is joined by line breaks.
    """
    column = table.frame[name]
    if pd.api.types.infer_dtype(column) == "string":
        texts = column.fillna("")
        if texts.str.startswith(("['", '["', "[]", "[\n")).sum() > texts.ne("").sum() / 2:
            texts = column_of([_passages(text) for text in texts])
    else:
        texts = column_of([_text(value, table, name, row) for row, value in enumerate(column)])
    too_long = texts.str.len() > limits.ROW_CHARACTERS
    if too_long.any():
        raise limits.too_long(table.place(int(too_long.idxmax())))
    return texts


def joined_passages(value: Any) -> Any:
    """Return a list of texts as one text, as `text_column` does. Anything else stays as it is."""
    is_passages = isinstance(value, _LIST) and all(isinstance(each, str) for each in value)
    return "\n".join(value) if is_passages else value


def _passages(text: str) -> str:
    """Join a list of passages that was saved as text. Any other text stays as it is."""
    if not _SPELLED_LIST.fullmatch(text):
        return text
    try:
        return "\n".join(json.loads(text))
    except ValueError:
        joined = "\n".join(quoted[1:-1] for quoted in _QUOTED.findall(text))
        return joined.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")


def _text(value: Any, table: Table, name: str, row: int) -> str:
    if isinstance(value, dict) and name == RECORD_PREMISE:
        limits.check_nesting(value, table.place(row))
        return "\n".join(
            f"{key}: {part if isinstance(part, str) else _as_json(part)}"
            for key, part in value.items()
        )
    passages = list(value) if isinstance(value, _LIST) else [value]
    allowed = str | bytes if isinstance(value, _LIST) else object
    texts = []
    for passage in passages:
        if _is_null(passage):
            continue
        if isinstance(passage, dict) or not isinstance(passage, allowed):
            raise InputError(
                f"{table.place(row)}: column {name!r} holds neither text nor a list of texts. "
                "Name the columns of text with --premise-column and --hypothesis-column; a field "
                f"of an object is named as {name}.FIELD."
            )
        texts.append(passage.decode(errors="replace") if isinstance(passage, bytes) else passage)
    return "\n".join(map(str, texts))


def storable(table: Table, name: str) -> pd.Series:
    """Return the column itself if it has one type, or is lists of one type. Otherwise text
    or JSON.
    """
    column = table.frame[name]
    if column.dtype != object and column.dtype.kind != "c":
        return column
    values = column.tolist()
    if _has_plain_type(values):
        return column
    texts = []
    for row, value in enumerate(values):
        if isinstance(value, _LIST | dict):
            limits.check_nesting(value, table.place(row))
            value = _as_json(value)
        texts.append(None if _is_null(value) else whole_characters(str(value)))
    return column_of(texts)


def _has_plain_type(values: list[Any]) -> bool:
    present = [value for value in values if not _is_null(value)]
    kinds = set(map(type, present))
    if kinds <= {list, np.ndarray}:
        kinds = {type(item) for value in present for item in value} - {type(None)}
    if len(kinds) > 1 or any(issubclass(kind, _LIST | dict | set) for kind in kinds):
        return False
    try:
        pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeEncodeError):
        return False
    return True


def _as_json(value: Any) -> str:
    def simple(item: Any) -> Any:
        return item.tolist() if isinstance(item, np.ndarray | np.generic) else str(item)

    try:
        return json.dumps(value, ensure_ascii=False, default=simple)
    except TypeError:  # JSON allows few types of key.
        return str(value)


def _is_null(value: Any) -> bool:
    return pd.api.types.is_scalar(value) and bool(pd.isna(value))
