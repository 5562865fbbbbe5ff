"""Limits that an audit must meet, for use in CI. Too few rows never pass."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nlibias.auditing.cells import each_cell, pooled
from nlibias.auditing.test_sets import TestSet
from nlibias.core.labels import BINARY
from nlibias.runtime.errors import InputError
from nlibias.runtime.records import read_record
from nlibias.scoring.formulas import MIN_ROWS

_SLACK = 1e-12  # so that 0.9 − 0.88 is no more than 0.02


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

    def judge(self, name: str, scores: dict[str, Any], earlier: Any) -> list[dict[str, Any]]:
        """The verdicts on one test set. `earlier` holds the baseline audit's scores on it."""
        if not self:
            return []
        sizes = [pooled(scores["overlap"], label)["n"] for label in BINARY]
        enough = min(sizes) >= MIN_ROWS
        verdicts = []

        def add(gate: str, value: float | None, limit: float, detail: str = "") -> None:
            excess = (limit - (value or 0)) * (1 if gate.startswith("min") else -1)
            passed = value is not None and excess <= _SLACK
            if value is None:
                detail = f"too few rows: it needs {MIN_ROWS} of each label"
            verdict = {"gate": gate, "dataset": name, "value": value, "limit": limit}
            verdicts.append({**verdict, "passed": passed, "detail": detail})

        if self.min_balanced_accuracy is not None:
            value = scores["balanced_accuracy"] if enough else None
            add("min_balanced_accuracy", value, self.min_balanced_accuracy)
        if self.min_worst_cell is not None:
            value, detail = _worst(scores, self.min_worst_cell)
            add("min_worst_cell", value, self.min_worst_cell, detail)
        if self.max_drop is not None:
            value, detail = _drop(scores, earlier) if enough else (None, "")
            add("max_drop", value, self.max_drop, detail)
        total = scores["rows"] + scores["missing"]
        detail = f"{scores['missing']:,} of {total:,} predictions"
        add("max_missing", scores["missing"] / total, self.max_missing or 0, detail)
        return verdicts


def _worst(scores: dict[str, Any], limit: float) -> tuple[float | None, str]:
    """A small cell cannot pass the gate, but fails it if its whole interval is under the limit."""
    cells = list(each_cell(scores["overlap"]))
    large = [cell for cell in cells if cell["n"] >= MIN_ROWS]
    if {cell["label"] for cell in large} != set(BINARY):
        return None, ""
    judged = [cell for cell in cells if cell in large or cell["high"] < limit]
    worst = min(judged, key=lambda cell: cell["accuracy"])
    detail = f"{worst['label']} in bin {worst['bin']}, {worst['n']:,} rows"
    if skipped := len(cells) - len(judged):
        detail += f"; cells too small to judge: {skipped}"
    return worst["accuracy"], detail


def _drop(scores: dict[str, Any], earlier: dict[str, Any]) -> tuple[float, str]:
    drops = {"balanced accuracy": earlier["balanced_accuracy"] - scores["balanced_accuracy"]}
    if earlier["worst_cell"] and scores["worst_cell"]:
        drops["worst cell"] = earlier["worst_cell"]["accuracy"] - scores["worst_cell"]["accuracy"]
    largest = max(drops, key=drops.__getitem__)
    return drops[largest], largest


def earlier_scores(baseline: Path, test_sets: list[TestSet]) -> dict[str, Any]:
    """An earlier audit's scores on each of these test sets, found by their pairs and labels."""
    path = baseline / "audit.json" if baseline.is_dir() else baseline
    earlier = read_record(path, "audit", "datasets")["datasets"].values()
    by_pairs = {s.get("pairs_sha256"): s for s in earlier if isinstance(s, dict)}
    found = {}
    for test_set in test_sets:
        scores = found[test_set.name] = by_pairs.get(test_set.pairs_hash())
        if scores is None or scores.get("balanced_accuracy") is None:
            raise InputError(
                f"{path} has no scores on the pairs and labels of {test_set.name}, so a drop "
                "cannot be measured. Audit the earlier model on this data first."
            )
    return found


def verdict_text(verdict: Mapping[str, Any]) -> str:
    """--min-worst-cell 0.75 on dev: 0.6061 (entailment in bin 0-20, 99 rows)."""
    found = "not measured" if verdict["value"] is None else f"{verdict['value']:.4g}"
    detail = f" ({verdict['detail']})" if verdict["detail"] else ""
    option = verdict["gate"].replace("_", "-")
    return f"--{option} {verdict['limit']:g} on {verdict['dataset']}: {found}{detail}"
