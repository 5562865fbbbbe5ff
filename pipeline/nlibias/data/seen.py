"""Test pairs that a model has been trained on, matched by their words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from nlibias.data.matching import keys

TEXTS = ["premise", "hypothesis"]


def count_seen(rows: pd.DataFrame, test_keys: Mapping[str, pd.Series]) -> dict[str, int]:
    """For each test set that has any, how many of its pairs are among the rows."""
    known = set(keys(rows))
    counts = {name: int(own.isin(known).sum()) for name, own in test_keys.items()}
    return {name: count for name, count in counts.items() if count}


def beyond(rows: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
    """The rows that are not, to the letter, rows of the training set."""
    own, usual = (pd.MultiIndex.from_frame(table[TEXTS]) for table in (rows, train))
    return rows[~own.isin(usual)]


def seen_warnings(seen: Mapping[str, Any], stressed: Sequence[str]) -> Iterator[str]:
    """`seen` has the test sets' `sizes`, and counts for the `training` rows and for `methods`.

    `stressed` are the sets that the Stress sets are built from.
    """

    def listed(counts: Mapping[str, int]) -> str:
        parts = (f"{n:,} of {seen['sizes'][name]:,} in {name}" for name, n in counts.items())
        sources = [name for name in stressed if name in counts]
        stress = f", as may those on the Stress sets built from {' and '.join(sources)}"
        return f"{', '.join(parts)}. Scores on them may be too high{stress if sources else ''}."

    if seen["training"]:
        yield f"Test pairs are in the training rows, word for word: {listed(seen['training'])}"
    methods = defaultdict(list)
    for method, counts in seen["methods"].items():
        methods[listed(counts)].append(method)
    for pairs, names in methods.items():
        yield f"Test pairs are used to fit {' and '.join(names)}: {pairs}"
