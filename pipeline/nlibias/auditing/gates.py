"""Gates: limits that an audit must meet, for use in CI. Too few rows never pass."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from nlibias.auditing.baseline import LEVEL, Regressions
from nlibias.auditing.checks.coverage import Coverage, MissingInCell
from nlibias.auditing.checks.shortcuts import NamedShortcuts
from nlibias.auditing.record import DatasetScores, Loss, Verdict
from nlibias.core.labels import BINARY, NON_ENTAILMENT
from nlibias.render.style import percent
from nlibias.runtime.errors import InputError
from nlibias.scoring.cells import Cell, Cells, each_cell, pooled
from nlibias.scoring.estimates import MIN_ROWS, SLACK, accuracy_of
from nlibias.scoring.operating_point import false_claims_needed

# The two gates that have a baseline. They pass and fail alike, and differ in the value shown.
NO_WORSE, MAX_DROP = "no_worse_than", "max_drop"
_NO_SHORTCUTS = NamedShortcuts(shortcuts={})


@dataclass(frozen=True)
class Gates:
    """Every limit is a fraction. Setting any gate also sets `max_missing`, to 0 by default."""

    max_false_pass: float | None = None
    min_balanced_accuracy: float | None = None
    min_worst_cell: float | None = None
    max_drop: float | None = None
    max_missing: float | None = None

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and not 0 <= limit <= 1:
                raise InputError(
                    f"{_flag(name)} {limit:g} is not a fraction from 0 to 1. Write 75% as 0.75."
                )

    def __bool__(self) -> bool:
        return any(limit is not None for limit in vars(self).values())

    def verdicts(
        self, name: str, scores: DatasetScores, regressions: Mapping[str, Regressions]
    ) -> list[Verdict]:
        """Return the verdicts on one test set. Each gate with a baseline has `regressions`."""
        if not self and not regressions:
            return []
        verdicts, total, may_miss = [], scores.rows + scores.missing, self.max_missing or 0

        def add(gate: str, value: float | None, limit: float, detail: str = "") -> None:
            excess = (limit - (value or 0)) * (1 if gate.startswith("min") else -1)
            if value is None and not detail:
                detail = f"too few rows: it needs {MIN_ROWS} distinct pairs of each label"
            passed = value is not None and excess <= SLACK
            verdicts.append(
                Verdict(
                    gate=gate, dataset=name, value=value, limit=limit, passed=passed, detail=detail
                )
            )

        if self.max_false_pass is not None:
            value, detail = _false_passes(scores, self.max_false_pass)
            add("max_false_pass", value, self.max_false_pass, detail)
        if self.min_balanced_accuracy is not None:
            enough = all(pooled(scores.overlap, label).counted >= MIN_ROWS for label in BINARY)
            value = scores.balanced_accuracy if enough else None
            add("min_balanced_accuracy", value, self.min_balanced_accuracy)
        if self.min_worst_cell is not None:
            value, detail = _worst_cell(scores, self.min_worst_cell, may_miss)
            add("min_worst_cell", value, self.min_worst_cell, detail)
            for shortcut, own in (scores.part(NamedShortcuts) or _NO_SHORTCUTS).shortcuts.items():
                value, detail = _worst_of(_judged(own.cells).values(), self.min_worst_cell)
                detail = detail or f"too few rows: each label needs a cell of {MIN_ROWS}"
                add("min_worst_cell", value, self.min_worst_cell, f"{shortcut}: {detail}")
        if MAX_DROP in regressions:
            verdicts.append(_against_baseline(MAX_DROP, name, regressions[MAX_DROP], total))
        detail = f"{scores.missing:,} of {total:,} predictions"
        add("max_missing", scores.missing / total, may_miss, detail)
        if NO_WORSE in regressions:
            verdicts.append(_against_baseline(NO_WORSE, name, regressions[NO_WORSE], total))
        return verdicts


def _false_passes(scores: DatasetScores, limit: float) -> tuple[float | None, str]:
    """Return the share of false claims that pass, unless they are too few to show the limit."""
    false = pooled(scores.overlap, NON_ENTAILMENT)
    needed = max(MIN_ROWS, false_claims_needed(limit) if 0 < limit < 1 else 0)
    if false.counted < needed:
        return None, f"too few rows: {false.counted} distinct false claims, and it needs {needed}"
    return false.wrong.value, f"{round(false.wrong.value * false.n):,} of {false.n:,} false claims"


class _JudgedCell(Cell):
    missing: int = 0  # rows without a prediction that count as wrong


def _judged(cells: Mapping[str, Cells]) -> dict[tuple[str, str], _JudgedCell]:
    return {(c.bin, c.label): _JudgedCell(**dict(c)) for c in each_cell(cells)}


def _worst_cell(scores: DatasetScores, limit: float, may_miss: float) -> tuple[float | None, str]:
    """Return what `_worst_of` does for the cells of overlap, with their missing predictions."""
    cells = _judged(scores.overlap)
    for missing in (scores.part(Coverage) or Coverage()).missing_by_cell:
        place = missing.bin, missing.label
        if found := _with_missing(cells.get(place), missing, may_miss):
            cells[place] = found
    return _worst_of(cells.values(), limit)


def _worst_of(cells: Collection[_JudgedCell], limit: float) -> tuple[float | None, str]:
    """Return the lowest accuracy of a cell, and which cell that is.

    A small cell cannot pass the gate. It fails the gate if its whole interval is under the limit,
    or if none of it was answered.
    """
    if {cell.label for cell in cells if cell.counted >= MIN_ROWS} != set(BINARY):
        return None, ""
    judged = [
        cell
        for cell in cells
        if cell.counted >= MIN_ROWS
        or cell.right.high < limit
        or (cell.missing and not cell.accuracy)
    ]
    worst = min(judged, key=lambda cell: cell.right.value)
    detail = f"{worst.label} in bin {worst.bin}, {worst.n:,} rows"
    if worst.missing:
        detail += f", of which {worst.missing:,} have no prediction and count as wrong"
    if skipped := len(cells) - len(judged):
        detail += f"; cells too small to judge: {skipped}"
    return worst.accuracy, detail


def _with_missing(cell: Cell | None, missing: MissingInCell, may_miss: float) -> _JudgedCell | None:
    """A cell may miss the same share as the whole. Further missing predictions count as wrong."""
    answered, right = (cell.n, cell.n * cell.right.value) if cell else (0, 0)
    excess = missing.n - math.ceil(may_miss * (answered + missing.n) - SLACK)
    if excess <= 0:
        return None
    found = accuracy_of(right, answered + excess)
    found.distinct = (cell.counted if cell else 0) + excess
    return _JudgedCell(**dict(found), bin=missing.bin, label=missing.label, missing=excess)


def _against_baseline(gate: str, name: str, found: Regressions, rows: int) -> Verdict:
    """The value of NO_WORSE is the smallest corrected p, and that of MAX_DROP the largest fall."""
    enough, detail = found.shared >= MIN_ROWS, f"{found.shared:,} of its {rows:,} rows compared"
    value, limit = (found.p, LEVEL) if gate == NO_WORSE else (found.fall.value, found.fall.margin)
    return Verdict(
        gate=gate,
        dataset=name,
        value=value if enough else None,
        limit=limit,
        passed=found.passed,
        detail=detail if enough else f"too few rows: {detail}, and it needs {MIN_ROWS}",
        worse=found.worse,
        largest_fall=found.fall,
    )


def _flag(gate: str) -> str:
    return f"--{gate.replace('_', '-')}"


def verdict_text(verdict: Verdict) -> str:
    """Return a text such as "--min-worst-cell 0.75 on dev: 0.6061 (entailment in bin 0-20, …)"."""
    found = "not measured" if verdict.value is None else f"{verdict.value:.4g}"
    option = _flag(verdict.gate) + ("" if verdict.gate == NO_WORSE else f" {verdict.limit:g}")
    if (fall := verdict.largest_fall) and verdict.value is not None:
        size = f"{percent(max(0, fall.value))} points of {fall.score}"
        if places := len(verdict.worse or ()):
            found = f"worse in {places} place{'s' * (places > 1)}"
        elif verdict.passed:
            found = f"it lost at most {size}"
        else:
            found = f"it may have lost {size}, and the margin is {percent(fall.margin)}"
    return f"{option} on {verdict.dataset}: {found}" + f" ({verdict.detail})" * bool(verdict.detail)


def loss_text(loss: Loss) -> str:
    text = (
        f"{loss.name} fell from {percent(loss.before)}% to {percent(loss.after)}% of "
        f"{loss.n:,} rows (corrected p {loss.p:.1g})"
    )
    if loss.newly_wrong is None:
        return text
    return f"{text}. Newly right: {loss.newly_right:,}. Newly wrong: {loss.newly_wrong:,}"
