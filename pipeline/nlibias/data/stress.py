"""Stress sets: a phrase that changes nothing is added to the hypothesis, and the label stays."""

import numpy as np
import pandas as pd

from nlibias.core.phrases import PHRASES, add_phrase
from nlibias.core.words import measure


def stress_set(pairs: pd.DataFrame, bias: str) -> pd.DataFrame:
    """Five pairs per row for `cwb` (Stress*), one for `wob`. `stress_phrase` is what was added."""
    phrases = PHRASES[bias]
    rows = pairs.iloc[np.repeat(np.arange(len(pairs)), len(phrases))].reset_index(drop=True)
    added = list(phrases) * len(pairs)
    hypotheses = [add_phrase(*both) for both in zip(rows["hypothesis"], added, strict=True)]
    return rows.assign(
        hypothesis=hypotheses, stress_phrase=added, **measure(rows["premise"], hypotheses)
    )
