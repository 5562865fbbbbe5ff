"""The usual loss."""

from torch import Tensor

from nlibias.models.base import PairModel
from nlibias.training.objective import Batch, Objective


class CrossEntropy(Objective):
    def loss(self, model: PairModel, batch: Batch, step: int) -> Tensor:
        return batch.gold.cross_entropy(model(batch.inputs).logits)
