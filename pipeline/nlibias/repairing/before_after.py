"""Before and after, beside two controls that cannot rank pairs any better.

Calibration alone is the original with the shift of `nlibias calibrate`. The threshold alone is
the original, made to accept as many false claims of a slice as the repaired model does.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.core.labels import BINARY, ENTAILMENT
from nlibias.core.words import BINS
from nlibias.scoring import slices
from nlibias.scoring.answers import from_probabilities, probabilities_of, support_of
from nlibias.scoring.bootstrap import RESAMPLES
from nlibias.scoring.estimates import Estimate, Key, Scores
from nlibias.scoring.marks import Mask, changed_claims, is_entailed
from nlibias.scoring.scorer import Rules, score
from nlibias.scoring.shift import Shift, fit_shift

SYSTEMS = ("before", "calibration", "after")
ALL_PAIRS = "all pairs"
RANGES = {
    "under 40% overlap": slices.LOW_BINS,
    "40 to 80% overlap": BINS[3:5],
    "80% overlap or more": slices.HIGH_BINS,
}
BETTER, WORSE, THRESHOLD, UNCLEAR, SAME, FEW = (
    "ranks better",
    "ranks worse",
    "only a moved threshold",
    "may be only a threshold",
    "no clear change",
    "too few rows",
)
SAME_AUC = 0.02  # a threshold is the whole story if the AUC surely changed by less
_MOVED_LEVEL = 0.005  # for each label, so that with the AUC's 5% few equal models seem to differ
_MEASURES = (slices.ACCURACY, slices.BY_LABEL, slices.BALANCED, slices.AUC)


def shifted(pairs: pd.DataFrame, answers: pd.DataFrame, shift: Shift) -> pd.DataFrame:
    probabilities, names = probabilities_of(answers)
    overlap = pairs["overlap"].to_numpy(dtype=float)
    return from_probabilities(shift.apply(probabilities, names, overlap), names)


def calibration_alone(pairs: pd.DataFrame, answers: pd.DataFrame, budget: float) -> Shift:
    """Like the repaired weights, it is scored on the held-out rows that chose it.

    A shift for each fold would mix scales, and make the control's AUC look worse than it is.
    """
    random = pairs["random"].to_numpy()
    probabilities, names = probabilities_of(answers)
    return fit_shift(pairs[random], probabilities[random], names, budget=budget)


def accepted_by_threshold(support: NDArray, entailed: Mask, false_accepted: int) -> float:
    """The share of true claims over the lowest threshold that passes so many false ones."""
    others = np.append(np.sort(support[~entailed])[::-1], -np.inf)
    return float((support[entailed] > others[false_accepted]).mean())


def _recorded(change: Estimate) -> dict[str, Any] | None:
    if change.value is None:
        return None
    # Too few rows or premises rule nothing out.
    return change.as_difference() | ({"low": -1.0, "high": 1.0} if change.low is None else {})


def _verdict(changes: dict[str, Estimate]) -> str:
    area = changes[slices.AUC]
    if area.low is None or area.high is None:
        return FEW
    if area.sign:
        return BETTER if area.sign > 0 else WORSE
    if all(changes[label].p > _MOVED_LEVEL for label in BINARY):
        return SAME
    return THRESHOLD if max(-area.low, area.high) <= SAME_AUC else UNCLEAR


def _parts(pairs: pd.DataFrame) -> Iterator[tuple[str, Mask]]:
    """Rows that fill up small cells are left out: they would bend every mean."""
    rows = pairs["random"].to_numpy() if "random" in pairs else np.ones(len(pairs), dtype=bool)
    yield ALL_PAIRS, rows
    if "edit" in pairs:
        parts = {name: pairs["edit"] == name for name in pairs["edit"].unique()}
    else:
        parts = {name: pairs["bin"].isin(bins) for name, bins in RANGES.items()}
    for name, part in parts.items():
        if 0 < (own := rows & part.to_numpy(dtype=bool)).sum() < rows.sum():
            yield name, own


def _figures(table: Scores, name: str) -> dict[str, Estimate]:
    sides = {label: table[Key(slices.BY_LABEL, slices.PART, name, label)] for label in BINARY}
    others = (slices.ACCURACY, slices.BALANCED, slices.AUC)
    return sides | {measure: table[Key(measure, slices.PART, name)] for measure in others}


def compare(pairs: pd.DataFrame, answers: list[pd.DataFrame], unit: str) -> dict[str, Any]:
    """For each slice, the scores of the SYSTEMS, whose `answers` these are, and a verdict.

    Intervals are paired, over resamples of the column `unit`.
    """
    parts, entailed = dict(_parts(pairs)), is_entailed(pairs)
    wanted = [slices.Slice(slices.PART, name, rows, _MEASURES) for name, rows in parts.items()]
    tables = score(pairs, answers, wanted, Rules(resamples=RESAMPLES, unit=unit, bundles=5000))
    was, calibrated, now = ((each["prediction"] == ENTAILMENT).to_numpy() for each in answers)
    support, changed, found = support_of(answers[0]), tables[-1].minus(tables[0]), {}
    assert support is not None
    for name, rows in parts.items():
        figures, changes = [_figures(table, name) for table in tables], _figures(changed, name)
        true, false = rows & entailed, rows & ~entailed
        by_threshold = None
        if true.any() and false.any():
            by_threshold = accepted_by_threshold(support[rows], entailed[rows], now[false].sum())
        found[name] = {
            "n": int(rows.sum()),
            **{
                system: {key: each.value for key, each in own.items()}
                for system, own in zip(SYSTEMS, figures, strict=True)
            },
            "entailment_by_threshold": by_threshold,
            "change": {key: _recorded(change) for key, change in changes.items()},
            "true_claims": changed_claims(was[true], now[true]),
            "wrong_claims": changed_claims(was[false], now[false]),
            "wrong_claims_by_calibration": changed_claims(was[false], calibrated[false]),
            "verdict": _verdict(changes),
        }
    return found


def newly_accepted(
    pairs: pd.DataFrame, before: pd.DataFrame, after: pd.DataFrame
) -> list[dict[str, Any]]:
    """The false claims that only the repaired model accepts, the surest first."""
    was, now = ((each["prediction"] == ENTAILMENT).to_numpy() for each in (before, after))
    rows = pairs[["premise", "hypothesis", "label"]]
    rows = rows.assign(before=support_of(before), after=support_of(after))
    rows = rows[dict(_parts(pairs))[ALL_PAIRS] & ~is_entailed(pairs) & now & ~was]
    return rows.sort_values("after", ascending=False, kind="stable").to_dict("records")
