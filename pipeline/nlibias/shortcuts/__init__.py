"""One module for each shortcut. A user may also name a column of the data, or a function."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from nlibias.data.matching import texts_of
from nlibias.reading.layouts import find_column
from nlibias.runtime.errors import InputError, suggest
from nlibias.runtime.plugins import find_class, module_names
from nlibias.scoring.shortcut import Shortcut
from nlibias.systems.functions import import_function


@dataclass
class _Column(Shortcut):
    name: str

    def applies(self, pairs: pd.DataFrame) -> bool:
        return self.name in pairs

    def feature(self, pairs: pd.DataFrame) -> pd.Series:
        return pairs[self.name]


@dataclass
class _Function(Shortcut):
    function: Callable[[list[tuple[str, str]]], Any]

    def feature(self, pairs: pd.DataFrame) -> Any:
        return self.function(list(texts_of(pairs)))


def find_shortcut(given: Any, columns: Collection[str], place: str) -> Shortcut:
    """Return the shortcut that a module's name, a column, `module:function` or a function stands
    for. `place` says in a message where it was given.

    A function takes a list of (premise, hypothesis) pairs, and returns a value for each. A subclass
    of `Shortcut` may stand in its place.
    """
    if isinstance(given, Shortcut):
        return given
    if isinstance(given, type) and issubclass(given, Shortcut):
        return given()
    if callable(given):
        return _Function(given)
    known = module_names(__name__)
    column = find_column(list(columns), given, place)
    # A user's column wins over a module of its name. The column `overlap` is the reader's own.
    if given in known and given not in set(columns) - {"overlap"}:
        return find_class(__name__, given, Shortcut, "shortcut")()
    if column is not None:
        return _Column(column)
    if ":" in given:
        return find_shortcut(import_function(given), columns, place)
    raise InputError(
        f"{place} {given} is no shortcut, column or module:function. "
        f"{suggest(given, [*known, *map(str, columns)])}"
    )
