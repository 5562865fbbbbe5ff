"""The whole training set."""

from nlibias.data.row_kind import Chosen, Pools, RowKind


class All(RowKind):
    def choose(self, pools: Pools, method: str) -> Chosen:
        return Chosen(pools.train)
