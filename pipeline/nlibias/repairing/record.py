"""The content of repair.json. docs/repair.md describes it for users."""

from pathlib import Path
from typing import Generic, Literal, Self, TypeVar

from pydantic import Field

from nlibias.core.labels import NON_ENTAILMENT
from nlibias.runtime.records import Record, read_record
from nlibias.scoring.calibration import ChangedClaims, SegmentationTried
from nlibias.scoring.cells import Cell, RankedCells
from nlibias.scoring.estimates import Difference
from nlibias.scoring.shift import Shift

Value = TypeVar("Value")
Role = Literal["held_out", "edits", "test"]


class Original(Record):
    name: str
    revision: str | None
    labels: list[str]


class File(Record):
    name: str
    rows: int
    pairs_sha256: str  # of its pairs and labels, in order


class Teacher(Record):
    name: str
    revision: str | None
    labelled: int  # of the user's pairs that had no label
    recombined: int  # further pairs, made from the user's texts


class Trained(Record):
    rows: int
    edits: dict[str, int]  # how many of the rows each edit made
    steps: int
    learning_rate: float
    batch_size: int


class Kept(Record):
    """What became of the answers to the `--keep` pairs."""

    n: int
    changed: int
    sure: int  # pairs on which the original was sure
    sure_changed: int
    accuracy: float | None  # on those that have labels


class Candidate(Record):
    """Some weights that were tried on the held-out pairs."""

    name: str
    accuracy: float
    worst_cell: Cell
    keep: Kept | None
    refused: str | None  # why they could not be chosen
    # The rest are there unless the aim was a budget alone.
    intercept: float | None = None  # what was added to the entailment logit to keep to the aim
    true_accepted: float | None = None
    false_passed: float | None = None
    at_equal_rate: float | None = None  # true claims accepted at the rate that chose the weights


class Measures(Record, Generic[Value]):
    entailment: Value  # the share of true claims accepted
    non_entailment: Value = Field(
        validation_alias=NON_ENTAILMENT, serialization_alias=NON_ENTAILMENT
    )
    accuracy: Value
    balanced: Value
    auc: Value


class SliceScores(Record):
    """Before and after, on all the pairs of a set or on some of them."""

    n: int
    before: Measures[float | None]
    calibration: Measures[float | None]  # the original with the shift of `nlibias calibrate`
    after: Measures[float | None]
    # The true claims that the original accepts, once it passes as many false ones as the new model.
    entailment_by_threshold: float | None
    change: Measures[Difference | None]  # after minus before
    true_claims: ChangedClaims
    wrong_claims: ChangedClaims
    wrong_claims_by_calibration: ChangedClaims
    verdict: str


class SetScores(Record):
    role: Role
    generated: bool
    slices: dict[str, SliceScores]
    model_labelled: bool = False


class CalibrationAlone(Record):
    shift: Shift
    worst_cell: Cell
    setup: dict[str, str] = Field(default_factory=dict)  # how it reads long texts


class RepairRecord(Record):
    format: int
    model: Original
    method: str
    seed: int
    budget: float | None
    max_false_pass: float | None = None
    setup: dict[str, str] = Field(default_factory=dict)  # how the repaired model reads long texts
    # The original's AUC with each segmentation, if the repair chose among them.
    readings: list[SegmentationTried] = Field(default_factory=list)
    teacher: Teacher | None = None
    data: list[File]
    dev: list[File]
    test: list[File]
    keep: list[File]
    training: Trained
    candidates: list[Candidate]  # the original comes first
    chosen: str | None  # the name of one of them; None if nothing beat the original
    notes: list[str]
    # The rest are there only if some weights were chosen.
    calibration: CalibrationAlone | None = None
    # The cells of the held-out pairs, by system and bin.
    cells: dict[str, dict[str, RankedCells]] = Field(default_factory=dict)
    needs_calibration: bool = False  # since its weights alone do not give its answers
    sets: dict[str, SetScores] = Field(default_factory=dict)
    files: list[str] = Field(default_factory=list)  # that the repair wrote into its folder

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate(read_record(path, "repair", "training"))
