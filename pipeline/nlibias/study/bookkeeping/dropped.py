"""Set aside the outputs that params.yaml no longer names, so that no later stage reads them."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from nlibias.runtime import paths
from nlibias.study.params.settings import Settings


def _aside(path: Path) -> Path:
    return paths.DROPPED.joinpath(*path.parts[1:])


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_dir():
        shutil.rmtree(target)
    source.replace(target)


def _set_aside(found: Iterable[Path], named: set[Path]) -> None:
    for path in sorted(set(found) - named):
        _move(path, _aside(path))
        print(f"{paths.PARAMS} no longer names {path}, so it moved to {_aside(path)}.")


def set_aside_dropped(settings: Settings) -> None:
    """Set them aside, and bring back the predictions and record of a run that is named again."""
    tables = [paths.pairs(name) for name in settings.datasets]
    _set_aside(paths.PAIRS.glob("*"), {*tables, *(path.with_suffix(".json") for path in tables)})
    helpers = {paths.HELPERS_PLACEHOLDER, *map(paths.helper, settings.helpers)}
    _set_aside(paths.HELPERS.glob("*"), helpers)
    records = {run.under(paths.RECORDS) for _, run in settings.families()}
    records |= set(map(paths.helper_record, settings.every_helper))
    _set_aside({path.parent for path in paths.RECORDS.rglob(paths.RUN)}, records)
    runs = {run.under(paths.PREDICTIONS) for run in settings.scored_runs()}
    _set_aside(paths.PREDICTIONS.glob("*/*/*"), runs)
    for folder in runs | records:
        if _aside(folder).is_dir() and not folder.exists():
            _move(_aside(folder), folder)
