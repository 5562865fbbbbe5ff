"""Columns that a table holds in another form: inside objects, or as several answers in a row."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain, combinations, islice, takewhile
from typing import Any

import numpy as np
import pandas as pd

from nlibias.core.labels import BINARY, LABELS, label_named, listed
from nlibias.reading import limits
from nlibias.reading.layouts import LABEL_COLUMNS, column_named, first_of, plain
from nlibias.reading.sheets import column_of
from nlibias.reading.tables import Table
from nlibias.runtime.errors import InputError

Path = tuple[str, ...]  # a column, and the keys within it
_LIST = list | np.ndarray


def with_nested(table: Table, names: Iterable[str | None]) -> Table:
    """Return the table with a column for each nested field, such as `doc.premise`, of these."""
    found = {}
    for name in map(str, names):
        if keys := _path(table, name):
            column = column_of([reduce(_inner, keys[1:], value) for value in table.frame[keys[0]]])
            if column.count():
                found[name] = column.set_axis(table.frame.index)
    return replace(table, frame=table.frame.assign(**found)) if found else table


def _path(table: Table, name: str | None) -> Path:
    """Return the column and the keys that lead to a nested field; nothing for any other name."""
    keys = tuple(re.sub(r"\[(\d+)]", r".\1", str(name)).split("."))
    return keys if keys[1:] and name not in table.frame and keys[0] in table.frame else ()


def one_row_an_item(
    table: Table, premise: str | None, hypothesis: str | None, label: str | None
) -> Table:
    """Return a row for each item of a list that two of these three fields lie in.

    Each item is then a pair of its own, and joining their texts would make one pair of them all.
    """
    paths = {name: _path(table, name) for name in (premise, hypothesis, label) if name}
    starts = (_common_start(*two) for two in combinations(paths.values(), 2))
    common = max(starts, key=len, default=())
    for shared in (common[:depth] for depth in range(1, len(common) + 1)):
        outer, *keys = shared
        items = [list(_each_item(value, keys)) for value in table.frame[outer]]
        is_picked = common[len(shared) :][:1] and common[len(shared)].isdigit()
        if max(counts := list(map(len, items))) > 1 and not is_picked:
            break
    else:
        return table
    outside = [name for name, path in paths.items() if _common_start(path, shared) != shared]
    gold = label or first_of(map(plain, LABEL_COLUMNS), table.frame.columns)
    if gold and (gold in outside or not label):
        pairs = ".".join(shared)
        first = (str(name).replace(pairs, f"{pairs}.0", 1) for name in (premise, hypothesis))
        raise InputError(
            f"{table.place(counts.index(max(counts)))}: {pairs!r} lists {max(counts)} pairs, and "
            f"{gold!r} is one label for them all. Name each pair's own label with --label-column "
            f"{pairs}.FIELD, or read the first pair of each row with "
            + "--premise-column {} --hypothesis-column {}".format(*map(shlex.quote, first))
        )
    # Any other object of the row, such as a run's settings, would be repeated for each item.
    table = with_nested(table, outside)
    objects = [name for name, column in table.frame.items() if _fields_in(column.iloc[0])]
    table = table.with_rows_repeated(counts, [name for name in objects if name not in outside])
    table.frame[outer] = column_of(list(chain.from_iterable(items)))
    table.notes = [*table.notes, f"Each item that {'.'.join(shared)!r} lists was read as a pair."]
    if len(counts) == 1:
        table.places = [(f"{table.origin}, item", np.arange(1, len(table.frame) + 1))]
    return one_row_an_item(table, premise, hypothesis, label)  # an item may have such a list too


def _common_start(first: Path, second: Path) -> Path:
    """Return the keys that two paths begin with, unless they then pick items by their numbers."""
    both = takewhile(lambda keys: keys[0] == keys[1], zip(first, second, strict=False))
    start = tuple(key for key, _ in both)
    following = (key for path in (first, second) for key in path[len(start) :][:1])
    return () if any(map(str.isdigit, following)) else start


def _each_item(value: Any, keys: Sequence[str]) -> Iterator[Any]:
    """Yield the value once for each item of the lists along a path, with only that item in it."""
    if isinstance(value, _LIST) and not (keys and keys[0].isdigit()):
        for item in value if len(value) else [None]:
            yield from _each_item(item, keys)
    elif keys:
        yield from ({keys[0]: item} for item in _each_item(_inner(value, keys[0]), keys[1:]))
    else:
        yield value


def _inner(value: Any, key: str) -> Any:
    """Return an object's field. Of a list it is that of each item, or the item with that number."""
    if not isinstance(value, _LIST):
        return value.get(key) if isinstance(value, dict) else None
    if key.isdigit():
        return value[int(key)] if int(key) < len(value) else None
    parts = [item.get(key) for item in value if isinstance(item, dict)]
    parts = [each for part in parts if part is not None for each in _items(part)]
    return parts if len(parts) > 1 else next(iter(parts), None)


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, _LIST) else [value]


def nested_names(table: Table) -> list[str]:
    """Return the fields of the objects in the first row, at any depth, also of those in lists."""
    fields = (
        f"{name}.{field}"
        for name, value in table.frame.iloc[0].items()
        for field in _fields_in(value)
    )
    return list(islice(fields, limits.COLUMNS))


def _fields_in(value: Any) -> list[str]:
    first = next(iter(_items(value)), None)
    if not isinstance(first, dict):
        return []
    inner = {key: [f".{field}" for field in _fields_in(part)] for key, part in first.items()}
    return [f"{key}{field}" for key, fields in inner.items() for field in fields or [""]]


def with_deepeval_faithfulness(table: Table) -> Table:
    """Give a DeepEval test run its Faithfulness metric, as `faithfulness` and `prediction`."""
    column = first_of(["metricsdata"], table.frame.columns)
    if column is None or first_of(["faithfulness", "prediction"], table.frame.columns):
        return table

    def metric(listed: Any) -> dict[str, Any]:
        objects = (each for each in _items(listed) if isinstance(each, dict))
        return next((each for each in objects if each.get("name") == "Faithfulness"), {})

    metrics = [metric(value) for value in table.frame[column]]
    scores = [each.get("score") for each in metrics]
    if all(score is None for score in scores):
        return table
    said = [None if m.get("score") is None else BINARY[not m.get("success")] for m in metrics]
    return replace(table, frame=table.frame.assign(faithfulness=scores, prediction=said))


def labelled_columns(hypothesis: str | None) -> dict[str, str]:
    """Read `right=entailment,wrong=non-entailment` as labels by column. A plain name has none."""
    parts = [item.rpartition("=") for item in listed(str(hypothesis))]
    return {name: label for name, _, label in parts} if all(part[0] for part in parts) else {}


def one_pair_a_row(table: Table, labels: dict[str, str]) -> tuple[Table, str, str]:
    """Repeat each row for each column in `labels`, and name the new hypotheses and labels."""
    for label in labels.values():
        if label_named(label) is None:
            raise InputError(
                f"--hypothesis-column: {label!r} is not a label. Use one of {', '.join(LABELS)}."
            )
    table = with_nested(table, labels)
    names = [column_named(list(table.frame), name, table.origin) for name in labels]
    rows, hypothesis, label = len(table.frame), " and ".join(names), f"label of {names[0]}"
    columns = {
        hypothesis: column_of(table.frame[names].to_numpy(dtype=object).ravel()),
        label: pd.Series([*labels.values()] * rows),
        "hypothesis_column": pd.Series(names * rows),
    }
    table = table.with_rows_repeated(len(names), without=names)
    table.frame = table.frame.assign(**columns)
    table.notes = [*table.notes, f"Each row gave its pairs in this order: {', '.join(names)}."]
    return table, hypothesis, label
