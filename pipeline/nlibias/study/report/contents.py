"""All that the report is made from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from nlibias.core.labels import ENTAILMENT
from nlibias.render.table import Table
from nlibias.runtime import paths
from nlibias.study.folder.runs import RunRecord
from nlibias.study.params.data_kinds import REAL
from nlibias.study.params.settings import Settings
from nlibias.study.scores.lineup import HEX_OBJECTIVES, Lineup
from nlibias.study.scores.results import Arm, Results
from nlibias.study.scores.score_names import prefix
from nlibias.study.scores.stand_ins import StandIns

HEX_WEIGHT = 0.3  # of the bag of words' loss, in Zhou and Bansal
_SET_NAMES = {
    paths.MATCHED: "MNLI matched",
    paths.MISMATCHED: "MNLI mismatched",
    "snli": "SNLI",
    "hans": "HANS",
    "wanli": "WANLI",
    "cwb_bal": "CWB Bal",
    "wob_bal": "WOB Bal",
    "cwb_stress": "Stress*",
    "wob_stress": "WOB Stress",
}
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


@cache
def _published_backbones() -> dict[str, set[str]]:
    """Return each published table's backbones, in the order of the papers."""
    found: dict[str, set[str]] = {}
    for table, arm, _ in _published():
        found.setdefault(table, set()).add(arm.backbone)
    return found


def published_arms(table: str) -> set[Arm]:
    """Return the models in one of the papers' tables."""
    return {arm for name, arm, _ in _published() if name == table}


@dataclass(frozen=True)
class Study:
    settings: Settings
    results: Results
    statistics: dict[str, Any]
    subsets: dict[str, dict[str, int]]  # for each method: rows, removed, added, repeats
    collapsed: dict[str, list[str]]  # for each run, the test sets on which it gave one label
    backbones: dict[str, dict[str, Any]]  # of each one's baseline: `labels` and `origin`
    confidence: pd.DataFrame
    explanations: dict[str, Any] | None  # None if LIME has not been run
    departures: list[str]  # how the set-up differs from the papers'
    gaps: dict[paths.Run, str] = field(default_factory=dict)  # why a run has no scores
    histories: pd.DataFrame = field(default_factory=pd.DataFrame)  # of each run's training
    commit: str | None = None  # in words
    curves: pd.DataFrame = field(default_factory=pd.DataFrame)  # of a moved threshold
    # If it was read from a study's folder: that folder's name, its runs, and what is amiss there.
    folder: str | None = None
    records: Sequence[RunRecord] = ()
    cautions: Sequence[str] = ()

    @cached_property
    def lineup(self) -> Lineup:
        """The arms with scores, and those with gaps."""
        if not self.gaps:
            return Lineup(self.settings, self.results.arms)
        wanted = {*self.results.arms, *(Arm(*run[:2]) for run in self.gaps)}
        listed = [arm for arm in Lineup(self.settings).all if arm in wanted]
        backbones = list(self.settings.backbones)
        arms = sorted(listed + self.results.arms, key=lambda arm: backbones.index(arm.backbone))
        return Lineup(self.settings, arms)

    @cached_property
    def stand_ins(self) -> StandIns:
        return StandIns(self.settings)

    @cached_property
    def _real_sets(self) -> set[str]:
        settings = self.settings
        tables = {*settings.datasets, *settings.test_sets}
        return {name for name in tables if settings.kind_of(name) == REAL}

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
        return self.set_name(self.settings.splits.test).removesuffix(" matched")

    def set_name(self, test_set: str) -> str:
        """Return what a table calls a set. A generated one never has the name of a real one."""
        return self.stand_ins.sets.get(test_set) or _SET_NAMES.get(test_set, test_set)

    def label_name(self, label: str) -> str:
        """Return what the task calls entailment, or all its other labels together."""
        labels = self.settings.task.labels.items()
        names = [name for name, gold in labels if (gold == ENTAILMENT) == (label == ENTAILMENT)]
        return " or ".join(names) or label

    def rows_labelled(self, label: str) -> str:
        return f"“{self.label_name(label)}” pairs" if self.settings.task.labels else f"{label}s"

    def with_set_names(self, text: str) -> str:
        """Fill each of `{main}`, `{hans}`, `{cwb_bal}` and so on with what that set is called."""
        return text.format(
            main=self.main_name, **{name: self.set_name(name) for name in _SET_NAMES}
        )

    def is_left_out(self, score: str, arms: Sequence[Arm] = ()) -> bool:
        """Return whether the data cannot give a score's test set, or no arm is scored on it."""
        unscored = [
            prefix(name)
            for name in self.settings.test_sets
            if arms and all(self.settings.sample_size(arm.backbone, name) == 0 for arm in arms)
        ]
        if self.settings.has_own_task:
            unscored += [name for name in ("hans", "wanli") if name not in self.settings.test_sets]
        return f"{score}_".startswith(
            tuple(f"{name}_" for name in (*self.statistics.get("left_out", ()), *unscored))
        )

    @property
    def overlap_scores(self) -> str:
        """How the scores of the overlap set begin."""
        return prefix(self.settings.overlap_set)

    @property
    def overlap_name(self) -> str:
        return self.set_name(self.settings.overlap_set)

    def source_datasets(self, scores: Iterable[str]) -> tuple[str, ...]:
        """Return the tables that these scores rest on: the training set and their test sets."""
        known = self.results.test_sets
        return (self.train, *dict.fromkeys(known[score] for score in scores if score in known))

    def is_real(self, scores: Iterable[str] = ()) -> bool:
        """Return whether the training set and the test sets of these scores are real data."""
        return self._real_sets.issuperset(self.source_datasets(scores))

    @property
    def overlap_datasets(self) -> tuple[str, ...]:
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
        """Return a number from one of the papers' tables, such as `zhou_4`.

        There is none for another task, or for a score whose training set or test set is generated.
        """
        if self.settings.has_own_task or not self.is_real([score]):
            return None
        return _published().get((table, self.published_arm(table, arm), score))

    def published_arm(self, table: str, arm: Arm) -> Arm:
        """Return the name that one of the papers' tables would have for an arm."""
        method = arm.method
        if self.lineup.group(arm) == "hex" and self.settings.row_kinds[method].kind == "all":
            is_papers = self.bow_weight(method) == HEX_WEIGHT or self.lineup.is_papers(method)
            method = "hex" if is_papers else method
        return Arm(self.in_papers(table, arm), method)

    def published_together(self, arms: list[Arm], score: str) -> list[float] | None:
        """Return one backbone's scores as fractions, from the first table that has them all."""
        if not set(arms) <= set(self.lineup.all):
            return None
        first, tables = arms[0], _published_backbones()
        for table in sorted(tables, key=lambda name: self.in_papers(name, first) != first.backbone):
            if all(numbers := [self.published(table, arm, score) for arm in arms]):
                return [number[0] / 100 for number in numbers if number]
        return None

    def bow_weight(self, method: str) -> float | None:
        """Return the weight of HEX's bag of words, or None for any other method."""
        is_known = method in self.settings.methods or method in self.settings.in_batches
        if not is_known or self.settings.method(method).objective not in HEX_OBJECTIVES:
            return None
        return float(self.settings.method(method).options.get("bow_weight", HEX_WEIGHT))

    def label(self, method: str) -> str:
        """Return a method's name in a table or legend."""
        weight = self.bow_weight(method)
        return method if weight in (None, HEX_WEIGHT) else f"{method} (weight {weight:g})"

    def gap(self, arm: Arm) -> str:
        """Return what a table says beside an arm that lacks some of its runs, or all."""
        reasons = [reason for run, reason in self.gaps.items() if run[:2] == arm]
        if done := self.results.seeds.get(arm):
            return f" (gap: {done} of {done + len(reasons)} seeds)" if reasons else ""
        return f" (gap: {reasons[0]})"

    def row_label(self, arm: Arm) -> str:
        return self.label(arm.method) + self.gap(arm)

    def about_intervals(self, arms: list[Arm]) -> str:
        """Return what the intervals of single arms cover."""
        single = [arm for arm in arms if self.results.seeds.get(arm, 1) == 1]
        if len(single) == len(arms):
            return "With one seed, the 95% intervals cover the rows only, not the luck of training."
        names = ", ".join(map(str, single)) if len(single) <= 4 else "a method with one seed"
        but = f" For {names} they cover the rows only." if single else ""
        return f"The 95% intervals cover the rows and, by a t distribution, the seeds.{but}"

    @property
    def about_batches(self) -> str:
        """Explain the names of the methods that `batch_scoring` adds."""
        sentences = [
            f"A name that ends in _{name} is the same model, scored as the authors' code scores "
            f"it: with the statistics of each test batch of {way.size} rows, "
            + ("which are sorted by their gold labels." if way.by_label else "drawn at random.")
            for name, way in self.settings.batch_scoring.items()
        ]
        return " ".join([*sentences, "Without such an ending, a model answers each row alone."])

    def in_papers(self, table: str, arm: Arm) -> str:
        """Return the backbone of a published table that an arm stands beside."""
        if arm.backbone in _published_backbones().get(table, ()):
            return arm.backbone
        if arm.backbone in self.settings.transformers:
            return arm.backbone if arm.backbone == "roberta" else "bert"
        return "bilstm" if arm.backbone == "bilstm2" else arm.backbone

    def published_caveat(self, table: str, arms: list[Arm]) -> str:
        """Say how these arms differ from the models whose published numbers stand beside them."""
        if not self.departures:
            return "Published numbers are the paper's, for the same set-up."
        sentences = [
            "Published numbers are the paper's, and this run is not its set-up: it differs in "
            f"{', '.join(self.departures)}."
        ]
        for theirs, name in (("bert", "BERT-base"), ("bilstm", "the three-layer BiLSTM")):
            ours = {arm.backbone for arm in arms if self.in_papers(table, arm) == theirs} - {theirs}
            if ours and theirs in _published_backbones().get(table, ()):
                but = ", except in Table 4" if theirs == "bilstm" else ""
                sentences.append(f"Beside {', '.join(sorted(ours))} they are {name}'s{but}.")
        return " ".join(sentences)

    def finished(self, arms: list[Arm]) -> list[Arm]:
        return [arm for arm in arms if arm in self.results.seeds]

    def baselines(self) -> list[Arm]:
        """Return the baselines; or, in a run without any, the first arm."""
        return self.finished(self.lineup.arms("baseline")) or self.results.arms[:1]

    def with_cells(self, arms: list[Arm]) -> list[Arm]:
        """Return the arms that are scored on the overlap set, which other code's may not be."""
        score = f"{self.overlap_scores}_worst_cell"
        return [arm for arm in arms if self.results.get(arm, score)] or arms[:1]


@dataclass(kw_only=True)
class ReportTable(Table):
    """A table of the report, which is also written as a CSV file."""

    sources: tuple[str, ...]  # the tables of pairs that it rests on
    for_csv: list[dict[str, Any]] = field(default_factory=list)  # its numbers, for programs

    def to_csv(self, data_kind: str) -> str:
        frame = pd.DataFrame(self.for_csv).map(spreadsheet).convert_dtypes()
        frame.insert(0, "data", data_kind)
        return frame.to_csv(index=False, float_format="%.6g", lineterminator="\n")


def spreadsheet(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula; an apostrophe makes it text."""
    formula = isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@")
    return f"'{value}" if formula else value
