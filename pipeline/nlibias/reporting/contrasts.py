"""What the claims are written in: sums of scores, compared between methods."""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from nlibias.core.plan import BASELINE
from nlibias.reporting.study import Study
from nlibias.reporting.verdicts import (
    MOOT,
    NEGLIGIBLE,
    NOT_RUN,
    UNDECIDED,
    Bounds,
    Part,
    Unmeasured,
)
from nlibias.rows.shots import Shots
from nlibias.scoring.formulas import MIN_ROWS
from nlibias.scoring.seeds import Measured, Seeded, combine
from nlibias.study.results import Arm
from nlibias.study.score_names import SIDES

Stated = Iterator[tuple[str, list[Part]]]  # each claim's text and parts

POSITIVE = (0.0, math.inf)
A_BIAS = (NEGLIGIBLE, math.inf)
LEAST_SKILL = 0.05  # accuracy on MNLI's entailments plus that on the rest, less 1: chance has 0


@dataclass(frozen=True)
class Sum:
    """Scores of one model, each with its factor."""

    factors: tuple[tuple[str, float], ...]

    def __add__(self, other: "Sum") -> "Sum":
        return Sum(self.factors + other.factors)

    def __mul__(self, by: float) -> "Sum":
        return Sum(tuple((name, factor * by) for name, factor in self.factors))

    def __sub__(self, other: "Sum") -> "Sum":
        return self + other * -1


def mean(*scores: str | Sum) -> Sum:
    sums = [Sum(((each, 1.0),)) if isinstance(each, str) else each for each in scores]
    return reduce(operator.add, sums) * (1 / len(sums))


Contrast = list[tuple[float, str, Sum]]  # a weight, a method, and what is measured of it


def of(methods: Sequence[str], measure: Sum, weight: float = 1.0) -> Contrast:
    """The mean over the methods."""
    return [(weight / len(methods), method, measure) for method in methods]


def gain(methods: Sequence[str], measure: Sum, over: str = BASELINE) -> Contrast:
    return of(methods, measure) + of([over], measure, -1)


class BackboneScores:
    """One backbone's scores."""

    def __init__(self, study: Study, backbone: str) -> None:
        self.study, self.backbone = study, backbone

    def methods(self, *groups: str) -> list[str]:
        """Those with gaps too, so that no claim is judged on a part of its methods."""
        arms = self.study.lineup.arms(*groups)
        return [arm.method for arm in arms if arm.backbone == self.backbone]

    def rows(self, score: str) -> int:
        found = self.study.results.get(self.study.results.arms[0], score)
        return found.n if found else 0

    def part(
        self,
        what: str,
        contrast: Contrast,
        bounds: Bounds | None = None,
        is_premise: bool = False,
        needs_skill: bool = True,
    ) -> Part:
        """Without `needs_skill` a collapsed model is measured too, which suits only a bias."""
        found = self.measure(contrast)
        if needs_skill and isinstance(found, Measured):
            found = self._collapse(method for _, method, _ in contrast) or found
        return Part(what, found, bounds, is_premise)

    def measure(self, contrast: Contrast) -> Measured | Unmeasured:
        terms, gaps = [], []
        for weight, method, measure in contrast:
            found = [(self._score(method, name), factor) for name, factor in measure.factors]
            gaps += [each for each, _ in found if isinstance(each, Unmeasured)]
            if scaled := [each * factor for each, factor in found if isinstance(each, Seeded)]:
                terms.append((weight, reduce(operator.add, scaled)))
        return min(gaps, key=lambda gap: gap.verdict != NOT_RUN) if gaps else combine(terms)

    def _score(self, method: str, name: str) -> Seeded | Unmeasured:
        arm, results = Arm(self.backbone, method), self.study.results
        if arm not in results.seeds:
            return Unmeasured(NOT_RUN, f"{method} was not run")
        if name not in results.test_sets:
            return Unmeasured(NOT_RUN, f"this run has no {name}")
        estimate = results.get(arm, name)
        if estimate is None or estimate.n < MIN_ROWS:
            return Unmeasured(UNDECIDED, f"{name} has {estimate.n if estimate else 0} rows")
        rows = self.study.settings.row_kinds.get(method)
        is_zero_shot = isinstance(rows, Shots) and not rows.per_label
        return replace(estimate.seeded, is_trained=not is_zero_shot)

    def _collapse(self, methods: Iterable[str]) -> Unmeasured | None:
        """A model that has stopped reading loses every bias, and can gain on any one label."""
        (usual, _), name = self._skill(BASELINE), self.study.main_name
        for method in methods:
            skill, doubt = self._skill(method)
            if skill < LEAST_SKILL:
                return Unmeasured(MOOT, f"{method} is at or near chance on {name}")
            if skill < usual / 2 and method not in self.methods("prompt"):
                return Unmeasured(
                    MOOT, f"{method} is nearer to chance than to the baseline on {name}"
                )
            if not skill > doubt:
                return Unmeasured(UNDECIDED, f"too few rows of {name} to tell {method} from chance")
        return None

    def _skill(self, method: str) -> tuple[float, float]:
        """That of its worst seed, and how much lower it may be. NaN without enough rows."""
        arm = Arm(self.backbone, method)
        first, second = (self.study.results.get(arm, f"{self.study.main}_{side}") for side in SIDES)
        if first is None or second is None or min(first.n, second.n) < MIN_ROWS:
            return math.nan, math.nan
        worst = float((first.seeded + second.seeded).values.min())
        return worst - 1, math.hypot(first.below, second.below)
