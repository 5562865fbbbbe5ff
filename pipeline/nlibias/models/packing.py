"""Batches without padding.

A random batch is more than half padding. Here its tokens lie end to end, so linear layers see
real tokens only. Attention and LSTMs get groups of sequences of similar length.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from nlibias.models.encoded import Encoded

# Apple's MPS compiles, and keeps for ever, a graph for each new shape. There lengths and numbers
# of tokens are rounded up to multiples of these.
_LENGTH_STEP, _TOKEN_STEP = 16, 256
_PER_TOKEN = ("ids", "owner", "position", "in_hypothesis", "unpad")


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
    host_lengths: NDArray[np.int64]  # which can be read without waiting for a GPU
    in_order: bool = False  # whether the groups are the tokens as they lie, with no padding
    few_shapes: bool = False
    real: Tensor | None = None  # which tokens are not the filling of `filled`

    @property
    def longest(self) -> int:
        return self.groups[0].length

    @property
    def lengths(self) -> Tensor:
        return self.bounds.diff()

    def grouped(self, states: Tensor) -> list[Tensor]:
        """(tokens, …) → for each group, (members, length, …), with the padding at the end."""
        if self.in_order and len(self.groups) == 1 and self.real is None:
            return [states.unflatten(0, (-1, self.longest))]
        sizes = [len(group.members) * group.length for group in self.groups]
        slots = states[: len(self.pad)] if self.in_order else states.index_select(0, self.pad)
        parts = zip(slots.split(sizes), self.groups, strict=True)
        return [part.unflatten(0, (-1, group.length)) for part, group in parts]

    def ungrouped(self, parts: list[Tensor]) -> Tensor:
        flat = [part.flatten(0, 1) for part in parts]
        if self.in_order and self.real is not None:
            flat.append(flat[0].new_zeros(len(self.ids) - len(self.pad), *flat[0].shape[1:]))
        slots = torch.cat(flat) if len(flat) > 1 else flat[0]
        return slots if self.in_order else slots.index_select(0, self.unpad)

    def by_sequence(self, parts: list[Tensor]) -> Tensor:
        """Join the groups' (members, …) tensors into (sequences, …), in the batch's order."""
        if self.in_order:
            return torch.cat(parts)
        return torch.cat(parts)[torch.cat([group.members for group in self.groups]).argsort()]

    def filled(self, step: int = 1) -> "Tokens":
        """Add tokens at the end, up to a multiple of `step`, or of a larger one with `few_shapes`.

        No group or sum holds them.
        """
        count, step = len(self.ids), _TOKEN_STEP if self.few_shapes else step
        if not (self.few_shapes or count % step):
            return self
        per_token = {name: getattr(self, name) for name in _PER_TOKEN}
        per_token["real"] = torch.ones_like(self.in_hypothesis)
        more = (0, -count % step)
        longer: dict[str, Any] = {name: F.pad(values, more) for name, values in per_token.items()}
        return replace(self, few_shapes=False, **longer)

    def sums(self, states: Tensor) -> Tensor:
        """(tokens, width) → (sequences, width)."""
        zeros = states.new_zeros(len(self.focus), *states.shape[1:])
        counted = states if self.real is None else states * self.real[:, None]
        return zeros.index_add(0, self.owner, counted)

    def means(self, states: Tensor) -> Tensor:
        return self.sums(states) / self.lengths[:, None]


def pack(
    encoded: Encoded,
    rows: NDArray[np.int64],
    share: float,
    focus_on_split: bool = False,
    few_shapes: bool = False,
) -> Tokens:
    """Pack sequences. They share a group while the shortest is at least `share` of the longest."""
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
        longest += -longest % _LENGTH_STEP * few_shapes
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
        host_lengths=lengths,
        in_order=not few_shapes and np.array_equal(pad, np.arange(bounds[-1])),
        few_shapes=few_shapes,
    )
