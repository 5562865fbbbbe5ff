"""Limits that an audit must meet, for use in CI. Too few rows never pass."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nlibias.auditing.cells import each_cell, pooled
from nlibias.auditing.regressions import LEVEL, Regressions
from nlibias.core.labels import BINARY
from nlibias.reporting.style import percent
from nlibias.runtime.errors import InputError
from nlibias.scoring.formulas import MIN_ROWS, SLACK, accuracy_of, counted

NO_WORSE = "no_worse_than"


@dataclass(frozen=True)
class Gates:
    """Every limit is a fraction. Setting any gate also sets `max_missing`, to 0 by default."""

    min_balanced_accuracy: float | None = None
    min_worst_cell: float | None = None
    max_drop: float | None = None
    max_missing: float | None = None

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and not 0 <= limit <= 1:
                raise InputError(
                    f"--{name.replace('_', '-')} {limit:g} is not a fraction from 0 to 1. "
                    "Write 75% as 0.75."
                )

    def __bool__(self) -> bool:
        return any(limit is not None for limit in vars(self).values())

    def verdicts(self, name: str, scores: dict[str, Any], earlier: Any) -> list[dict[str, Any]]:
        """On one test set. `earlier` holds the baseline audit's scores on it."""
        if not self:
            return []
        sizes = [counted(pooled(scores["overlap"], label)) for label in BINARY]
        enough = min(sizes) >= MIN_ROWS
        verdicts = []

        def add(gate: str, value: float | None, limit: float, detail: str = "") -> None:
            excess = (limit - (value or 0)) * (1 if gate.startswith("min") else -1)
            passed = value is not None and excess <= SLACK
            if value is None:
                detail = f"too few rows: it needs {MIN_ROWS} distinct pairs of each label"
            verdict = {"gate": gate, "dataset": name, "value": value, "limit": limit}
            verdicts.append({**verdict, "passed": passed, "detail": detail})

        if self.min_balanced_accuracy is not None:
            value = scores["balanced_accuracy"] if enough else None
            add("min_balanced_accuracy", value, self.min_balanced_accuracy)
        if self.min_worst_cell is not None:
            value, detail = _worst(scores, self.min_worst_cell, self.max_missing or 0)
            add("min_worst_cell", value, self.min_worst_cell, detail)
        if self.max_drop is not None and earlier is not None:
            value, detail = _drop(scores, earlier) if enough else (None, "")
            add("max_drop", value, self.max_drop, detail)
        total = scores["rows"] + scores["missing"]
        detail = f"{scores['missing']:,} of {total:,} predictions"
        add("max_missing", scores["missing"] / total, self.max_missing or 0, detail)
        return verdicts


def _worst(scores: dict[str, Any], limit: float, may_miss: float) -> tuple[float | None, str]:
    """A small cell cannot pass the gate, but fails it if its whole interval is under the limit,
    or if none of it was answered."""
    cells = {(cell["bin"], cell["label"]): cell for cell in each_cell(scores["overlap"])}
    for missing in scores.get("missing_by_cell", []):
        place = missing["bin"], missing["label"]
        if found := _with_missing(cells.get(place), missing, may_miss):
            cells[place] = found
    large = [cell for cell in cells.values() if counted(cell) >= MIN_ROWS]
    if {cell["label"] for cell in large} != set(BINARY):
        return None, ""
    judged = [
        cell
        for cell in cells.values()
        if cell in large or cell["high"] < limit or (cell.get("missing") and not cell["accuracy"])
    ]
    worst = min(judged, key=lambda cell: cell["accuracy"])
    detail = f"{worst['label']} in bin {worst['bin']}, {worst['n']:,} rows"
    if "missing" in worst:
        detail += f", of which {worst['missing']:,} have no prediction and count as wrong"
    if skipped := len(cells) - len(judged):
        detail += f"; cells too small to judge: {skipped}"
    return worst["accuracy"], detail


def _with_missing(cell: Any, missing: dict[str, Any], may_miss: float) -> dict[str, Any] | None:
    """A cell may miss the same share as the whole. Further missing predictions count as wrong."""
    answered, right = (cell["n"], cell["n"] * cell["accuracy"]) if cell else (0, 0)
    excess = missing["n"] - math.ceil(may_miss * (answered + missing["n"]) - SLACK)
    if excess <= 0:
        return None
    distinct = (counted(cell) if cell else 0) + excess
    found = accuracy_of(right, answered + excess)
    return {**missing, **found, "distinct": distinct, "missing": excess}


def _drop(scores: dict[str, Any], earlier: dict[str, Any]) -> tuple[float, str]:
    drops = {"balanced accuracy": earlier["balanced_accuracy"] - scores["balanced_accuracy"]}
    if earlier["worst_cell"] and scores["worst_cell"]:
        drops["worst cell"] = earlier["worst_cell"]["accuracy"] - scores["worst_cell"]["accuracy"]
    largest = max(drops, key=drops.__getitem__)
    return drops[largest], largest


def no_worse_verdict(name: str, found: Regressions, rows: int) -> dict[str, Any]:
    """Its value is the smallest corrected p, which must not be under the limit."""
    enough = found.shared >= MIN_ROWS
    detail = f"{found.shared:,} of its {rows:,} rows compared"
    if not enough:
        detail = f"too few rows: {detail}, and it needs {MIN_ROWS}"
    return {
        "gate": NO_WORSE,
        "dataset": name,
        "value": found.p if enough else None,
        "limit": LEVEL,
        "passed": enough and not found.worse,
        "detail": detail,
        "worse": found.worse,
    }


def verdict_text(verdict: Mapping[str, Any]) -> str:
    """--min-worst-cell 0.75 on dev: 0.6061 (entailment in bin 0-20, 99 rows)."""
    found = "not measured" if verdict["value"] is None else f"{verdict['value']:.4g}"
    detail = f" ({verdict['detail']})" if verdict["detail"] else ""
    option = f"--{verdict['gate'].replace('_', '-')}"
    if verdict["gate"] != NO_WORSE:
        option += f" {verdict['limit']:g}"
    elif verdict["value"] is not None:
        places = len(verdict["worse"])
        found = (
            f"worse in {places} place{'s' * (places > 1)}" if places else "no loss beyond chance"
        )
    return f"{option} on {verdict['dataset']}: {found}{detail}"


def loss_text(loss: Mapping[str, Any]) -> str:
    return (
        f"{loss['name']} fell from {percent(loss['before'])}% to {percent(loss['after'])}% of "
        f"{loss['n']:,} rows (corrected p {loss['p']:.1g}). "
        f"Newly right: {loss['newly_right']:,}. Newly wrong: {loss['newly_wrong']:,}"
    )


def row_name(row: Mapping[str, Any]) -> str:
    return row["place"] if row["id"] is None else f"id {row['id'][:60]}"
