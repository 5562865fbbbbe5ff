"""Confidence regularisation (Utama et al. 2020, "Mind the Trade-off").

The model learns the baseline's probabilities in place of the label. They are raised to the power
1 − β and normalised, where β is the helper's probability for the gold label.
"""

import torch.nn.functional as F
from torch import Tensor

from nlibias.models.base import PairModel
from nlibias.training.objective import Batch, Objective


class Confidence(Objective):
    inputs = ("baseline", "weak")

    def loss(self, model: PairModel, batch: Batch, step: int) -> Tensor:
        given_away = batch.gold.probability(batch.columns["weak"])
        target = (batch.columns["baseline"] * (1 - given_away[:, None])).softmax(dim=1)
        return F.cross_entropy(model(batch.inputs).logits.float(), target)
