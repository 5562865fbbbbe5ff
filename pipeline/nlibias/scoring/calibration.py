"""Calibration: a shift of the entailment logit that depends on word overlap.

    shift = intercept + slope × overlap

It moves the decision threshold within each bin, and cannot make a model rank pairs better. This
module has the shift, how it is fitted, and the file that holds it.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, ValidationError

from nlibias.core.answers import (
    DETAILS,
    Mask,
    from_probabilities,
    is_accepted,
    is_entailed,
    mark,
    probabilities_of,
)
from nlibias.core.labels import ENTAILMENT
from nlibias.core.words import DOCUMENT_WORDS, WORD, count_shared
from nlibias.data.matching import pair_hashes
from nlibias.data.sampling import at_most
from nlibias.models.revisions import weights_hash
from nlibias.reading.pairs import Pairs
from nlibias.runtime.errors import InputError
from nlibias.runtime.records import FORMAT, Record, read_record
from nlibias.scoring import slices
from nlibias.scoring.cells import Cell, worst_cell
from nlibias.scoring.estimates import MIN_ROWS, Key
from nlibias.scoring.scorer import Rules, score

BUDGET = 0.01  # the accuracy that a shift may cost, as a fraction of the rows
_BIN_WEIGHT = 20  # no bin counts for more than this many rows of each label
_SCALES = np.linspace(0, 2, 41)
_SOFTNESS = 0.5  # in logits: a row this near the threshold counts as only partly right
_SMALLEST_CELL = 10  # a smaller one cannot be the worst cell that is lifted
_FOLDS = 5
_TINY = 1e-6  # files often round a probability to 0
_MOST_ROWS = 100_000  # ample for two numbers
_ROUNDED = 0.01  # the share of labels that rounded probabilities may get wrong
_SKETCH = 128  # the smallest row hashes: a random sample that any copy of the rows repeats
_LARGEST = 100  # far above any fitted shift, and far below where exp() overflows
_FORMULA = "Add intercept + slope * overlap to the entailment logit."
_OVERLAP: dict[str, str | int] = {
    "word": WORD.pattern,
    "word_breaks": "ICU's, in place of `word`, for vowel signs and for scripts without spaces",
    "document_words": DOCUMENT_WORDS,
}


def check_budget(budget: float) -> None:
    if not 0 <= budget < 1:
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
    probabilities: NDArray[np.floating], names: tuple[str, ...], threshold: float | None = None
) -> NDArray[np.float64]:
    """Return how far each row's entailment logit may fall before its label changes."""
    column = names.index(ENTAILMENT)
    clipped = np.maximum(probabilities, _TINY)
    others = np.delete(clipped, column, axis=1)
    if threshold is None:
        return np.log(clipped[:, column] / others.max(axis=1))
    odds = max(threshold, _TINY) / max(1 - threshold, _TINY)
    return np.log(clipped[:, column] / others.sum(axis=1) / odds)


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


def _even_shift(pairs: pd.DataFrame, margin: NDArray[np.float64]) -> Shift:
    """Return the shift that treats both labels alike at every overlap, by logistic regression.

    There is none if no bin holds both labels, or if the model is no better than chance.
    """
    from sklearn.linear_model import LogisticRegression  # slow, and applying a shift needs none

    weights = balancing_weights(pairs)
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
    """Return the multiple of the even shift that lifts the worst cell most, within the budget.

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

    before = correct(NO_SHIFT)
    candidates = map(_even_shift(pairs, margin).scaled, _SCALES.tolist())
    return next(filter(is_affordable, sorted(candidates, key=soft_worst_cell, reverse=True)))


def cross_validated(
    pairs: pd.DataFrame,
    probabilities: NDArray[np.floating],
    names: tuple[str, ...],
    **settings: Any,
) -> NDArray[np.float64]:
    """Return each row's probabilities under a shift that was fitted without its premise."""
    premises, distinct = pd.factorize(pairs["premise"])
    folds = np.random.default_rng(0).permutation(len(distinct))[premises] % _FOLDS
    overlap = pairs["overlap"].to_numpy(dtype=float)
    shifted = np.empty(probabilities.shape)
    for fold in np.unique(folds):
        test = folds == fold
        rest = pairs[~test], probabilities[~test]
        shift = NO_SHIFT if test.all() else fit_shift(*rest, names, **settings)
        shifted[test] = shift.apply(probabilities[test], names, overlap[test])
    return shifted


class ChangedClaims(Record):
    """Of n claims, how many a new system decides differently from the one before it."""

    n: int
    newly_accepted: int
    newly_rejected: int

    @classmethod
    def between(cls, was: Mask, now: Mask) -> Self:
        """`was` and `now` say which of the claims each of the two systems accepts."""
        accepted, rejected = int((now & ~was).sum()), int((was & ~now).sum())
        return cls(n=len(was), newly_accepted=accepted, newly_rejected=rejected)


class Outcome(Record):
    accuracy: float
    worst_cell: Cell


class Effect(Record):
    """What the shift gains and costs on rows that it was not fitted on."""

    before: Outcome
    after: Outcome
    wrong_claims: ChangedClaims
    true_claims: ChangedClaims

    @classmethod
    def measured(cls, pairs: pd.DataFrame, before: pd.DataFrame, after: pd.DataFrame) -> Self:
        entailed = is_entailed(pairs)
        wanted = [slices.whole(pairs, slices.ACCURACY), *slices.bins(pairs, (slices.BY_LABEL,))]
        largest = pairs.groupby([pairs["bin"], entailed]).size().max()
        rules = Rules(smallest_cell=MIN_ROWS if largest >= MIN_ROWS else 1)

        def outcome(answers: pd.DataFrame) -> Outcome:
            [table] = score(pairs, [answers], wanted, rules)
            accuracy, worst = table[Key(slices.ACCURACY)].value, worst_cell(table)
            assert accuracy is not None and worst
            return Outcome(accuracy=accuracy, worst_cell=worst)

        was, now = is_accepted(before), is_accepted(after)
        return cls(
            before=outcome(before),
            after=outcome(after),
            wrong_claims=ChangedClaims.between(was[~entailed], now[~entailed]),
            true_claims=ChangedClaims.between(was[entailed], now[entailed]),
        )


class FittedOn(Record):
    data: str
    rows: int
    missing: int  # rows that were left out because they had no prediction
    sha256: str
    sketch: Annotated[str, Field(pattern="^[0-9a-f]{1,16}( [0-9a-f]{1,16})*$")]  # hashes of rows


class SystemRecord(Record):
    """Which system gave some answers, and how it was asked."""

    name: str
    model: str | None  # None if a file of predictions does not say which model made it
    revision: str | None
    calibration: Shift | None  # the shift that the answers already hold
    threshold: float | None  # None stands for the likeliest label
    setup: dict[str, str] = Field(
        default_factory=dict
    )  # its prompt's hash, and how long texts were split
    # The hash of the weights that it is an untrained copy of, as a study's baseline may be.
    copy_of: str | None = Field(default=None, exclude=True)

    added_later: ClassVar = dict.fromkeys(("model", "revision", "calibration", "threshold"))

    @classmethod
    def of(cls, name: str, provenance: dict[str, Any] | None = None) -> Self:
        """Build it from what a file of predictions says of itself, which may include a name."""
        origin = (provenance or {}).get("origin")
        copy_of = origin.get("weights") if origin and not origin["steps"] else None
        return cls.model_validate({"name": name, **(provenance or {}), "copy_of": copy_of})

    def check_uncalibrated(self) -> None:
        if self.calibration:
            raise InputError(
                f"The predictions of {self.name} already hold a calibration. "
                "Use those of an audit without one."
            )


class CalibrationRecord(Record):
    """A calibration file: the shift, and the system that it belongs to."""

    format: int
    shift: Shift
    formula: str  # this and `overlap` are for people who apply the shift in their own code
    overlap: dict[str, str | int]
    threshold: float | None
    model: str | None
    revision: str | None
    copy_of: str | None = None
    setup: dict[str, str] = Field(default_factory=dict)
    fitted_on: FittedOn
    budget: float
    cross_validated: Effect

    @classmethod
    def read(cls, path: Path) -> Self:
        values = read_record(path, "calibrate", "shift")
        with suppress(ValidationError):
            found = cls.model_validate(values)
            if abs(found.shift.intercept) + abs(found.shift.slope) < _LARGEST:
                return found
        raise InputError(f"{path} is damaged. Fit it again with `nlibias calibrate`.")

    def check(self, system: SystemRecord) -> list[str]:
        """Refuse any model but its own. Where one of the two is not known, return a warning."""
        model, revision = system.model, system.revision
        if model is None or self.model is None:
            return [
                "It could not be checked that the calibration belongs to this model, because a "
                "file of predictions does not say which model made it."
            ]
        self.check_setup(system.setup)
        if revision == self.revision and (revision or model == self.model):
            return []
        if self.copy_of and self.copy_of in (revision, weights_hash(model, revision)):
            return []
        raise InputError(
            f"The calibration was fitted for {_version(self.model, self.revision)}, not for "
            f"{_version(model, revision)}. Fit one for this model with `nlibias calibrate`."
        )

    def check_setup(self, setup: dict[str, str]) -> None:
        """Refuse a model that is asked in another way than it was when the shift was fitted."""
        if self.model is not None and setup != self.setup:
            then, now = (
                setup_text(each) or "no --prompt, --claims or --evidence"
                for each in (self.setup, setup)
            )
            raise InputError(
                f"The calibration was fitted with {then}, and this run has {now}. Give the same "
                "options, or fit another with `nlibias calibrate`."
            )

    def share_seen(self, hashes: NDArray[np.uint64]) -> float:
        """Return about what share of the rows that it was fitted on are among these pairs."""
        sketch = np.array([int(part, 16) for part in self.fitted_on.sketch.split()], np.uint64)
        return float(np.isin(sketch, hashes).mean())

    def apply(self, answers: pd.DataFrame, pairs: pd.DataFrame, name: str) -> pd.DataFrame:
        """Return the calibrated answers of the system called `name`."""
        probabilities, names = _needed_probabilities(answers, name)
        if answers.attrs.get("threshold") not in (None, self.threshold):
            raise InputError(
                "The calibration was not fitted with this --threshold. Leave the option out, "
                "since the file holds its own, or fit the calibration again with it."
            )
        shared, total, _ = count_shared(pairs["premise"], pairs["hypothesis"], documents=True)
        shifted = self.shift.apply(probabilities, names, shared / np.maximum(total, 1))
        result = from_probabilities(shifted, names, self.threshold).set_axis(answers.index)
        return result.assign(**answers.filter(DETAILS))


def check_rows(pairs: pd.DataFrame, origin: str) -> None:
    """Refuse pairs that are too few to fit a shift on."""
    distinct = pairs.drop_duplicates(["premise", "hypothesis"])
    if balancing_weights(distinct).sum() < 2 * MIN_ROWS - 0.5:
        raise InputError(
            f"{origin} has too few labelled rows to calibrate on. It needs at least {MIN_ROWS} "
            "distinct entailments and as many non-entailments at the same overlaps; thousands are "
            "better."
        )


def fit_calibration(
    data: Pairs, answers: pd.DataFrame, system: SystemRecord, budget: float
) -> CalibrationRecord:
    """Fit a shift to a system's answers on labelled pairs, and measure it by cross-validation."""
    system.check_uncalibrated()
    answered = data.frame[answers["prediction"].notna()]
    pairs = at_most(answered, _MOST_ROWS, seed=0)
    threshold = answers.attrs.get("threshold")
    probabilities, names = _needed_probabilities(answers.loc[pairs.index], system.name)
    before = from_probabilities(probabilities, names, threshold)
    if (before["prediction"].array != answers["prediction"][pairs.index].array).mean() > _ROUNDED:
        raise InputError(
            f"The predicted labels of {system.name} are not those that its probabilities give. "
            "Give the --threshold that it uses."
        )
    shifted = cross_validated(pairs, probabilities, names, budget=budget, threshold=threshold)
    after = from_probabilities(shifted, names, threshold)
    fitted_on = FittedOn(
        data=data.table.name,
        rows=len(pairs),
        missing=len(data.frame) - len(answered),
        sha256=data.table.sha256,
        sketch=" ".join(f"{n:x}" for n in np.unique(pair_hashes(pairs))[:_SKETCH].tolist()),
    )
    return CalibrationRecord(
        format=FORMAT,
        shift=fit_shift(pairs, probabilities, names, budget=budget, threshold=threshold),
        formula=_FORMULA,
        overlap=_OVERLAP,
        threshold=threshold,
        model=system.model,
        revision=system.revision,
        copy_of=system.copy_of,
        setup=system.setup,
        fitted_on=fitted_on,
        budget=budget,
        cross_validated=Effect.measured(pairs, before, after),
    )


def setup_text(setup: dict[str, str]) -> str:
    """Return a system's setup as options, such as `--claims sentences --prompt (hash 1f3a…)`."""
    values = setup | ({"prompt": f"(hash {setup['prompt']})"} if "prompt" in setup else {})
    return " ".join(f"--{name} {value}" for name, value in values.items())


def _needed_probabilities(
    answers: pd.DataFrame, name: str
) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    probabilities, names = probabilities_of(answers)
    if not names:
        raise InputError(
            f"{name} gives no probabilities, and calibration shifts a probability. Use the "
            "model itself, or predictions that hold probabilities or logits."
        )
    return np.where(answers[["prediction"]].isna(), np.nan, probabilities), names


def _version(model: str, revision: str | None) -> str:
    return f"{model} (revision {revision[:12]})" if revision else model
