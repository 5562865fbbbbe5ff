"""A hypothesis whose words are all in the premise seems to be entailed."""

import pandas as pd

from nlibias.core.labels import ENTAILMENT
from nlibias.core.words import BINS
from nlibias.scoring.shortcut import Shortcut


class Overlap(Shortcut):
    suggests = ENTAILMENT

    def bins(self, pairs: pd.DataFrame) -> pd.Categorical:
        return pd.Categorical(pairs["bin"], BINS)  # which were counted when the pairs were read
