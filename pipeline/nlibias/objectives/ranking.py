"""Learn to rank true claims above false ones, and leave the rest of the model's answers alone.

Plain fine-tuning on claims with two labels forgets in two ways. It moves the model's threshold to
suit the new data, and it lets neutral and contradiction drift into each other, since both are
right. So here the loss sees the entailment's log-odds with an offset that already suits the data,
and the odds among the other labels are distilled from the model as it was. The threshold stays
about where it was, and is fitted afterwards.
"""

from typing import Any

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from nlibias.core.plan import Section
from nlibias.models.base import PairModel
from nlibias.training.batches import EARLIER, TEACHER
from nlibias.training.earlier import divergence
from nlibias.training.gold import Gold
from nlibias.training.objective import Batch, Objective, Setup

_LARGEST_OFFSET = 20.0


class Ranking(Objective):
    class Options(Section):
        temperature: PositiveFloat = 2.5  # above 1, rows that the model is sure of still teach it
        others: NonNegativeFloat = 1.0  # the weight of keeping the odds among the other labels

    inputs = (EARLIER,)

    def __init__(self, options: Any, model: PairModel, setup: Setup) -> None:
        super().__init__(options, model, setup)
        self.entailment = setup.gold.entailment
        self.others = [n for n in range(setup.gold.outputs) if n != self.entailment]
        odds, targets = self._log_odds(setup.columns[EARLIER]), self._targets(setup)
        known = ~odds.isnan()
        # The offset at which the model expects as many true claims as the rows have.
        tried = torch.linspace(-_LARGEST_OFFSET, _LARGEST_OFFSET, 401)
        expected = ((odds[known] + tried[:, None]) / options.temperature).sigmoid().mean(dim=1)
        self.offset = float(tried[(expected - targets[known].mean()).abs().argmin()])

    def _log_odds(self, logits: Tensor) -> Tensor:
        return logits[:, self.entailment] - logits[:, self.others].logsumexp(dim=1)

    def _targets(self, rows: Batch | Setup) -> Tensor:
        """Return 1 for a true claim and 0 for a false one, or a teacher's softened probability."""
        gold: Gold = rows.gold
        targets = (gold.ids == gold.entailment).float()
        if TEACHER not in rows.columns:
            return targets
        taught = (rows.columns[TEACHER].logit() / self.options.temperature).sigmoid()
        return targets.where(taught.isnan(), taught)

    def loss(self, model: PairModel, batch: Batch, step: int) -> Tensor:
        logits, temperature = model(batch.inputs).logits.float(), self.options.temperature
        scores = (self._log_odds(logits) + self.offset) / temperature
        ranking = temperature * F.binary_cross_entropy_with_logits(scores, self._targets(batch))
        earlier = batch.columns[EARLIER][:, self.others]
        drift = divergence(logits[:, self.others], earlier.nan_to_num().log_softmax(dim=1))
        return ranking + self.options.others * drift.where(~earlier[:, 0].isnan(), 0).mean()
