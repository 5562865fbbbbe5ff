"""Match each pair with its row in a table of predictions: by id, by text or by row order."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.reading.pairs import Pairs
from nlibias.reading.tables import Table
from nlibias.runtime.errors import InputError
from nlibias.systems.columns import IDS, first_of, named

_TEXT = (("premise", "sentence1"), ("hypothesis", "sentence2"))


def id_columns(data: Table, given: Table, asked: str | None) -> tuple[str, str] | None:
    """The id column of the data and that of the predictions, if both have one."""
    ours, theirs = list(data.frame.columns), list(given.frame.columns)
    if asked:
        own = named(asked, ours, data.origin)
        return own, named(asked, theirs, given.origin) if "0" not in theirs else "0"
    for name in IDS:
        if (left := first_of([name], ours)) and (right := first_of([name], theirs)):
            return left, right
    left, right = first_of(IDS, ours), first_of(IDS, theirs)
    if right is None and theirs[0] == "0" and len(theirs) > 1:
        right = "0"  # a file without a header may start with ids
    if left is None or right is None:
        return None
    # Columns with different names are the same ids only if their values say so.
    shared = _keys(given.frame[right]).isin(_keys(data.frame[left]))
    return (left, right) if shared.mean() > 0.5 else None


def match_rows(pairs: Pairs, given: Table, ids: tuple[str, str] | None) -> NDArray[np.intp]:
    """For each pair, the position of its prediction in `given.frame`."""
    texts = [first_of(names, given.frame.columns) for names in _TEXT]
    columns = [column for column in texts if column] if all(texts) else None
    if ids:
        ours, theirs = _keys(pairs.table.frame[ids[0]]), _keys(given.frame[ids[1]])
        rows = _in_order(pairs, len(theirs))
        if rows is not None and theirs.iloc[rows].array.equals(ours[pairs.frame.index].array):
            return rows  # the ids agree row by row, so it does not matter whether they repeat
        if ours[pairs.frame.index].is_unique and theirs.is_unique:
            return _by_id(pairs, given, ours, theirs)
        if not columns:
            table, keys = (pairs.table, ours) if theirs.is_unique else (given, theirs)
            row = keys.duplicated().idxmax()
            raise InputError(
                f"{table.place(row)}: the id {keys[row]!r} occurs twice, and the two files are not "
                "in the same order, so predictions cannot be matched with pairs. Keep the data's "
                "order, name a column of unique ids with --id-column, or add premise and "
                "hypothesis columns to the predictions."
            )
    if columns:
        return _by_text(pairs, given, columns)
    rows = _in_order(pairs, len(given.frame))
    if rows is None:
        raise InputError(
            f"{given.origin} has {len(given.frame):,} predictions, but {pairs.table.origin} has "
            f"{len(pairs.table.frame):,} rows, {len(pairs.frame):,} of which can be scored. "
            "Give one prediction for each row, in order, or put the same id column in both files."
        )
    return rows if ids else _by_row_number(pairs, given, rows)


def _keys(column: pd.Series) -> pd.Series:
    """Ids as text, so that 7, 7.0 and "7" are the same."""
    if column.dtype.kind == "f":
        column = column.convert_dtypes()
    return column.astype("string").fillna("").str.strip()


def _in_order(pairs: Pairs, count: int) -> NDArray[np.intp] | None:
    """Predictions may cover every row of the file, or only the rows that can be scored."""
    if count == len(pairs.table.frame):
        return pairs.frame.index.to_numpy()
    return np.arange(count) if count == len(pairs.frame) else None


def _by_row_number(pairs: Pairs, given: Table, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Ids that the data lacks are no reason to refuse, unless they show another order."""
    column = first_of(IDS, given.frame.columns)
    if column is None:
        return rows
    own = first_of(IDS, pairs.table.frame.columns)
    numbers = pd.to_numeric(given.frame[column], errors="coerce").to_numpy(dtype=float)
    order = np.argsort(numbers)
    if numbers[order[0]] in (0, 1) and (np.diff(numbers[order]) == 1).all():
        return order[rows]
    if own is not None:
        raise InputError(
            f"{given.place(given.frame.index[0])}: the ids in {column!r} are not those in column "
            f"{own!r} of {pairs.table.origin}. Check that the files belong together, or remove "
            "the column to match by row order."
        )
    return rows


def _by_id(pairs: Pairs, given: Table, ours: pd.Series, theirs: pd.Series) -> NDArray[np.intp]:
    wanted = ours[pairs.frame.index]
    rows = pd.Index(theirs).get_indexer(wanted)
    if (absent := rows < 0).any():
        row = wanted.index[absent.argmax()]
        raise InputError(
            f"{pairs.table.place(row)}: the id {ours[row]!r} is not in {given.origin} "
            f"({absent.sum():,} absent in all). Give every pair a row; its prediction may be empty."
        )
    if (extra := pd.Index(ours.unique()).get_indexer(theirs) < 0).any():
        row = theirs.index[extra.argmax()]
        raise InputError(
            f"{given.place(row)}: the id {theirs[row]!r} is not in {pairs.table.origin} "
            f"({extra.sum():,} unknown in all). Check that the files belong together."
        )
    return rows


def _by_text(pairs: Pairs, given: Table, columns: list[str]) -> NDArray[np.intp]:
    """A pair that occurs twice takes its predictions in the order in which they come."""
    ours = [_keys(pairs.frame[column]) for column in ("premise", "hypothesis")]
    theirs = [_keys(given.frame[column]) for column in columns]
    rows = _in_order(pairs, len(given.frame))
    sides = list(zip(ours, theirs, strict=True))
    if rows is not None and all(b.iloc[rows].array.equals(a.array) for a, b in sides):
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
