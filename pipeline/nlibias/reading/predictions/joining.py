"""Match each pair with its row in a table of predictions: by id, by text or by row order."""

import re
import shlex
from itertools import product
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.reading.conversion import text_column
from nlibias.reading.layouts import column_named, find_column, first_of, plain
from nlibias.reading.pairs import Pairs
from nlibias.reading.predictions.columns import DECISIONS, IDS, is_output, looks_like_id
from nlibias.reading.tables import Table
from nlibias.runtime.errors import InputError

ROW = "row"  # in --id-column, the order of the rows
_COUNTERS = ("index", "idx", "rowid")
_MOST = 0.5
_TEXT = (("premise", "sentence1"), ("hypothesis", "sentence2"))
_FEW_ROWS = 3  # so few class numbers may be consecutive


class Ids(NamedTuple):
    """A column of the data and one of the predictions. None stands for the order of the rows."""

    ours: str | None
    theirs: str | None


def keys_of(column: pd.Series) -> pd.Series:
    """Return values as text, so that 7, 7.0, "7" and "7.0" are the same."""
    if column.dtype.kind == "f":
        column = column.convert_dtypes()
    text = column.astype("string").fillna("")
    if column.dtype.kind in "iu":
        return text
    return text.str.strip().str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)


def is_among(keys: pd.Series, others: pd.Series) -> NDArray[np.bool_]:
    """Return which keys are among the others. `isin` is several times slower on a million texts."""
    return pd.Index(others.unique()).get_indexer(keys) >= 0


def counts_of(column: pd.Series) -> NDArray[np.int64] | None:
    """Return the numbers in 3, 1, 2 or in `request-3`, …, if they are consecutive in some order."""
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
        return find_column(list(table.frame), name, table.origin)

    def column(name: str, table: Table) -> str | None:
        is_order = name == ROW and find(name, table) is None
        return None if is_order else column_named(list(table.frame), name, table.origin)

    ours, theirs = find(asked, data), find(asked, given)
    if ours and (theirs or "0" in given.frame):
        return Ids(ours, theirs or "0")
    if ours or theirs:
        if ids := _alike(data, given, [ours] if ours else None, [theirs] if theirs else None):
            return ids
        if theirs and counts_of(given.frame[theirs]) is not None:
            return Ids(None, theirs)
    left, _, right = asked.partition("=")
    return Ids(column(left, data), column(right or left, given))


def found_ids(data: Table, given: Table) -> Ids | None:
    """Return the columns that hold the same ids, if there are any."""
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
    """Return a column on each side that tells the rows apart, by the same values."""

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
    agree = is_ascending(counts_of(ours)) or _agree(keys_of(ours), keys_of(theirs))
    if len(ours) == len(theirs) and keys_of(theirs).iloc[0].isdigit() and not agree:
        meanings = {
            f"{ids.ours}={ids.theirs}": f"it holds the ids of {data.origin}",
            f"{ROW}={ids.theirs}": "it numbers the rows",
        }
        ask_for_ids(given, given.frame.index[0], f"{ids.theirs!r} has two meanings", meanings)


def _is_word(value: object) -> bool:
    """Return whether it is a text such as `ex-12`, which is neither a number nor a sentence."""
    text = value if isinstance(value, str) else ""
    return " " not in text and text.strip("0123456789.,-+e") != ""


def match_rows(
    pairs: Pairs, given: Table, ids: Ids | None, is_asked: bool, notes: list[str]
) -> NDArray[np.intp]:
    """Return the position of each pair's prediction in `given.frame`."""
    rows, how = _matched(pairs, given, ids)
    in_order = _in_order(pairs, len(given.frame))
    if not is_asked and in_order is not None and np.array_equal(rows, in_order):
        _check_order(pairs, given, rows, ids.theirs if ids else None)
    if how:
        notes.append(f"{given.origin} was joined to {pairs.table.origin} {how}.")
    return rows


def _matched(pairs: Pairs, given: Table, ids: Ids | None) -> tuple[NDArray[np.intp], str]:
    """Return the rows, and how they were found if that is not plain from the files."""
    columns, rows = _text_columns(pairs, given), _in_order(pairs, len(given.frame))
    if ids and ids.ours and ids.theirs:
        ours, theirs = keys_of(pairs.table.frame[ids.ours]), keys_of(given.frame[ids.theirs])
        same_name = plain(ids.ours) == plain(ids.theirs)
        how = "" if same_name else f"by its {ids.theirs!r} and the data's {ids.ours!r}"
        if ours[pairs.frame.index].is_unique and theirs.is_unique:
            return _by_id(pairs, given, ours, theirs), how
        if rows is not None and _agree(ours[pairs.frame.index], theirs.iloc[rows]):
            return rows, f"by position (row order), with which the ids in {ids.theirs!r} agree"
        if not columns:
            table, keys = (pairs.table, ours) if theirs.is_unique else (given, theirs)
            row = keys.duplicated().idxmax()
            raise InputError(
                f"{table.place(row)}: the id {keys[row]!r} occurs twice, and the two files are not "
                "in the same order, so predictions cannot be matched with pairs. Keep the data's "
                "order, name a column of unique ids with --id-column, or add premise and "
                "hypothesis columns to the predictions."
            )
    if columns and (ids is None or all(ids)):
        return _by_text(pairs, given, columns), ""
    if rows is None:
        raise InputError(
            f"{given.origin} has {len(given.frame):,} predictions, but {pairs.table.origin} has "
            f"{len(pairs.table.frame):,} rows, {len(pairs.frame):,} of which can be scored. "
            "Give one prediction for each row, in order, or put the same id column in both files."
        )
    if numbered := ids.theirs if ids else _row_numbers(pairs, given):
        if (counts := counts_of(given.frame[numbered])) is None:
            raise InputError(f"{given.origin}: column {numbered!r} does not number the rows.")
        return np.argsort(counts)[rows], f"by position, with {numbered!r} as the row number"
    return rows, "by position (row order). Put the same id column in both to be sure of the order"


def _agree(ours: pd.Series, theirs: pd.Series) -> bool:
    return ours.array.equals(theirs.array)


def _text_columns(pairs: Pairs, given: Table) -> list[str]:
    """Return the premises and hypotheses of the predictions, if they have both."""
    usual = [first_of(names, given.frame.columns) for names in _TEXT]
    if all(usual):
        return list(map(str, usual))
    own = [pairs.layout.premise, pairs.layout.hypothesis]
    # Under the data's own names they serve if they are whole; a log may cut its documents.
    for name in own:
        if name not in given.frame:
            return []
        if not is_among(keys_of(pairs.table.frame[name]), keys_of(given.frame[name])).all():
            return []
    return own


def _check_order(pairs: Pairs, given: Table, rows: NDArray[np.intp], used: str | None) -> None:
    """Row order is not trusted while another column speaks for another order."""
    data, same_order = pairs.table.frame, "both files are in the same order"
    own_ids = [name for name in data if looks_like_id(name)]
    # Beside a column of predictions, the data's own column of labels is the gold.
    gold = pairs.layout.label if first_of(DECISIONS, given.frame.columns) else None
    for name in given.frame:
        if name == used or (is_output(name) and name != gold):
            continue
        namesake = first_of([plain(name)], data.columns)
        if namesake and namesake in (*own_ids, pairs.layout.premise, pairs.layout.hypothesis, gold):
            ours, theirs = keys_of(data[namesake])[pairs.frame.index], keys_of(given.frame[name])
            theirs = theirs.iloc[rows]
            moved = (theirs != ours.to_numpy()) & is_among(theirs, ours)
            if name == gold and sorted(ours) != sorted(theirs):
                continue  # corrected labels, not moved ones
            # A counter that was added after the data was shuffled says nothing.
            if moved.any() and not is_ascending(counts_of(given.frame[name])):
                unique = {name: "it identifies the pairs"} if ours.is_unique else {}
                cause = (
                    f"{name!r} is not in the order of {pairs.table.origin}, so these may be the "
                    "predictions of other pairs. They need that order, or a column of unique ids"
                )
                ask_for_ids(given, moved.idxmax(), cause, {**unique, ROW: same_order})
        elif len(rows) > _FEW_ROWS and (counts := counts_of(given.frame[name])) is not None:
            theirs = keys_of(given.frame[name]).iloc[rows]
            alike = (keys_of(data[own])[pairs.frame.index] for own in (*own_ids, namesake) if own)
            if not is_ascending(counts) and not any(_agree(ours, theirs) for ours in alike):
                row = given.frame.index[(counts != np.sort(counts)).argmax()]
                meanings = {f"{ROW}={name}": "it counts the data's rows", ROW: same_order}
                ask_for_ids(given, row, f"the numbers in {name!r} are out of order", meanings)


def _in_order(pairs: Pairs, count: int) -> NDArray[np.intp] | None:
    """Match rows by position, if the predictions cover all of them or all that can be scored."""
    if count == len(pairs.table.frame):
        return pairs.frame.index.to_numpy()
    return np.arange(count) if count == len(pairs.frame) else None


def _row_numbers(pairs: Pairs, given: Table) -> str | None:
    """Return the column of ids that numbers the data's rows, if the predictions have one."""
    column = first_of(IDS, given.frame.columns)
    if column is None:
        return None
    counts = counts_of(given.frame[column])
    if counts is not None and counts.min() <= 1 and keys_of(given.frame[column]).iloc[0].isdigit():
        return column
    if own := first_of(IDS, pairs.table.frame.columns):
        cause = (
            f"the ids in {column!r} are not those in column {own!r} of {pairs.table.origin}. "
            "Check that the files belong together"
        )
        ask_for_ids(given, given.frame.index[0], cause, {ROW: "they are in the same order"})
    return None


def _by_id(pairs: Pairs, given: Table, ours: pd.Series, theirs: pd.Series) -> NDArray[np.intp]:
    wanted = ours[pairs.frame.index]
    rows = pd.Index(theirs).get_indexer(wanted)
    if (absent := rows < 0).any():
        row = wanted.index[absent.argmax()]
        raise InputError(
            f"{pairs.table.place(row)}: the id {ours[row]!r} is not in {given.origin} "
            f"({absent.sum():,} absent in all). Give every pair a row; its prediction may be empty."
        )
    if (extra := ~is_among(theirs, ours)).any():
        row = theirs.index[extra.argmax()]
        raise InputError(
            f"{given.place(row)}: the id {theirs[row]!r} is not in {pairs.table.origin} "
            f"({extra.sum():,} unknown in all). Check that the files belong together."
        )
    return rows


def _by_text(pairs: Pairs, given: Table, columns: list[str]) -> NDArray[np.intp]:
    """A pair that occurs twice takes its predictions in the order in which they come."""
    ours = [keys_of(pairs.frame[column]) for column in ("premise", "hypothesis")]
    theirs = [keys_of(text_column(given, column)) for column in columns]
    rows = _in_order(pairs, len(given.frame))
    sides = list(zip(ours, theirs, strict=True))
    if rows is not None and all(_agree(a, b.iloc[rows]) for a, b in sides):
        return rows

    def keys(texts: list[pd.Series]) -> pd.MultiIndex:
        text = pd.util.hash_pandas_object(pd.concat(texts, axis=1), index=False)
        return pd.MultiIndex.from_arrays([text, text.groupby(text).cumcount()])

    rows = keys(theirs).get_indexer(keys(ours))
    if (absent := rows < 0).any():
        raise InputError(
            f"{pairs.table.place(pairs.frame.index[absent.argmax()])}: this pair is not in "
            f"{given.origin} ({absent.sum():,} absent in all). Do the files belong together?"
        )
    return rows
