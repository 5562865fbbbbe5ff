"""What a row kind is, what it chooses from, and how one is found by its module's name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT, THREE_WAY
from nlibias.core.plan import Section
from nlibias.data.bal import NOT_JACCARD
from nlibias.data.cues import PAPERS, Cues
from nlibias.data.matching import without
from nlibias.runtime.plugins import find_class

PACKAGE = "nlibias.rows"
COLUMNS = ["premise", "hypothesis", "label", "overlap", "bin"]
# What helper models say about each training row, besides a column for each of `helpers`.
HELPER_COLUMNS = ("forgettable", "weak")
SHORTCUT_BIN = "shortcut_bin"  # where a method names a shortcut, this takes the place of `bin`


@dataclass(eq=False)
class Pools:
    """Tables with COLUMNS. `train` also has the helper columns that a kind names in `inputs`."""

    train: pd.DataFrame
    dev: pd.DataFrame  # to tune on
    test: pd.DataFrame  # to keep out of training
    not_jaccard: float = NOT_JACCARD
    kinds: Mapping[str, "RowKind"] = field(default_factory=dict)  # of every method
    datasets: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # those that are not scored
    cues: Cues = PAPERS

    @cached_property
    def unseen(self) -> pd.DataFrame:
        """The training rows that are in neither `dev` nor `test`."""
        return without(self.train, self.test, self.dev)


def is_wrong(rows: pd.DataFrame, helper: str) -> pd.Series:
    """Return where a helper's likeliest label is not the gold one.

    Its column holds log-probabilities in the order of THREE_WAY. A helper with two labels halves
    its non-entailment between the last two.
    """
    said = np.exp(np.array(rows[helper].tolist()).reshape(-1, len(THREE_WAY)))
    entailed = rows["label"] == ENTAILMENT
    if (said[:, 1] == said[:, 2]).all():
        return entailed != (said[:, 0] >= 0.5)
    answers = np.array(THREE_WAY)[said.argmax(axis=1)]
    is_exact = rows["label"] != NON_ENTAILMENT
    return (rows["label"] != answers).where(is_exact, answers == ENTAILMENT)


@dataclass(frozen=True)
class Chosen:
    """With the columns `stratum` and `quota`, each seed draws that many rows of each stratum."""

    rows: pd.DataFrame
    counts: Mapping[str, int] = field(default_factory=dict)  # for the report, such as `removed`


class RowKind(Section):
    """A choice of training rows. Its fields are its settings, under `rows` in params.yaml."""

    kind: str

    inputs: ClassVar[tuple[str, ...]] = ()  # the HELPER_COLUMNS and `helpers` that it reads
    has_new_pairs: ClassVar[bool] = False  # pairs from outside the training set

    def check(self, kinds: Mapping[str, "RowKind"]) -> None:
        """Raise InputError if its settings do not agree with the other methods' rows."""

    def choose(self, pools: Pools, method: str) -> Chosen:
        """`method` is the name to use in messages."""
        raise NotImplementedError


def find_row_kind(name: str) -> type[RowKind]:
    """Return the one RowKind that the module nlibias.rows.<name> defines."""
    return find_class(PACKAGE, name, RowKind, "row kind")
