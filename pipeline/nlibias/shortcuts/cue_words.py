"""A hypothesis that brings a word such as "never" seems to be a contradiction."""

import pandas as pd

from nlibias.core.answers import Mask
from nlibias.core.labels import CONTRADICTION
from nlibias.data.stress import CWB_PHRASES
from nlibias.scoring.shortcut import Shortcut

_NEGATION = rf"(?i)\b(?:{'|'.join(CWB_PHRASES)}|cannot|nothing|nobody|none)\b|n['’]t\b"


def has_negation(texts: pd.Series) -> Mask:
    """Return which texts have an English negation word."""
    return texts.str.contains(_NEGATION).to_numpy(dtype=bool)


class CueWords(Shortcut):
    suggests = CONTRADICTION

    def feature(self, pairs: pd.DataFrame) -> Mask:
        added = has_negation(pairs["hypothesis"]).copy()
        added[added] = ~has_negation(pairs["premise"][added])
        return added
