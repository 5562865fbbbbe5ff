"""Seeded samples of rows."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT, THREE_WAY
from nlibias.runtime.errors import RemediableError

_SAMPLE, _OFTEN = 500, 0.1  # the rows that `is_common` looks at, and the share that it needs


def shuffled(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    return rows.iloc[np.random.default_rng(seed).permutation(len(rows))]


def at_most(rows: pd.DataFrame, count: int | None, seed: int) -> pd.DataFrame:
    """Return a sample in the original order; all the rows if there are no more than `count`."""
    return rows if count is None else shuffled(rows, seed).head(count).sort_index()


def at_most_per_cell(rows: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """Return up to `count` random rows of each cell, in the original order."""
    drawn = shuffled(rows, seed)
    return drawn.groupby([drawn["bin"], drawn["label"] == ENTAILMENT]).head(count).sort_index()


def balanced_cells(rows: pd.DataFrame, count: int, balance: float, seed: int) -> pd.DataFrame:
    """Return about `count` rows, in which overlap says less about the label.

    A bin gets rows by the square root of its size. Within it, `balance` takes the two labels'
    shares from their own (0) to equal (1). A cell that is too small is repeated, but at most
    twice as often as the table as a whole.
    """
    drawn = shuffled(rows, seed)
    cells = drawn.groupby([drawn["bin"], drawn["label"] == ENTAILMENT])
    sizes = cells.size()
    weights = sizes.astype(float) ** (1 - balance)
    bin_sizes, bin_weights = (part.groupby(level=0).transform("sum") for part in (sizes, weights))
    weights *= bin_sizes**0.5 / bin_weights
    quotas = (count * weights / weights.sum()).clip(upper=sizes * 2 * math.ceil(count / len(rows)))
    places = [np.resize(cells.indices[cell], round(quota)) for cell, quota in quotas.items()]
    return drawn.iloc[np.concatenate(places)]


def equal_classes(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Sample each label down to the size of the rarest."""
    groups = [rows[rows["label"] == label] for label in THREE_WAY]
    if (rows["label"] == NON_ENTAILMENT).any():
        groups = [groups[0], rows[rows["label"] != ENTAILMENT]]
    size = min(map(len, groups))
    return pd.concat([at_most(group, size, seed) for group in groups]).sort_index()


def draw_quotas(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return the `quota` of each `stratum`; all the rows if there are no such columns."""
    if "quota" not in rows:
        return rows
    drawn = shuffled(rows, seed)
    return drawn[drawn.groupby("stratum").cumcount() < drawn["quota"]]


class TooFewRowsError(RemediableError):
    """There are not enough rows to draw from."""


def require(pool: pd.DataFrame, count: int, what: str, remedy: str) -> None:
    if len(pool) < count:
        raise TooFewRowsError(f"{count:,} {what} are needed, but there are {len(pool):,}.", remedy)


def is_common(rows: pd.DataFrame, test: Callable[[pd.DataFrame], Sequence[bool]]) -> bool:
    """Return whether a test is true of a tenth of the rows or more, going by a sample of them."""
    return bool(np.mean(test(at_most(rows, _SAMPLE, seed=0))) >= _OFTEN)
