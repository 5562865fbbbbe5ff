"""Batches without padding.

A random batch is more than half padding. Here its tokens lie end to end, so linear layers see
real tokens only. Attention and LSTMs get groups of sequences of similar length.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from nlibias.models.base import Encoded
from nlibias.models.dropout import dropout


@dataclass(frozen=True)
class Group:
    """Sequences of similar length, padded for one call."""

    members: Tensor  # their places in the batch
    mask: Tensor | None  # (members, 1, 1, length); None if all have the same length
    length: int


@dataclass(frozen=True)
class Tokens:
    """A batch of sequences, one entry per real token."""

    ids: Tensor
    owner: Tensor  # the sequence that each token belongs to
    position: Tensor
    in_hypothesis: Tensor
    focus: Tensor  # for each sequence, the token that a transformer's head reads
    bounds: Tensor  # where each sequence starts, and where the last ends
    groups: list[Group]
    pad: Tensor  # for each padded slot of the groups, the token that fills it
    unpad: Tensor  # for each token, its slot

    @property
    def longest(self) -> int:
        return self.groups[0].length

    @property
    def lengths(self) -> Tensor:
        return self.bounds.diff()

    def grouped(self, states: Tensor) -> list[Tensor]:
        """(tokens, …) → for each group, (members, length, …), with the padding at the end."""
        sizes = [len(group.members) * group.length for group in self.groups]
        parts = zip(states.index_select(0, self.pad).split(sizes), self.groups, strict=True)
        return [part.unflatten(0, (-1, group.length)) for part, group in parts]

    def ungrouped(self, parts: list[Tensor]) -> Tensor:
        return torch.cat([part.flatten(0, 1) for part in parts]).index_select(0, self.unpad)

    def sums(self, states: Tensor) -> Tensor:
        """(tokens, …) → (sequences, …)."""
        zeros = states.new_zeros(len(self.focus), *states.shape[1:])
        return zeros.index_add(0, self.owner, states)

    def means(self, states: Tensor) -> Tensor:
        return self.sums(states) / self.lengths[:, None]


def pack(
    encoded: Encoded, rows: NDArray[np.int64], share: float, focus_on_split: bool = False
) -> Tokens:
    """Sequences are grouped while the shortest is at least `share` of the longest."""
    lengths, splits = encoded.lengths[rows], encoded.splits[rows]
    bounds = np.concatenate([[0], np.cumsum(lengths)])
    owner = np.repeat(np.arange(len(rows)), lengths)
    position = np.arange(bounds[-1]) - bounds[owner]

    groups, slots, real = [], [], []
    waiting = np.argsort(-lengths, kind="stable")
    while len(waiting):
        longest = int(lengths[waiting[0]])
        count = int((lengths[waiting] >= longest * share).sum())
        members, waiting = waiting[:count], waiting[count:]
        mask = np.arange(longest) < lengths[members, None]
        slots.append((bounds[members, None] + np.arange(longest) * mask).ravel())
        real.append(mask.ravel())
        padding = None if mask.all() else torch.from_numpy(mask[:, None, None])
        groups.append(Group(torch.from_numpy(members), padding, longest))
    pad, is_real = np.concatenate(slots), np.concatenate(real)
    unpad = np.empty(bounds[-1], dtype=np.int64)
    unpad[pad[is_real]] = np.flatnonzero(is_real)

    return Tokens(
        ids=torch.from_numpy(encoded.ids[encoded.starts[rows][owner] + position]).long(),
        owner=torch.from_numpy(owner),
        position=torch.from_numpy(position),
        in_hypothesis=torch.from_numpy(position >= splits[owner]),
        focus=torch.from_numpy(bounds[:-1] + splits * focus_on_split),
        bounds=torch.from_numpy(bounds).int(),
        groups=groups,
        pad=torch.from_numpy(pad),
        unpad=torch.from_numpy(unpad),
    )


def _has_varlen(query: Tensor, rate: float) -> bool:
    """PyTorch's variable-length kernel needs half precision and Ampere, and has no dropout."""
    return (
        query.is_cuda
        and rate == 0
        and query.dtype in (torch.bfloat16, torch.float16)
        and query.shape[-1] % 8 == 0
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(query.device)[0] >= 8
    )


def _attend_group(query: Tensor, key: Tensor, value: Tensor, group: Group, rate: float) -> Tensor:
    query, key, value = (states.transpose(1, 2) for states in (query, key, value))
    if rate == 0 or not query.is_cpu:
        return F.scaled_dot_product_attention(query, key, value, group.mask, rate).transpose(1, 2)
    # A CPU has no fused kernel with dropout, and PyTorch's fallback is slower than this.
    scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3)
    if group.mask is not None:
        scores = scores + torch.where(group.mask, 0.0, -torch.inf).to(scores.dtype)
    return (dropout(scores.softmax(dim=-1), rate) @ value).transpose(1, 2)


def attend(query: Tensor, key: Tensor, value: Tensor, tokens: Tokens, rate: float = 0.0) -> Tensor:
    """Attention within each sequence, on (tokens, heads, size), with dropout at `rate`.

    `query` has a row per token, or else a row per sequence.
    """
    every_token = len(query) == len(key)
    if every_token and _has_varlen(query, rate):
        from torch.nn.attention.varlen import varlen_attn

        bounds, longest = tokens.bounds, tokens.longest
        attended: Any = varlen_attn(query, key, value, bounds, bounds, longest, longest)
        return attended.flatten(1)

    groups = tokens.groups
    queries = tokens.grouped(query) if every_token else [query[g.members, None] for g in groups]
    inputs = zip(queries, tokens.grouped(key), tokens.grouped(value), groups, strict=True)
    parts = [_attend_group(*each, rate) for each in inputs]
    if every_token:
        return tokens.ungrouped(parts).flatten(1)
    return torch.cat(parts).flatten(1)[torch.cat([g.members for g in groups]).argsort()]
