"""Backbones and methods, as params.yaml gives them."""

from typing import Annotated, Any, Literal

from pydantic import (
    Field,
)

from nlibias.core.plan import (
    BagOfWordsArchitecture,
    BiLSTMArchitecture,
    Name,
    Schedule,
    ScheduleChanges,
    TransformerArchitecture,
)

# The families of dvc.yaml that start from the baseline of the same backbone and seed.
TUNED_FAMILIES = ("tune", "debias", "hex", "combine")


class TransformerBackbone(TransformerArchitecture):
    kind: Literal["transformer"] = "transformer"
    model: str  # a Hub name or a folder
    training: Schedule


class BagOfWordsBackbone(BagOfWordsArchitecture):
    vectors: str  # a GloVe file or its folder, or a transformer's folder
    training: Schedule


class BiLSTMBackbone(BiLSTMArchitecture):
    vectors: str
    training: Schedule


Encoder = Annotated[BagOfWordsBackbone | BiLSTMBackbone, Field(discriminator="kind")]
Backbone = TransformerBackbone | BagOfWordsBackbone | BiLSTMBackbone


class Method(ScheduleChanges):
    like: Name | None = None  # another method, whose settings fill in those not given here
    # `kind` is a module of nlibias.rows, which checks the other keys.
    rows: dict[str, Any] = Field(default_factory=lambda: {"kind": "all"})
    objective: Name = "cross_entropy"  # a module of nlibias.objectives
    options: dict[str, Any] = Field(default_factory=dict)  # checked by that module
    prompt: tuple[str, str, str] | None = None  # words for entailment, neutral, contradiction
    helper: Name | None = None  # of `helpers`: what its rows and objective read as `weak`
    # For a method among the tuned ones that needs the baseline's answers, but not its weights.
    start: Literal["baseline", "pretrained"] = "baseline"


def schedule_changes(changes: ScheduleChanges) -> dict[str, Any]:
    """The keys that were set. A length in either unit replaces a length in the other."""
    keys = changes.model_fields_set & set(ScheduleChanges.model_fields)
    length = {"epochs": changes.epochs, "steps": changes.steps}
    given = {key: getattr(changes, key) for key in keys - set(length)}
    return given if changes.epochs is None and changes.steps is None else given | length
