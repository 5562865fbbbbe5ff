"""How a table shows a score over seeds, and a difference between two."""

from collections.abc import Container, Iterable
from typing import Any

from nlibias.render.style import NO_VALUE, percent, points
from nlibias.scoring.estimates import MIN_ROWS
from nlibias.scoring.seeds import Covers, Measured
from nlibias.study.scores.results import ArmScore

_COVERS = {
    Covers.SEEDS: "An interval covers the choice of test rows and, by a t distribution, the seeds. "
    "Models that go on from one baseline are compared seed by seed, on the seeds that both have.",
    Covers.BORROWED: "Seed variance assumed: a method with one seed is taken to vary as much as "
    "the others in its comparison.",
    Covers.ROWS: "Rows only: with one pair of models, the interval leaves out the luck of "
    "training.",
}
_ANY_DIFFERENCE = 1.999  # the width of an interval from −100 points to +100, give or take rounding
ABOUT_SCORES = "Percentages, as mean ± standard deviation where there are several seeds."
ABOUT_MARKS = "▲ and ▼ mark a difference whose 95% interval excludes zero."


def about_covers(found: Container[Covers]) -> str:
    return " ".join(text for covers, text in _COVERS.items() if covers in found)


def mean_and_sd(estimate: ArmScore | None) -> str:
    if estimate is None:
        return NO_VALUE
    return percent(estimate.mean) + ("" if estimate.sd is None else f" ± {percent(estimate.sd)}")


def with_interval(difference: Measured | None) -> str:
    if difference is None:
        return NO_VALUE
    if difference.high - difference.low >= _ANY_DIFFERENCE:
        return f"{points(difference.value)} [too little data]"
    return f"{points(difference.value)} [{points(difference.low)}, {points(difference.high)}]"


def direction(difference: Measured | None) -> str:
    """Return a mark for a difference whose interval excludes zero."""
    if difference is None or difference.low <= 0 <= difference.high:
        return ""
    return " ▲" if difference.low > 0 else " ▼"


def means_from(first: int, estimates: Iterable[ArmScore | None]) -> dict[int, float]:
    """Return a row's `values`, for estimates that start in that column."""
    return {column: score.mean for column, score in enumerate(estimates, first) if score}


def difference_columns(method: str, gap: Measured | None) -> dict[str, Any]:
    keys = (f"minus_{method}{end}" for end in ("", "_low", "_high", "_covers"))
    return dict(zip(keys, gap or (), strict=False))


def marked(estimate: ArmScore | None) -> str:
    few = f" (n = {estimate.n})" if estimate and estimate.n < MIN_ROWS else ""
    return mean_and_sd(estimate) + few
