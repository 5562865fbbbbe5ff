"""Scores over seeds: what `evaluate` stores and the report reads."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from nlibias.runtime.errors import InputError
from nlibias.runtime.paths import Run
from nlibias.scoring.estimates import Accuracy
from nlibias.scoring.seeds import Measured, Seeded, combine, contrast_terms, with_seeds
from nlibias.study.scores.score_names import NamedScores
from nlibias.study.scores.stand_ins import StandIns

KEY = ["backbone", "method", "score"]
# By each run's name, the model whose luck in training it shares: its parent, or else itself. It is
# None for a model that took no step.
Lineages = Mapping[str, str | None]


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
        return with_seeds([(1, self.seeded)], self.below, self.above)

    def as_accuracy(self) -> Accuracy:
        value, low, high, _ = self.interval
        return Accuracy(n=self.n, accuracy=value, low=low, high=high)

    def minus(self, other: "ArmScore") -> Measured:
        return combine(contrast_terms(self.seeded, other.seeded))


def tabulate(
    scores: Iterable[tuple[str, Sequence[Run], NamedScores]],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a row for each run and score, and a row of replicates for each that has a value.

    `scores` has a test set, some runs that answered the same rows of it, and their scores.
    """
    rows, replicates, owners = [], [], dict[str, str]()
    for test_set, runs, named in scores:
        for name, estimate in named.items():
            if owners.setdefault(name, test_set) != test_set:
                raise InputError(
                    f"The test sets {owners[name]} and {test_set} both have a score named "
                    f"{name}. Rename yours in `datasets`."
                )
            for run, score in zip(runs, estimate, strict=True):
                numbers = {key: getattr(score, key) for key in ("n", "value", "low", "high")}
                numbers["cell"] = score.cell and f"{score.cell.name} {score.cell.label}"
                rows.append({**run._asdict(), "test_set": test_set, "score": name, **numbers})
                if score.replicates is not None:
                    resampled = score.replicates.astype(np.float32)
                    replicates.append((*run, name, resampled, score.units))
    columns = [*Run._fields, "score", "replicates", "units"]
    return pd.DataFrame(rows), pd.DataFrame(replicates, columns=columns)


def renamed(
    scores: pd.DataFrame, test_set: Callable[[str], str], score: Callable[[str], str]
) -> pd.DataFrame:
    """Return the table of scores with other names for its test sets and scores."""
    return scores.assign(
        test_set=scores["test_set"].map(cache(test_set)), score=scores["score"].map(cache(score))
    )


class Results:
    def __init__(
        self, scores: pd.DataFrame, replicates: pd.DataFrame, lineages: Lineages | None = None
    ) -> None:
        """A run that is not in `lineages` was trained independently of every other."""
        self.scores = scores
        self.test_sets = dict(zip(scores["score"], scores["test_set"], strict=True))  # by score
        # The seeds of an arm that are one and the same model count once.
        counted: dict[Arm, dict[str | None, int]] = {}
        for values in scores[list(Run._fields)].drop_duplicates().itertuples(index=False):
            run = Run(*values)
            lineage = (lineages or {}).get(str(run), str(run))
            counted.setdefault(Arm(*run[:2]), {}).setdefault(lineage, run.seed)
        self.seeds = {arm: len(seeds) for arm, seeds in counted.items()}

        if "units" not in replicates:  # release 0.2 did not store them
            replicates = replicates.assign(units=np.inf)
        # Up to release 0.3 an arm's replicates were stored as one mean, which stands for each seed.
        key = [*KEY, "seed"] if "seed" in replicates else KEY
        table = scores.merge(replicates, on=key)
        numbers = table[["n", "value", "low", "high", "units"]].to_numpy(dtype=float)
        seeds, drawn = table["seed"].to_numpy(), table["replicates"].to_numpy()
        self._estimates = {}
        for (backbone, method, name), rows in table.groupby(KEY).indices.items():
            arm, row_of = Arm(backbone, method), dict(zip(seeds[rows], rows, strict=True))
            kept = {key: row_of[seed] for key, seed in counted[arm].items() if seed in row_of}
            n, values, low, high, units = numbers[list(kept.values())].T
            resampled = np.stack(list(drawn[list(kept.values())]))
            trained = tuple(map(str, kept)) if any(kept) else ()
            self._estimates[arm, name] = ArmScore(
                Seeded(int(n.min()), values, resampled, trained, units.min()),
                float((values - low).mean()),
                float((high - values).mean()),
            )

    @classmethod
    def read(
        cls, scores: Path | IO, replicates: Path | IO, names: StandIns, lineages: Lineages
    ) -> "Results":
        table = pd.read_csv(scores, keep_default_na=False, na_values=[""])
        table = renamed(table, names.internal_set, names.internal)
        return cls(table, pd.read_parquet(replicates), lineages)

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
