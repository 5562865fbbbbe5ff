"""A shift of the entailment logit that depends on word overlap, and how it is fitted.

    shift = intercept + slope × overlap

It moves the decision threshold within each bin. It cannot make a model rank pairs better.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.data.text.labels import ENTAILMENT
from nlibias.evaluation.scores import Predictions, is_entailed, mark

BUDGET = 0.01  # the accuracy that a shift may cost, as a fraction of the rows
BIN_WEIGHT = 100  # no bin counts for more than this many rows of each label
_STEPS = 50
_FOLDS = 5
_TINY = 1e-6  # files often round a probability to 0


@dataclass(frozen=True)
class Shift:
    intercept: float = 0.0
    slope: float = 0.0

    def apply(
        self, probabilities: NDArray[np.floating], names: tuple[str, ...], overlap: NDArray
    ) -> NDArray[np.float64]:
        """The probabilities after the shift is added to the entailment logit."""
        shifted = probabilities.astype(np.float64)
        shifted[:, names.index(ENTAILMENT)] *= np.exp(self.intercept + self.slope * overlap)
        return shifted / shifted.sum(axis=1, keepdims=True)

    def scaled(self, factor: float) -> "Shift":
        """Rounded, so that the formula that people read is the one that was measured."""
        return Shift(round(self.intercept * factor, 3) + 0.0, round(self.slope * factor, 3) + 0.0)


def decide(
    probabilities: NDArray[np.floating], names: tuple[str, ...], threshold: float | None = None
) -> Predictions:
    """The likeliest label; or, with a threshold, entailment wherever P(entailment) reaches it."""
    predictions = Predictions.from_probabilities(probabilities, names)
    if threshold is None:
        return predictions
    column = names.index(ENTAILMENT)
    votes = probabilities.copy()
    votes[:, column] = np.where(votes[:, column] >= threshold, np.inf, -np.inf)
    labels = Predictions.from_probabilities(votes, names).labels
    return Predictions(labels, predictions.support, predictions.three_way)


def margins(
    probabilities: NDArray[np.floating], names: tuple[str, ...], threshold: float | None = None
) -> NDArray[np.float64]:
    """How far the entailment logit may fall before `decide` gives another label."""
    column = names.index(ENTAILMENT)
    clipped = np.maximum(probabilities, _TINY)
    others = np.delete(clipped, column, axis=1)
    if threshold is None:
        return np.log(clipped[:, column] / others.max(axis=1))
    odds = max(threshold, _TINY) / max(1 - threshold, _TINY)
    return np.log(clipped[:, column] / others.sum(axis=1) / odds)


def balancing_weights(pairs: pd.DataFrame, bin_weight: float) -> NDArray[np.float64]:
    """Both labels weigh the same within a bin, and no row weighs more than 1.

    So a bin counts only as much as its rarer label can support, and a few odd rows in a small
    cell cannot steer the fit. A bin with one label counts for nothing.
    """
    bins, names = pd.factorize(pairs["bin"])
    cells = 2 * bins + is_entailed(pairs)
    sizes = np.bincount(cells, minlength=2 * len(names))
    rarer = sizes.reshape(-1, 2).min(axis=1)
    return np.minimum(rarer, bin_weight)[bins] / sizes[cells]


def fit_shift(
    pairs: pd.DataFrame,
    probabilities: NDArray[np.floating],
    names: tuple[str, ...],
    *,
    budget: float = BUDGET,
    threshold: float | None = None,
    bin_weight: float = BIN_WEIGHT,
) -> Shift:
    """The shift that treats both labels alike at every overlap, shrunk until it fits the budget.

    There is no shift if no bin holds both labels, or if the model is no better than chance.
    """
    from sklearn.linear_model import LogisticRegression  # slow, and applying a shift needs none

    weights = balancing_weights(pairs, bin_weight)
    if not weights.any():
        return Shift()
    overlap = pairs["overlap"].to_numpy(dtype=float)
    centre = np.average(overlap, weights=weights)
    # The constant is a feature, so that the penalty pulls the whole shift towards 0.
    features = [margins(probabilities, names, threshold), np.ones(len(pairs)), overlap - centre]
    fit = LogisticRegression(fit_intercept=False)
    fit.fit(np.column_stack(features), is_entailed(pairs), sample_weight=weights)
    trust, level, slope = fit.coef_[0].tolist()
    if trust <= 0:
        return Shift()
    whole = Shift(float(level - slope * centre) / trust, slope / trust)

    def accuracy(shift: Shift) -> float:
        predictions = decide(shift.apply(probabilities, names, overlap), names, threshold)
        return float(mark(pairs, predictions).correct.mean())

    floor = accuracy(Shift()) - budget
    candidates = (whole.scaled(step / _STEPS) for step in range(_STEPS, 0, -1))
    return next((shift for shift in candidates if accuracy(shift) >= floor), Shift())


def held_out(
    pairs: pd.DataFrame,
    probabilities: NDArray[np.floating],
    names: tuple[str, ...],
    seed: int = 0,
    **settings: Any,
) -> NDArray[np.float64]:
    """Each row's probabilities under a shift that was fitted without its premise."""
    premises, distinct = pd.factorize(pairs["premise"])
    folds = np.random.default_rng(seed).permutation(len(distinct))[premises] % _FOLDS
    overlap = pairs["overlap"].to_numpy(dtype=float)
    shifted = np.empty(probabilities.shape)
    for fold in np.unique(folds):
        test = folds == fold
        shift = fit_shift(pairs[~test], probabilities[~test], names, **settings)
        shifted[test] = shift.apply(probabilities[test], names, overlap[test])
    return shifted
