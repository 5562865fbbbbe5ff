"""What a row kind is, what it chooses from, and how one is found by its module's name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import pandas as pd

from nlibias.core.plan import Section
from nlibias.data.bal import NOT_JACCARD, without
from nlibias.runtime.plugins import find_class

PACKAGE = "nlibias.rows"
COLUMNS = ["premise", "hypothesis", "label", "overlap", "bin"]
# What the helper models say about each training row.
HELPER_COLUMNS = ("forgettable", "weak")


@dataclass(eq=False)
class Pools:
    """Tables with COLUMNS. `train` also has the helper columns that a kind names in `inputs`."""

    train: pd.DataFrame
    dev: pd.DataFrame  # to tune on
    test: pd.DataFrame  # to keep out of training
    not_jaccard: float = NOT_JACCARD
    kinds: Mapping[str, "RowKind"] = field(default_factory=dict)  # of every method

    @cached_property
    def unseen(self) -> pd.DataFrame:
        """The training rows that are in neither `dev` nor `test`."""
        return without(self.train, self.test, self.dev)


@dataclass(frozen=True)
class Chosen:
    """With the columns `stratum` and `quota`, each seed draws that many rows of each stratum."""

    rows: pd.DataFrame
    counts: Mapping[str, int] = field(default_factory=dict)  # for the report, such as `removed`


class RowKind(Section):
    """A choice of training rows. Its fields are its settings, under `rows` in params.yaml."""

    kind: str

    inputs: ClassVar[tuple[str, ...]] = ()  # the HELPER_COLUMNS that it reads
    has_new_pairs: ClassVar[bool] = False  # pairs from outside the training set

    def check(self, kinds: Mapping[str, "RowKind"]) -> None:
        """Raise InputError if its settings do not agree with the other methods' rows."""

    def choose(self, pools: Pools, method: str) -> Chosen:
        """`method` is the name to use in messages."""
        raise NotImplementedError


def find_row_kind(name: str) -> type[RowKind]:
    """The one RowKind that the module nlibias.rows.<name> defines."""
    return find_class(PACKAGE, name, RowKind, "row kind")
