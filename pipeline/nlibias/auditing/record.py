"""The content of audit.json. docs/auditing.md describes it for users.

Each check declares the keys that it adds to a test set's scores in its own module.
"""

import math
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

from pydantic import ConfigDict, Field, PrivateAttr, ValidationError

from nlibias.runtime.errors import InputError
from nlibias.runtime.records import Record, read_record
from nlibias.scoring.calibration import SystemRecord
from nlibias.scoring.cells import Cell, RankedCells

Part = TypeVar("Part", bound=Record)


class Finding(Record):
    """One sentence of the report."""

    dataset: str = ""  # the audit fills this in
    kind: Literal["bias", "result", "warning"]
    text: str
    bias: str | None = None  # which bias it names, if its kind is "bias"
    skill: str | None = None  # the skill that it finds weak
    edit: str | None = None  # the edit of a copied sentence that the system fails on
    harm: int | None = None  # of a fault: about how many wrong answers it accounts for
    headline: bool = False  # the report opens with it
    checked: bool = True  # False if it only says why a check could not run
    cleared: bool = False  # it says that a shortcut was tested for, and not found
    quotes: str = Field(default="", exclude=True)  # the end of `text`, which may quote the data
    rows: str = Field(default="", exclude=True)  # the title of the `RowSet` that it is about
    remedy: dict[str, str] = Field(default={}, exclude=True)  # arguments of `audit` to try

    @property
    def is_fault(self) -> bool:
        return not self.headline and (self.kind != "result" or self.harm is not None)

    @property
    def urgency(self) -> tuple[bool, bool, bool, float]:
        """A key that sorts findings for a reader.

        A warning whose harm has no number leads the faults, since it puts every score in doubt.
        """
        unknown = math.inf if self.kind == "warning" else 0
        harm = unknown if self.harm is None else self.harm
        return not self.headline, not self.checked, not self.is_fault, -harm * self.is_fault


class Ends(Record):
    """The ends of a 95% interval."""

    low: float | None
    high: float | None


class Documents(Record):
    rows: int  # whose premises are long enough for overlap to be measured by `rule`
    rule: str


class DatasetScores(Record):
    """One system on one test set. With no system or no labels, it counts rows and has no scores.

    The fields here are those of every audit. The checks add further keys, which `part` returns.
    """

    model_config = ConfigDict(extra="allow")

    rows: int  # that have a prediction
    dropped: dict[str, int]  # rows that were left out, by the reason
    missing: int  # rows without a prediction
    unscored: dict[str, int] = Field(default_factory=dict)  # rows without a text, by gold label
    accuracy: float | None  # on three labels if `three_way`, else on two
    accuracy_binary: float | None
    balanced_accuracy: float | None
    auc: float | None
    intervals: dict[str, Ends]  # of `accuracy` and `balanced_accuracy`
    three_way: bool | None
    collapsed: bool | None  # whether it gives one label to every pair
    worst_cell: Cell | None
    overlap: dict[str, RankedCells]  # by bin
    bins: dict[str, int]  # the rows in each
    labelled: bool
    rule_generated: bool
    sha256: str  # of the file
    pairs_sha256: str  # of its pairs and labels, in any order
    documents: Documents
    notes: list[str]  # what the reader had to assume

    added_later: ClassVar = {"auc": None}

    _parts: dict[type[Record], Any] = PrivateAttr(default_factory=dict)

    def add(self, part: Record) -> None:
        """Take in the keys that a check has measured."""
        assert self.model_extra is not None
        self._parts[type(part)] = part
        self.model_extra.update(part.as_json())

    def part(self, kind: type[Part]) -> Part | None:
        """Return a check's keys in their typed form, or None if that check did not run."""
        if kind not in self._parts and kind.model_fields.keys() & (self.model_extra or {}).keys():
            self._parts[kind] = kind.model_validate(self.model_extra)
        return self._parts.get(kind)


class Comparison(Record):
    """A system after the first."""

    system: SystemRecord
    datasets: dict[str, DatasetScores]


class RowPlace(Record):
    """Where a user finds a row in their file."""

    place: str  # such as "row 12"
    id: str | None

    @property
    def name(self) -> str:
        return self.place if self.id is None else f"id {self.id[:60]}"


class LostRow(RowPlace):
    """A row that the baseline had right, and this system has wrong."""

    premise: str
    hypothesis: str
    label: str
    before: str
    after: str | None


class Loss(Record):
    """A score that fell from the baseline by more than chance."""

    name: str
    n: int
    p: float  # corrected for the number of scores that were tested
    rows: list[LostRow]
    before: float
    after: float
    newly_wrong: int | None = None  # an audit.json alone does not say which rows were right
    newly_right: int | None = None


class Fall(Record):
    """The largest fall from the baseline that the rows do not rule out."""

    score: str
    value: float
    margin: float  # how large it may be


class LabelFall(Record):
    """The largest fall on one gold label that its rows do not rule out."""

    label: str
    n: int
    before: float
    after: float
    value: float
    margin: float
    failed: bool  # the fall is clear, and may be over the margin


class Verdict(Record):
    """One gate on one test set."""

    gate: str
    dataset: str
    value: float | None  # None if there were too few rows to measure it
    limit: float
    passed: bool
    detail: str
    worse: list[Loss] | None = None  # these three are for a gate with a baseline
    largest_fall: Fall | None = None
    label_falls: list[LabelFall] | None = None


class Fault(Record):
    value: float
    named: bool  # whether it is clear enough for a finding to name it


class ChoiceRow(Record):
    """One system in the table that sets several side by side."""

    name: str
    top_1: float | None
    accuracy: float | None
    balanced_accuracy: float | None
    auc: float | None
    missing: int
    accuracy_binary: float | None
    three_way: bool | None
    worst_cell: float | None
    accepted: float | None
    biases: dict[str, Fault]  # the accuracy that is lost where each shortcut misleads
    edits: dict[str, Fault]  # the share that is wrong
    true_accepted: float | None = None
    false_passed: float | None = None
    pairs_per_second: float | None
    parameters: int | None


class AuditRecord(Record):
    format: int
    system: SystemRecord | None  # the first, or None if the data was audited alone
    passed: bool
    gates: list[Verdict]
    findings: list[Finding]
    notes: list[str]
    datasets: dict[str, DatasetScores]  # the first system's
    comparisons: dict[str, Comparison]
    # By test set, if there are several systems.
    choice: dict[str, list[ChoiceRow]] = Field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(read_record(path, "audit", "datasets"))
        except ValidationError as error:
            key = ".".join(map(str, error.errors()[0]["loc"]))
            raise InputError(
                f"{path} is damaged at the key {key}. Audit that model again to write it."
            ) from None
