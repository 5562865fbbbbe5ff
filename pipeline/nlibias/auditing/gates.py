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
from nlibias.scoring.estimates import MIN_ROWS, SLACK, accuracy_of, counted

NO_WORSE, MAX_DROP = "no_worse_than", "max_drop"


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

    def verdicts(
        self, name: str, scores: dict[str, Any], losses: Mapping[str, Regressions]
    ) -> list[dict[str, Any]]:
        """Return those on one test set. `losses` has what each gate that looks back found there."""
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
        total = scores["rows"] + scores["missing"]
        back = {
            gate: looking_back_verdict(gate, name, lost, total) for gate, lost in losses.items()
        }
        verdicts += filter(None, [back.get(MAX_DROP)])
        detail = f"{scores['missing']:,} of {total:,} predictions"
        add("max_missing", scores["missing"] / total, self.max_missing or 0, detail)
        return [*verdicts, *filter(None, [back.get(NO_WORSE)])]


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


def looking_back_verdict(gate: str, name: str, found: Regressions, rows: int) -> dict[str, Any]:
    """Return the verdict of NO_WORSE or MAX_DROP, which differ only in the value that they show.

    For the first that is the smallest corrected p, and for the second the largest fall.
    """
    enough, (fall, score) = found.shared >= MIN_ROWS, found.bound
    detail = f"{found.shared:,} of its {rows:,} rows compared"
    if not enough:
        detail = f"too few rows: {detail}, and it needs {MIN_ROWS}"
    value, limit = (found.p, LEVEL) if gate == NO_WORSE else (fall, found.margin)
    return {
        "gate": gate,
        "dataset": name,
        "value": value if enough else None,
        "limit": limit,
        "passed": found.passed,
        "detail": detail,
        "worse": found.worse,
        "largest_fall": {"score": score, "value": fall, "margin": found.margin},
    }


def verdict_text(verdict: Mapping[str, Any]) -> str:
    """--min-worst-cell 0.75 on dev: 0.6061 (entailment in bin 0-20, 99 rows)."""
    found = "not measured" if verdict["value"] is None else f"{verdict['value']:.4g}"
    detail = f" ({verdict['detail']})" if verdict["detail"] else ""
    option = f"--{verdict['gate'].replace('_', '-')}"
    if verdict["gate"] != NO_WORSE:
        option += f" {verdict['limit']:g}"
    if "largest_fall" in verdict and verdict["value"] is not None:
        fall, places = verdict["largest_fall"], len(verdict["worse"])
        size = f"{percent(max(0, fall['value']))} points of {fall['score']}"
        if places:
            found = f"worse in {places} place{'s' * (places > 1)}"
        elif verdict["passed"]:
            found = f"it lost at most {size}"
        else:
            found = f"it may have lost {size}, and the margin is {percent(fall['margin'])}"
    return f"{option} on {verdict['dataset']}: {found}{detail}"


def loss_text(loss: Mapping[str, Any]) -> str:
    text = (
        f"{loss['name']} fell from {percent(loss['before'])}% to {percent(loss['after'])}% of "
        f"{loss['n']:,} rows (corrected p {loss['p']:.1g})"
    )
    if "newly_wrong" not in loss:  # an audit.json alone does not say which rows were right
        return text
    return f"{text}. Newly right: {loss['newly_right']:,}. Newly wrong: {loss['newly_wrong']:,}"


def row_name(row: Mapping[str, Any]) -> str:
    return row["place"] if row["id"] is None else f"id {row['id'][:60]}"
