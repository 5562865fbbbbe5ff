"""Product of experts: cross-entropy on softmax(log p_weak + log p_main).

The main model gains nothing from what the weak one already knows. It predicts alone.
"""

from torch import Tensor

from nlibias.models.base import PairModel
from nlibias.training.gold import Gold
from nlibias.training.objective import Batch, Objective


def product_loss(logits: Tensor, weak: Tensor, gold: Gold) -> Tensor:
    # Logits differ from log p_main by a constant per row, which the softmax removes.
    return gold.cross_entropy(logits + weak.detach())


class ProductOfExperts(Objective):
    inputs = ("weak",)

    def loss(self, model: PairModel, batch: Batch, step: int) -> Tensor:
        return product_loss(model(batch.inputs).logits, batch.columns["weak"], batch.gold)
