"""A column of gold labels as label names. What an integer means is never guessed."""

import math
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from nlibias.core.labels import (
    BINARY,
    CONTRADICTION,
    ENTAILMENT,
    MISSING,
    NEUTRAL,
    NON_ENTAILMENT,
    THREE_WAY,
    either_order,
    label_named,
    label_of_column,
)
from nlibias.core.words import normalise
from nlibias.reading.grids import NUMBER
from nlibias.reading.layouts import LABEL_COLUMNS, Layout, plain
from nlibias.reading.tables import Table
from nlibias.runtime.errors import InputError

LabelNames = Sequence[str] | Mapping[Any, str]

_NO_GOLD = MISSING | {"-1", "-100", "hidden"}
_BOOLEANS = {"false": "0", "true": "1"}
# A list of objects that have a start, or of pairs of offsets, however a file spells it.
SPANS = re.compile(r"""\[\s*(\{.*?['"]\w*(start|begin)\w*['"]:|(array\()?[\[(]+\s*\d+,)""", re.S)
_OTHERS = "*"  # in --label-names, every value that has no other meaning
_MOST_SPELLED = 4  # unknown values that a remedy names
_WORDED = (("no", "yes"), ("empty", "spans"))
_ONE_IS_SUPPORT = (NON_ENTAILMENT, ENTAILMENT)
# Data sets whose integers are known, by the premise, hypothesis and other columns that mark them.
_KNOWN_ORDERS = (
    ("LLM-AggreFact", ("doc", "claim"), _ONE_IS_SUPPORT),
    ("SummaC", ("document", "claim"), _ONE_IS_SUPPORT),
    ("SummEdits", ("doc", "summary", "originalsummary", "edittypes"), _ONE_IS_SUPPORT),
    ("TRUE", ("grounding", "generatedtext"), _ONE_IS_SUPPORT),
    ("MNLI", ("premise", "hypothesis", "promptid", "pairid", "premiseparse"), THREE_WAY),
    ("ANLI", ("premise", "hypothesis", "uid", "reason"), THREE_WAY),
)


def gold_labels(
    values: pd.Series, table: Table, layout: Layout, label_names: LabelNames | None
) -> tuple[pd.Series, list[str]]:
    """Return each value's gold label, or null if it has none, and notes on what was assumed."""
    column = str(values.name)
    spelled = values.map(str, na_action="ignore") if values.dtype == object else values
    keys = {value: _key(value) for value in spelled.dropna().unique()}
    if any(map(SPANS.match, keys.values())):
        keys = {
            value: "spans" if SPANS.match(key) else "empty" if key == "[]" else key
            for value, key in keys.items()
        }
    stored = table.class_names.get(column, [])
    given = _given_names(label_names, set(keys.values())) if label_names else {}
    names: dict[str, str] = {str(i): given.get(_key(name), name) for i, name in enumerate(stored)}
    notes = []
    # Stored names such as "0" and "1", or "False" and "True", add nothing to the integers.
    if given.keys() <= {_OTHERS} and all(
        _BOOLEANS.get(_key(name), name) == i for i, name in names.items()
    ):
        order, reason = _assumed_order(set(keys.values()), table, layout)
        if order:
            worded = [pair for pair in _WORDED if set(pair) & set(keys.values())]
            names = dict(zip(worded[0] if worded else "012", order, strict=False))
            meanings = ", ".join(f"{i} is {name}" for i, name in names.items())
            notes.append(f"Assumed that in {column!r} {meanings}, {reason}. See --label-names.")
    names |= given

    labels = {}
    for value, key in keys.items():
        name = names.get(key) or names.get(_BOOLEANS.get(key, key), key)
        if name in _NO_GOLD:
            continue
        if (label := label_named(name) or given.get(_OTHERS)) in _NO_GOLD:
            continue
        labels[value] = label
        if label is None:
            place = table.place(int(spelled.index[spelled.eq(value).fillna(False)][0]))
            shown = str(value) if name == key and not key.isdigit() else name
            spellings = {names.get(key, key) for key in keys.values()} - _NO_GOLD
            remedy = _remedy(sorted(spellings), given)
            raise InputError(f"{place}: {_unknown(shown, column, bool(given))} {remedy}")

    found = set(labels.values())
    if NON_ENTAILMENT in found and found & {NEUTRAL, CONTRADICTION}:
        labels = {v: name if name in BINARY else NON_ENTAILMENT for v, name in labels.items()}
        notes.append(
            "The labels mix non-entailment with neutral or contradiction, so all three were "
            "read as non-entailment."
        )
    return spelled.astype(object).map(labels), notes


def _key(value: Any) -> str:
    """Return one spelling for a value, so that 1, 1.0 and " 1" are equal."""
    text = normalise(str(value)).strip().replace("−", "-")
    number = float(text.replace(",", ".")) if NUMBER.fullmatch(text) else math.nan
    return str(int(number)) if number.is_integer() else text


def holds_labels(column: pd.Series) -> bool:
    """Return whether a column's first values are all names of labels."""
    spellings = set(column.head(1000).dropna().map(str).str.strip().str.lower()) - MISSING
    return bool(spellings) and all(map(label_named, spellings))


def _given_names(label_names: LabelNames, keys: set[str]) -> dict[str, str]:
    """Return the user's names by value, from a mapping, a list in order, or items such
    as "yes=e". A comma is part of a value where the data has that value, among its `keys`.
    """
    if isinstance(label_names, Mapping):
        items = list(label_names.items())
    else:
        listed = _split(label_names, keys) if isinstance(label_names, str) else label_names
        parts = [str(item).rpartition("=") for item in listed]
        items = [(value if sign else i, name) for i, (value, sign, name) in enumerate(parts)]
    names = {}
    for value, name in items:
        label = label_named(_key(name))
        if label is None and _key(name) != "-":
            raise InputError(
                f"--label-names: {name!r} is not a label. Use {', '.join(THREE_WAY)} or "
                f"{NON_ENTAILMENT}, or - for rows with no gold label."
            )
        names[_key(value)] = label or "-"
    return names


def _split(text: str, keys: set[str]) -> list[str]:
    items: list[str] = []
    for item in text.split(","):
        items.append(item)
        joined = (",".join(items[start:]) for start in range(len(items) - 1))
        for start, whole in enumerate(joined if "=" in item else ()):
            if whole.count("=") == item.count("=") and _key(whole.rpartition("=")[0]) in keys:
                items[start:] = [whole]
                break
    return items


def _assumed_order(keys: set[str], table: Table, layout: Layout) -> tuple[Sequence[str], str]:
    """Return the names of 0, 1, … with the reason, or none if the columns leave them open."""
    present = keys - _NO_GOLD
    integers = {_BOOLEANS.get(key, key) for key in present}
    # In a column of -1 and 1, -1 is a class and not a missing label.
    if not integers or ("-1" in keys and integers == {"1"}):
        return (), ""
    column = plain((layout.label or "").rpartition(".")[2])
    if "spans" in present and re.search("label|hallucinat|error|^spans$", column):
        return BINARY, "since spans mark what is not supported"
    meaning = label_of_column(layout.label or "")
    if (integers <= {"0", "1"} or present <= {"no", "yes"}) and meaning in BINARY:
        return _ONE_IS_SUPPORT if meaning == ENTAILMENT else BINARY, "from the column's name"
    if column not in map(plain, LABEL_COLUMNS):
        return (), ""
    if present <= _BOOLEANS.keys():
        return _ONE_IS_SUPPORT, "where false is 0 and true is 1"
    texts = (plain(layout.premise), plain(layout.hypothesis))
    columns = set(map(plain, table.frame))
    for source, marks, order in _KNOWN_ORDERS:
        in_range = integers <= {str(i) for i in range(len(order))}
        if texts == marks[:2] and columns.issuperset(marks) and in_range:
            return order, f"as in {source}, whose columns these are"
    return (), ""


def _remedy(values: list[str], given: Mapping[str, str]) -> str:
    """`values` are the column's, by their names where they have any."""
    unknown = [value for value in values if not label_named(value)]
    if len(unknown) < len(values):
        named = [f"{value}={name}" for value, name in given.items()]
        is_short = len(unknown) <= _MOST_SPELLED and max(map(len, unknown)) <= 30
        dropping = [f"{value}=-" for value in (unknown if is_short else [_OTHERS])]
        flags = (
            f"Name a label for each such value, or for {_OTHERS} as all others. To leave their "
            f"rows out, add --label-names {shlex.quote(','.join([*named, *dropping]))}"
        )
    elif len(values) == 2 and max(map(len, values)) <= 30:
        flags = either_order("--label-names", *values)
    elif set(values) <= set("012"):
        flags = (
            "Give the labels of 0, 1, 2 in the data set's own order, such as --label-names "
            "entailment,neutral,contradiction or --label-names contradiction,neutral,entailment"
        )
    else:
        flags = (
            "Name each value, or those that are entailments and then all others, as in "
            f"--label-names 'VALUE=entailment,{_OTHERS}=non-entailment'"
        )
    return f"{flags} (label_names in Python and params.yaml)."


def _unknown(name: str, column: str, names_given: bool) -> str:
    if names_given:
        return f"--label-names does not name the label {name[:60]!r} of column {column!r}."
    if re.fullmatch(r"-?\d+", name):
        return (
            f"column {column!r} holds the integer {name[:60]}, and the file does not say which "
            "label that is."
        )
    return (
        f"{name[:60]!r} in column {column!r} is not a known label. "
        "If the labels are in another column, name it with --label-column."
    )
