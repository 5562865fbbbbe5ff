"""Count what the report says about the data: cells, the rows used, and test pairs trained on."""

from typing import Any

import pandas as pd

from nlibias.data.bal import keys, without
from nlibias.data.sampling import equal_classes
from nlibias.data.seen import TEXTS, beyond, count_seen, seen_warnings
from nlibias.data.statistics import bin_counts, examples, telling_words
from nlibias.runtime import paths
from nlibias.runtime.files import read_json, write_json
from nlibias.study.params import load_settings
from nlibias.study.settings import CALIBRATED, Settings


def _training_rows(train: pd.DataFrame) -> dict[str, int]:
    read = pd.read_parquet(paths.pairs(paths.TRAIN), columns=TEXTS)
    bal = (pd.read_parquet(paths.BUILT_TEST_SETS[name]) for name in ("cwb_bal", "wob_bal"))
    left = len(without(read, *bal))
    return {"in_bal": len(read) - left, "not_sampled": left - len(train), "used": len(train)}


def _seen(settings: Settings, train: pd.DataFrame) -> dict[str, Any]:
    """The test pairs in the training rows, and in what a method learns from beyond them."""
    tests = {
        name: keys(pd.read_parquet(path, columns=TEXTS))
        for name, path in settings.test_sets.items()
    }
    # Mismatched dev is there to be fitted on, as the tables that show it say.
    apart = {name: own for name, own in tests.items() if name != paths.MISMATCHED}
    by_method = {}
    for method in dict.fromkeys(run.method for run in settings.scored_runs()):
        if method == CALIBRATED:
            rows = pd.read_parquet(paths.pairs(paths.MISMATCHED), columns=TEXTS)
        elif settings.row_kinds[method].has_new_pairs:
            rows = beyond(pd.read_parquet(paths.subset(method), columns=TEXTS), train)
        else:
            continue
        if counts := count_seen(rows, apart):
            by_method[method] = counts
    sizes = {name: len(own) for name, own in tests.items()}
    return {"sizes": sizes, "training": count_seen(train, tests), "methods": by_method}


def main() -> None:
    settings = load_settings()
    train = pd.read_parquet(paths.TRAINING_ROWS)
    forgettable = train[pd.read_parquet(paths.FORGETTABLES)["forgettable"]]
    datasets = {
        name: read_json(paths.pairs(name).with_suffix(".json"))
        | {"cells": bin_counts(pd.read_parquet(paths.pairs(name), columns=["bin", "label"]))}
        for name in settings.datasets
    }
    seen = _seen(settings, train)
    statistics = {
        "datasets": datasets,
        "training": bin_counts(train),
        "training_rows": _training_rows(train),
        "seen": seen,
        "forgettables": bin_counts(equal_classes(forgettable, seed=0)),
        "examples": examples(pd.read_parquet(paths.pairs(settings.overlap_set))),
        "words": telling_words(train),
    }
    write_json(paths.STATISTICS, statistics)
    for warning in seen_warnings(seen):
        print(f"Warning: {warning}")
