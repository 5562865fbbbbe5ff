"""Typed settings of one model: its backbone, its rows, its objective and its schedule."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

# Names become folders, stage names and keys of metrics.json, where a dot or a dash is ambiguous.
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32, strict=True)]


class Section(BaseModel):
    """A part of params.yaml, in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ScheduleChanges(Section):
    """The keys of a schedule. A method sets only those in which it differs from its backbone."""

    epochs: NonNegativeInt | None = None
    steps: NonNegativeInt | None = None
    learning_rate: PositiveFloat | None = None
    batch_size: PositiveInt | None = None
    warmup_steps: NonNegativeInt = 0
    decay: Literal["linear", "none"] = "linear"
    weight_decay: NonNegativeFloat = 0.0
    clip: PositiveFloat | None = 1.0  # the largest gradient norm
    select_every: PositiveInt | None = None  # steps between scores on mismatched dev; keep the best

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.epochs is not None and self.steps is not None:
            raise ValueError("give either epochs or steps, not both")
        return self

    def changes(self) -> dict[str, Any]:
        """The keys that were set. A length in either unit replaces a length in the other."""
        given = self.model_dump(include=self.model_fields_set & set(ScheduleChanges.model_fields))
        if self.epochs is None and self.steps is None:
            return {key: value for key, value in given.items() if key not in ("epochs", "steps")}
        return given | {"epochs": self.epochs, "steps": self.steps}


class Schedule(ScheduleChanges):
    learning_rate: PositiveFloat
    batch_size: PositiveInt

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.epochs is None and self.steps is None:
            raise ValueError("give epochs or steps")
        return self


class TransformerBackbone(Section):
    kind: Literal["transformer"] = "transformer"
    model: str  # a Hub name or a folder
    max_length: Annotated[int, Field(ge=16)] = 128  # tokens of a pair
    training: Schedule


class BagOfWordsBackbone(Section):
    kind: Literal["bow"]
    vectors: str  # a GloVe file or its folder, or a transformer's folder
    max_length: Annotated[int, Field(ge=8)] = 50  # words of a sentence
    hidden: PositiveInt
    mlp: PositiveInt
    training: Schedule


class BiLSTMBackbone(BagOfWordsBackbone):
    kind: Literal["bilstm"]  # type: ignore[assignment]
    layers: PositiveInt
    dropout: Annotated[float, Field(ge=0, lt=1)]


Encoder = Annotated[BagOfWordsBackbone | BiLSTMBackbone, Field(discriminator="kind")]
Backbone = Annotated[
    TransformerBackbone | BagOfWordsBackbone | BiLSTMBackbone, Field(discriminator="kind")
]


class AllRows(Section):
    kind: Literal["all"] = "all"


class HeldOutRows(Section):
    """Mismatched dev, which no baseline has trained on."""

    kind: Literal["held_out"]


class Minority(Section):
    label: Literal["entailment", "non-entailment"]
    overlap: tuple[Share, Share]  # a closed interval


class ForgettableRows(Section):
    kind: Literal["forgettables"]
    without: Minority | None = None
    # The control: remove as many random rows as the largest of these methods removes.
    without_as_many_as: tuple[Name, ...] = ()
    seed: Seed = 0


class ShotRows(Section):
    kind: Literal["shots"]
    per_label: NonNegativeInt
    balanced: bool = False  # a quarter from each of four ranges of overlap

    @model_validator(mode="after")
    def _quarters(self) -> Self:
        if self.balanced and self.per_label % 4:
            raise ValueError("a balanced sample needs per_label to be a multiple of 4")
        return self


class AddedRows(Section):
    kind: Literal["origin", "synthetic"]
    bias: Literal["cwb", "wob"]
    count: PositiveInt
    jaccard: Share = 0.43  # the least overlap of a row that `origin` repeats for `wob`
    seed: Seed = 0


Rows = Annotated[
    AllRows | HeldOutRows | ForgettableRows | ShotRows | AddedRows, Field(discriminator="kind")
]


class Method(ScheduleChanges):
    like: Name | None = None  # another method, whose settings fill in those not given here
    rows: Rows = AllRows()
    objective: Name = "cross_entropy"  # a module of nlibias.objectives
    options: dict[str, Any] = Field(default_factory=dict)  # checked by that module
    prompt: tuple[str, str, str] | None = None  # words for entailment, neutral, contradiction


class Plan(Section):
    """All that decides how one backbone is trained by one method, apart from the seed.

    A training stage depends on this and not on params.yaml or the folder of objectives, so it
    reruns exactly when something here changes.
    """

    kind: str
    architecture: dict[str, Any]
    from_baseline: bool
    rows: Rows
    objective: str
    options: dict[str, Any]
    inputs: tuple[str, ...]  # the per-row columns that the objective reads
    schedule: Schedule
    hashes: dict[str, str]  # of the objective's source, and of the dev set if it selects on it
