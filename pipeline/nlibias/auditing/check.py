"""What a check is. A check is one question that an audit asks, from measurement to sentences.

To add one, put a module in `auditing/checks/` with a `Record` of the keys that it adds to
audit.json, and a subclass of `Check`. The audit finds it there. `checks/duplicates.py` is a short
example.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import pandas as pd

from nlibias.auditing.audited_systems import AuditedSystem
from nlibias.auditing.record import ChoiceRow, DatasetScores, Documents, Ends, Finding
from nlibias.auditing.test_sets import TestSet
from nlibias.auditing.wording import cell_title
from nlibias.core.answers import Mask, is_collapsed, is_entailed, is_three_way
from nlibias.core.labels import BINARY
from nlibias.core.words import BINS, DOCUMENT_RULE
from nlibias.render.document import Block
from nlibias.runtime.plugins import find_class, module_names
from nlibias.runtime.records import Record
from nlibias.scoring import slices
from nlibias.scoring.calibration import SystemRecord
from nlibias.scoring.cells import ranked_cells_of, worst_cell
from nlibias.scoring.estimates import Key, Scores
from nlibias.scoring.scorer import Rules, score
from nlibias.scoring.slices import ACCURACY, AUC, BALANCED, BINARY_ACCURACY, BY_LABEL, Slice

PACKAGE = "nlibias.auditing.checks"
Measured = TypeVar("Measured", bound=Record)


@dataclass
class Case:
    """What a check is asked about: one system on one test set, or that test set alone."""

    test_set: TestSet
    position: int  # of its system among `systems`
    systems: Sequence[AuditedSystem]  # all of the audit's, which may be none
    test_sets: Sequence[TestSet]  # all of the audit's

    @property
    def system(self) -> AuditedSystem:
        return self.systems[self.position]

    @property
    def is_graded(self) -> bool:
        """Whether there are both a system's answers and gold labels to hold them to."""
        return bool(self.systems) and self.test_set.pairs.labelled

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The pairs that have a prediction; without a system, all of them."""
        return self.system.answered(self.test_set) if self.systems else self.test_set.frame

    @cached_property
    def answers(self) -> pd.DataFrame:
        """The system's answers to `pairs`."""
        every = self.system.answers[self.test_set.name]
        return every if len(every) == len(self.pairs) else every.loc[self.pairs.index]

    @property
    def answers_of_first(self) -> pd.DataFrame:
        """The answers to `pairs` of the audit's first system, with which others are compared."""
        return self.systems[0].answers[self.test_set.name].loc[self.pairs.index]

    @cached_property
    def distinct(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The pairs and their answers, without the rows that repeat an earlier pair."""
        first = self.test_set.is_first[self.pairs.index]
        if first.all():
            return self.pairs, self.answers
        return self.pairs[first], self.answers[first]

    def rows_where(self, title: str, mask: Mask) -> "RowSet":
        """Return the set of those `pairs` that a mask selects."""
        return RowSet(title, self.pairs.index[mask])

    def cell_sets(self, heading: str, parts: Iterable[Slice]) -> Iterator["RowSet"]:
        """Yield the rows of each slice with each gold label; without labels, all of its rows."""
        entailed = is_entailed(self.pairs)
        sides: dict[str | None, Any] = dict(zip(BINARY, (entailed, ~entailed), strict=True))
        for part in parts:
            for label, side in (sides if self.test_set.pairs.labelled else {None: True}).items():
                yield self.rows_where(cell_title(heading, part.name, label), part.rows & side)

    def score(self, wanted: Iterable[Slice]) -> Scores:
        """Score slices of `graded_pairs`. Without a system, this only counts their rows."""
        answers, pairs = self.answers if self.is_graded else None, self.graded_pairs
        return score(pairs, [answers], wanted, Rules(), self.test_set.repeats(pairs))[0]

    @property
    def graded_pairs(self) -> pd.DataFrame:
        """The same as `pairs`, but empty without gold labels, since no row then has a cell."""
        return self.pairs if self.test_set.pairs.labelled else self.pairs.head(0)

    @cached_property
    def scores(self) -> DatasetScores:
        """The scores that every audit has. Each check's own are added to them as it runs."""
        read, pairs = self.test_set.pairs, self.graded_pairs
        whole = slices.whole(pairs, ACCURACY, BINARY_ACCURACY, BY_LABEL, BALANCED, AUC)
        table = self.score([whole, *slices.bins(pairs)])
        accuracy, balanced = table[Key(ACCURACY)], table[Key(BALANCED)]
        missing, sizes = len(read.frame) - len(self.pairs), self.pairs["bin"].value_counts()
        return DatasetScores(
            rows=len(self.pairs),
            dropped=read.dropped | ({"no prediction": missing} if missing else {}),
            missing=missing,
            unscored=read.unscored,
            accuracy=accuracy.value,
            accuracy_binary=table[Key(BINARY_ACCURACY)].value,
            balanced_accuracy=balanced.value,
            auc=table[Key(AUC)].value,
            intervals={
                "accuracy": Ends(low=accuracy.low, high=accuracy.high),
                "balanced_accuracy": Ends(low=balanced.low, high=balanced.high),
            },
            three_way=is_three_way(pairs, self.answers) if self.is_graded else None,
            collapsed=is_collapsed(self.answers) if self.is_graded else None,
            worst_cell=worst_cell(table),
            overlap=ranked_cells_of(table, slices.BIN),
            bins={name: int(sizes.get(name, 0)) for name in BINS},
            labelled=read.labelled,
            rule_generated=self.test_set.generated,
            sha256=read.table.sha256,
            pairs_sha256=self.test_set.pairs_hash,
            documents=Documents(rows=read.documents, rule=DOCUMENT_RULE),
            notes=read.notes,
        )


@dataclass(frozen=True)
class Shown:
    """What a check draws its part of the page from: one system on one test set, as stored."""

    scores: DatasetScores
    system: SystemRecord | None
    everyone: Mapping[str, DatasetScores]  # by system, the first one first

    @property
    def is_first(self) -> bool:
        return self.system is None or self.system.name == next(iter(self.everyone))

    def of_everyone(self, kind: type[Measured]) -> dict[str, Measured]:
        """Return a check's keys for each system that has them, for a table of all of them."""
        parts = {name: scores.part(kind) for name, scores in self.everyone.items()}
        return {name: part for name, part in parts.items() if part is not None}


class RowSet(NamedTuple):
    """Rows that the page lists on a click. A finding, bar or table entry names it by its title."""

    title: str
    rows: pd.Index  # labels of the index of `Case.pairs`
    is_extra: bool = False  # then they are labels of the check's `extra_pairs`
    is_three_way: bool = False  # neutral for a contradiction, or the reverse, is then a mistake too


class Check(Generic[Measured]):
    """A check needs `record` and `measure`. By default it always applies, and adds nothing else."""

    record: type[Measured]
    position: ClassVar[int] = 100  # checks with lower numbers come earlier in a report

    @property
    def name(self) -> str:
        """The name of its module."""
        return type(self).__module__.rpartition(".")[2]

    def extra_pairs(self, test_set: TestSet) -> pd.DataFrame | None:
        """Return further pairs that a model must answer. `extra_answers` then gives both back."""
        return None

    def extra_segmentation(self, test_set: TestSet) -> Mapping[str, str]:
        """Return the `claims` and `evidence` with which `extra_pairs` are asked, if not as usual.

        Then only the first model is asked, and only if nothing else says how it reads.
        """
        return {}

    def extra_answers(self, case: Case) -> tuple[pd.DataFrame, pd.DataFrame] | None:
        """Return `extra_pairs` and their answers. Stored predictions have none."""
        return case.system.extra.get((case.test_set.name, self.name))

    def applies(self, case: Case) -> bool:
        return True

    def measure(self, case: Case) -> Measured:
        raise NotImplementedError

    def findings(self, found: Measured, case: Case) -> Iterable[Finding]:
        """Say what the measurement shows. A part that could not be measured says why."""
        return ()

    def findings_on_rival(self, found: Measured, case: Case) -> Iterable[Finding]:
        """Say the little that a report tells of a system after the first, and name that system."""
        return ()

    def show(self, found: Measured, shown: Shown) -> Iterable[Block]:
        """Return its part of the page. The terminal also shows each table that `is_key`."""
        return ()

    def row_sets(self, found: Measured, case: Case) -> Iterable[RowSet]:
        """Return the rows behind its findings and its tables' entries."""
        return ()

    def columns(self, found: Measured, case: Case) -> Mapping[str, pd.Series]:
        """Return further columns for predictions.parquet."""
        return {}

    def fill(self, row: ChoiceRow, found: Measured, case: Case) -> None:
        """Add its figures to a system's row in the table that sets several side by side."""


def all_checks() -> list[Check[Any]]:
    """Return one of each check, in the order of the report."""
    checks = (find_class(PACKAGE, name, Check, "check")() for name in module_names(PACKAGE))
    return sorted(checks, key=lambda check: check.position)
