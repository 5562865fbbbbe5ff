"""The dev set, which no baseline has trained on."""

from nlibias.data.row_kind import Chosen, Pools, RowKind


class HeldOut(RowKind):
    has_new_pairs = True

    def choose(self, pools: Pools, method: str) -> Chosen:
        return Chosen(pools.dev)
