"""All that the report is made from, and which systems belong in which table."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from nlibias.common import paths
from nlibias.common.recipes import AddedRows, ForgettableRows
from nlibias.common.settings import BASELINE, CALIBRATED, Settings
from nlibias.evaluation.measures import prefix
from nlibias.evaluation.results import Results, System

Published = tuple[float, float | None]  # mean and standard deviation, in the paper's units


@cache
def _published() -> dict[tuple[str, System, str], Published]:
    table = pd.read_csv(Path(__file__).with_name("published.csv"))
    return {
        (row.table, System(row.backbone, row.method), row.score): (
            row.published,
            None if pd.isna(row.published_sd) else row.published_sd,
        )
        for row in table.itertuples()
    }


def published(table: str, system: System, score: str) -> Published | None:
    """A number from a table of Rajaee et al. 2022 or Zhou and Bansal 2020, such as `zhou_4`."""
    return _published().get((table, system, score))


@dataclass(frozen=True)
class Study:
    settings: Settings
    results: Results
    statistics: dict[str, Any]
    subsets: dict[str, dict[str, int]]  # for each method: rows, removed, added, repeats
    collapsed: dict[str, list[str]]  # for each run, the test sets on which it gave one label
    confidence: pd.DataFrame
    explanations: dict[str, Any]
    departures: list[str]  # how the set-up differs from the papers'

    @property
    def is_generated(self) -> bool:
        return self.settings.data_kind == "generated"

    @property
    def probe(self) -> str:
        """How the scores of the probing set begin."""
        return prefix(self.settings.probe)

    @property
    def probe_name(self) -> str:
        return "SNLI" if self.probe == "snli" else "MNLI matched"

    @property
    def own_test_sets(self) -> list[str]:
        return [name for name in self.settings.datasets if name not in paths.STANDARD]

    @property
    def caveat(self) -> str:
        """What stands beside every table and figure."""
        if self.is_generated:
            return "Results on generated data, which are no evidence about MNLI."
        return "Results on real data."

    @property
    def published_caveat(self) -> str:
        if not self.departures:
            return "Published numbers are the paper's, for the same set-up."
        return (
            "Published numbers are the paper's, and this run is not its set-up: it differs in "
            f"{', '.join(self.departures)}."
        )

    def group(self, system: System) -> str:
        """The part of the papers that a system belongs to, from its settings and not its name."""
        if system.method == BASELINE:
            return "baseline"
        if system.method == CALIBRATED:
            return "method"
        method = self.settings.method(system.method)
        rows = method.rows
        if method.prompt:
            return "prompt"
        if isinstance(rows, ForgettableRows) and (rows.without or rows.without_as_many_as):
            return "ablation"
        if method.objective in ("adversary", "hex"):
            return method.objective
        return f"added_{rows.bias}" if isinstance(rows, AddedRows) else "method"

    def systems(self, *groups: str, transformers: bool | None = None) -> list[System]:
        return [
            system
            for system in self.results.systems
            if self.group(system) in groups
            and transformers in (None, system.backbone in self.settings.transformers)
        ]

    def with_references(self, systems: list[System], *methods: str) -> list[System]:
        """The systems, and their backbones' runs of `methods` to compare them with."""
        backbones = {system.backbone for system in systems}
        return [
            system
            for system in self.results.systems
            if system in systems or (system.backbone in backbones and system.method in methods)
        ]

    def baselines(self) -> list[System]:
        """The baselines; or, in a run without any, the first system."""
        return self.systems("baseline") or self.results.systems[:1]
