"""Fit a calibration for one system, and measure what it gains and costs."""

from typing import Any

import pandas as pd

from nlibias.auditing.cells import worst_cell
from nlibias.auditing.subjects import Subject
from nlibias.auditing.test_sets import TestSet
from nlibias.core.labels import ENTAILMENT
from nlibias.data.sampling import at_most
from nlibias.runtime.errors import InputError
from nlibias.scoring import slices
from nlibias.scoring.answers import from_probabilities
from nlibias.scoring.estimates import MIN_ROWS, Key
from nlibias.scoring.marks import changed_claims, is_entailed
from nlibias.scoring.scorer import Rules, score
from nlibias.scoring.shift import balancing_weights, cross_validated, fit_shift
from nlibias.systems.calibration import Calibration, needed_probabilities, sketch_of

MAX_ROWS = 100_000  # ample for two numbers
_ROUNDED = 0.01  # the share of labels that rounded probabilities may get wrong


def check_rows(frame: pd.DataFrame, origin: str) -> None:
    if (
        balancing_weights(frame.drop_duplicates(["premise", "hypothesis"])).sum()
        < 2 * MIN_ROWS - 0.5
    ):
        raise InputError(
            f"{origin} has too few labelled rows to calibrate on. It needs at least {MIN_ROWS} "
            "distinct entailments and as many non-entailments at the same overlaps; thousands are "
            "better."
        )


def calibrate(test_set: TestSet, subject: Subject, budget: float) -> dict[str, Any]:
    """The content of the calibration's file."""
    subject.check_uncalibrated()
    frame, answers = subject.answered(test_set)
    missing = len(test_set.frame) - len(frame)
    frame = at_most(frame[["premise", "label", "overlap", "bin"]], MAX_ROWS, seed=0)
    threshold = answers.attrs.get("threshold")
    probabilities, names = needed_probabilities(answers.loc[frame.index], subject.name)
    settings = {"budget": budget, "threshold": threshold}
    before = from_probabilities(probabilities, names, threshold)
    if (before["prediction"].array != answers["prediction"][frame.index].array).mean() > _ROUNDED:
        raise InputError(
            f"The predicted labels of {subject.name} are not those that its probabilities give. "
            "Give the --threshold that it uses."
        )
    shift = fit_shift(frame, probabilities, names, **settings)
    after = from_probabilities(
        cross_validated(frame, probabilities, names, **settings), names, threshold
    )

    sketch = sketch_of(test_set.hashes[test_set.frame.index.get_indexer(frame.index)])
    calibration = Calibration(
        shift, threshold, subject.model, subject.revision, sketch, subject.copy_of, subject.setup
    )
    fitted_on = {"data": test_set.name, "rows": len(frame), "missing": missing}
    return {
        **calibration.record({**fitted_on, "sha256": test_set.pairs.table.sha256}),
        "budget": budget,
        "cross_validated": _effect(frame, before, after),
    }


def _effect(frame: pd.DataFrame, before: pd.DataFrame, after: pd.DataFrame) -> dict[str, Any]:
    wanted = [slices.whole(frame, slices.ACCURACY), *slices.bins(frame, (slices.BY_LABEL,))]
    largest = frame.groupby([frame["bin"], is_entailed(frame)]).size().max()
    rules = Rules(smallest_cell=MIN_ROWS if largest >= MIN_ROWS else 1)

    def scores(answers: pd.DataFrame) -> dict[str, Any]:
        [table] = score(frame, [answers], wanted, rules)
        return {"accuracy": table[Key(slices.ACCURACY)].value, "worst_cell": worst_cell(table)}

    entailed = is_entailed(frame)
    was, now = ((answers["prediction"] == ENTAILMENT).to_numpy() for answers in (before, after))
    return {
        "before": scores(before),
        "after": scores(after),
        "wrong_claims": changed_claims(was[~entailed], now[~entailed]),
        "true_claims": changed_claims(was[entailed], now[entailed]),
    }
