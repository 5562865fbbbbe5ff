"""Overlap and negation words go together in real data. Here each is measured without the other."""

from typing import Any

import numpy as np
import pandas as pd

from nlibias.auditing.cells import cells_of
from nlibias.core.labels import CONTRADICTION
from nlibias.core.phrases import CWB_PHRASES
from nlibias.core.words import needs_word_breaks
from nlibias.scoring import slices
from nlibias.scoring.estimates import accuracy_of
from nlibias.scoring.marks import Mask, is_entailed, is_three_way, mark
from nlibias.scoring.scorer import Rules, score

_NEGATION = rf"(?i)\b(?:{'|'.join(CWB_PHRASES)}|cannot|nothing|nobody|none)\b|n['’]t\b"


def controls(frame: pd.DataFrame, answers: pd.DataFrame) -> dict[str, Any]:
    """`frame` has each pair once."""
    negated = _has(frame["hypothesis"], _NEGATION)
    # A few rows in another script may be wrong for that reason, and have little overlap too.
    script = frame["hypothesis"].map(needs_word_breaks).to_numpy(dtype=bool)
    plain = ~negated & (script == (script.mean() > 0.5))
    cells = (b._replace(rows=b.rows & plain) for b in slices.bins(frame, (slices.BY_LABEL,)))
    [table] = score(frame, [answers], cells, Rules())
    brought = negated.copy()
    brought[negated] = ~_has(frame["premise"][negated], _NEGATION)
    return {
        "overlap": cells_of(table, slices.BIN),
        "negation": _matched(frame, answers, brought, plain),
    }


def _has(texts: pd.Series, pattern: str) -> Mask:
    return texts.str.contains(pattern).to_numpy(dtype=bool)


def _matched(
    frame: pd.DataFrame, answers: pd.DataFrame, brought: Mask, plain: Mask
) -> dict[str, Any]:
    """On the labels that a negation word can mislead: the rows that bring one, and the plain
    rows weighted to the same bins and labels."""
    misleads = is_entailed(frame)
    if is_three_way(frame, answers):
        misleads = (frame["label"] != CONTRADICTION).to_numpy(dtype=bool)
    strata = frame.groupby(["bin", "label"], observed=True).ngroup().to_numpy()
    right = mark(frame, answers).correct

    def counts(rows: Mask) -> Any:
        return np.bincount(strata[rows], minlength=strata.max() + 1)[strata]

    hard = misleads & brought & (counts(plain) > 0)
    others = plain & (counts(hard) > 0)
    reference = accuracy_of(0, 0)
    if hard.any():
        weights = counts(hard)[others] / counts(plain)[others]
        worth = round(weights.sum() ** 2 / (weights**2).sum())  # Kish's effective size
        reference = accuracy_of(float(np.average(right[others], weights=weights)) * worth, worth)
    return {"hard": accuracy_of(int(right[hard].sum()), int(hard.sum())), "reference": reference}
