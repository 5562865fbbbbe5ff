"""The balanced test sets of Zhou and Bansal 2020: contradiction words (CWB), overlap (WOB)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.core.answers import has_label
from nlibias.core.labels import CONTRADICTION, ENTAILMENT
from nlibias.core.words import jaccard, words
from nlibias.data.cues import PAPERS
from nlibias.data.matching import keys, texts_of, without
from nlibias.data.sampling import at_most, require

NOT_JACCARD = 0.35
_WEAK = {"not"}  # which suggests a contradiction only where the two texts are alike
_REMEDY = "Lower bal.per_side in params.yaml, or use more data."


def jaccards(pairs: pd.DataFrame) -> NDArray[np.float64]:
    return np.array([jaccard(words(p), words(h)) for p, h in texts_of(pairs)], dtype=float)


def cwb_candidates(
    pairs: pd.DataFrame, not_jaccard: float = NOT_JACCARD, cue_words: Sequence[str] = PAPERS.words
) -> pd.DataFrame:
    """Return pairs whose hypothesis brings a contradiction word to a premise without negation."""
    cues = frozenset(cue_words)

    def is_candidate(premise: str, hypothesis: str) -> bool:
        second = set(words(hypothesis))
        if not second & cues:
            return False
        first = words(premise)
        if any(word in cues or word.endswith("n't") for word in first):
            return False
        return bool(second & cues - _WEAK) or jaccard(first, second) >= not_jaccard

    return pairs[np.array([is_candidate(*pair) for pair in texts_of(pairs)], dtype=bool)]


def cwb_bal(
    dev: pd.DataFrame,
    train: pd.DataFrame | None,
    per_side: int,
    seed: int,
    not_jaccard: float = NOT_JACCARD,
    cue_words: Sequence[str] = PAPERS.words,
) -> pd.DataFrame:
    """Return as many contradictions, or with two labels non-entailments, as other pairs of `dev`.

    Any that it lacks come from `train`, and are marked `borrowed`.
    """
    own = cwb_candidates(dev, not_jaccard, cue_words)
    spare = own.head(0)
    if train is not None:
        spare = without(cwb_candidates(train, not_jaccard, cue_words), own)
    spare = spare[~keys(spare).duplicated()]
    parts = []
    for contradiction, side in ((True, "contradictions"), (False, "non-contradictions")):
        first, second = (c[has_label(c, CONTRADICTION) == contradiction] for c in (own, spare))
        require(pd.concat([first, second]), per_side, f"{side} for CWB Bal", _REMEDY)
        first = at_most(first, per_side, seed)
        second = at_most(second, per_side - len(first), seed)
        parts += [first.assign(borrowed=False), second.assign(borrowed=True)]
    # The two sources' own columns can differ in name and type; keep those that they agree on.
    shared = [c for c in own.columns if c in spare.columns and own[c].dtype == spare[c].dtype]
    return pd.concat(parts, ignore_index=True)[[*shared, "borrowed"]]


def cwb_bal_at_most(
    dev: pd.DataFrame,
    per_side: int,
    fewest: int,
    seed: int,
    not_jaccard: float = NOT_JACCARD,
    cue_words: Sequence[str] = PAPERS.words,
) -> pd.DataFrame:
    """Return a CWB Bal set from `dev` alone, with up to `per_side` pairs on each side.

    It is empty if a side would have fewer pairs than both `fewest` and `per_side`.
    """
    candidates = cwb_candidates(dev, not_jaccard, cue_words)
    contradictions = int(has_label(candidates, CONTRADICTION).sum())
    size = min(per_side, contradictions, len(candidates) - contradictions)
    size = size if size >= min(fewest, per_side) else 0
    return cwb_bal(candidates, None, size, seed, not_jaccard, cue_words)


def wob_bal(dev: pd.DataFrame, per_side: int) -> pd.DataFrame:
    """Return the entailments and non-entailments with the highest Jaccard; ties go by row order."""
    ranked = dev.assign(jaccard=jaccards(dev)).sort_values(
        "jaccard", ascending=False, kind="stable"
    )
    parts = []
    for entailed, side in ((True, "entailments"), (False, "non-entailments")):
        pool = ranked[(ranked["label"] == ENTAILMENT) == entailed]
        require(pool, per_side, f"{side} for WOB Bal", _REMEDY)
        parts.append(pool.head(per_side))
    return pd.concat(parts, ignore_index=True)
