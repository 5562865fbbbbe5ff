"""Embedding debiasing (Zhou and Bansal 2020, section 4.2).

A small network tries to tell the label from part of the input's representation. Its gradient
is reversed on the way into the encoder, which so learns to hide the label from it.
"""

from typing import Any, Literal

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from nlibias.core.plan import Section
from nlibias.models.encoders import BiLSTM, Representation
from nlibias.models.packing import Tokens
from nlibias.training.gold import Gold
from nlibias.training.objective import Batch, Objective, Setup


class ReverseGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        return values.view_as(values)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return -gradient


class Adversary(Objective):
    class Options(Section):
        sees: Literal["word", "word_and_other_sentence", "sentence"] = "word"
        weight: NonNegativeFloat = 1.0  # the paper's λ
        hidden: PositiveInt = 100
        # A pair has a loss for each word, so the two differ only where it sees a sentence.
        divide_by: Literal["words", "losses"] = "words"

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

    def adversary_loss(self, representation: Representation, tokens: Tokens, gold: Gold) -> Tensor:
        """Summed over what it sees of a pair, and divided by its number of words or of losses."""
        seen, owner = representation.words, tokens.owner
        if self.options.sees == "sentence":
            seen, owner = representation.sentences, torch.arange(2 * len(gold), device=owner.device)
        elif self.options.sees == "word_and_other_sentence":
            others = representation.sentences.roll(len(gold), dims=0)
            seen = torch.cat([seen, others.index_select(0, owner)], dim=-1)
        pair = owner % len(gold)
        logits = self.mlp(ReverseGradient.apply(seen))
        losses = gold[pair].cross_entropy(logits, each=True)
        if self.options.sees == "sentence" and self.options.divide_by == "losses":
            return losses.mean()
        return (losses / tokens.lengths.view(2, -1).sum(dim=0)[pair]).sum() / len(gold)

    def loss(self, model: BiLSTM, batch: Batch, step: int) -> Tensor:
        representation = model.read(batch.inputs)
        main = batch.gold.cross_entropy(model.classify(representation).logits)
        # Added, not subtracted as in the paper's formula: the reversal already flips the sign.
        return main + self.options.weight * self.adversary_loss(
            representation, batch.inputs, batch.gold
        )
