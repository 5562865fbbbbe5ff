"""The rule that turns intervals into a verdict on a claim."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nlibias.reporting.style import points
from nlibias.scoring.formulas import MIN_ROWS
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
    "its models has collapsed."
)

Bounds = tuple[float, float]


class Unmeasured(NamedTuple):
    verdict: str
    reason: str


@dataclass(frozen=True)
class Part:
    """One quantity that a claim is about. Without `bounds`, it is a gain: it must exceed 0."""

    what: str
    found: Measured | Unmeasured
    bounds: Bounds | None = None
    is_premise: bool = False  # unless it holds, the rest of the claim cannot be judged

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


@dataclass(frozen=True)
class Claim:
    paper: str
    text: str
    backbone: str
    parts: Sequence[Part]  # none if its methods were not run

    @property
    def verdict(self) -> str:
        premises = {part.verdict for part in self.parts if part.is_premise}
        rest = {part.verdict for part in self.parts if not part.is_premise}
        if rest <= {NOT_RUN} or NOT_RUN in premises:
            return NOT_RUN
        if premises - {HOLDS}:
            return MOOT if premises & {FAILS, MOOT} else UNDECIDED
        return next(each for each in (FAILS, MOOT, NOT_RUN, UNDECIDED, HOLDS) if each in rest)

    @property
    def in_full(self) -> str:
        """The verdict, and the weakest footing of the intervals that it is drawn from."""
        covers = {part.found.covers for part in self.parts if isinstance(part.found, Measured)}
        weakest = [each for each in (Covers.ROWS, Covers.BORROWED) if each in covers]
        if self.verdict == NOT_RUN or not weakest:
            return self.verdict
        return f"{self.verdict} (one seed: {weakest[0]})"
