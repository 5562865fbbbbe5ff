"""A bag-of-words branch with the HEX projection (Zhou and Bansal 2020, section 4.3).

The shared classifier f is linear, so it splits in two: the model's own last layer, which gives
F_P = f([0; u_main]), and a matrix here for u_bow. The saved model is therefore a plain BiLSTM
that predicts F_P, and this branch is left behind.
"""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from nlibias.core.plan import Section, Share
from nlibias.models.packing import Tokens, attend
from nlibias.models.sentences import BiLSTM, column_norm, pair_features
from nlibias.training.objective import Batch, Objective, Setup


def project_out(joint: Tensor, biased: Tensor, ridge: float) -> Tensor:
    """F_L = (I − F_G (F_GᵀF_G)⁻¹ F_Gᵀ) F_A, across the batch.

    The ridge, relative to the size of F_G, keeps the result finite when F_G loses rank.
    """
    with torch.autocast(joint.device.type, enabled=False):
        joint, biased = joint.float(), biased.float()
        gram = biased.T @ biased
        damping = ridge * gram.detach().diagonal().mean() + 1e-12
        damped = gram + damping * torch.eye(len(gram), device=gram.device)
        return joint - biased @ torch.linalg.solve_ex(damped, biased.T @ joint).result


class BagOfWordsBranch(nn.Module):
    """Self-attention without positions and a mean: word order cannot reach it."""

    def __init__(self, vectors: Tensor, heads: int, features: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(vectors.detach().clone(), freeze=False)
        self.heads, size = heads, vectors.shape[1] // heads * heads
        self.attention = nn.Linear(vectors.shape[1], 3 * size)  # queries, keys and values
        self.mlp = nn.Sequential(nn.Linear(4 * size, features), nn.ReLU(), column_norm(features))

    def forward(self, tokens: Tokens) -> Tensor:
        projected = self.attention(self.embedding(tokens.ids)).unflatten(1, (3, self.heads, -1))
        query, key, value = projected.unbind(dim=1)
        return self.mlp(pair_features(tokens.means(attend(query, key, value, tokens))))


class Hex(Objective):
    class Options(Section):
        bow_weight: NonNegativeFloat = 0.3
        heads: PositiveInt = 3
        ridge: PositiveFloat = 1e-5
        final_share: Share = 1 / 3  # of the steps, in which only f and the attention learn

    backbones = ("bilstm",)

    def __init__(self, options: Options, model: BiLSTM, setup: Setup) -> None:
        super().__init__(options, model, setup)
        model.embedding.requires_grad_(False)
        model.normalise_features()
        model.output.reset_parameters()  # f is a new layer, on normalised features
        features = model.output.in_features
        self.branch = BagOfWordsBranch(model.embedding.weight, options.heads, features)
        self.bow_output = nn.Linear(features, len(model.labels), bias=False)
        self.final_step = round(setup.steps * (1 - options.final_share))

    def loss(self, model: BiLSTM, batch: Batch, step: int) -> Tensor | None:
        if len(batch.gold) <= len(model.labels):  # the projection would leave nothing
            return None
        if step >= self.final_step:
            for part in (model.layers, model.mlp, self.branch.embedding, self.branch.mlp):
                part.requires_grad_(False)
        from_bow = self.bow_output(self.branch(batch.inputs))
        joint = model(batch.inputs).logits + from_bow  # F_A
        biased = from_bow + model.output.bias  # F_G
        projected = project_out(joint, biased, self.options.ridge)  # F_L
        bow_loss = batch.gold.cross_entropy(biased)
        return batch.gold.cross_entropy(projected) + self.options.bow_weight * bow_loss
