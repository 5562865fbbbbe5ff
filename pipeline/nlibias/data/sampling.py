"""Seeded samples of rows."""

import numpy as np
import pandas as pd

from nlibias.core.labels import ENTAILMENT, THREE_WAY
from nlibias.runtime.errors import InputError


def shuffled(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    return rows.iloc[np.random.default_rng(seed).permutation(len(rows))]


def at_most(rows: pd.DataFrame, count: int | None, seed: int) -> pd.DataFrame:
    """A sample in the original order; all the rows if there are no more than `count`."""
    return rows if count is None else shuffled(rows, seed).head(count).sort_index()


def at_most_per_cell(rows: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """A sample of each large cell, and every row of each small one, in the original order."""
    drawn = shuffled(rows, seed)
    return drawn.groupby([drawn["bin"], drawn["label"] == ENTAILMENT]).head(count).sort_index()


def equal_classes(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Sample each label down to the size of the rarest."""
    groups = [rows[rows["label"] == label] for label in THREE_WAY]
    size = min(map(len, groups))
    return pd.concat([at_most(group, size, seed) for group in groups]).sort_index()


def draw_quotas(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The `quota` of each `stratum`; all the rows if there are no such columns."""
    if "quota" not in rows:
        return rows
    drawn = shuffled(rows, seed)
    return drawn[drawn.groupby("stratum").cumcount() < drawn["quota"]]


def require(pool: pd.DataFrame, count: int, what: str, remedy: str) -> None:
    if len(pool) < count:
        raise InputError(f"{count:,} {what} are needed, but there are {len(pool):,}. {remedy}")
