"""Learn the gold label where the model was wrong, and its own earlier answer where it was right.

A right answer then stays as sure as it was, and an edit that keeps the meaning is asked for the
answer to the unedited pair.
"""

from torch import Tensor

from nlibias.models.base import PairModel
from nlibias.training.earlier import divergence
from nlibias.training.objective import Batch, Objective


class Distil(Objective):
    inputs = ("earlier",)

    def loss(self, model: PairModel, batch: Batch, step: int) -> Tensor:
        logits, target = model(batch.inputs).logits, batch.columns["earlier"]
        was_right = batch.gold.is_right(target) & ~target[:, 0].isnan()
        gold = batch.gold.cross_entropy(logits, each=True)
        return divergence(logits, target.nan_to_num()).where(was_right, gold).mean()
