"""JSON lines and JSON documents, decoded one row at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from nlibias.reading import limits
from nlibias.reading.decoding import Text
from nlibias.reading.shapes import rows_of
from nlibias.reading.sheets import BATCH_ROWS, Recognise, Sheet, column_of, stack, whole_characters
from nlibias.runtime.errors import InputError

_GAP = re.compile(r"(?:[\s,\ufeff]|(?://|```)[^\r\n]*)*+")
_PEEK = 2**20


def read_json_rows(text: Text, wanted: str | None, recognise: Recognise | None) -> Sheet:
    if wanted is None and _has_value_per_line(text):
        return _sheet(_lines(text), text.origin, "line")
    with text.open() as file:
        content = file.read()
    start = _skip(content, 0)
    values = _values(content, start, text.origin)
    if not content.startswith("[", start):
        head = list(islice(values, 2))
        if len(head) == 1 and isinstance(head[0], dict):
            values = iter(rows_of(head[0], text.origin, wanted, recognise or (lambda _: False)))
        else:
            values = chain(head, values)
    return _sheet(enumerate(values, 1), text.origin, "record")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    item = dict(pairs)
    if len(item) < len(pairs):
        keys = [key for key, _ in pairs]
        twice = next(key for key, first in zip(keys, [*item, None], strict=False) if key != first)
        raise ValueError(f"duplicate key {twice!r}")
    return item


_DECODER = json.JSONDecoder(object_pairs_hook=_object, strict=False)


def _skip(content: str, position: int) -> int:
    """Return the position after any white space, commas, comments and Markdown fences."""
    gap = _GAP.match(content, position)
    return gap.end() if gap else position


def _decode(content: str, start: int, origin: str, first_line: int = 1) -> tuple[Any, int]:
    """Return the value that starts at a position, and the position of the next."""

    try:
        value, end = _DECODER.raw_decode(content, start)
        if content.count("[", start, end) + content.count("{", start, end) > limits.NESTING:
            limits.check_nesting(value, origin)
    except (RecursionError, InputError):
        raise limits.too_deep(_place(content, start, origin, first_line)) from None
    except json.JSONDecodeError as error:
        place = _place(content, error.pos, origin, first_line)
        raise InputError(
            f"{place}: not valid JSON ({error.msg.removesuffix(' at')} at column "
            f"{error.colno}). Correct the line, or copy the file again if it is cut short."
        ) from None
    except ValueError as error:
        place = _place(content, start, origin, first_line)
        raise InputError(f"{place}: {error}. Correct the record.") from None
    return value, _skip(content, end)


def _place(content: str, position: int, origin: str, first_line: int) -> str:
    line = first_line + content.count("\n", 0, min(position, len(content.rstrip())))
    return f"{origin}, line {line}"


def _has_value_per_line(text: Text) -> bool:
    """Return whether the first value ends on its own line, and something follows it."""
    with text.open() as file:
        content = file.read(_PEEK)
        if text.path.stat().st_size > _PEEK and content.startswith("{"):
            content += file.read(limits.ROW_CHARACTERS)
    start = _skip(content, 0)
    try:
        _, end = _DECODER.raw_decode(content, start)
    except (ValueError, RecursionError):
        return False
    following = _skip(content, end)
    return following < len(content) and not re.search(r"[\r\n]", content[start:end])


def _lines(text: Text) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.lines(), 1):
        position = 0 if line[0] == "{" else _skip(line, 0)
        while position < len(line):
            value, position = _decode(line, position, text.origin, number)
            yield number, value


def _values(content: str, position: int, origin: str) -> Iterator[Any]:
    """Yield the items of a list, or values that follow one another, decoded one at a time."""
    in_list = content.startswith("[", position)
    position = _skip(content, position + in_list)
    while position < len(content) and not (in_list and content[position] == "]"):
        value, position = _decode(content, position, origin)
        yield value
    if in_list and position == len(content):
        raise InputError(f"{origin}: the JSON list is never closed. The file may be cut short.")
    if in_list and _skip(content, position + 1) < len(content):
        raise InputError(f"{origin}: text follows the JSON list. Keep one list in a file.")


def _sheet(rows: Iterable[tuple[int, Any]], origin: str, unit: str) -> Sheet:
    frames, numbers = [], []
    names: dict[str, None] = {}
    objects = _objects(rows, f"{origin}, {unit}")
    while batch := list(islice(objects, BATCH_ROWS)):
        numbers += [number for number, _ in batch]
        names |= dict.fromkeys(chain.from_iterable(item for _, item in batch))
        limits.check_columns(len(names), origin)
        columns = {name: column_of([item.get(name) for _, item in batch]) for name in names}
        frames.append(pd.DataFrame({whole_characters(n): c for n, c in columns.items()}))
    if not names:
        raise InputError(f"{origin} is empty.")
    return Sheet(stack(frames), origin, unit, np.array(numbers, dtype=np.int64))


def _objects(rows: Iterable[tuple[int, Any]], place: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each row as an object. Lists and single values get the keys "0", "1" and so on."""
    expected = None
    for number, row in rows:
        if row is None:
            yield number, {}
            continue
        if isinstance(row, dict):
            shape = "an object"
        else:
            values = row if isinstance(row, list) else [row]
            shape, row = f"{len(values)} value(s)", {str(i): v for i, v in enumerate(values)}
        expected = expected or shape
        if shape != expected:
            raise InputError(
                f"{place} {number}: expected {expected}, as in the first row, but found {shape}."
            )
        yield number, row
