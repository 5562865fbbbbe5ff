"""Embedding debiasing (Zhou and Bansal 2020, section 4.2).

A small network tries to tell the label from part of the input's representation. Its gradient
is reversed on the way into the encoder, which so learns to hide the label from it.
"""

from typing import Any, Literal

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from nlibias.common.recipes import Section
from nlibias.models.sentences import BiLSTM, Reading
from nlibias.training.objective import Batch, Objective, Setup


class ReverseGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        return values.view_as(values)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:  # type: ignore[override]
        return -gradient


class Adversary(Objective):
    class Options(Section):
        sees: Literal["word", "word_and_other_sentence", "sentence"] = "word"
        weight: NonNegativeFloat = 1.0  # the paper's λ
        hidden: PositiveInt = 100

    backbones = ("bilstm",)

    def __init__(self, options: Options, model: BiLSTM, setup: Setup) -> None:
        super().__init__(options, model, setup)
        word, sentence = model.embedding.embedding_dim, 2 * model.sizes["hidden"]
        size = {"word": word, "word_and_other_sentence": word + sentence, "sentence": sentence}
        self.mlp = nn.Sequential(
            nn.Linear(size[options.sees], options.hidden),
            nn.ReLU(),
            nn.Linear(options.hidden, len(model.labels)),
        )

    def _summed_loss(self, own: Reading, other: Reading, labels: Tensor) -> Tensor:
        """For each pair, the adversary's loss summed over what it sees of one sentence."""
        seen, mask = own.words, own.mask
        if self.options.sees == "sentence":
            seen, mask = own.vector[:, None], mask[:, :1]
        elif self.options.sees == "word_and_other_sentence":
            seen = torch.cat([seen, other.vector[:, None].expand(-1, seen.shape[1], -1)], dim=-1)
        logits = self.mlp(ReverseGradient.apply(seen)).transpose(1, 2)
        losses = F.cross_entropy(logits, labels[:, None].expand_as(mask), reduction="none")
        return (losses * mask).sum(dim=1)

    def adversary_loss(self, premise: Reading, hypothesis: Reading, labels: Tensor) -> Tensor:
        summed = self._summed_loss(premise, hypothesis, labels)
        summed = summed + self._summed_loss(hypothesis, premise, labels)
        return (summed / (premise.mask.sum(dim=1) + hypothesis.mask.sum(dim=1))).mean()

    def loss(self, model: BiLSTM, batch: Batch, step: int) -> Tensor:
        premise, hypothesis = map(model.read, batch.inputs)
        main = F.cross_entropy(model.classify(premise, hypothesis).logits, batch.labels)
        # Added, not subtracted as in the paper's formula: the reversal already flips the sign.
        return main + self.options.weight * self.adversary_loss(premise, hypothesis, batch.labels)
