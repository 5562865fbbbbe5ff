"""A file of texts and their classes, as the pairs that a zero-shot classifier scores."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nlibias.core.labels import BINARY, listed
from nlibias.core.words import normalise
from nlibias.reading.conversion import text_column
from nlibias.reading.fields import with_nested
from nlibias.reading.layouts import column_named, first_of, free_name, plain
from nlibias.reading.pairs import Pairs, load_pairs
from nlibias.reading.tables import Table, read_table
from nlibias.runtime.errors import InputError, suggest

TEMPLATE = "This example is {}."  # as in `transformers`
TEXT_ROW, CLASS, GOLD_CLASS = "text_row", "class", "gold_class"  # the columns that each pair gets
_TEXTS = ("text", "sentence", "premise", "content", "body", "message", "utterance", "review")
_CLASSES = ("label", "class", "category", "topic", "intent", "goldlabel", "gold")


def class_names(classes: str | Sequence[str]) -> dict[str, str]:
    """Return each class's name, by its value in the file. `3=refund` gives one that differs."""
    parts = [item.rpartition("=") for item in listed(classes)]
    names = {(value or name).strip(): name.strip() for value, _, name in parts}
    if len({*names.values()} - {""}) < max(len(parts), 2) or len(names) < len(parts):
        raise InputError("--classes takes two or more different names, with commas between them.")
    return names


def load_classes(
    source: Any, names: dict[str, str], template: str, text: str | None, label: str | None
) -> Pairs:
    """Pair each text with each class. The pair with the text's own class is an entailment."""
    if template.count("{}") != 1:
        raise InputError(f"--template {template!r} needs one {{}}, where the class's name goes.")

    def recognise(entries: Sequence[str]) -> bool:
        return not {*_TEXTS, *_CLASSES, plain(text or "text")}.isdisjoint(map(plain, entries))

    table = with_nested(read_table(source, recognise=recognise), [text, label])
    text, label = _columns(table, text, label)
    rows, count = np.arange(len(table.frame)), len(names)
    gold = _gold(table, label, names).repeat(count).to_numpy(dtype=object)
    texts = text_column(table, text)
    if not texts.str.strip().ne("").any():
        raise InputError(f"{table.origin}: no row has a text in {text!r}. Use --premise-column.")
    asked = np.tile(list(names.values()), len(rows))
    columns = {
        "premise": texts.repeat(count).array,
        "hypothesis": [template.replace("{}", name) for name in asked],
        "label": np.where(gold == "", "", np.where(gold == asked, *BINARY)),
        TEXT_ROW: rows.repeat(count),
        CLASS: asked,
        GOLD_CLASS: gold,
    }
    repeated = table.with_rows_repeated(count, without=[text, label])
    others = repeated.frame.rename(columns=lambda name: free_name(name, columns, table.frame))
    frame = others.assign(**columns)
    pairs = load_pairs(
        frame, premise="premise", hypothesis="hypothesis", label="label", documents=True
    )
    table = replace(repeated, frame=pairs.table.frame, class_names={})
    dropped = {reason: n // count for reason, n in pairs.dropped.items()}
    layout = replace(pairs.layout, pairs_in_a_row=count)
    return replace(pairs, table=table, dropped=dropped, notes=[*table.notes], layout=layout)


def _columns(table: Table, text: str | None, label: str | None) -> tuple[str, str]:
    columns, origin = list(table.frame), table.origin
    text = first_of(_TEXTS, columns) if text is None else column_named(columns, text, origin)
    label = first_of(_CLASSES, columns) if label is None else column_named(columns, label, origin)
    rest = [name for name in columns if name not in (text, label)]
    if len(rest) == 1 and (text or label):
        text, label = text or rest[0], label or rest[0]
    if text is None or label is None or text == label:
        raise InputError(
            f"{origin}: found no text and class among the columns {', '.join(columns[:30])}. "
            "Name the texts with --premise-column and their classes with --label-column."
        )
    return text, label


def _loosely(name: str) -> str:
    """Ignore case, and what joins two words. Any other sign counts, as in -1, 1.5 and C++."""
    return re.sub(r"(?<=[^\W_])[\s_-]+(?=[^\W\d_])|(?<=[^\W\d_])[\s_]+", "", normalise(name))


def _gold(table: Table, column: str, names: dict[str, str]) -> pd.Series:
    """Return each text's class by its name, or else empty."""
    values = table.frame[column].convert_dtypes().astype("string").fillna("").str.strip()
    stored = {str(number): name for number, name in enumerate(table.class_names.get(column, []))}
    exact = {name: name for name in names.values()} | names
    spellings = pd.Series(list(exact.values()), list(map(_loosely, exact)))
    loose = spellings[spellings.groupby(level=0).transform("nunique") == 1].to_dict()
    found = {"": ""}
    for value in set(values) - {""}:
        spelled = stored.get(value, value)
        found[value] = exact.get(value) or exact.get(spelled) or loose.get(_loosely(spelled), "")
    if (unknown := (values != "") & (values.map(found) == "")).any():
        value = values[unknown.idxmax()]
        raise InputError(
            f"{table.place(int(unknown.argmax()))}: the class {value[:60]!r} is not in --classes. "
            f"{suggest(value, names)} Add it, or name it as in --classes VALUE=NAME,…."
        )
    if (values == "").all():
        raise InputError(f"{table.origin}: no row has a class in {column!r}. Use --label-column.")
    return values.map(found)
