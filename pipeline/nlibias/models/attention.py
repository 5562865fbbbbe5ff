"""Attention within each sequence of a packed batch."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from nlibias.models.dropout import dropout
from nlibias.models.hardware import cpu_has_amx, cpu_has_bfloat16
from nlibias.models.packing import Tokens

# Queries, keys and values of one group as (members, heads, length, size), its mask, and a rate.
Kernel = Callable[[Tensor, Tensor, Tensor, Tensor | None, float], Tensor]
# Scores for each head: enough to repay the code that is compiled for a new shape, and few enough
# to be held in memory at once.
_UNFUSED_SCORES = range(2**12, 2**20 + 1)


def masked(scores: Tensor, mask: Tensor | None) -> Tensor:
    """`mask` says which keys may be seen, or else is added to their scores."""
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.where(mask, 0.0, -torch.inf).to(scores.dtype)
    return scores if mask is None else scores + mask


def gains_by_unfusing(precision: torch.dtype | None) -> bool:
    """A CPU's fused kernel uses the instructions for bfloat16 only if it has AMX."""
    return precision == torch.bfloat16 and cpu_has_bfloat16() and not cpu_has_amx()


def dot_product(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    rate: float,
    scale: float | None = None,
) -> Tensor:
    """Compute the usual scaled dot-product attention, with a mask that `masked` takes."""
    count = query.shape[0] * query.shape[2] * key.shape[2]
    is_quicker = gains_by_unfusing(query.dtype) and count in _UNFUSED_SCORES
    if not query.is_cpu or not (rate or is_quicker):  # a CPU's fused kernel has no dropout
        return F.scaled_dot_product_attention(query, key, value, mask, rate, scale=scale)
    queries, keys, values = (states.flatten(0, 1) for states in (query, key, value))
    groups, scale = query.shape[:2], scale or query.shape[-1] ** -0.5
    scores = torch.baddbmm(query.new_empty(()), queries, keys.mT, beta=0, alpha=scale)
    if mask is not None:
        scores = masked(scores.unflatten(0, groups), mask).flatten(0, 1)
    weights = scores.softmax(dim=-1, dtype=torch.float32).to(scores.dtype)  # quicker than in half
    return torch.bmm(dropout(weights, rate) if rate else weights, values).unflatten(0, groups)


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
