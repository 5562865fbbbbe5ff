"""Columns that a table holds in another form: inside objects, or as several answers in a row."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from nlibias.core.labels import BINARY, LABELS, label_named, listed
from nlibias.reading.layouts import column_named, first_of
from nlibias.reading.sheets import column_of
from nlibias.reading.tables import Table
from nlibias.runtime.errors import InputError


def with_nested(table: Table, names: Iterable[str | None]) -> Table:
    """Return the table with a column for each nested field, such as `doc.premise`, of these."""
    found = {}
    for name in map(str, names):
        outer, *keys = re.sub(r"\[(\d+)]", r".\1", name).split(".")
        if keys and name not in table.frame and outer in table.frame:
            column = column_of([reduce(_inner, keys, value) for value in table.frame[outer]])
            if column.count():
                found[name] = column.set_axis(table.frame.index)
    return replace(table, frame=table.frame.assign(**found)) if found else table


def _inner(value: Any, key: str) -> Any:
    """Return an object's field. Of a list it is that of each item, or the item with that number."""
    if not isinstance(value, list | np.ndarray):
        return value.get(key) if isinstance(value, dict) else None
    if key.isdigit():
        return value[int(key)] if int(key) < len(value) else None
    parts = [item.get(key) for item in value if isinstance(item, dict)]
    parts = [each for part in parts if part is not None for each in _items(part)]
    return parts if len(parts) > 1 else next(iter(parts), None)


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | np.ndarray) else [value]


def nested_names(table: Table) -> list[str]:
    """Return the fields of the objects in the first row, also of those in lists."""
    firsts = (
        (name, item) for name, value in table.frame.iloc[0].items() for item in _items(value)[:1]
    )
    return [f"{name}.{key}" for name, item in firsts if isinstance(item, dict) for key in item]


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
    """Return the columns and labels of `right=entailment,wrong=non-entailment`; none for a plain
    name.
    """
    parts = [item.rpartition("=") for item in listed(str(hypothesis))]
    return {name: label for name, _, label in parts} if all(part[0] for part in parts) else {}


def one_pair_a_row(table: Table, labels: dict[str, str]) -> tuple[Table, str, str]:
    """Return each row once for each of these columns, and the new columns of hypotheses
    and labels.
    """
    for label in labels.values():
        if label_named(label) is None:
            raise InputError(
                f"--hypothesis-column: {label!r} is not a label. Use one of {', '.join(LABELS)}."
            )
    table = with_nested(table, labels)
    names = [column_named(list(table.frame), name, table.origin) for name in labels]
    rows, hypothesis, label = len(table.frame), " and ".join(names), f"label of {names[0]}"
    frame = table.frame.drop(columns=names).iloc[np.arange(rows).repeat(len(names))]
    columns = {
        hypothesis: column_of(table.frame[names].to_numpy(dtype=object).ravel()),
        label: pd.Series([*labels.values()] * rows),
        "hypothesis_column": pd.Series(names * rows),
    }
    table = replace(
        table,
        frame=frame.reset_index(drop=True).assign(**columns),
        places=[(words, numbers.repeat(len(names))) for words, numbers in table.places],
        notes=[*table.notes, f"Each row gave its pairs in this order: {', '.join(names)}."],
    )
    return table, hypothesis, label
