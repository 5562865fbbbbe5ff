"""A few rows of each label, which each seed draws for itself."""

from typing import Self

import numpy as np
from pydantic import NonNegativeInt, model_validator

from nlibias.core.labels import BINARY, NON_ENTAILMENT, THREE_WAY
from nlibias.data.row_kind import Chosen, Pools, RowKind
from nlibias.data.sampling import require

OVERLAP_RANGES = ("1", "[0.5, 1)", "(0, 0.5)", "0")


class Shots(RowKind):
    per_label: NonNegativeInt
    balanced: bool = False  # a quarter from each of four ranges of overlap

    @model_validator(mode="after")
    def _quarters(self) -> Self:
        if self.balanced and self.per_label % 4:
            raise ValueError("a balanced sample needs per_label to be a multiple of 4")
        return self

    def choose(self, pools: Pools, method: str) -> Chosen:
        train = pools.train
        labels = BINARY if (train["label"] == NON_ENTAILMENT).any() else THREE_WAY
        strata, names, each = train["label"].astype(str), list(labels), self.per_label
        if self.balanced:
            overlap = train["overlap"]
            ranges = np.select([overlap == 1, overlap >= 0.5, overlap > 0], OVERLAP_RANGES[:3], "0")
            strata = strata + " at overlap " + ranges
            names = [f"{label} at overlap {r}" for label in labels for r in OVERLAP_RANGES]
            each //= 4
        remedy = f"Lower methods.{method}.rows.per_label, or take {method} out of `runs`."
        for name in names:
            require(train[strata == name], each, f"training rows of {name} for {method}", remedy)
        return Chosen(train.assign(stratum=strata, quota=each).head(None if each else 0))
