"""What Zhou and Bansal's two kinds of added data share."""

from typing import Literal

import pandas as pd
from pydantic import PositiveInt

from nlibias.core.plan import Seed, Share
from nlibias.data.row_kind import Chosen, Pools, RowKind
from nlibias.data.sampling import require, shuffled


class Added(RowKind):
    """The training set, and `count` more rows. For one seed, each count contains the smaller."""

    bias: Literal["cwb", "wob"]
    count: PositiveInt
    jaccard: Share = 0.43  # the least overlap of a row that `origin` repeats for `wob`
    seed: Seed = 0

    def added(self, pools: Pools, method: str) -> pd.DataFrame:
        raise NotImplementedError

    def in_order(self, pool: pd.DataFrame, needed: int, method: str) -> pd.DataFrame:
        remedy = f"Change methods.{method}.rows, or take {method} out of `runs`."
        require(pool, needed, f"training rows to make {method} from", remedy)
        return shuffled(pool, self.seed)

    def choose(self, pools: Pools, method: str) -> Chosen:
        extra = self.added(pools, method)
        rows = pd.concat([pools.train, extra])
        if "stress_phrase" in rows:
            rows["stress_phrase"] = rows["stress_phrase"].fillna("")
        return Chosen(rows, {"added": len(extra), "repeats": int(extra.index.duplicated().sum())})
