"""The forgettables in equal classes (Yaghoobzadeh et al. 2021), and Rajaee et al.'s ablations."""

from collections.abc import Mapping
from typing import Literal

import pandas as pd

from nlibias.core.labels import ENTAILMENT
from nlibias.core.plan import Name, Section, Seed, Share
from nlibias.data.row_kind import Chosen, Pools, RowKind
from nlibias.data.sampling import at_most, equal_classes, require
from nlibias.runtime.errors import InputError, suggest


class Minority(Section):
    label: Literal["entailment", "non-entailment"]
    overlap: tuple[Share, Share]  # a closed interval

    def among(self, rows: pd.DataFrame) -> pd.Series:
        same_side = (rows["label"] == ENTAILMENT) == (self.label == ENTAILMENT)
        return same_side & rows["overlap"].between(*self.overlap)


class Forgettables(RowKind):
    without: Minority | None = None
    # The control: remove as many random rows as the largest of these methods removes.
    without_as_many_as: tuple[Name, ...] = ()
    seed: Seed = 0

    inputs = ("forgettable",)

    def check(self, kinds: Mapping[str, RowKind]) -> None:
        self._controlled(kinds)

    def _controlled(self, kinds: Mapping[str, RowKind]) -> list[Minority]:
        ablations = {
            name: kind.without
            for name, kind in kinds.items()
            if isinstance(kind, Forgettables) and kind.without
        }
        for name in self.without_as_many_as:
            if name not in ablations:
                raise InputError(
                    f"without_as_many_as: there is no method {name!r} whose rows have a "
                    f"`without`. {suggest(name, ablations)}"
                )
        return [ablations[name] for name in self.without_as_many_as]

    def choose(self, pools: Pools, method: str) -> Chosen:
        balanced = equal_classes(pools.train[pools.train["forgettable"]], self.seed)
        rows = balanced[~self.without.among(balanced)] if self.without else balanced
        sizes = [int(minority.among(rows).sum()) for minority in self._controlled(pools.kinds)]
        rows = at_most(rows, len(rows) - max(sizes, default=0), self.seed)
        remedy = (
            "Train the bag of words on more rows, for fewer epochs if it learns them by heart, "
            "or for more if it has collapsed."
        )
        require(rows, 1, f"forgettable rows for {method}", remedy)
        return Chosen(rows, {"removed": len(balanced) - len(rows)})
