"""A shift of the entailment logit that depends on word overlap, and how it is fitted.

    shift = intercept + slope × overlap

It moves the decision threshold within each bin. It cannot make a model rank pairs better.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.core.labels import ENTAILMENT
from nlibias.runtime.errors import InputError
from nlibias.scoring.answers import from_probabilities
from nlibias.scoring.marks import is_entailed, mark

BUDGET = 0.01  # the accuracy that a shift may cost, as a fraction of the rows
_BIN_WEIGHT = 20  # no bin counts for more than this many rows of each label
_SCALES = np.linspace(0, 2, 41)
_SOFTNESS = 0.5  # in logits: a row this near the threshold counts as only partly right
_SMALLEST_CELL = 10  # a smaller one cannot be the worst cell that is lifted
_FOLDS = 5
_TINY = 1e-6  # files often round a probability to 0


def check_budget(budget: float) -> None:
    if not 0 <= budget < 1:
        raise InputError(f"--budget {budget:g} is not a fraction under 1. Write 1 point as 0.01.")


@dataclass(frozen=True)
class Shift:
    intercept: float = 0.0
    slope: float = 0.0

    def at(self, overlap: NDArray) -> NDArray[np.float64]:
        return self.intercept + self.slope * overlap

    def apply(
        self, probabilities: NDArray[np.floating], names: tuple[str, ...], overlap: NDArray
    ) -> NDArray[np.float64]:
        """The probabilities after the shift is added to the entailment logit."""
        shifted = probabilities.astype(np.float64)
        shifted[:, names.index(ENTAILMENT)] *= np.exp(self.at(overlap))
        return shifted / shifted.sum(axis=1, keepdims=True)

    def scaled(self, factor: float) -> "Shift":
        """Rounded, so that the formula that people read is the one that was measured."""
        return Shift(round(self.intercept * factor, 3) + 0.0, round(self.slope * factor, 3) + 0.0)


def margins(
    probabilities: NDArray[np.floating], names: tuple[str, ...], threshold: float | None = None
) -> NDArray[np.float64]:
    """How far the entailment logit may fall before the label changes."""
    column = names.index(ENTAILMENT)
    clipped = np.maximum(probabilities, _TINY)
    others = np.delete(clipped, column, axis=1)
    if threshold is None:
        return np.log(clipped[:, column] / others.max(axis=1))
    odds = max(threshold, _TINY) / max(1 - threshold, _TINY)
    return np.log(clipped[:, column] / others.sum(axis=1) / odds)


def _cells(pairs: pd.DataFrame) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each row's cell, and each cell's size. A bin's two cells are neighbours."""
    bins, names = pd.factorize(pairs["bin"])
    cells = 2 * bins + is_entailed(pairs)
    return cells, np.bincount(cells, minlength=2 * len(names))


def balancing_weights(pairs: pd.DataFrame) -> NDArray[np.float64]:
    """Both labels weigh the same within a bin, and no row weighs more than 1.

    So a bin counts only as much as its rarer label can support, and a few odd rows in a small
    cell cannot steer the fit. A bin with one label counts for nothing.
    """
    cells, sizes = _cells(pairs)
    rarer = sizes.reshape(-1, 2).min(axis=1)
    return np.minimum(rarer, _BIN_WEIGHT)[cells // 2] / sizes[cells]


def _even_shift(pairs: pd.DataFrame, margin: NDArray[np.float64]) -> Shift:
    """The shift that treats both labels alike at every overlap, from a logistic regression.

    There is none if no bin holds both labels, or if the model is no better than chance.
    """
    from sklearn.linear_model import LogisticRegression  # slow, and applying a shift needs none

    weights = balancing_weights(pairs)
    if not weights.any():
        return Shift()
    overlap = pairs["overlap"].to_numpy(dtype=float)
    centre = float(np.average(overlap, weights=weights))
    # The constant is a feature, so that the penalty pulls the whole shift towards 0.
    features = np.column_stack([margin, np.ones(len(pairs)), overlap - centre])
    fit = LogisticRegression(fit_intercept=False).fit(features, is_entailed(pairs), weights)
    trust, level, slope = fit.coef_[0].tolist()
    return Shift((level - slope * centre) / trust, slope / trust) if trust > 0 else Shift()


def fit_shift(
    pairs: pd.DataFrame,
    probabilities: NDArray[np.floating],
    names: tuple[str, ...],
    *,
    budget: float = BUDGET,
    threshold: float | None = None,
) -> Shift:
    """The multiple of the even shift that lifts the worst cell most, within the budget.

    The cost must be one standard error under the budget, so that it is likely to hold on new rows.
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

    before = correct(Shift())
    candidates = map(_even_shift(pairs, margin).scaled, _SCALES.tolist())
    return next(filter(is_affordable, sorted(candidates, key=soft_worst_cell, reverse=True)))


def cross_validated(
    pairs: pd.DataFrame,
    probabilities: NDArray[np.floating],
    names: tuple[str, ...],
    **settings: Any,
) -> NDArray[np.float64]:
    """Each row's probabilities under a shift that was fitted without its premise."""
    premises, distinct = pd.factorize(pairs["premise"])
    folds = np.random.default_rng(0).permutation(len(distinct))[premises] % _FOLDS
    overlap = pairs["overlap"].to_numpy(dtype=float)
    shifted = np.empty(probabilities.shape)
    for fold in np.unique(folds):
        test = folds == fold
        rest = pairs[~test], probabilities[~test]
        shift = Shift() if test.all() else fit_shift(*rest, names, **settings)
        shifted[test] = shift.apply(probabilities[test], names, overlap[test])
    return shifted
