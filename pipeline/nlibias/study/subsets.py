"""Each method's training rows, as its row kind chooses them."""

import pandas as pd

from nlibias.data.row_kind import COLUMNS, Pools
from nlibias.runtime import paths
from nlibias.study.settings import Settings


def read_pools(settings: Settings, **helpers: pd.Series) -> Pools:
    train, dev, test = (
        pd.read_parquet(path, columns=COLUMNS)
        for path in (paths.TRAINING_ROWS, *map(paths.pairs, (paths.MISMATCHED, paths.MATCHED)))
    )
    return Pools(train.assign(**helpers), dev, test, settings.bal.not_jaccard, settings.row_kinds)
