"""The first layer's queries, keys and values, with one product for each distinct word.

A token's input is LayerNorm(word + position + type). But for its division by the spread, that and
the projection are linear, so each part is projected alone. A batch has under half as many
distinct words as tokens, and positions and types are projected once.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class FirstProjections:
    """For a BERT that only predicts."""

    @torch.no_grad()
    def __init__(self, embeddings: Any, linears: list[nn.Linear]) -> None:
        self.embeddings, norm = embeddings, embeddings.LayerNorm
        weight = torch.cat([linear.weight for linear in linears])
        self.bias = torch.cat([linear.bias for linear in linears]) + weight @ norm.bias
        weight = weight * norm.weight
        self.weight = weight - weight.mean(dim=1, keepdim=True)  # which removes the input's mean
        self.positions = F.linear(embeddings.position_embeddings.weight, self.weight)
        self.types = F.linear(embeddings.token_type_embeddings.weight, self.weight)

    def __call__(self, ids: Tensor, positions: Tensor, types: Tensor) -> Tensor:
        own, (words, places) = self.embeddings, ids.unique(return_inverse=True)
        vectors = own.word_embeddings(words)
        summed = (
            vectors[places] + own.position_embeddings(positions) + own.token_type_embeddings(types)
        )
        scale = torch.native_layer_norm(summed, summed.shape[1:], None, None, own.LayerNorm.eps)[2]
        used = self.positions[: int(positions.max()) + 1]
        table = torch.cat([F.linear(vectors, self.weight), used, self.types, self.bias[None]])
        last = torch.full_like(places, len(table) - 1)
        rows = [places, len(words) + positions, len(words) + len(used) + types, last]
        factors = F.pad(scale.expand(-1, 3), (0, 1), value=1.0)
        return F.embedding_bag(
            torch.stack(rows, dim=1), table, mode="sum", per_sample_weights=factors
        )
