"""Which column of a table of predictions says what pair each row is about."""

import re
import shlex
from itertools import product
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.reading.layouts import first_of, plain
from nlibias.reading.tables import Table
from nlibias.runtime.errors import InputError
from nlibias.systems.columns import IDS, is_output, looks_like_id, named

ROW = "row"  # in --id-column, the order of the rows
_COUNTERS = ("index", "idx", "rowid")
_MOST = 0.5


class Ids(NamedTuple):
    """A column of the data and one of the predictions. None stands for the order of the rows."""

    ours: str | None
    theirs: str | None


def keys_of(column: pd.Series) -> pd.Series:
    """Values as text, so that 7, 7.0, "7" and "7.0" are the same."""
    if column.dtype.kind == "f":
        column = column.convert_dtypes()
    text = column.astype("string").fillna("")
    if column.dtype.kind in "iu":
        return text
    return text.str.strip().str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)


def is_among(keys: pd.Series, others: pd.Series) -> NDArray[np.bool_]:
    """As `isin`, which is several times slower on a million texts."""
    return pd.Index(others.unique()).get_indexer(keys) >= 0


def counts_of(column: pd.Series) -> NDArray[np.int64] | None:
    """The numbers in 3, 1, 2 or in `request-3`, …, if they are consecutive in some order."""
    first = keys_of(column.head(1)).iloc[0]
    if not re.fullmatch(r"\S*\d", first):
        return None
    digits = keys_of(column).str.removeprefix(first.rstrip("0123456789"))
    if not digits.str.fullmatch("[0-9]{1,18}").all():
        return None
    numbers = digits.astype("int64").to_numpy()
    return numbers if (np.diff(np.sort(numbers)) == 1).all() else None


def is_ascending(numbers: NDArray[np.int64] | None) -> bool:
    return numbers is not None and bool((np.diff(numbers) > 0).all())


def ask_for_ids(given: Table, row: int, cause: str, meanings: dict[str, str]) -> NoReturn:
    """`meanings` has each value of --id-column, with when it is the right one."""
    options = (f"--id-column {shlex.quote(flag)} if {when}" for flag, when in meanings.items())
    raise InputError(f"{given.place(row)}: {cause}. Add {', or '.join(options)}.")


def asked_ids(data: Table, given: Table, asked: str) -> Ids:
    """`NAME`, `DATA_COLUMN=PREDICTIONS_COLUMN`, or `row` for either."""

    def find(name: str, table: Table) -> str | None:
        return name if name in table.frame else first_of([plain(name)], table.frame.columns)

    def column(name: str, table: Table) -> str | None:
        is_order = name == ROW and find(name, table) is None
        return None if is_order else named(name, list(table.frame), table.origin)

    ours, theirs = find(asked, data), find(asked, given)
    if ours and (theirs or "0" in given.frame):
        return Ids(ours, theirs or "0")
    if ours or theirs:
        found = _alike(data, given, [ours] if ours else None, [theirs] if theirs else None)
        if found:
            return found
        if theirs and counts_of(given.frame[theirs]) is not None:
            return Ids(None, theirs)
    left, _, right = asked.partition("=")
    return Ids(column(left, data), column(right or left, given))


def found_ids(data: Table, given: Table) -> Ids | None:
    """The columns that hold the same ids, if there are any."""
    ours, theirs = list(data.frame.columns), list(given.frame.columns)
    both = ((first_of([name], ours), first_of([name], theirs)) for name in IDS)
    usual = [Ids(left, right) for left, right in both if left and right]
    left, right = first_of(IDS, ours), first_of(IDS, theirs)
    if right is None and theirs[0] == "0" and len(theirs) > 1:
        right = "0"  # a file without a header may start with ids
    # Columns with different names are the same ids only if their values say so.
    for ids in usual or ([Ids(left, right)] if left and right else []):
        known = is_among(keys_of(given.frame[ids.theirs]), keys_of(data.frame[ids.ours]))
        if known.mean() > _MOST:
            if plain(str(ids.theirs)) in _COUNTERS:
                _check_one_meaning(data, given, ids)
            return ids
    return _alike(data, given, None, None) or next(iter(usual), None)


def _alike(
    data: Table, given: Table, ours: list[str] | None, theirs: list[str] | None
) -> Ids | None:
    """A column on each side that tells the rows apart, by the same values."""

    def distinct(table: Table, names: list[str] | None) -> dict[str, pd.Series]:
        # Numbers agree by chance, so they count only under a name such as `doc_id`.
        names = names or [
            name
            for name, values in table.frame.items()
            if looks_like_id(name) or (not is_output(name) and _is_word(values.iloc[0]))
        ]
        keys = {name: keys_of(table.frame[name]) for name in names}
        # A few repeated or unknown ids are errors, and no reason to pass over their column.
        return {name: own for name, own in keys.items() if own.nunique() > _MOST * len(own)}

    def is_same(left: pd.Series, right: pd.Series) -> bool:
        known = is_among(right, left)
        return bool(known.all() or (known.mean() > _MOST and counts_of(right) is None))

    right = distinct(given, theirs)
    left = distinct(data, ours) if right else {}
    found = [(a, b) for a, b in product(left, right) if is_same(left[a], right[b])]
    if not found:
        return None
    ids = Ids(*max(found, key=lambda n: (left[n[0]].is_unique, plain(n[0]) == plain(n[1]))))
    _check_one_meaning(data, given, ids)
    return ids


def _check_one_meaning(data: Table, given: Table, ids: Ids) -> None:
    """0, 1, 2 under another name may be the data's ids or its rows, which need not agree."""
    ours, theirs = data.frame[ids.ours], given.frame[ids.theirs]
    counts = counts_of(theirs)
    if plain(ours.name) == plain(theirs.name) or counts is None or counts.min() > 1:
        return
    agree = is_ascending(counts_of(ours)) or keys_of(ours).array.equals(keys_of(theirs).array)
    if len(ours) == len(theirs) and keys_of(theirs).iloc[0].isdigit() and not agree:
        meanings = {
            f"{ids.ours}={ids.theirs}": f"it holds the ids of {data.origin}",
            f"{ROW}={ids.theirs}": "it numbers the rows",
        }
        ask_for_ids(given, given.frame.index[0], f"{ids.theirs!r} has two meanings", meanings)


def _is_word(value: object) -> bool:
    """Such as `ex-12`: neither a number nor a sentence."""
    text = value if isinstance(value, str) else ""
    return " " not in text and text.strip("0123456789.,-+e") != ""
