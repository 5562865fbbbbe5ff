"""Each method's training rows, as its row kind chooses them."""

import pandas as pd

from nlibias.data.row_kind import COLUMNS, Pools
from nlibias.runtime import paths
from nlibias.study.settings import Settings


def read_pools(settings: Settings, **helpers: pd.Series) -> Pools:
    train, dev, test = (
        pd.read_parquet(path, columns=COLUMNS)
        for path in (paths.TRAINING_ROWS, paths.split("dev"), paths.split("test"))
    )
    own = {path.stem: pd.read_parquet(path, columns=COLUMNS) for path in paths.UNSCORED.glob("*")}
    jaccard = settings.bal.not_jaccard
    return Pools(train.assign(**helpers), dev, test, jaccard, settings.row_kinds, own)
