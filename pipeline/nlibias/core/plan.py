"""The plan of one model: its architecture, its objective and its schedule."""

import math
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

# The method that others start from and are compared with, and its answers after a shift.
BASELINE, CALIBRATED = "baseline", "calibrated"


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
    select_every: PositiveInt | None = None  # steps between scores on the dev set; keep the best
    freeze_embeddings: bool = False  # of the words

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.epochs is not None and self.steps is not None:
            raise ValueError("give either epochs or steps, not both")
        return self


class Schedule(ScheduleChanges):
    learning_rate: PositiveFloat
    batch_size: PositiveInt

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.epochs is None and self.steps is None:
            raise ValueError("give epochs or steps")
        return self

    def steps_over(self, rows: int) -> int:
        return (self.steps or (self.epochs or 0) * math.ceil(rows / self.batch_size)) if rows else 0


class TransformerArchitecture(Section):
    kind: Literal["transformer"]
    max_length: Annotated[int, Field(ge=16)] | None = 128  # tokens of a pair; None for all it can
    labels: tuple[str, ...] = ()  # in the order of a trained head that does not name them
    new_head: bool = False  # discard a trained head


class BagOfWordsArchitecture(Section):
    kind: Literal["bow"]
    max_length: Annotated[int, Field(ge=8)] = 50  # words of a sentence
    hidden: PositiveInt
    mlp: PositiveInt


class BiLSTMArchitecture(BagOfWordsArchitecture):
    kind: Literal["bilstm"]  # type: ignore[assignment]
    layers: PositiveInt
    dropout: Annotated[float, Field(ge=0, lt=1)]
    pair_dropout: bool = True  # whether dropout also reaches [u; v; u−v; u*v]


Architecture = TransformerArchitecture | BagOfWordsArchitecture | BiLSTMArchitecture


class Plan(Section):
    """All that decides how one backbone is trained by one method, apart from rows and seed.

    A training stage depends on its plan and not on params.yaml. The file leaves defaults out, so
    that a new setting changes no plan.
    """

    schedule: Schedule
    objective: str = "cross_entropy"
    options: dict[str, Any] = Field(default_factory=dict)
    inputs: tuple[str, ...] = ()  # the per-row columns that the objective reads
    # What to build on pretrained weights. Without it, the start is a model as it is.
    architecture: Architecture | None = None
    prompt: tuple[str, ...] = ()  # a word for each label, if the masked-word head answers
    binary: bool = False  # the training set has two labels, and so has a new head
    # Of the objective's code, and of the dev set if the schedule selects on it.
    hashes: dict[str, str] = Field(default_factory=dict)


View = Literal["pair", "hypothesis", "premise", "overlap"]


class HelperPlan(Plan):
    """A helper model has no row kind and no list of seeds, so its plan says those too."""

    seed: Seed = 1
    sees: View = "pair"
    rows: PositiveInt | None = None  # a sample to train on; it then answers every row
