"""Zhou and Bansal's Bal and Stress sets, made from the user's own rows."""

from dataclasses import replace
from typing import Any

import pandas as pd

from nlibias.auditing.differences import PAIRED
from nlibias.core.labels import CONTRADICTION
from nlibias.core.phrases import PHRASES
from nlibias.data.bal import cwb_bal, cwb_candidates, wob_bal
from nlibias.data.sampling import at_most
from nlibias.data.stress import stress_set
from nlibias.scoring.estimates import Key
from nlibias.scoring.marks import is_entailed, is_three_way
from nlibias.scoring.scorer import Rules, score
from nlibias.scoring.slices import ACCURACY, BINARY_ACCURACY, PART, hard_rows, part

SMALLEST, PER_SIDE = 50, 550
BAL_SAMPLE = 10_000
WOB_SHARE = 5  # WOB Bal takes at most one row in five of each label, or it would not be extreme
# A Stress row makes six pairs, so one row in twenty adds about a third to the model's time.
STRESS_SHARE, STRESS_ROWS = 20, 500


def _sample(frame: pd.DataFrame, count: int) -> pd.DataFrame:
    """`source` is each row's label in the index of `frame`."""
    rows = at_most(frame[["premise", "hypothesis", "label"]], count, seed=0)
    return rows.assign(source=rows.index)


def bal_scores(frame: pd.DataFrame, answers: pd.DataFrame) -> dict[str, Any]:
    """Bal sets only select rows, so they need no new predictions."""
    sample = _sample(frame, BAL_SAMPLE)
    sets = {}
    if is_three_way(frame, answers):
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
        # The reference is the rows with the same labels outside the set.
        parts = {"all": inside, "hard": inside & hard, "reference": ~inside & hard}
        [table] = score(frame, [answers], [part(*each) for each in parts.items()], Rules())
        scores[name] = {key.name: found.as_accuracy() for key, found in table.items()}
    return scores


def stress_rows(frame: pd.DataFrame) -> pd.DataFrame | None:
    """Both Stress sets of a sample, told apart by `kind`; None if the sample would be too small."""
    frame = frame.drop_duplicates(["premise", "hypothesis"])
    count = min(len(frame) // STRESS_SHARE, STRESS_ROWS)
    if count < SMALLEST:
        return None
    sample = _sample(frame, count)
    parts = [stress_set(sample, bias).assign(kind=f"{bias}_stress") for bias in PHRASES]
    return pd.concat(parts, ignore_index=True)


def stress_scores(
    rows: pd.DataFrame, stressed: pd.DataFrame, frame: pd.DataFrame, answers: pd.DataFrame
) -> dict[str, Any]:
    """Accuracy with the phrase, beside that of the same pairs without it."""
    known = stressed["prediction"].notna() & rows["source"].isin(frame.index)
    rows = rows[known]
    if rows.empty:
        return {}
    three_way = is_three_way(frame, answers)
    measure, wanted = ACCURACY if three_way else BINARY_ACCURACY, {}
    for name in rows["kind"].unique():
        inside = (rows["kind"] == name).to_numpy(dtype=bool)
        # With two labels, either phrase can mislead only on an entailment.
        hard = inside & (hard_rows(name, rows) if three_way else is_entailed(rows))
        if hard.any():
            wanted[name] = part(name, inside, measure), part(f"{name} hard", hard, measure)
    before, after = score(
        rows,
        [answers.loc[rows["source"]], stressed[known]],
        [piece for both in wanted.values() for piece in both],
        replace(PAIRED, independent_rows=False),  # they come in fives
    )
    scores = {}
    for name, (_, misleading) in wanted.items():
        key, sources = Key(measure, PART, misleading.name), rows["source"][misleading.rows]
        scores[name] = {
            "all": after[Key(measure, PART, name)].as_accuracy(),
            "hard": after[key].as_accuracy(),
            "reference": before[key].as_accuracy(),
            "difference": after[key].minus(before[key], sources.nunique()).as_difference(),
        }
    return scores
