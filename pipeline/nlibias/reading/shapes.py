"""The rows of a JSON document that is one object, in the shapes that people and pandas write."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from nlibias.core.labels import THREE_WAY
from nlibias.reading.grids import entry_kind
from nlibias.reading.limits import check_columns
from nlibias.reading.sheets import Recognise, check_names, choose
from nlibias.runtime.errors import InputError

Object = dict[str, Any]


def rows_of(
    document: Object, origin: str, key: str | None, recognise: Recognise, within: str = ""
) -> Iterable[Any]:
    """`key` is the one that the user asked for, and `within` the keys that led to this object."""
    lists = {name: value for name, value in document.items() if isinstance(value, list)}
    objects = {name: value for name, value in document.items() if isinstance(value, dict)}
    tables = [name for name, value in lists.items() if value and isinstance(value[0], dict)]

    def unwrapped(candidates: list[str]) -> Iterable[Any]:
        # A key may have dots of its own; otherwise they lead further in.
        first, _, rest = (key, "", "") if key in document else str(key).partition(".")
        names = [f"{within}{name}" for name in candidates]
        chosen = choose(names, key and f"{within}{first}", "key", origin)
        inner = document[chosen.removeprefix(within)]
        if isinstance(inner, list) and rest:
            raise InputError(
                f"{origin}: {chosen!r} is a list of rows. Give {origin}:{chosen}, and name a field "
                f"of its rows with an option such as --premise-column {rest}"
            )
        if isinstance(inner, list):
            return inner
        return rows_of(inner, origin, rest or None, recognise, f"{chosen}.")

    if key is not None:
        return unwrapped([*lists, *objects])
    if "columns" in lists and "data" in lists and not tables:
        return _named_rows(lists["columns"], lists["data"], origin)
    if known := [name for name in tables if recognise(list(lists[name][0]))]:
        return unwrapped(known)
    if recognise([name for name in lists if name not in tables]):
        return _transposed(lists, origin, within)
    wrappers = [name for name, value in objects.items() if _is_wrapper(value)]
    if objects and len(objects) == len(document) and not wrappers:
        return _rows_of_objects(objects, origin, recognise)
    nested = {*tables, *wrappers}
    if recognise([name for name in document if name not in nested]):
        return [document]
    if tables or wrappers:
        return unwrapped(tables or wrappers)
    if all(_is_prediction(value, len(document)) for value in document.values()):
        return ({"id": name, "prediction": value} for name, value in document.items())
    return _transposed(lists, origin, within) if lists else [document]


def _is_prediction(value: Any, keys: int) -> bool:
    """Return whether a value is a label, a score, or too few scores to be a column."""
    if isinstance(value, list):
        return len(value) <= len(THREE_WAY) < keys
    return entry_kind(str(value)) != "text"


def _is_wrapper(value: Object) -> bool:
    """Return whether an object is a table of its own, not a row and not a column by row number."""
    return all(isinstance(item, list | dict) for item in value.values()) and not all(
        map(str.isdigit, value)
    )


def _named_rows(columns: list[Any], rows: list[Any], origin: str) -> Iterator[Object]:
    names = [str(name) for name in columns]
    check_names(names, origin)
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(names):
            raise InputError(f"{origin}, record {number}: expected a list of {len(names)} values.")
        yield dict(zip(names, row, strict=True))


def _rows_of_objects(
    objects: dict[str, Object], origin: str, recognise: Recognise
) -> Iterable[Any]:
    """Return records by their id, or else columns that each map a row's id to its value."""
    first = next(iter(objects.values()))
    if recognise(list(first)) or all(map(str.isdigit, objects)):
        return ({"id": name, **item} for name, item in objects.items())
    check_columns(len(objects), origin)
    ids = dict.fromkeys(chain.from_iterable(objects.values()))
    # Keys that only count the rows are pandas' index, not ids.
    counted = all(name == str(number) for number, name in enumerate(ids))
    rows = ((i, {name: column.get(i) for name, column in objects.items()}) for i in ids)
    return (row if counted else {"id": i, **row} for i, row in rows)


def _transposed(columns: dict[str, list[Any]], origin: str, within: str) -> Iterator[Object]:
    longest = max(columns, key=lambda name: len(columns[name]))
    for name, values in columns.items():
        if len(values) != len(columns[longest]):
            raise InputError(
                f"{origin}: {longest!r} has {len(columns[longest])} values but {name!r} has "
                f"{len(values)}. Make them equally long, or read one, as in "
                f"{origin}:{within}{longest}"
            )
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
