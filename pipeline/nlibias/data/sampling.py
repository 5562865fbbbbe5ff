"""Seeded samples of rows."""

import numpy as np
import pandas as pd

from nlibias.common.errors import InputError


def shuffled(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    return rows.iloc[np.random.default_rng(seed).permutation(len(rows))]


def at_most(rows: pd.DataFrame, count: int | None, seed: int) -> pd.DataFrame:
    """A sample in the original order; all the rows if there are no more than `count`."""
    return rows if count is None else shuffled(rows, seed).head(count).sort_index()


def require(pool: pd.DataFrame, count: int, what: str, remedy: str) -> None:
    if len(pool) < count:
        raise InputError(f"{count:,} {what} are needed, but there are {len(pool):,}. {remedy}")
