"""Columns that a table holds in another form: inside objects, or as several answers in a row."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from nlibias.core.labels import LABELS, label_named, listed
from nlibias.reading.layouts import column_named
from nlibias.reading.sheets import column_of
from nlibias.reading.tables import Table
from nlibias.runtime.errors import InputError


def with_nested(table: Table, names: Iterable[str | None]) -> Table:
    """The table with a column for each name, such as `doc.premise`, that is a nested field."""

    def inner(value: Any, key: str) -> Any:
        return value.get(key) if isinstance(value, dict) else None

    found = {}
    for name in map(str, names):
        outer, *keys = name.split(".")
        if keys and name not in table.frame and outer in table.frame:
            column = column_of([reduce(inner, keys, value) for value in table.frame[outer]])
            if column.count():
                found[name] = column.set_axis(table.frame.index)
    return replace(table, frame=table.frame.assign(**found)) if found else table


def nested_names(table: Table) -> list[str]:
    """The fields of the objects in the first row."""
    first = table.frame.iloc[0].items()
    return [f"{name}.{key}" for name, value in first if isinstance(value, dict) for key in value]


def labelled_columns(hypothesis: str | None) -> dict[str, str]:
    """The columns and labels of `right=entailment,wrong=non-entailment`; none for a plain name."""
    parts = [item.rpartition("=") for item in listed(str(hypothesis))]
    return {name: label for name, _, label in parts} if all(part[0] for part in parts) else {}


def one_pair_a_row(table: Table, labels: dict[str, str]) -> tuple[Table, str, str]:
    """Each row once for each of these columns, and the new columns of hypotheses and labels."""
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
