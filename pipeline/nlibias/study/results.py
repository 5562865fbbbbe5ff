"""Scores over seeds: what `evaluate` stores and the report reads."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from nlibias.runtime.errors import InputError
from nlibias.runtime.paths import Run
from nlibias.scoring.estimates import Accuracy
from nlibias.scoring.seeds import Measured, Seeded, combine, with_seeds
from nlibias.study.score_names import NamedScores
from nlibias.study.stand_ins import StandIns

KEY = ["backbone", "method", "score"]


class Arm(NamedTuple):
    """A backbone and method, over all its seeds."""

    backbone: str
    method: str

    def __str__(self) -> str:
        return f"{self.backbone} {self.method}"


@dataclass(frozen=True)
class ArmScore:
    """One score of one arm."""

    seeded: Seeded
    below: float  # how far a seed's interval over the rows reaches, on average
    above: float

    @property
    def n(self) -> int:
        """Each seed may have another worst cell; this is the smallest."""
        return self.seeded.n

    @property
    def mean(self) -> float:
        return float(self.seeded.values.mean())

    @property
    def sd(self) -> float | None:
        values = self.seeded.values
        return float(values.std(ddof=1)) if len(values) > 1 else None

    @property
    def interval(self) -> Measured:
        found = with_seeds([(1, self.seeded)], self.below, self.above)
        return found._replace(low=max(0.0, found.low), high=min(1.0, found.high))

    def as_accuracy(self) -> Accuracy:
        value, low, high, _ = self.interval
        return Accuracy(n=self.n, accuracy=value, low=low, high=high)

    def minus(self, other: "ArmScore") -> Measured:
        return combine([(1, self.seeded), (-1, other.seeded)])


def tabulate(
    scores: Iterable[tuple[str, Sequence[Run], NamedScores]],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a row for each run and score, and a row of replicates for each arm and score.

    `scores` has a test set, some runs that answered the same rows of it, and their scores.
    """
    rows, replicates, owners = [], [], dict[str, str]()
    for test_set, runs, named in scores:
        members = defaultdict(list)
        for index, run in enumerate(runs):
            members[Arm(*run[:2])].append(index)
        for name, found in named.items():
            if owners.setdefault(name, test_set) != test_set:
                raise InputError(
                    f"The test sets {owners[name]} and {test_set} both have a score named "
                    f"{name}. Rename yours in `datasets`."
                )
            for run, score in zip(runs, found, strict=True):
                numbers = {key: getattr(score, key) for key in ("n", "value", "low", "high")}
                numbers["cell"] = score.cell and f"{score.cell.name} {score.cell.label}"
                rows.append({**run._asdict(), "test_set": test_set, "score": name, **numbers})
            for arm, indices in members.items() if found[0].replicates is not None else ():
                means = np.array([found[index].replicates for index in indices]).mean(axis=0)
                units = min(found[index].units for index in indices)
                replicates.append((*arm, name, means.astype(np.float32), units))
    return pd.DataFrame(rows), pd.DataFrame(replicates, columns=[*KEY, "replicates", "units"])


def renamed(
    scores: pd.DataFrame, test_set: Callable[[str], str], score: Callable[[str], str]
) -> pd.DataFrame:
    """Return the table of scores with other names for its test sets and scores."""
    return scores.assign(
        test_set=scores["test_set"].map(cache(test_set)), score=scores["score"].map(cache(score))
    )


class Results:
    def __init__(self, scores: pd.DataFrame, replicates: pd.DataFrame) -> None:
        self.scores = scores
        self.seeds = {
            Arm(*key): int(count)
            for key, count in scores.groupby(KEY[:2], sort=False)["seed"].nunique().items()
        }
        self.test_sets = dict(zip(scores["score"], scores["test_set"], strict=True))  # by score
        positions = scores.groupby(KEY).indices
        numbers = scores[["n", "value", "low", "high"]].to_numpy(dtype=float)
        self._estimates = {}
        if "units" not in replicates:  # release 0.2 did not store them
            replicates = replicates.assign(units=np.inf)
        for backbone, method, name, drawn, units in replicates.itertuples(index=False):
            n, values, low, high = numbers[positions[backbone, method, name]].T
            self._estimates[Arm(backbone, method), name] = ArmScore(
                Seeded(int(n.min()), values, drawn.astype(float), units=units),
                float((values - low).mean()),
                float((high - values).mean()),
            )

    @classmethod
    def read(cls, scores: Path | IO, replicates: Path | IO, names: StandIns) -> "Results":
        table = pd.read_csv(scores, keep_default_na=False, na_values=[""])
        table = renamed(table, names.internal_set, names.internal)
        return cls(table, pd.read_parquet(replicates))

    @property
    def arms(self) -> list[Arm]:
        return list(self.seeds)

    def get(self, arm: Arm, score: str) -> ArmScore | None:
        """Return a score over seeds, or None if the method was not run or the score has no rows."""
        return self._estimates.get((arm, score))

    def gap(self, arm: Arm, method: str, score: str) -> Measured | None:
        """Return an arm's score less that of another method on its backbone, if both have one."""
        ours, theirs = self.get(arm, score), self.get(arm._replace(method=method), score)
        return ours.minus(theirs) if ours and theirs and arm.method != method else None
