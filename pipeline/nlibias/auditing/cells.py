"""Cells as audit.json nests them: by bin or group, and then by gold label."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from nlibias.core.labels import BINARY
from nlibias.core.words import BINS
from nlibias.scoring.estimates import Accuracy, Key, Scores, accuracy_of, counted
from nlibias.scoring.scorer import WORST_CELL
from nlibias.scoring.slices import AUC, BY_LABEL

Cells = Mapping[str, Mapping[str, Any]]


def cells_of(table: Scores, by: str) -> dict[str, dict[str, Any]]:
    """Each slice's two cells, and its AUC if that was asked for."""
    cells: dict[str, dict[str, Any]] = {}
    for key, score in table.items():
        if key.by == by and key.measure == BY_LABEL:
            cells.setdefault(key.name, {})[key.label] = score.as_accuracy()
        elif key.by == by and key.measure == AUC:
            cells.setdefault(key.name, {})["auc"] = score.value
    return cells


def worst_cell(table: Scores) -> dict[str, Any] | None:
    worst = table[Key(WORST_CELL)]
    return (
        {"bin": key.name, "label": key.label, **worst.as_accuracy()}
        if (key := worst.cell)
        else None
    )


def each_cell(cells: Cells) -> Iterator[dict[str, Any]]:
    """The cells that hold rows, each with its bin and label."""
    for name, row in cells.items():
        yield from ({"bin": name, "label": key, **row[key]} for key in BINARY if row[key]["n"])


def pooled(cells: Cells, label: str, bins: Iterable[str] = BINS) -> Accuracy:
    parts = [cells[name][label] for name in bins if cells[name][label]["n"]]
    n = sum(part["n"] for part in parts)
    if n == 0 or parts[0]["accuracy"] is None:
        return Accuracy(n=n, accuracy=None, low=None, high=None)
    right = round(sum(part["n"] * part["accuracy"] for part in parts))
    distinct = sum(map(counted, parts))
    found = accuracy_of(right * distinct / n, distinct)
    return found if distinct == n else {**found, "n": n, "distinct": distinct}
