"""The training set, with copies of some rows that have a Stress phrase added."""

import math

import pandas as pd

from nlibias.data.row_kind import Pools
from nlibias.data.stress import PHRASES, stress_set
from nlibias.rows._added import Added


class Synthetic(Added):
    has_new_pairs = True

    def added(self, pools: Pools, method: str) -> pd.DataFrame:
        needed = math.ceil(self.count / len(PHRASES[self.bias]))
        # A pair that is also in a dev set would, with a phrase, be a row of a Stress set.
        pool = self.in_order(pools.unseen, needed, method)
        return stress_set(pool.head(needed), self.bias).head(self.count)
