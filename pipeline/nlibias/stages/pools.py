"""Refuse, before any training starts, a sample that its pool of rows is too small for."""

import pandas as pd

from nlibias.common import paths
from nlibias.common.files import write_json
from nlibias.common.params import load_settings
from nlibias.common.recipes import AddedRows, ShotRows
from nlibias.data.subsets import AddedData, shot_pool


def main() -> None:
    settings = load_settings()
    train = pd.read_parquet(paths.TRAINING_ROWS)
    dev_sets = [pd.read_parquet(paths.pairs(name)) for name in (paths.MATCHED, paths.MISMATCHED)]
    added = AddedData(train, dev_sets, settings.bal.not_jaccard)
    sizes = {}
    for name in dict.fromkeys(run.method for _, run in settings.families()):
        rows = settings.method(name).rows
        if isinstance(rows, ShotRows):
            sizes[name] = len(shot_pool(train, rows, name))
        elif isinstance(rows, AddedRows):
            sizes[name] = len(added.pool(rows, name))
    write_json(paths.POOLS, sizes)
