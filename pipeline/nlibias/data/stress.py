"""Stress sets: a phrase that changes nothing is added to the hypothesis, and the label stays.

The phrases are those of Naik et al. 2018, and of Table 5 in Zhou and Bansal 2020.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from nlibias.core.words import ENGLISH, measure, words

CWB_PHRASES = {
    "no": "and false is no true",
    "any": "and any true is true",
    "never": "and false is never true",
    "anything": "and anything true is true",
    "not": "and false is not true",
}
PHRASES = {"cwb": tuple(CWB_PHRASES.values()), "wob": ("and true is true",)}

_LEAST_ENGLISH = 0.05  # the share of the words; in MNLI it is over three times that
_ENDING = re.compile(r"[.?!。！？।]+[\"'”’»」]*$")


def are_english(pairs: pd.DataFrame) -> bool:
    """Return whether some pairs are English, so that the papers' phrases may be added to them."""
    sample = pairs.iloc[:: max(1, len(pairs) // 500)]
    found = words(" ".join([*sample["premise"], *sample["hypothesis"]]))
    return sum(word in ENGLISH for word in found) >= _LEAST_ENGLISH * len(found)


def add_phrase(hypothesis: str, phrase: str) -> str:
    """Insert the phrase before the closing punctuation, or append it if there is none."""
    text = hypothesis.strip()
    ending = _ENDING.search(text)
    cut = ending.start() if ending else len(text)
    return f"{text[:cut].rstrip()} {phrase}{text[cut:]}"


def phrase_tail(hypothesis: str, phrase: str) -> str:
    """Return the end of a hypothesis from its added phrase on: what truncation has to keep."""
    return f" {hypothesis[hypothesis.rindex(phrase) :]}" if phrase else ""


def stress_set(
    pairs: pd.DataFrame, bias: str, by_bias: Mapping[str, Sequence[str]] = PHRASES
) -> pd.DataFrame:
    """Return each row with each phrase: by default five for `cwb` (Stress*), and one for `wob`.

    The column `stress_phrase` is what was added.
    """
    phrases = by_bias[bias]
    rows = pairs.iloc[np.repeat(np.arange(len(pairs)), len(phrases))].reset_index(drop=True)
    added = list(phrases) * len(pairs)
    hypotheses = [add_phrase(*both) for both in zip(rows["hypothesis"], added, strict=True)]
    return rows.assign(
        hypothesis=hypotheses, stress_phrase=added, **measure(rows["premise"], hypotheses)
    )
