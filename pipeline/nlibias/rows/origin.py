"""The training set, with repeats of its rows that break a shortcut."""

from functools import lru_cache

import numpy as np
import pandas as pd

from nlibias.core.labels import ENTAILMENT, NEUTRAL
from nlibias.data.bal import cwb_candidates, jaccards
from nlibias.data.row_kind import Pools
from nlibias.rows._added import Added


@lru_cache(maxsize=2)  # every count of a bias has the same pool
def _breaking(pools: Pools, bias: str, jaccard: float) -> pd.DataFrame:
    if bias == "cwb":
        candidates = cwb_candidates(pools.unseen, pools.not_jaccard, pools.cues.words)
        return candidates[candidates["label"].isin((ENTAILMENT, NEUTRAL))]
    others = pools.unseen[pools.unseen["label"] != ENTAILMENT]
    return others[jaccards(others) >= jaccard]


class Origin(Added):
    def added(self, pools: Pools, method: str) -> pd.DataFrame:
        pool = self.in_order(_breaking(pools, self.bias, self.jaccard), 1, method)
        return pool.iloc[np.arange(self.count) % len(pool)]
