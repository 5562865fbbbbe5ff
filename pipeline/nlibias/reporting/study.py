"""All that the report is made from."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from nlibias.runtime import paths
from nlibias.study.lineup import Lineup
from nlibias.study.results import Arm, Results
from nlibias.study.score_names import prefix
from nlibias.study.settings import Settings

HEX_WEIGHT = 0.3  # of the bag of words' loss, in Zhou and Bansal
_SET_NAMES = {"snli": "SNLI", paths.MATCHED: "MNLI matched", paths.MISMATCHED: "MNLI mismatched"}
Published = tuple[float, float | None]  # mean and standard deviation, in the paper's units


@cache
def _published() -> dict[tuple[str, Arm, str], Published]:
    table = pd.read_csv(Path(__file__).with_name("published.csv"))
    return {
        (row.table, Arm(row.backbone, row.method), row.score): (
            row.published,
            None if pd.isna(row.published_sd) else row.published_sd,
        )
        for row in table.itertuples()
    }


@dataclass(frozen=True)
class Study:
    settings: Settings
    results: Results
    statistics: dict[str, Any]
    subsets: dict[str, dict[str, int]]  # for each method: rows, removed, added, repeats
    collapsed: dict[str, list[str]]  # for each run, the test sets on which it gave one label
    backbones: dict[str, dict[str, Any]]  # of each one's baseline: `labels` and `origin`
    confidence: pd.DataFrame
    explanations: dict[str, Any] | None  # a partial report has none
    departures: list[str]  # how the set-up differs from the papers'
    gaps: dict[paths.Run, str] = field(default_factory=dict)  # why a run has no scores
    histories: pd.DataFrame = field(default_factory=pd.DataFrame)  # of each run's training
    commit: str | None = None  # in words

    @cached_property
    def lineup(self) -> Lineup:
        """The arms with scores, and those with gaps."""
        return Lineup(self.settings, None if self.gaps else self.results.arms)

    @property
    def train(self) -> str:
        return self.settings.splits.train

    @property
    def main(self) -> str:
        """How the scores of the test split begin: `mnli`, unless params.yaml names another."""
        return prefix(self.settings.splits.test)

    @property
    def dev(self) -> str:
        return prefix(self.settings.splits.dev)

    @property
    def main_name(self) -> str:
        return "MNLI" if self.main == "mnli" else self.main

    def set_name(self, test_set: str) -> str:
        return _SET_NAMES.get(test_set, test_set)

    def is_left_out(self, score: str) -> bool:
        """Whether its set is one that this study's data cannot give."""
        return score.startswith(tuple(self.statistics.get("left_out", ())))

    @property
    def overlap_scores(self) -> str:
        """How the scores of the overlap set begin."""
        return prefix(self.settings.overlap_set)

    @property
    def overlap_name(self) -> str:
        return self.set_name(self.settings.overlap_set)

    @property
    def own_test_sets(self) -> list[str]:
        scored = self.settings.test_sets
        return [
            name for name in self.settings.datasets if name in scored and name not in paths.STANDARD
        ]

    def behind(self, scores: Iterable[str]) -> tuple[str, ...]:
        """The tables of pairs that these scores rest on: the training set, and their test sets."""
        known = self.results.test_sets
        return (self.train, *dict.fromkeys(known[score] for score in scores if score in known))

    @property
    def behind_overlap(self) -> tuple[str, ...]:
        return self.train, self.settings.overlap_set

    @property
    def origins(self) -> dict[str, dict[str, Any]]:
        """For each backbone that came fine-tuned: its `model`, and its baseline's `steps` here."""
        return {
            name: {"model": self.settings.transformers[name].model, **facts["origin"]}
            for name, facts in self.backbones.items()
            if facts["origin"]
        }

    def published(self, table: str, arm: Arm, score: str) -> Published | None:
        """A number from a table of Rajaee et al. 2022 or Zhou and Bansal 2020, such as `zhou_4`."""
        method = arm.method
        if self.bow_weight(method) == HEX_WEIGHT and self.settings.row_kinds[method].kind == "all":
            method = "hex"
        return _published().get((table, Arm(self.in_papers(arm), method), score))

    def bow_weight(self, method: str) -> float | None:
        """None for a method that is not HEX."""
        if method not in self.settings.methods or self.settings.method(method).objective != "hex":
            return None
        return float(self.settings.method(method).options.get("bow_weight", HEX_WEIGHT))

    def label(self, method: str) -> str:
        """A method's name in a table or legend."""
        weight = self.bow_weight(method)
        return method if weight is None else f"{method} (weight {weight:g})"

    def gap(self, arm: Arm) -> str:
        """What a table says beside an arm that lacks some of its runs, or all."""
        reasons = [reason for run, reason in self.gaps.items() if run[:2] == arm]
        if done := self.results.seeds.get(arm):
            return f" (gap: {done} of {done + len(reasons)} seeds)" if reasons else ""
        return f" (gap: {reasons[0]})"

    def row_label(self, arm: Arm) -> str:
        return self.label(arm.method) + self.gap(arm)

    def about_intervals(self, arms: list[Arm]) -> str:
        """What the intervals of single arms cover."""
        single = [arm for arm in arms if self.results.seeds.get(arm, 1) == 1]
        if len(single) == len(arms):
            return "With one seed, the 95% intervals cover the rows only, not the luck of training."
        names = ", ".join(map(str, single)) if len(single) <= 4 else "a method with one seed"
        but = f" For {names} they cover the rows only." if single else ""
        return f"The 95% intervals cover the rows and, by a t distribution, the seeds.{but}"

    def in_papers(self, arm: Arm) -> str:
        """The papers' backbone that it stands beside: BERT, for a transformer of another name."""
        is_other = arm.backbone in self.settings.transformers and arm.backbone != "roberta"
        return "bert" if is_other else arm.backbone

    @property
    def published_caveat(self) -> str:
        if not self.departures:
            return "Published numbers are the paper's, for the same set-up."
        others = {arm.backbone for arm in self.results.arms if self.in_papers(arm) != arm.backbone}
        return (
            "Published numbers are the paper's, and this run is not its set-up: it differs in "
            f"{', '.join(self.departures)}."
        ) + (f" Beside {', '.join(sorted(others))} they are BERT-base's." if others else "")

    def finished(self, arms: list[Arm]) -> list[Arm]:
        return [arm for arm in arms if arm in self.results.seeds]

    def arms(self, *groups: str, transformers: bool | None = None) -> list[Arm]:
        return self.finished(self.lineup.arms(*groups, transformers=transformers))

    def baselines(self) -> list[Arm]:
        """The baselines; or, in a run without any, the first arm."""
        return self.arms("baseline") or self.results.arms[:1]
