"""A product of experts whose weak model is the training set's label shares in each overlap bin."""

import torch
from torch import Tensor, nn

from nlibias.common.recipes import Section
from nlibias.common.text.labels import THREE_WAY
from nlibias.common.text.words import BINS
from nlibias.models.base import PairModel
from nlibias.objectives.poe import product_loss
from nlibias.training.objective import Batch, Objective, Setup


def log_shares(bins: Tensor, labels: Tensor) -> Tensor:
    """log P(label | bin), with one added to every count so that none is zero."""
    counts = torch.bincount(bins * len(THREE_WAY) + labels, minlength=len(BINS) * len(THREE_WAY))
    counts = counts.view(len(BINS), -1) + 1
    return (counts / counts.sum(dim=1, keepdim=True)).log()


class OverlapPrior(Objective):
    inputs = ("bin",)

    def __init__(self, options: Section, model: PairModel, setup: Setup) -> None:
        super().__init__(options, model, setup)
        self.prior = nn.Buffer(log_shares(setup.columns["bin"], setup.labels))

    def loss(self, model: PairModel, batch: Batch, step: int) -> Tensor:
        weak = self.prior[batch.columns["bin"]]
        return product_loss(model(batch.inputs).logits, weak, batch.labels)
