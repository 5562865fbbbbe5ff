"""Backbones as params.yaml gives them: the models that a study's methods start from."""

from typing import Annotated, Literal

from pydantic import Field

from nlibias.core.plan import (
    BagOfWordsArchitecture,
    BiLSTMArchitecture,
    Schedule,
    TransformerArchitecture,
)

SINGLE = "single"  # the family of the models that `single_runs` lists
# The families of dvc.yaml that start from the baseline of the same backbone and seed.
TUNED_FAMILIES = ("tune", "debias", "hex", "combine", SINGLE)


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
