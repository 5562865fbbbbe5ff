"""Scores over seeds: what `evaluate` stores and the report reads."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.runtime.errors import InputError
from nlibias.runtime.paths import Run
from nlibias.scoring.bootstrap import Interval, interval, over_seeds
from nlibias.scoring.formulas import Accuracy, accuracy_of
from nlibias.study.score_names import NamedScores

KEY = ["backbone", "method", "score"]


class Arm(NamedTuple):
    """A backbone and method, over all its seeds."""

    backbone: str
    method: str

    def __str__(self) -> str:
        return f"{self.backbone} {self.method}"


@dataclass(frozen=True)
class Estimate:
    """One score of one arm."""

    n: int
    mean: float
    sd: float | None  # over seeds; None with one seed
    replicates: NDArray[np.float64]  # resampled by premise and seed; the first is `mean`

    def as_accuracy(self) -> Accuracy:
        """The mean as an accuracy on n rows, with its Wilson interval."""
        return accuracy_of(self.mean * self.n, self.n) | {"accuracy": self.mean}

    def minus(self, other: "Estimate") -> Interval:
        return interval(self.replicates - other.replicates)


def tabulate(
    runs: Sequence[Run], scores: Iterable[tuple[str, NamedScores]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row per run and score, and a row of replicates per arm and score."""
    members = defaultdict(list)
    for index, run in enumerate(runs):
        members[Arm(*run[:2])].append(index)
    rows, replicates, owners = [], [], dict[str, str]()
    for test_set, named in scores:
        for name, found in named.items():
            if owners.setdefault(name, test_set) != test_set:
                raise InputError(
                    f"The test sets {owners[name]} and {test_set} both have a score named "
                    f"{name}. Rename yours in `datasets`."
                )
            for run, score in zip(runs, found, strict=True):
                numbers = {key: getattr(score, key) for key in ("n", "value", "low", "high")}
                rows.append({**run._asdict(), "test_set": test_set, "score": name, **numbers})
            for arm, indices in members.items() if found[0].replicates is not None else ():
                own = np.array([found[index].replicates for index in indices])
                means = over_seeds(own, [runs[index].seed for index in indices])
                replicates.append((*arm, name, means.astype(np.float32)))
    return pd.DataFrame(rows), pd.DataFrame(replicates, columns=[*KEY, "replicates"])


class Results:
    def __init__(self, scores: pd.DataFrame, replicates: pd.DataFrame) -> None:
        self.scores = scores
        self.seeds = {
            Arm(*key): int(count)
            for key, count in scores.groupby(KEY[:2], sort=False)["seed"].nunique().items()
        }
        summary = scores.groupby(KEY).agg(
            n=("n", "first"), mean=("value", "mean"), sd=("value", "std")
        )
        self._estimates = {
            (Arm(row.backbone, row.method), row.score): Estimate(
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
    def arms(self) -> list[Arm]:
        return list(self.seeds)

    def get(self, arm: Arm, score: str) -> Estimate | None:
        """None if the arm was not run or the score has no rows."""
        return self._estimates.get((arm, score))
