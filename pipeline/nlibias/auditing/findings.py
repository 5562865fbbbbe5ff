"""What a finding is, and the words and tests that all kinds of finding share."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT
from nlibias.reporting.style import percent, points
from nlibias.scoring.estimates import MIN_ROWS, counted
from nlibias.scoring.slices import HIGH_BINS, LOW_BINS

Recorded = Mapping[str, Any]  # a part of audit.json

BIAS, RESULT, WARNING = "bias", "result", "warning"
SMALL_GAP = 0.02  # on a million rows even a smaller gap has an interval, but matters to no one

_ERRS = {
    ENTAILMENT: "rejects {} of true entailments",
    NON_ENTAILMENT: "accepts {} of non-entailments",
}
RANGES = {LOW_BINS: "under 40% word overlap", HIGH_BINS: "80% word overlap or more"}
# For each label: the bins where overlap misleads, those where it helps, and the bias.
DIRECTIONS = {
    ENTAILMENT: (LOW_BINS, HIGH_BINS, "reverse"),
    NON_ENTAILMENT: (HIGH_BINS, LOW_BINS, "overlap"),
}
BIAS_NAMES = {
    "overlap": "word-overlap bias",
    "reverse": "reverse overlap bias",
    "negation": "negation bias",
}
# The p at which a test names a fault. So a random model gets one of three biases in 0.3% of audits.
BIAS_LEVEL = 0.001


class Finding(NamedTuple):
    kind: str
    text: str
    bias: str | None = None  # which, if the kind is BIAS
    skill: str | None = None  # that it finds weak
    edit: str | None = None  # of a copied sentence, that it fails on

    def recorded(self) -> dict[str, str]:
        return {key: value for key, value in self._asdict().items() if value is not None}


def not_checked(what: str, why: str) -> Finding:
    """Say that a check did not run, so that its silence is not taken for a clean result."""
    return Finding(RESULT, f"{what} could not be checked: {why}.")


def share_text(value: float, low: float, high: float, digits: int = 0) -> str:
    """39% (interval 30 to 49)."""
    return f"{percent(value, digits)}% (interval {percent(low, digits)} to {percent(high, digits)})"


def accuracy_text(cell: Recorded, digits: int = 0) -> str:
    return share_text(cell["accuracy"], cell["low"], cell["high"], digits)


def rows_text(scores: Recorded) -> str:
    """Return "60 pairs", or "only 30 of the 60 pairs" if the others have no prediction."""
    whole = f"{scores['rows'] + scores['missing']:,} pairs"
    return f"only {scores['rows']:,} of the {whole}" if scores["missing"] else whole


def change_text(difference: Recorded) -> str:
    low, high = (points(difference[end]) for end in ("low", "high"))
    return f"{points(difference['value'])} points (interval {low} to {high})"


def is_below(cell: Recorded, other: Recorded) -> bool:
    """Whether both cells have enough rows, and their intervals are apart."""
    return (
        min(counted(cell), counted(other)) >= MIN_ROWS
        and cell["high"] < other["low"]
        and other["accuracy"] - cell["accuracy"] >= SMALL_GAP
    )


def errs(label: str, cell: Recorded, where: str) -> str:
    """rejects 39% of true entailments with … (interval 30 to 49, 99 pairs)."""
    digits = int(cell["high"] - cell["low"] < 0.03)
    value, low, high = (percent(1 - cell[key], digits) for key in ("accuracy", "high", "low"))
    what = _ERRS[label].format(f"{value}%")
    return f"{what} {where} (interval {low} to {high}, {cell['n']:,} pairs)"
