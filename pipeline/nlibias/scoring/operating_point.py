"""A checker's operating point: how many true claims it accepts, and how many false ones pass.

Any checker accepts more true claims if it lets more false ones pass, so two of them compare only at
an equal **false-pass rate**. This module also says how many passes some labelled rows may show, if
a rate is to hold on new rows.
"""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.core.answers import Mask, is_accepted, is_entailed
from nlibias.runtime.errors import InputError
from nlibias.scoring.estimates import (
    MIN_UNITS,
    effective_rows,
    effective_units,
    jointly_worth,
    student,
)

RISK = 0.05  # the chance that a promised rate does not hold


def check_rate(rate: float | None) -> None:
    if rate is not None and not 0 < rate < 1:
        raise InputError(
            f"--max-false-pass {rate:g} is not a fraction between 0 and 1. Write 5% as 0.05. No "
            "number of rows can show a rate of 0."
        )


def promise_text(rate: float) -> str:
    return f"With 95% confidence, at most {100 * rate:g}% of new false claims like these pass."


def acceptance_rates(pairs: pd.DataFrame, answers: pd.DataFrame) -> tuple[float, float]:
    """Return the shares of the true claims and of the false ones that are accepted."""
    accepted, entailed = is_accepted(answers), is_entailed(pairs)
    return float(accepted[entailed].mean()), float(accepted[~entailed].mean())


def true_accepted(
    support: NDArray, entailed: Mask, passes: NDArray[np.integer], weights: NDArray | None = None
) -> NDArray:
    """Return the share of true claims over the lowest threshold that passes so many false ones.

    `passes` may hold several counts. Rows with equal support are accepted or rejected together.
    """
    thresholds = np.append(np.sort(support[~entailed])[::-1], -np.inf)[passes]
    order = np.flatnonzero(entailed)[np.argsort(support[entailed])]
    below = np.append(0, np.cumsum(np.ones(len(order)) if weights is None else weights[order]))
    return 1 - below[np.searchsorted(support[order], thresholds, "right")] / below[-1]


def false_claims_needed(rate: float, risk: float = RISK) -> int:
    """Return how many independent false claims must all be rejected to show a rate: 59 for 5%."""
    return math.ceil(math.log(risk) / math.log1p(-rate) - 1e-9)


def highest_rate(passes: float | NDArray, claims: float | NDArray, risk: float) -> NDArray:
    """Return the exact binomial upper bound on a rate (Clopper and Pearson 1934)."""
    from scipy.special import betaincinv  # slow to import

    return np.where(passes < claims, betaincinv(passes + 1, claims - passes, 1 - risk), 1.0)


def independent_claims(support: NDArray, groupings: NDArray[np.integer], rate: float) -> float:
    """Return how many independent false claims these are worth, where some of them are related."""
    by_each = (_worth_in_groups(support, groups, rate) for groups in np.atleast_2d(groupings))
    return jointly_worth(len(support), by_each)


def _worth_in_groups(support: NDArray, groups: NDArray[np.integer], rate: float) -> float:
    """A few passes cannot show whether a group's claims pass together. So that is measured at
    several thresholds, from the rate to the median, and the least favourable one counts. Among too
    few groups it is not known, and each counts as one claim.
    """
    least, count = effective_units(groups), len(np.unique(groups))
    if count < MIN_UNITS or count == len(groups):
        return least
    shares = np.unique(np.minimum([rate / 2, rate, 2 * rate, 4 * rate, 0.5], 0.5))
    over = [support >= cut for cut in np.quantile(support, 1 - shares, method="higher")]
    over = [each if not each.all() else support > support.min() for each in over]
    worth = min(effective_rows(each, groups) for each in over)
    return max(least, worth / student(count) ** 2)


def passes_no_more(support: NDArray, passed: Mask) -> int:
    """Return the most of these false claims that may pass, if another checker `passed` some.

    The paired difference must be one standard error under zero, so that on new rows it is likely
    that no more pass than with that checker.
    """
    counts = np.arange(len(passed) + 1)
    by_both = np.append(0, np.cumsum(passed[np.argsort(-support, kind="stable")]))
    changed = counts + passed.sum() - 2 * by_both
    return int(counts[counts + np.sqrt(changed) <= passed.sum()].max())


def passes_allowed(
    support: NDArray, groupings: NDArray[np.integer], rate: float, risk: float = RISK
) -> int:
    """Return the most of these false claims that may pass if the rate is to hold on new ones.

    That is −1 if they are too few to show the rate even when none passes.
    """
    worth = independent_claims(support, groupings, rate)
    passes = np.arange(math.ceil(rate * len(support)) + 1)
    return int((highest_rate(passes * worth / len(support), worth, risk) <= rate).sum()) - 1


def claims_to_allow(share: float, rate: float, risk: float) -> float:
    """Return how many independent false claims it takes before a promise of the rate lets that
    smaller share of them pass."""
    counts = np.geomspace(10, 1e7, 400)
    is_enough = highest_rate(share * counts, counts, risk) <= rate
    return float(counts[is_enough.argmax() if is_enough.any() else -1])
