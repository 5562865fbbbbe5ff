"""What the claims are written in: sums of scores, compared between methods."""

import math
import operator
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

from nlibias.core.plan import BASELINE
from nlibias.scoring.estimates import MIN_ROWS
from nlibias.scoring.seeds import Measured, Seeded, Term, combine, contrast_terms
from nlibias.study.report.contents import Study
from nlibias.study.report.verdicts import (
    MOOT,
    NEGLIGIBLE,
    NOT_RUN,
    UNDECIDED,
    Bounds,
    Part,
    Statement,
    Unmeasured,
)
from nlibias.study.scores.results import Arm
from nlibias.study.scores.score_names import SIDES, prefix

Stated = Iterator[Statement]

POSITIVE = (0.0, math.inf)
A_BIAS = (NEGLIGIBLE, math.inf)
# A model's skill is its accuracy on the entailments plus that on the rest, less 1 (Youden's J).
# Guessing has a skill of 0, and so has a constant answer.
LEAST_SKILL = 0.05
_STRONGER = "a stronger model"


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
    sums = [Sum(((term, 1.0),)) if isinstance(term, str) else term for term in scores]
    return reduce(operator.add, sums) * (1 / len(sums))


class Summand(NamedTuple):
    """What is measured of one method, less a share of what is measured of another, if any."""

    weight: float
    method: str
    measure: Sum
    over: str | None = None
    share: float = 1.0

    @property
    def weights(self) -> list[tuple[str, float]]:
        """Each method in it, with its weight."""
        subtracted = [(self.over, -self.weight * self.share)] if self.over else []
        return [(self.method, self.weight), *subtracted]


Contrast = list[Summand]


def of(methods: Sequence[str], measure: Sum, weight: float = 1.0) -> Contrast:
    """Return the mean over the methods."""
    return [Summand(weight / len(methods), method, measure) for method in methods]


def gain(
    methods: Sequence[str], measure: Sum, over: str = BASELINE, share: float = 1.0
) -> Contrast:
    """Return the methods' mean gain over a share of another's. Each is paired with that one."""
    return [summand._replace(over=over, share=share) for summand in of(methods, measure)]


class BackboneScores:
    """One backbone's scores."""

    def __init__(self, study: Study, backbone: str) -> None:
        self.study, self.backbone = study, backbone

    def methods(self, *groups: str) -> list[str]:
        """Return a group's methods, even unfinished ones, so that no claim rests on a part."""
        arms = self.study.lineup.arms(*groups)
        return [arm.method for arm in arms if arm.backbone == self.backbone]

    def rows(self, score: str) -> int:
        first = next(arm for arm in self.study.results.arms if arm.backbone == self.backbone)
        estimate = self.study.results.get(first, score)
        return estimate.n if estimate else 0

    def shown(self, what: str, contrast: Contrast) -> Part:
        """Return a quantity beside its published value, however weak its models are."""
        what = self.study.with_set_names(what)
        scores = (name for summand in contrast for name, _ in summand.measure.factors)
        return Part(
            what,
            self.measure(contrast),
            published=self._published(contrast),
            is_generated=not self.study.is_real(scores),
        )

    def part(
        self,
        what: str,
        contrast: Contrast,
        bounds: Bounds | None = None,
        is_premise: bool = False,
        obstacle: Unmeasured | None = None,
    ) -> Part:
        """Return a quantity for a verdict to rest on.

        It counts as unmeasured if one of its models has collapsed, or if there is an `obstacle`.
        """
        part = self.shown(what, contrast)
        found = part.found
        if isinstance(found, Measured):
            methods = (method for summand in contrast for method, _ in summand.weights)
            collapse = self._collapse(dict.fromkeys(methods))
            both = [cause for cause in (collapse, obstacle) if cause]
            found = min(both, key=lambda cause: cause.verdict != MOOT, default=found)
        return replace(part, found=found, bounds=bounds, is_premise=is_premise)

    def measure(self, contrast: Contrast) -> Measured | Unmeasured:
        terms, gaps = list[Term](), list[Unmeasured]()
        for summand in contrast:
            sides = []
            for method, _ in summand.weights:
                factors = [(self._score(method, name), by) for name, by in summand.measure.factors]
                gaps += [score for score, _ in factors if isinstance(score, Unmeasured)]
                if scaled := [score * by for score, by in factors if isinstance(score, Seeded)]:
                    sides.append(reduce(operator.add, scaled))
            if len(sides) == 2:
                terms += contrast_terms(sides[0], sides[1] * summand.share, summand.weight)
            elif sides:
                terms.append((summand.weight, sides[0]))
        return min(gaps, key=lambda gap: gap.verdict != NOT_RUN) if gaps else combine(terms)

    def _published(self, contrast: Contrast) -> float | None:
        """Work out a contrast from the paper's tables. Each score is read from a single table."""
        weights: dict[str, dict[Arm, float]] = defaultdict(lambda: defaultdict(float))
        for summand in contrast:
            for method, weight in summand.weights:
                for score, factor in summand.measure.factors:
                    weights[score][Arm(self.backbone, method)] += weight * factor
        total = 0.0
        for score, by_arm in weights.items():
            if (numbers := self.study.published_together(list(by_arm), score)) is None:
                return None
            total += sum(map(operator.mul, by_arm.values(), numbers))
        return total

    def _score(self, method: str, name: str) -> Seeded | Unmeasured:
        arm, study = Arm(self.backbone, method), self.study
        shown, test_set = study.stand_ins.shown(name), study.results.test_sets.get(name)
        if arm not in study.results.seeds:
            return Unmeasured(NOT_RUN, f"{method} was not run", "a run of it")
        if test_set is None or study.settings.sample_size(self.backbone, test_set) == 0:
            return Unmeasured(NOT_RUN, f"{self.backbone} has no score {shown}", "that test set")
        estimate = study.results.get(arm, name)
        if estimate is None or estimate.n < MIN_ROWS:
            reason = f"{shown} has {estimate.n if estimate else 0} rows"
            return Unmeasured(UNDECIDED, reason, f"{MIN_ROWS} or more")
        return estimate.seeded

    def at_chance(self, methods: Iterable[str], test_set: str) -> Unmeasured | None:
        """Say so if a seed of any of the methods cannot tell a test set's two labels apart."""
        name, obstacle = self.study.set_name(test_set), None
        for method in methods:
            youden_j, doubt = self._youden_j(method, test_set)
            if youden_j < LEAST_SKILL:
                return Unmeasured(MOOT, f"{method} is at or near chance on {name}", _STRONGER)
            if not youden_j > doubt:
                reason = f"{name} has too few rows to tell {method} from chance"
                obstacle = obstacle or Unmeasured(UNDECIDED, reason, "more rows")
        return obstacle

    def _collapse(self, methods: Collection[str]) -> Unmeasured | None:
        """A model that has stopped reading loses every bias, and can gain on any one label."""
        test_set = self.study.settings.splits.test
        found, (usual, _) = self.at_chance(methods, test_set), self._youden_j(BASELINE, test_set)
        if found and found.verdict == MOOT:
            return found
        for method in methods:
            youden_j, _ = self._youden_j(method, test_set)
            if youden_j < usual / 2 and method not in self.methods("prompt"):
                name = self.study.set_name(test_set)
                reason = f"{method} is nearer to chance than to the baseline on {name}"
                return Unmeasured(MOOT, reason, _STRONGER)
        return found

    def _youden_j(self, method: str, test_set: str) -> tuple[float, float]:
        """Return the skill of the worst seed and its margin of error, or NaN on too few rows."""
        arm, start = Arm(self.backbone, method), prefix(test_set)
        first, second = (self.study.results.get(arm, f"{start}_{side}") for side in SIDES)
        if first is None or second is None or min(first.n, second.n) < MIN_ROWS:
            return math.nan, math.nan
        worst = float((first.seeded + second.seeded).values.min())
        return worst - 1, math.hypot(first.below, second.below)
