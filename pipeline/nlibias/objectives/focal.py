"""Debiased focal loss (Karimi Mahabadi et al. 2020).

A row's loss is weighted by (1 − β)^γ, where β is the helper's probability for the gold label.
"""

from pydantic import NonNegativeFloat
from torch import Tensor

from nlibias.core.plan import Section
from nlibias.models.base import PairModel
from nlibias.training.objective import Batch, Objective


class Focal(Objective):
    class Options(Section):
        gamma: NonNegativeFloat = 2.0

    inputs = ("weak",)

    def loss(self, model: PairModel, batch: Batch, step: int) -> Tensor:
        weights = (1 - batch.gold.probability(batch.columns["weak"])) ** self.options.gamma
        return (weights * batch.gold.cross_entropy(model(batch.inputs).logits, each=True)).mean()
