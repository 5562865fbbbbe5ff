"""Count what the report says about the data: cells, dropped rows, examples and telling words."""

import pandas as pd

from nlibias.data.sampling import equal_classes
from nlibias.data.statistics import bin_counts, examples, telling_words
from nlibias.runtime import paths
from nlibias.runtime.files import read_json, write_json
from nlibias.study.params import load_settings


def main() -> None:
    settings = load_settings()
    train = pd.read_parquet(paths.TRAINING_ROWS)
    forgettable = train[pd.read_parquet(paths.FORGETTABLES)["forgettable"]]
    datasets = {
        name: read_json(paths.pairs(name).with_suffix(".json"))
        | {"cells": bin_counts(pd.read_parquet(paths.pairs(name), columns=["bin", "label"]))}
        for name in settings.datasets
    }
    statistics = {
        "datasets": datasets,
        "training": bin_counts(train),
        "forgettables": bin_counts(equal_classes(forgettable, seed=0)),
        "examples": examples(pd.read_parquet(paths.pairs(settings.overlap_set))),
        "words": telling_words(train),
    }
    write_json(paths.STATISTICS, statistics)
