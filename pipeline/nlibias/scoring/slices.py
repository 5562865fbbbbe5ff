"""Slices: the rows of a test set that a score is about, and what is measured on them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from nlibias.core.answers import Mask, has_label
from nlibias.core.labels import CONTRADICTION, ENTAILMENT
from nlibias.core.words import BINS

# Measures. ACCURACY is three-way where both sides have three labels; the others are binary.
ACCURACY, BINARY_ACCURACY, AUC = "accuracy", "binary", "auc"
CONTRADICTION_AUC = "contradiction_auc"  # by P(contradiction), where AUC is by P(entailment)
BY_LABEL = "by_label"  # one score for the entailments, and one for the rest
BALANCED = "balanced"  # the mean of those two, so it comes after BY_LABEL

ALL, BIN, PART = "all", "bin", "part"  # what a slice is cut by, besides a `group_of` some column
LOW_BINS, HIGH_BINS = BINS[:3], BINS[-2:]  # under 40% overlap; 80% or more
LENGTH = "length"
LENGTHS = {"1-50": 50, "51-200": 200, "201-500": 500, "501-1000": 1000, "over 1000": np.inf}
_MOST_VALUES = 30  # of a column whose slices a table shows

# Acc_hr is on the rows where the shortcut is wrong. For each set: a label, and whether those are
# the rows with it or the rows without.
HARD_ROWS = {
    "cwb_bal": (CONTRADICTION, False),
    "cwb_stress": (CONTRADICTION, False),
    "wob_bal": (ENTAILMENT, False),
    "wob_stress": (ENTAILMENT, True),
}


class Slice(NamedTuple):
    by: str
    name: str
    rows: Mask
    measures: tuple[str, ...]


def whole(pairs: pd.DataFrame, *measures: str) -> Slice:
    return Slice(ALL, "", np.ones(len(pairs), dtype=bool), measures)


def part(name: str, rows: Mask, measure: str = ACCURACY) -> Slice:
    return Slice(PART, name, rows, (measure,))


def bins(pairs: pd.DataFrame, measures: tuple[str, ...] = (BY_LABEL, AUC)) -> Iterator[Slice]:
    """Yield a slice for each of the seven bins, which by label give the 14 cells."""
    for name in BINS:
        yield Slice(BIN, name, (pairs["bin"] == name).to_numpy(dtype=bool), measures)


def lengths(pairs: pd.DataFrame, measures: tuple[str, ...] = (BY_LABEL, AUC)) -> Iterator[Slice]:
    """Yield a slice for each band of premise length, in words between spaces."""
    words = pairs["premise"].str.count(" ").to_numpy() + 1
    bands = np.searchsorted(list(LENGTHS.values()), words)
    for band, name in enumerate(LENGTHS):
        yield Slice(LENGTH, name, bands == band, measures)


def group_of(column: str) -> str:
    return f"group {column}"


def group_values(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f":
        column = column.convert_dtypes()
    return column.astype("string").fillna("(empty)")


def few_values(column: pd.Series, most: int = _MOST_VALUES) -> pd.Series:
    """Return the values as `group_values` does.

    If there are many, numbers become their quarters and rare texts "(other)".
    """
    values = group_values(column)
    if values.nunique() <= most:
        return values
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    if (np.isfinite(numbers) | (values == "(empty)")).all():
        quarters = numbers.groupby(np.ceil(4 * numbers.rank(pct=True)))
        ends = zip(quarters.transform("min"), quarters.transform("max"), strict=True)
        return values.mask(numbers.notna(), [f"{low:.10g} to {high:.10g}" for low, high in ends])
    return values.where(values.isin(values.value_counts().index[: most - 1]), "(other)")


def in_order(values: pd.Series) -> list[str]:
    """Return the distinct values. Numbers and ranges of them come first, from the lowest."""
    names = pd.Series(sorted(values.dropna().unique()), dtype=object)
    numbers = pd.to_numeric(names.astype(str).str.partition(" to ").get(0, names), errors="coerce")
    return names[numbers.sort_values(kind="stable").index].tolist()


def groups(values: pd.Series, measures: tuple[str, ...] = (BY_LABEL,)) -> Iterator[Slice]:
    """Yield a slice for each value of a column."""
    names = in_order(values)
    codes = pd.Index(names).get_indexer(values)
    for code, name in enumerate(names):
        yield Slice(group_of(str(values.name)), name, codes == code, measures)


def hard_rows(kind: str, pairs: pd.DataFrame) -> Mask:
    label, wanted = HARD_ROWS[kind]
    return has_label(pairs, label) == wanted
