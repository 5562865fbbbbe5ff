"""Columns of any type as text to measure, or as something that Parquet can store."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nlibias.core.passages import SEPARATOR, lengths_of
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
    return texts_and_lengths(table, name)[0]


def texts_and_lengths(table: Table, name: str) -> tuple[pd.Series, pd.Series | None]:
    """Return `text_column`, and the lengths of its passages if any row has several."""
    column, lists = table.frame[name], None
    if pd.api.types.infer_dtype(column) == "string":
        texts = column.fillna("")
        if texts.str.startswith(("['", '["', "[]", "[\n")).sum() > texts.ne("").sum() / 2:
            lists = [_passages(text) for text in texts]
    else:
        lists = [_text(value, table, name, row) for row, value in enumerate(column)]
    if lists is not None:
        texts = column_of([SEPARATOR.join(passages) for passages in lists])
    too_long = texts.str.len() > limits.ROW_CHARACTERS
    if too_long.any():
        raise limits.too_long(table.place(int(too_long.idxmax())))
    lengths = list(map(lengths_of, lists or ()))
    return texts, column_of(lengths) if any(lengths) else None


def as_passages(value: Any) -> list[str] | None:
    """Return a text, or a list of texts, as a list. It is None for anything else."""
    passages = list(value) if isinstance(value, _LIST) else [value]
    is_text = all(isinstance(passage, str) for passage in passages)
    return list(map(whole_characters, passages)) if is_text else None


def _passages(text: str) -> list[str]:
    """Return the passages of a list that was saved as text. Any other text is one passage."""
    if not _SPELLED_LIST.fullmatch(text):
        return [text]
    try:
        return list(json.loads(text))
    except ValueError:
        inner = (part[1:-1].encode("latin-1", "backslashreplace") for part in _QUOTED.findall(text))
        return [part.decode("unicode_escape", "replace") for part in inner]


def _text(value: Any, table: Table, name: str, row: int) -> list[str]:
    if isinstance(value, dict) and name == RECORD_PREMISE:
        limits.check_nesting(value, table.place(row))
        fields = (
            f"{key}: {part if isinstance(part, str) else _as_json(part)}"
            for key, part in value.items()
        )
        return ["\n".join(fields)]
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
    return list(map(str, texts))


def storable(table: Table, name: str) -> pd.Series:
    """Return a column of one type, or of lists of one, as it is; any other as text or JSON."""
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
