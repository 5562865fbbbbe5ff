"""Build the two Bal sets, and the training rows that remain without them."""

import pandas as pd

from nlibias.data.bal import cwb_bal, without, wob_bal
from nlibias.data.sampling import at_most
from nlibias.runtime import paths
from nlibias.study.params import load_settings


def main() -> None:
    settings = load_settings()
    bal, dataset = settings.bal, settings.datasets[paths.TRAIN]
    train, dev = (pd.read_parquet(paths.pairs(name)) for name in (paths.TRAIN, paths.MATCHED))
    cwb = cwb_bal(dev, train, bal.per_side, bal.seed, bal.not_jaccard)
    wob = wob_bal(dev, bal.per_side)
    remaining = without(train, cwb, wob)
    paths.BAL.mkdir(parents=True, exist_ok=True)
    cwb.to_parquet(paths.BUILT_TEST_SETS["cwb_bal"], index=False)
    wob.to_parquet(paths.BUILT_TEST_SETS["wob_bal"], index=False)
    at_most(remaining, dataset.sample, dataset.seed).to_parquet(paths.TRAINING_ROWS, index=False)
    print(
        f"Borrowed {cwb['borrowed'].sum():,} pairs; {len(train) - len(remaining):,} left training"
    )
