"""What the report says about the data: cells, the rows used, and test pairs trained on."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from nlibias.core.plan import CALIBRATED
from nlibias.data.matching import TEXTS, beyond, count_seen, keys, without
from nlibias.data.sampling import equal_classes
from nlibias.data.statistics import bin_counts, examples, telling_words
from nlibias.runtime import paths
from nlibias.runtime.files import read_json
from nlibias.study.data.stage_files import filled
from nlibias.study.params.settings import Settings
from nlibias.study.scores.score_names import own_slices, prefix


def _training_rows(train: pd.DataFrame) -> dict[str, int]:
    read = pd.read_parquet(paths.split("train"), columns=TEXTS)
    bal = (pd.read_parquet(paths.BUILT_TEST_SETS[name]) for name in ("cwb_bal", "wob_bal"))
    left = len(without(read, *bal))
    return {"in_bal": len(read) - left, "not_sampled": left - len(train), "used": len(train)}


def _seen(settings: Settings, runs: Sequence[paths.Run], train: pd.DataFrame) -> dict[str, Any]:
    """Return the test pairs in the training rows, and in what a method learns from beyond them."""
    tests = {
        name: keys(pd.read_parquet(path, columns=TEXTS))
        for name, path in filled(settings.test_sets).items()
    }
    # The dev set is there to be fitted on, as the tables that show it say.
    apart = {name: pairs for name, pairs in tests.items() if name != settings.splits.dev}
    by_method = {}
    for method in dict.fromkeys(run.method for run in runs):
        if method == CALIBRATED:
            rows = pd.read_parquet(paths.split("dev"), columns=TEXTS)
        elif settings.row_kinds[method].has_new_pairs and paths.subset(method).exists():
            rows = beyond(pd.read_parquet(paths.subset(method), columns=TEXTS), train)
        else:
            continue
        if counts := count_seen(rows, apart):
            by_method[method] = counts
    sizes = {name: len(pairs) for name, pairs in tests.items()}
    return {"sizes": sizes, "training": count_seen(train, tests), "methods": by_method}


def _slices(name: str, settings: Settings) -> list[dict[str, Any]]:
    columns = list(dict.fromkeys(settings.datasets[name].slices))
    pairs = pd.read_parquet(paths.pairs(name), columns=columns)
    return [
        {
            "score": prefix(name) + start,
            "column": column,
            "value": group.name,
            "n": int(group.rows.sum()),
        }
        for start, column, group in own_slices(pairs, columns)
    ]


def _of_forgettables(train: pd.DataFrame) -> dict[str, Any]:
    if not paths.FORGETTABLES.exists():  # A model that does not read them may finish first.
        return {}
    is_forgettable = pd.read_parquet(paths.FORGETTABLES)["forgettable"]
    learned = (~is_forgettable).groupby(train["label"].to_numpy()).mean()
    return {
        "forgettables": bin_counts(equal_classes(train[is_forgettable], seed=0)),
        "learned": learned.to_dict(),  # each label's share of rows that are not forgettable
    }


def data_statistics(settings: Settings, runs: Sequence[paths.Run]) -> dict[str, Any]:
    train = pd.read_parquet(paths.TRAINING_ROWS)
    counts = {run.method: paths.subset(run.method).with_suffix(".json") for run in runs}
    datasets = {
        name: read_json(paths.pairs(name).with_suffix(".json"))
        | {"cells": bin_counts(pd.read_parquet(paths.pairs(name), columns=["bin", "label"]))}
        for name in settings.datasets
    }
    sliced = [n for n, data in settings.datasets.items() if data.slices and n in settings.test_sets]
    return {
        "datasets": datasets,
        "training": bin_counts(train),
        "training_rows": _training_rows(train),
        "seen": _seen(settings, runs, train),
        **_of_forgettables(train),
        "subsets": {method: read_json(path) for method, path in counts.items() if path.exists()},
        "examples": examples(pd.read_parquet(paths.pairs(settings.overlap_set))),
        "words": telling_words(train),
        "slices": {name: _slices(name, settings) for name in sliced},
        "binary": [part for part, count in read_json(paths.SPLIT_LABELS).items() if count == 2],
        "left_out": [name for name in settings.test_sets if name not in filled(settings.test_sets)],
    }
