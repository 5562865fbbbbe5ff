"""Attention within each sequence of a packed batch."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from nlibias.models.dropout import dropout
from nlibias.models.packing import Tokens

# Queries, keys and values of one group as (members, heads, length, size), its mask, and a rate.
Kernel = Callable[[Tensor, Tensor, Tensor, Tensor | None, float], Tensor]


def masked(scores: Tensor, mask: Tensor | None) -> Tensor:
    """`mask` says which keys may be seen, or else is added to their scores."""
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.where(mask, 0.0, -torch.inf).to(scores.dtype)
    return scores if mask is None else scores + mask


def dot_product(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    rate: float,
    scale: float | None = None,
) -> Tensor:
    """Compute the usual scaled dot-product attention, with a mask that `masked` takes."""
    if rate == 0 or not query.is_cpu:
        return F.scaled_dot_product_attention(query, key, value, mask, rate, scale=scale)
    # A CPU has no fused kernel with dropout, and PyTorch's fallback is slower than this.
    scores = (query * (scale or query.shape[-1] ** -0.5)) @ key.transpose(2, 3)
    return dropout(masked(scores, mask).softmax(dim=-1), rate) @ value


def joined(blocks: list[Tensor]) -> Tensor:
    """Run a kernel on each block of queries in turn, and lay out its results for `attend`."""
    if len(blocks) == 1:
        return blocks[0]
    return torch.cat([block.transpose(1, 2) for block in blocks], dim=1).transpose(1, 2)


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    tokens: Tokens,
    rate: float = 0.0,
    kernel: Kernel = dot_product,
) -> Tensor:
    """Attend within each sequence.

    The inputs are (tokens, heads, size), dropout is at `rate`, and the heads come back side by
    side.

    `query` has a row per token, or else a row per sequence.
    """
    every_token, groups = len(query) == len(key), tokens.groups
    queries = tokens.grouped(query) if every_token else [query[g.members, None] for g in groups]
    inputs = zip(groups, queries, tokens.grouped(key), tokens.grouped(value), strict=True)
    parts = [
        kernel(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2), group.mask, rate)
        for group, q, k, v in inputs
    ]
    if every_token:
        return tokens.ungrouped([part.transpose(1, 2) for part in parts]).flatten(1)
    return tokens.by_sequence(parts).flatten(1)
