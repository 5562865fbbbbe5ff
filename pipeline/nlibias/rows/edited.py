"""A sample with balanced cells, and edits of the training rows."""

from collections.abc import Mapping
from typing import Self

import pandas as pd
from pydantic import Field, PositiveInt, model_validator

from nlibias.core.plan import Seed, Share
from nlibias.data.edit import Material, edited, find_edit
from nlibias.data.row_kind import COLUMNS, Chosen, Pools, RowKind
from nlibias.data.sampling import at_most, balanced_cells

_PASSES = 3  # how often, on average, a small training set may be repeated
_MATERIAL = 60_000  # rows to look for editable sentences in


class Edited(RowKind):
    count: PositiveInt  # the most rows in all
    edits: dict[str, Share] = Field(default_factory=dict)  # each one's share of them
    # Of the unedited rows: 0 keeps each bin's shares of labels, and 1 makes them equal.
    balance: float = Field(1.0, ge=0, le=2)
    whole: bool = False  # the whole training set in place of that sample, beside as many edits
    seed: Seed = 0

    has_new_pairs = True

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if sum(self.edits.values()) >= 1:
            raise ValueError("the shares of the edits must add up to less than 1")
        return self

    def check(self, kinds: Mapping[str, RowKind]) -> None:
        for name in self.edits:
            find_edit(name)

    def choose(self, pools: Pools, method: str) -> Chosen:
        train = pools.unseen[COLUMNS]
        plain_share = 1 - sum(self.edits.values())
        count = min(self.count, _PASSES * len(train) / plain_share)
        plain = pools.train[COLUMNS]
        if not self.whole:
            plain = balanced_cells(train, round(count * plain_share), self.balance, self.seed)
        material = Material(at_most(train, _MATERIAL, self.seed))
        parts = {
            name: edited(material, name, min(round(count * share), len(train) // 2), self.seed)
            for name, share in self.edits.items()
        }
        rows = pd.concat([plain.assign(unedited="", edit=""), *parts.values()], ignore_index=True)
        return Chosen(rows, {name: len(part) for name, part in parts.items()})
