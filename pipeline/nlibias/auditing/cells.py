"""Summaries of scored cells: pooled over bins, balanced over labels, and the worst of them."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from nlibias.common.text.labels import BINARY
from nlibias.common.text.words import BINS
from nlibias.evaluation.scores import MIN_ROWS, Cell, wilson

Cells = Mapping[str, Mapping[str, Any]]


def each_cell(cells: Cells) -> Iterator[dict[str, Any]]:
    """The cells that hold rows, each with its bin and label."""
    for name, row in cells.items():
        yield from ({"bin": name, "label": key, **row[key]} for key in BINARY if row[key]["n"])


def pooled(cells: Cells, label: str, bins: Iterable[str] = BINS) -> Cell:
    parts = [cells[name][label] for name in bins if cells[name][label]["n"]]
    n = sum(part["n"] for part in parts)
    if n == 0 or parts[0]["accuracy"] is None:
        return Cell(n=n, accuracy=None, low=None, high=None)
    right = round(sum(part["n"] * part["accuracy"] for part in parts))
    low, high = wilson(right, n)
    return Cell(n=n, accuracy=right / n, low=low, high=high)


def balanced(first: Mapping[str, Any], second: Mapping[str, Any]) -> Cell:
    """The mean of two accuracies. Its interval squares and adds theirs (Newcombe 1998)."""
    n = first["n"] + second["n"]
    if first["accuracy"] is None or second["accuracy"] is None:
        return Cell(n=n, accuracy=None, low=None, high=None)
    mean = (first["accuracy"] + second["accuracy"]) / 2
    below, above = (
        math.hypot(first[end] - first["accuracy"], second[end] - second["accuracy"]) / 2
        for end in ("low", "high")
    )
    return Cell(n=n, accuracy=mean, low=mean - below, high=mean + above)


def worst_cell(cells: Cells) -> dict[str, Any] | None:
    """The least accurate of the cells that have enough rows."""
    large = [c for c in each_cell(cells) if c["n"] >= MIN_ROWS and c["accuracy"] is not None]
    return min(large, key=lambda cell: cell["accuracy"], default=None)
