"""Which tables of pairs a study is scored on. A built set that the data cannot give is empty."""

from collections.abc import Mapping
from pathlib import Path

import pyarrow.parquet as pq

from nlibias.runtime import paths
from nlibias.runtime.files import read_json


def splits_have_three_labels() -> bool:
    """Whether the training, dev and test sets all tell a contradiction from a neutral pair."""
    return set(read_json(paths.SPLIT_LABELS).values()) == {3}


def filled(test_sets: Mapping[str, Path]) -> dict[str, Path]:
    return {name: path for name, path in test_sets.items() if pq.read_metadata(path).num_rows}


def listed_test_sets() -> dict[str, Path]:
    """Every table that each model is scored on, as the `inventory` stage listed them."""
    return filled({name: Path(path) for name, path in read_json(paths.TEST_SETS).items()})
