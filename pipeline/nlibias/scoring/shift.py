"""A shift of the entailment logit that depends on word overlap, and how it is fitted.

    shift = intercept + slope × overlap

It moves the decision threshold within each bin, and cannot make a model rank a bin's pairs better.
A shift is fitted to one of two aims: a false-pass rate, or a budget of accuracy. The
constants of the second were chosen by cross-validation on MNLI mismatched dev.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.core.answers import Mask, from_probabilities, is_entailed, mark
from nlibias.core.labels import ENTAILMENT
from nlibias.runtime.errors import InputError

BUDGET = 0.01  # the accuracy that a shift may cost, as a fraction of the rows
_BIN_WEIGHT = 20  # no bin counts for more than this many rows of each label
_SCALES = np.linspace(0, 2, 41)
_SOFTNESS = 0.5  # in logits: a row this near the threshold counts as only partly right
_SMALLEST_CELL = 10  # a smaller one cannot be the worst cell that is lifted
_ROUNDED_TO_ZERO = 1e-6  # what a probability of 0 is taken for, since files often round to that
_STEEPEST = 10.0  # a slope beyond this would decide by overlap alone
_SURE = -math.log(_ROUNDED_TO_ZERO)
_CERTAIN = 40.0  # a margin that only a probability of exactly 1 has


def check_budget(budget: float | None) -> None:
    if budget is not None and not 0 <= budget < 1:
        raise InputError(f"--budget {budget:g} is not a fraction under 1. Write 1 point as 0.01.")


@dataclass(frozen=True)
class Shift:
    intercept: float
    slope: float

    def __str__(self) -> str:
        return f"{self.intercept:g} {'-' if self.slope < 0 else '+'} {abs(self.slope):g} * overlap"

    def at(self, overlap: NDArray) -> NDArray[np.float64]:
        return self.intercept + self.slope * overlap

    def apply(
        self, probabilities: NDArray[np.floating], names: tuple[str, ...], overlap: NDArray
    ) -> NDArray[np.float64]:
        """Return the probabilities after the shift is added to the entailment logit."""
        shifted = probabilities.astype(np.float64)
        shifted[:, names.index(ENTAILMENT)] *= np.exp(self.at(overlap))
        return shifted / shifted.sum(axis=1, keepdims=True)

    def scaled(self, factor: float) -> "Shift":
        """Return a multiple of it, rounded so that the printed formula is the one measured."""
        return Shift(round(self.intercept * factor, 3) + 0.0, round(self.slope * factor, 3) + 0.0)


NO_SHIFT = Shift(0.0, 0.0)


def margins(
    probabilities: NDArray[np.floating],
    names: tuple[str, ...],
    threshold: float | None = None,
    least: float = _ROUNDED_TO_ZERO,
) -> NDArray[np.float64]:
    """Return how far each row's entailment logit may fall before its label changes.

    A probability under `least` is taken for that.
    """
    column = names.index(ENTAILMENT)
    clipped = np.maximum(probabilities, least)
    others = np.delete(clipped, column, axis=1)
    if threshold is None:
        return np.log(clipped[:, column]) - np.log(others.max(axis=1))
    odds = max(threshold, least) / max(1 - threshold, least)
    return np.log(clipped[:, column]) - np.log(others.sum(axis=1)) - math.log(odds)


def _cells(pairs: pd.DataFrame) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return each row's cell, and each cell's size. A bin's two cells are neighbours."""
    bins, names = pd.factorize(pairs["bin"])
    cells = 2 * bins + is_entailed(pairs)
    return cells, np.bincount(cells, minlength=2 * len(names))


def balancing_weights(pairs: pd.DataFrame) -> NDArray[np.float64]:
    """Return weights of at most 1 under which both labels count the same within each bin.

    So a bin counts only as much as its rarer label can support, and a few odd rows in a small
    cell cannot steer the fit. A bin with one label counts for nothing.
    """
    cells, sizes = _cells(pairs)
    rarer = sizes.reshape(-1, 2).min(axis=1)
    return np.minimum(rarer, _BIN_WEIGHT)[cells // 2] / sizes[cells]


def worth_of_accepting(pairs: pd.DataFrame) -> NDArray[np.float64]:
    """Return what it is worth to accept each true claim; 1 on average, and 1 for a false claim.

    Half the worth is shared equally among the claims, and half equally among the overlap bins. So
    the rare claims in other words count, but cannot outweigh the rest.
    """
    (cells, sizes), entailed = _cells(pairs), is_entailed(pairs)
    by_bin = 1 / np.maximum(sizes, _BIN_WEIGHT)[cells]
    return np.where(entailed, 0.5 + 0.5 * by_bin / by_bin[entailed].mean(), 1.0)


def _regressed(pairs: pd.DataFrame, margin: NDArray, weights: NDArray[np.float64]) -> Shift:
    """Return the shift with which the margin best predicts the weighted labels.

    There is none if no row has weight, or if the model is no better than chance.
    """
    from sklearn.linear_model import LogisticRegression  # slow, and applying a shift needs none

    if not weights.any():
        return NO_SHIFT
    overlap = pairs["overlap"].to_numpy(dtype=float)
    centre = float(np.average(overlap, weights=weights))
    # The constant is a feature, so that the penalty pulls the whole shift towards 0.
    features = np.column_stack([margin, np.ones(len(pairs)), overlap - centre])
    fit = LogisticRegression(fit_intercept=False).fit(features, is_entailed(pairs), weights)
    trust, level, slope = fit.coef_[0].tolist()
    return Shift((level - slope * centre) / trust, slope / trust) if trust > 0 else NO_SHIFT


def fit_shift(
    pairs: pd.DataFrame,
    probabilities: NDArray[np.floating],
    names: tuple[str, ...],
    *,
    budget: float = BUDGET,
    threshold: float | None = None,
) -> Shift:
    """Return the shift that lifts the worst cell most, within a budget of accuracy.

    It is a multiple of the one that treats both labels alike at every overlap. The cost must be one
    standard error under the budget, so that it is likely to hold on new rows.
    """
    margin = margins(probabilities, names, threshold)
    overlap = pairs["overlap"].to_numpy(dtype=float)
    cells, sizes = _cells(pairs)
    large = sizes >= _SMALLEST_CELL
    towards_gold = np.where(is_entailed(pairs), 1, -1)

    def correct(shift: Shift) -> NDArray[np.float64]:
        answers = from_probabilities(shift.apply(probabilities, names, overlap), names, threshold)
        return mark(pairs, answers).correct.astype(float)

    def soft_worst_cell(shift: Shift) -> float:
        lead = towards_gold * (margin + shift.at(overlap))
        right = (1 + np.tanh(lead / _SOFTNESS / 2)) / 2  # the logistic function
        return (np.bincount(cells, right, len(sizes))[large] / sizes[large]).min(initial=1.0)

    def is_affordable(shift: Shift) -> bool:
        lost = before - correct(shift)
        return lost.mean() + lost.std() / np.sqrt(len(lost)) <= budget

    before, even = correct(NO_SHIFT), _regressed(pairs, margin, balancing_weights(pairs))
    candidates = map(even.scaled, _SCALES.tolist())
    return next(filter(is_affordable, sorted(candidates, key=soft_worst_cell, reverse=True)))


def best_slope(pairs: pd.DataFrame, margin: NDArray[np.float64]) -> float:
    """Return the slope with which the most worth is accepted at any one false-pass rate.

    By Neyman and Pearson's lemma, that ranks rows by the odds of their weighted labels.
    """
    slope = _regressed(pairs, margin.clip(-_SURE, _SURE), worth_of_accepting(pairs)).slope
    return round(float(np.clip(slope, -_STEEPEST, _STEEPEST)), 3) + 0.0


def leads(pairs: pd.DataFrame, margin: NDArray[np.float64], slope: float) -> NDArray[np.float64]:
    """Return the margins with a slope added. One that no shift can overturn is infinite."""
    tilted = np.maximum(margin, -_SURE) + slope * pairs["overlap"].to_numpy(dtype=float)
    return np.where(margin >= _CERTAIN, np.inf, tilted)


def intercept_passing(lead: NDArray[np.float64], entailed: Mask, passes: int) -> float | None:
    """Return the intercept that accepts most true claims while no more false ones pass.

    The threshold then lies halfway between the first false claim that must be rejected and the true
    claim above it. There is none if the system is certain of more false claims than that.
    """
    false = np.sort(lead[~entailed])[::-1]
    if np.isinf(rejected := false[min(passes, len(false) - 1)]):
        return None
    above = lead[entailed & (lead > rejected) & np.isfinite(lead)]
    cut = (rejected + above.min()) / 2 if len(above) else rejected + 1
    return math.floor(-cut * 1e6 - 0.001) / 1e6  # rounded towards rejecting
