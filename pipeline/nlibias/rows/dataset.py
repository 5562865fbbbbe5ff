"""Rows from a file of one's own, with the training set or in its place."""

import pandas as pd
from pydantic import PositiveInt

from nlibias.core.plan import Name
from nlibias.data.matching import without
from nlibias.data.row_kind import Chosen, Pools, RowKind
from nlibias.data.sampling import require
from nlibias.runtime.errors import InputError, suggest


class Dataset(RowKind):
    name: Name  # in `datasets`, with `scored: false`
    copies: PositiveInt = 1
    alone: bool = False  # without the training set

    has_new_pairs = True

    def choose(self, pools: Pools, method: str) -> Chosen:
        if self.name not in pools.datasets:
            raise InputError(
                f"methods.{method}.rows.name: `datasets` has no {self.name!r} with `scored: "
                f"false`, and a test set is not trained on. {suggest(self.name, pools.datasets)}"
            )
        given = pools.datasets[self.name]
        own = without(given, pools.dev, pools.test)
        remedy = "Give it pairs of its own."
        require(own, 1, f"rows of {self.name} outside the dev and test sets", remedy)
        parts = ([] if self.alone else [pools.train]) + [own] * self.copies
        counts = {"added": self.copies * len(own), "in_dev_or_test": len(given) - len(own)}
        return Chosen(pd.concat(parts, ignore_index=True), counts)
