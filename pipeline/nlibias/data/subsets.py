"""Which rows each method trains on."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from nlibias.common.recipes import AddedRows, ForgettableRows, Minority, ShotRows
from nlibias.common.text.labels import CONTRADICTION, ENTAILMENT, THREE_WAY
from nlibias.common.text.phrases import PHRASES
from nlibias.data.bal import cwb_candidates, jaccards, without
from nlibias.data.sampling import at_most, require, shuffled
from nlibias.data.stress import stress_set

OVERLAP_RANGES = ("1", "[0.5, 1)", "(0, 0.5)", "0")


def equal_classes(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Sample each label down to the size of the rarest."""
    groups = [rows[rows["label"] == label] for label in THREE_WAY]
    size = min(map(len, groups))
    return pd.concat([at_most(group, size, seed) for group in groups]).sort_index()


def in_minority(rows: pd.DataFrame, minority: Minority) -> pd.Series:
    same_side = (rows["label"] == ENTAILMENT) == (minority.label == ENTAILMENT)
    return same_side & rows["overlap"].between(*minority.overlap)


def ablate(
    forgettables: pd.DataFrame, rows: ForgettableRows, controlled: Sequence[Minority]
) -> pd.DataFrame:
    """The forgettables without one minority, or without as many random rows as `controlled`."""
    if rows.without:
        forgettables = forgettables[~in_minority(forgettables, rows.without)]
    removed = max((int(in_minority(forgettables, m).sum()) for m in controlled), default=0)
    return at_most(forgettables, len(forgettables) - removed, rows.seed)


def shot_pool(train: pd.DataFrame, shots: ShotRows, method: str) -> pd.DataFrame:
    """The rows to draw from, each with its `stratum`. Training draws, with its own seed."""
    strata, names, each = train["label"].astype(str), list(THREE_WAY), shots.per_label
    if shots.balanced:
        overlap = train["overlap"]
        ranges = np.select([overlap == 1, overlap >= 0.5, overlap > 0], OVERLAP_RANGES[:3], "0")
        strata = strata + " at overlap " + ranges
        names = [f"{label} at overlap {r}" for label in THREE_WAY for r in OVERLAP_RANGES]
        each //= 4
    remedy = f"Lower methods.{method}.rows.per_label, or take {method} out of `runs`."
    for name in names:
        require(train[strata == name], each, f"training rows of {name} for {method}", remedy)
    return train.assign(stratum=strata).head(None if each else 0)


class AddedData:
    """Rows to add to the training set. For one seed, each count contains the smaller ones."""

    def __init__(
        self, train: pd.DataFrame, dev_sets: Sequence[pd.DataFrame], not_jaccard: float
    ) -> None:
        self._train, self._dev_sets, self._not_jaccard = train, dev_sets, not_jaccard

    @cached_property
    def _source(self) -> pd.DataFrame:
        # A pair that is also in a dev set would, with a phrase, be a row of a Stress set.
        return without(self._train, *self._dev_sets)

    @cached_property
    def _cwb_pool(self) -> pd.DataFrame:
        candidates = cwb_candidates(self._source, self._not_jaccard)
        return candidates[candidates["label"] != CONTRADICTION]

    @cached_property
    def _non_entailments(self) -> tuple[pd.DataFrame, np.ndarray]:
        rows = self._source[self._source["label"] != ENTAILMENT]
        return rows, jaccards(rows)

    def pool(self, rows: AddedRows, method: str) -> pd.DataFrame:
        """The training rows to repeat or to add phrases to; an error if they are too few."""
        remedy = f"Change methods.{method}.rows, or take {method} out of `runs`."
        if rows.kind == "synthetic":
            pool, needed = self._source, math.ceil(rows.count / len(PHRASES[rows.bias]))
        elif rows.bias == "cwb":
            pool, needed = self._cwb_pool, 1
        else:
            candidates, overlaps = self._non_entailments
            pool, needed = candidates[overlaps >= rows.jaccard], 1
        require(pool, needed, f"training rows to make {method} from", remedy)
        return pool

    def added(self, rows: AddedRows, method: str) -> pd.DataFrame:
        pool = shuffled(self.pool(rows, method), rows.seed)
        if rows.kind == "synthetic":
            return stress_set(pool.head(rows.count), rows.bias).head(rows.count)
        return pool.iloc[np.arange(rows.count) % len(pool)]
