"""The rule that turns an interval into *holds*, *does not hold* or *too little data*."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nlibias.reporting.style import points
from nlibias.scoring.bootstrap import Interval, interval
from nlibias.scoring.formulas import MIN_ROWS

HOLDS, FAILS, UNKNOWN = "holds", "does not hold", "too little data"
NEGLIGIBLE = 0.02
RULE = (
    "Each claim is tested on 95% intervals of differences, in points. An effect holds if its "
    f"interval is above 0, and does not hold if it is not and stays under {100 * NEGLIGIBLE:g}. "
    "A bound holds if the interval is inside it, and does not hold if it is wholly outside. "
    f"Anything else, or a score on fewer than {MIN_ROWS} rows, is too little data. A claim "
    "holds if all its parts do, and does not hold if any does not."
)

Replicates = NDArray[np.float64]


@dataclass(frozen=True)
class Part:
    """One quantity that a claim is about. Without `bounds`, the claim is that it exceeds 0."""

    what: str
    replicates: Replicates  # NaN where a run or a score is missing
    bounds: tuple[float, float] | None = None
    is_premise: bool = False  # unless it holds, the rest of the claim cannot be judged

    @property
    def interval(self) -> Interval | None:
        found = interval(self.replicates)
        return None if math.isnan(found.value) or math.isnan(found.low) else found

    @property
    def verdict(self) -> str:
        if (found := self.interval) is None:
            return UNKNOWN
        if self.bounds is None:
            return HOLDS if found.low > 0 else FAILS if found.high < NEGLIGIBLE else UNKNOWN
        lowest, highest = self.bounds
        if lowest <= found.low and found.high <= highest:
            return HOLDS
        return FAILS if found.high < lowest or found.low > highest else UNKNOWN

    @property
    def needs(self) -> str:
        if self.bounds is None:
            return "above 0"
        lowest, highest = self.bounds
        if math.isinf(lowest) or math.isinf(highest):
            return f"under {points(highest)}" if math.isinf(lowest) else f"above {points(lowest)}"
        return f"within {points(lowest)} to {points(highest)}"


@dataclass(frozen=True)
class Claim:
    paper: str
    text: str
    backbone: str
    parts: Sequence[Part]

    @property
    def verdict(self) -> str:
        verdicts = {part.verdict for part in self.parts}
        if any(part.is_premise and part.verdict != HOLDS for part in self.parts):
            return UNKNOWN
        return FAILS if FAILS in verdicts else HOLDS if verdicts == {HOLDS} else UNKNOWN
