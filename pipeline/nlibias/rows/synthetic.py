"""The training set, with copies of some rows that have a Stress phrase added."""

import math

import pandas as pd

from nlibias.data.row_kind import Pools
from nlibias.data.stress import stress_set
from nlibias.rows._added import Added
from nlibias.runtime.errors import InputError


class Synthetic(Added):
    has_new_pairs = True

    def added(self, pools: Pools, method: str) -> pd.DataFrame:
        if not (phrases := pools.cues.phrases[self.bias]):
            raise InputError(
                f"{method} adds Stress phrases, and the English ones do not suit this text. Choose "
                f"another method, or in a study give task.phrases.{self.bias}."
            )
        needed = math.ceil(self.count / len(phrases))
        # A pair that is also in a dev set would, with a phrase, be a row of a Stress set.
        pool = self.in_order(pools.unseen, needed, method)
        return stress_set(pool.head(needed), self.bias, pools.cues.phrases).head(self.count)
