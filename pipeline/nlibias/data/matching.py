"""Pairs that are the same by their words, whatever their case, spacing and punctuation."""

from collections.abc import Iterable

import pandas as pd

from nlibias.core.words import pair_key


def texts_of(pairs: pd.DataFrame) -> Iterable[tuple[str, str]]:
    return zip(pairs["premise"].tolist(), pairs["hypothesis"].tolist(), strict=True)


def keys(pairs: pd.DataFrame) -> pd.Series:
    """Each pair's words, by which two spellings of one pair are matched."""
    return pd.Series([pair_key(*pair) for pair in texts_of(pairs)], pairs.index, dtype=object)


def without(pairs: pd.DataFrame, *others: pd.DataFrame) -> pd.DataFrame:
    """The pairs whose words are those of no pair in the other tables."""
    return pairs[~keys(pairs).isin({key for other in others for key in keys(other)})]
