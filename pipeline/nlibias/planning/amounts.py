"""How many rows a study will train on and predict, whether or not its data are prepared."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from nlibias.core.labels import THREE_WAY
from nlibias.core.phrases import PHRASES
from nlibias.data.challenge.build import reverse_set
from nlibias.data.challenge.twins import twins_set
from nlibias.data.corpus.generate import generate_corpus
from nlibias.data.row_kind import COLUMNS, Pools
from nlibias.data.sampling import at_most, draw_quotas
from nlibias.data.stress import stress_set
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.study.datasets import read_dataset
from nlibias.study.settings import Settings
from nlibias.study.subsets import read_pools

GUESSED_SHARE = 1 / 3  # of the rows that a helper gets wrong, or forgets, until it is trained


def characters(pairs: pd.DataFrame) -> int:
    return int(pairs["premise"].str.len().sum() + pairs["hypothesis"].str.len().sum())


def _from_sources(settings: Settings) -> tuple[Pools, dict[str, pd.DataFrame]]:
    """Stand-ins of the right size for the prepared tables. No row is taken out for Bal."""
    own = settings.generated
    made = generate_corpus(own.rows, own.seed) if own.rows else {}
    generated = {paths.GENERATED / f"{name}.parquet": rows for name, rows in made.items()}
    tables = {}
    for name, dataset in settings.datasets.items():
        path = Path(dataset.path)
        if path not in generated and not path.exists():
            raise InputError(f"{path} is not here. `nlibias run pairs` downloads the data sets.")
        tables[name] = read_dataset(settings, name, generated.get(path))[0][COLUMNS]
    train, dev, test = (tables[name] for _, name in settings.splits)
    source = settings.datasets[settings.splits.train]
    train = at_most(train, source.sample, source.seed)
    tests = {name: rows for name, rows in tables.items() if name in settings.test_sets}
    for bias in PHRASES:
        tests[f"{bias}_bal"] = at_most(test, 2 * settings.bal.per_side, 0)
        for rows, ending in ((test, ""), (dev, "_mismatched")):
            tests[f"{bias}_stress{ending}"] = stress_set(
                at_most(rows, settings.stress.rows, 0), bias
            )
    tests["reverse"] = at_most(reverse_set(), settings.challenge.rows, 0)
    tests |= {"twins": twins_set()} if settings.challenge.twins else {}
    return Pools(train, dev, test, settings.bal.not_jaccard, settings.row_kinds, tables), tests


class Amounts:
    def __init__(self, settings: Settings, is_prepared: bool) -> None:
        self.settings, self.is_prepared = settings, is_prepared
        if is_prepared:
            self.pools = read_pools(settings)
            self.tests = {name: pd.read_parquet(path) for name, path in settings.test_sets.items()}
        else:
            self.pools, self.tests = _from_sources(settings)
        self.has_guessed = False
        self.rows, self.test_size = cache(self._rows), cache(self._test_size)

    def _test_size(self, backbone: str) -> tuple[int, int]:
        """Return the rows and the characters that each model of a backbone is scored on."""
        samples = [
            at_most(rows, self.settings.sample_size(backbone, name), seed=0)
            for name, rows in self.tests.items()
        ]
        return sum(map(len, samples)), sum(map(characters, samples))

    def _said(self, name: str) -> pd.Series | list | np.ndarray:
        """A helper's column, or a guess at it."""
        train = self.pools.train
        path = paths.helper(name)
        # The file of a helper that nothing read holds `null`.
        is_there = self.is_prepared and path.exists() and path.read_bytes().strip() != b"null"
        if is_there and len(said := pd.read_parquet(path)[name]) == len(train):
            return said.to_numpy()
        self.has_guessed = True
        is_wrong = np.random.default_rng(0).random(len(train)) < GUESSED_SHARE
        if name == "forgettable":
            return is_wrong
        answers = (pd.Index(THREE_WAY).get_indexer(train["label"]) + is_wrong) % len(THREE_WAY)
        return list(np.log(0.1 + 0.7 * np.eye(len(THREE_WAY))[answers]))

    def _rows(self, method: str) -> int:
        """Those that a method trains on."""
        kind, pools = self.settings.row_kinds[method], self.pools
        if kind.inputs:
            helper = {"weak": self.settings.method(method).helper or "weak"}
            said = {name: self._said(helper.get(name, name)) for name in kind.inputs}
            pools = replace(pools, train=pools.train.assign(**said))
        return len(draw_quotas(kind.choose(pools, method).rows, seed=0))
