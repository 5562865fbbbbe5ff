"""Every score of a run of the pipeline: what `evaluate` stores and the report reads."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.common.errors import InputError
from nlibias.common.paths import Run
from nlibias.evaluation.bootstrap import Interval, interval, over_seeds
from nlibias.evaluation.measures import Score
from nlibias.evaluation.scores import Cell, wilson

KEY = ["backbone", "method", "score"]


class System(NamedTuple):
    """A backbone and method, over all its seeds."""

    backbone: str
    method: str

    def __str__(self) -> str:
        return f"{self.backbone} {self.method}"


@dataclass(frozen=True)
class Estimate:
    """One score of one system."""

    n: int
    mean: float
    sd: float | None  # over seeds; None with one seed
    replicates: NDArray[np.float64]  # resampled by premise and seed; the first is `mean`

    def cell(self) -> Cell:
        """The mean as an accuracy on n rows, with its Wilson interval."""
        low, high = wilson(self.mean * self.n, self.n)
        return Cell(n=self.n, accuracy=self.mean, low=low, high=high)

    def minus(self, other: "Estimate") -> Interval:
        return interval(self.replicates - other.replicates)


def tabulate(
    runs: Sequence[Run], scores: Iterable[tuple[str, Score]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row per run and score, and a row of replicates per system and score."""
    members = defaultdict(list)
    for index, run in enumerate(runs):
        members[System(*run[:2])].append(index)
    rows, replicates, owners = [], [], dict[str, str]()
    for test_set, score in scores:
        if owners.setdefault(score.name, test_set) != test_set:
            raise InputError(
                f"The test sets {owners[score.name]} and {test_set} both have a score named "
                f"{score.name}. Rename yours in `datasets`."
            )
        for index, run in enumerate(runs):
            row: dict[str, Any] = {**run._asdict(), "test_set": test_set, "score": score.name}
            row |= {"n": score.n, "value": None, "low": None, "high": None}
            if score.replicates is not None:
                value, low, high = interval(score.replicates[index])
                if score.is_accuracy:
                    low, high = wilson(value * score.n, score.n)
                row |= {"value": value, "low": max(low, 0.0), "high": min(high, 1.0)}
            rows.append(row)
        if score.replicates is not None:
            for system, indices in members.items():
                means = over_seeds(score.replicates[indices], [runs[i].seed for i in indices])
                replicates.append((*system, score.name, means.astype(np.float32)))
    return pd.DataFrame(rows), pd.DataFrame(replicates, columns=[*KEY, "replicates"])


class Results:
    def __init__(self, scores: pd.DataFrame, replicates: pd.DataFrame) -> None:
        self.scores = scores
        self.seeds = {
            System(*key): int(count)
            for key, count in scores.groupby(KEY[:2], sort=False)["seed"].nunique().items()
        }
        summary = scores.groupby(KEY).agg(
            n=("n", "first"), mean=("value", "mean"), sd=("value", "std")
        )
        self._estimates = {
            (System(row.backbone, row.method), row.score): Estimate(
                int(row.n),
                row.mean,
                None if np.isnan(row.sd) else row.sd,
                row.replicates.astype(float),
            )
            for row in replicates.join(summary, on=KEY).itertuples()
        }

    @classmethod
    def read(cls, scores: Path, replicates: Path) -> "Results":
        table = pd.read_csv(scores, keep_default_na=False, na_values=[""])
        return cls(table, pd.read_parquet(replicates))

    @property
    def systems(self) -> list[System]:
        return list(self.seeds)

    def get(self, system: System, score: str) -> Estimate | None:
        """None if the system was not run or the score has no rows."""
        return self._estimates.get((system, score))
