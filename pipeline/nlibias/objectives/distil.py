"""Learn the gold label where the model was wrong, and its own earlier answer where it was right.

A right answer then stays as sure as it was, and an edit that keeps the meaning is asked for the
answer to the unedited pair.

With `regularise`, an answer is flattened by as much as overlap alone gives the label away:
confidence regularisation (Utama et al. 2020), with the bins as its biased model.
"""

import torch
from torch import Tensor, nn

from nlibias.core.plan import Section, Share
from nlibias.models.base import PairModel
from nlibias.training.batches import CELLS
from nlibias.training.earlier import divergence
from nlibias.training.objective import Batch, Objective, Setup


class Distil(Objective):
    class Options(Section):
        weight: Share = 1.0  # of the earlier answer, against the gold label
        regularise: bool = False

    inputs = ("earlier", "cell")

    def __init__(self, options: Options, model: PairModel, setup: Setup) -> None:
        super().__init__(options, model, setup)
        counts = torch.bincount(setup.columns["cell"], minlength=CELLS).view(-1, 2)
        self.given_away = nn.Buffer((counts / counts.sum(1, keepdim=True).clamp(min=1)).flatten())

    def loss(self, model: PairModel, batch: Batch, step: int) -> Tensor:
        logits, target = model(batch.inputs).logits, batch.columns["earlier"]
        weight = self.options.weight * (batch.gold.is_right(target) & ~target[:, 0].isnan())
        target = target.nan_to_num()
        if self.options.regularise:
            target = (target * (1 - self.given_away[batch.columns["cell"], None])).log_softmax(1)
        gold = batch.gold.cross_entropy(logits, each=True)
        return (weight * divergence(logits, target) + (1 - weight) * gold).mean()
