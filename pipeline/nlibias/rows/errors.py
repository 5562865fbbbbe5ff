"""The training set, with copies of the rows that a helper gets wrong.

With a helper that is the same model, stopped early, this is Just Train Twice (Liu et al. 2021).
"""

import pandas as pd
from pydantic import PositiveInt

from nlibias.data.row_kind import Chosen, Pools, RowKind, is_wrong


class Errors(RowKind):
    copies: PositiveInt = 4  # of each error, besides the row itself

    inputs = ("weak",)

    def choose(self, pools: Pools, method: str) -> Chosen:
        errors = pools.train[is_wrong(pools.train, "weak")]
        rows = pd.concat([pools.train, *[errors] * self.copies])
        return Chosen(rows, {"errors": len(errors), "added": self.copies * len(errors)})
