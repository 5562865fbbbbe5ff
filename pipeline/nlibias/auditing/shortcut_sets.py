"""Zhou and Bansal's Bal and Stress sets, made from the user's own rows."""

from typing import Any

import numpy as np
import pandas as pd

from nlibias.auditing.comparisons import difference, resampler
from nlibias.auditing.systems.answers import as_predictions
from nlibias.common.text.labels import CONTRADICTION
from nlibias.common.text.phrases import PHRASES
from nlibias.data.bal import cwb_bal, cwb_candidates, wob_bal
from nlibias.data.sampling import at_most
from nlibias.data.stress import stress_set
from nlibias.evaluation.bootstrap import interval
from nlibias.evaluation.hard_rows import hard_rows
from nlibias.evaluation.scores import Marks, cell, is_entailed, mark

SMALLEST, PER_SIDE = 50, 550
BAL_SAMPLE = 10_000
WOB_SHARE = 5  # WOB Bal takes at most one row in five of each label, or it would not be extreme
# A Stress row makes six pairs, so one row in twenty adds about a third to the model's time.
STRESS_SHARE, STRESS_ROWS = 20, 500


def _sample(frame: pd.DataFrame, count: int) -> pd.DataFrame:
    """`source` is each row's label in the index of `frame`."""
    rows = at_most(frame[["premise", "hypothesis", "label"]], count, seed=0)
    return rows.assign(source=rows.index)


def bal_scores(frame: pd.DataFrame, marks: Marks) -> dict[str, Any]:
    """Bal sets only select rows, so they need no new predictions."""
    sample = _sample(frame, BAL_SAMPLE)
    sets = {}
    if marks.three_way:
        candidates = cwb_candidates(sample)
        contradictions = int((candidates["label"] == CONTRADICTION).sum())
        size = min(PER_SIDE, contradictions, len(candidates) - contradictions)
        if size >= SMALLEST:
            sets["cwb_bal"] = cwb_bal(candidates, None, size, seed=0)
    entailed = int(is_entailed(sample).sum())
    size = min(PER_SIDE, entailed // WOB_SHARE, (len(sample) - entailed) // WOB_SHARE)
    if size >= SMALLEST:
        sets["wob_bal"] = wob_bal(sample, size)
    scores = {}
    for name, rows in sets.items():
        inside, hard = frame.index.isin(rows["source"]), hard_rows(name, frame)
        scores[name] = {
            "all": cell(marks.correct, inside),
            "hard": cell(marks.correct, inside & hard),
            "reference": cell(marks.correct, ~inside & hard),  # the same labels outside the set
        }
    return scores


def stress_rows(frame: pd.DataFrame) -> pd.DataFrame | None:
    """Both Stress sets of a sample, told apart by `kind`; None if the sample would be too small."""
    count = min(len(frame) // STRESS_SHARE, STRESS_ROWS)
    if count < SMALLEST:
        return None
    sample = _sample(frame, count)
    parts = [stress_set(sample, bias).assign(kind=f"{bias}_stress") for bias in PHRASES]
    return pd.concat(parts, ignore_index=True)


def stress_scores(
    rows: pd.DataFrame, answers: pd.DataFrame, frame: pd.DataFrame, marks: Marks
) -> dict[str, Any]:
    """Accuracy with the phrase, beside that of the same pairs without it."""
    known = answers["prediction"].notna() & rows["source"].isin(frame.index)
    rows = rows[known]
    if rows.empty:
        return {}
    stressed = mark(rows, as_predictions(answers[known]))
    after = stressed.correct if marks.three_way else stressed.correct_binary
    before = marks.correct[frame.index.get_indexer(rows["source"])]
    bootstrap = resampler(rows)
    scores = {}
    for name in rows["kind"].unique():
        inside = (rows["kind"] == name).to_numpy(dtype=bool)
        # With two labels, either phrase can mislead only on an entailment.
        hard = inside & (hard_rows(name, rows) if marks.three_way else is_entailed(rows))
        if hard.any():
            means = bootstrap.means(np.stack([before, after]), hard)
            scores[name] = {
                "all": _resampled(bootstrap.means(after[None], inside)[0], int(inside.sum())),
                "hard": _resampled(means[1], int(hard.sum())),
                "reference": _resampled(means[0], int(hard.sum())),
                "difference": difference(means, rows["source"][hard].nunique()),
            }
    return scores


def _resampled(replicates: np.ndarray, n: int) -> dict[str, Any]:
    """A cell whose rows come in fives, for which Wilson's interval would be too narrow."""
    value, low, high = interval(replicates)
    return {"n": n, "accuracy": value, "low": low, "high": high}
