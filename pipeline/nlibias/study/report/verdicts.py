"""The rule that turns intervals into a verdict on a claim."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nlibias.render.style import points
from nlibias.scoring.estimates import MIN_ROWS
from nlibias.scoring.seeds import Covers, Measured

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "too little data"
NOT_RUN, MOOT = "not run", "does not apply"
NEGLIGIBLE = 0.02
RULE = (
    "Each claim is tested on 95% intervals of differences, in points. A part holds if its "
    "interval is all that it needs, and does not hold if none of it is; a gain does not hold "
    f"either if it may be 0 and stays under {100 * NEGLIGIBLE:g}. Anything else, or a score on "
    f"fewer than {MIN_ROWS} rows, is too little data. A claim holds if all its parts do, and does "
    "not hold if any does not. It does not apply if what it presupposes is false, or if one of "
    "its models is too weak to show it."
)
# What a page says for a rule's result on generated pairs, which is no verdict on a paper.
_ON_GENERATED = {HOLDS: "seen in generated data", FAILS: "not seen in generated data"}
_HOPELESS = 100  # times the data, beyond which an estimate is as good as on its bound

Bounds = tuple[float, float]


class Unmeasured(NamedTuple):
    """Why a quantity gives no evidence, and what it would take for it to give some."""

    verdict: str
    reason: str
    takes: str


@dataclass(frozen=True)
class Part:
    """One quantity that a claim is about. Without `bounds`, it is a gain: it must exceed 0."""

    what: str
    found: Measured | Unmeasured
    bounds: Bounds | None = None
    is_premise: bool = False  # unless it holds, the rest of the claim cannot be judged
    published: float | None = None  # the same quantity, worked out from the paper's tables
    is_generated: bool = False  # whether it rests on generated pairs

    @property
    def verdict(self) -> str:
        found = self.found
        if isinstance(found, Unmeasured):
            return found.verdict
        if self.bounds is None:
            return HOLDS if found.low > 0 else FAILS if found.high < NEGLIGIBLE else UNDECIDED
        lowest, highest = self.bounds
        if lowest < found.low and found.high < highest:
            return HOLDS
        return FAILS if found.high < lowest or found.low > highest else UNDECIDED

    @property
    def needs(self) -> str:
        lowest, highest = self.bounds or (0, math.inf)
        if math.isinf(highest):
            return f"above {points(lowest) if lowest else 0}"
        if math.isinf(lowest):
            return f"under {points(highest)}"
        return f"within {points(lowest)} to {points(highest)}"

    @property
    def obstacle(self) -> str:
        """Why this part, which does not hold, leaves its claim open, and what it would take."""
        found = self.found
        if isinstance(found, Unmeasured):
            return f"{found.reason}. It would take {found.takes}."
        if self.verdict == FAILS:
            return f"It would take a model for which this is {self.needs}: {self.what}."
        # An interval narrows with the square root of the data. This much room decides the part.
        if self.bounds is None:
            room = max(found.value, NEGLIGIBLE - found.value)
        else:
            room = min(abs(found.value - bound) for bound in self.bounds)
        times = ((found.high - found.low) / 2 / room) ** 2 if room else math.inf
        if times > _HOPELESS:
            return f"It would take a clearer effect, since this lies on its bound: {self.what}."
        return (
            f"It would take up to {max(2, math.ceil(times))} times the seeds and test rows to tell "
            f"whether this is {self.needs}: {self.what}."
        )


class Statement(NamedTuple):
    """A claim as its module states it."""

    text: str
    parts: Sequence[Part]  # what the verdict rests on; none if the claim's methods were not run
    shown: Sequence[Part]  # what a reader sees first, measured as the paper measures it


@dataclass(frozen=True)
class Claim:
    paper: str
    backbone: str
    text: str
    parts: Sequence[Part]
    shown: Sequence[Part]

    @property
    def verdict(self) -> str:
        premises = {part.verdict for part in self.parts if part.is_premise}
        rest = {part.verdict for part in self.parts if not part.is_premise}
        if rest <= {NOT_RUN} or NOT_RUN in premises:
            return NOT_RUN
        if MOOT in rest or premises & {FAILS, MOOT}:
            return MOOT
        if premises - {HOLDS}:
            return UNDECIDED
        return next(verdict for verdict in (FAILS, NOT_RUN, UNDECIDED, HOLDS) if verdict in rest)

    @property
    def is_generated(self) -> bool:
        return any(part.is_generated for part in self.parts)

    @property
    def in_words(self) -> str:
        return _ON_GENERATED.get(self.verdict, self.verdict) if self.is_generated else self.verdict

    @property
    def in_full(self) -> str:
        """The verdict, and the weakest footing of the intervals that it is drawn from."""
        covers = {part.found.covers for part in self.parts if isinstance(part.found, Measured)}
        weakest = [cover for cover in (Covers.ROWS, Covers.BORROWED) if cover in covers]
        if self.verdict in (NOT_RUN, MOOT) or not weakest:
            return self.in_words
        return f"{self.in_words} (one seed: {weakest[0].mark})"

    @property
    def would_take(self) -> str:
        """What stands in the way of a verdict. It is empty if the claim holds or does not."""
        if (verdict := self.verdict) in (HOLDS, FAILS):
            return ""
        # No part has the claim's own verdict where a premise is false, or where there is no part.
        causes = [part for part in self.parts if part.verdict == verdict]
        causes += [part for part in self.parts if part.is_premise and part.verdict == FAILS]
        return causes[0].obstacle if causes else "It would take a run of its methods."
