"""The shortcuts that params.yaml names, on a study's tables of pairs."""

from pathlib import Path

import pandas as pd

from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.scoring.shortcut import Binned, Shortcut, bins_of
from nlibias.shortcuts import find_shortcut
from nlibias.study.params.settings import Settings

FOLDER = Path("pipeline/nlibias/shortcuts")


def _found(settings: Settings, name: str, pairs: pd.DataFrame) -> Shortcut:
    given, place = settings.shortcuts[name], f"{paths.PARAMS}: shortcuts.{name}:"
    module = given.rpartition(":")[0] if given not in pairs else ""
    is_tracked = module.startswith("nlibias.shortcuts.") or Path(module).parent == FOLDER
    if module and not is_tracked:
        raise InputError(
            f"{place} DVC would not notice an edit to {module}. Put the function in "
            f"{FOLDER}/_mine.py, and name it as nlibias.shortcuts._mine:FUNCTION."
        )
    return find_shortcut(given, list(pairs), place)


def on_test_set(settings: Settings, test_set: str, pairs: pd.DataFrame) -> list[Binned]:
    """Return each shortcut on one of `datasets`. Only the dev and test sets must have a column."""
    if not settings.shortcuts or test_set not in settings.datasets:
        return []
    splits = (settings.splits.dev, settings.splits.test)
    required = pairs if test_set in splits else pd.read_parquet(paths.pairs(splits[1])).head(0)
    shortcuts = {name: _found(settings, name, required) for name in settings.shortcuts}
    return [Binned.of(name, s, pairs) for name, s in shortcuts.items() if s.applies(pairs)]


def on_training_rows(settings: Settings, name: str) -> pd.Series:
    """Return the number of each training row's bin."""
    rows = pd.read_parquet(paths.TRAINING_ROWS)
    return pd.Series(bins_of(name, _found(settings, name, rows), rows).codes, dtype="int64")
