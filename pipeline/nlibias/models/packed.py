"""The fast forward pass for BERT and RoBERTa.

A random batch is more than half padding. Here its tokens lie end to end, so every linear layer
sees real tokens only, and attention stays within each pair. The last layer is computed just
for the one token that the head reads. The mathematics is that of the plain pass.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from nlibias.models.base import Encoded

_ARCHITECTURES = {"bert": 0, "roberta": 1, "xlm-roberta": 1}  # 1: positions start after padding
# On a CPU, pairs share an attention call while the shortest is this much of the longest.
_GROUP_SHARE = 0.7


@dataclass(frozen=True)
class Group:
    """Pairs of similar length, padded for one attention call."""

    pairs: Tensor  # (pairs,) their places in the batch
    mask: Tensor | None  # (pairs, 1, 1, length); None if all have the same length
    length: int


@dataclass(frozen=True)
class Tokens:
    """A batch, one entry per real token."""

    ids: Tensor
    pair: Tensor  # the pair that each token belongs to
    position: Tensor
    in_hypothesis: Tensor
    focus: Tensor  # (pairs,) the token that the head reads
    bounds: Tensor  # (pairs + 1,) where each pair starts
    groups: list[Group]
    pad: Tensor  # for each padded slot of the groups, the token that fills it
    unpad: Tensor  # for each token, its slot

    @property
    def longest(self) -> int:
        return self.groups[0].length


def pack(encoded: Encoded, rows: NDArray[np.int64], focus_on_split: bool, group: bool) -> Tokens:
    lengths, splits = encoded.lengths[rows], encoded.splits[rows]
    bounds = np.concatenate([[0], np.cumsum(lengths)])
    pair = np.repeat(np.arange(len(rows)), lengths)
    position = np.arange(bounds[-1]) - bounds[pair]

    groups, slots, real = [], [], []
    waiting = np.argsort(-lengths, kind="stable")
    while len(waiting):
        longest = int(lengths[waiting[0]])
        count = int((lengths[waiting] >= longest * _GROUP_SHARE * group).sum())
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
        ids=torch.from_numpy(encoded.ids[encoded.starts[rows][pair] + position]).long(),
        pair=torch.from_numpy(pair),
        position=torch.from_numpy(position),
        in_hypothesis=torch.from_numpy(position >= splits[pair]),
        focus=torch.from_numpy(bounds[:-1] + splits * focus_on_split),
        bounds=torch.from_numpy(bounds).int(),
        groups=groups,
        pad=torch.from_numpy(pad),
        unpad=torch.from_numpy(unpad),
    )


def can_pack(network: Any) -> bool:
    config = network.config
    return (
        config.model_type in _ARCHITECTURES
        and type(network).__module__.startswith("transformers.models.")
        and not config.is_decoder
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def _grouped(states: Tensor, tokens: Tokens) -> list[Tensor]:
    """(tokens, heads, size) → for each group, (pairs, heads, length, size)."""
    sizes = [len(group.pairs) * group.length for group in tokens.groups]
    parts = states.index_select(0, tokens.pad).split(sizes)
    return [
        part.unflatten(0, (-1, group.length)).transpose(1, 2)
        for part, group in zip(parts, tokens.groups, strict=True)
    ]


def _has_varlen(query: Tensor, dropout: float) -> bool:
    """PyTorch's variable-length kernel needs half precision and Ampere, and has no dropout."""
    return (
        query.is_cuda
        and dropout == 0
        and query.dtype in (torch.bfloat16, torch.float16)
        and query.shape[-1] % 8 == 0
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(query.device)[0] >= 8
    )


def _attend(attention: Any, queried: Tensor, hidden: Tensor, tokens: Tokens) -> Tensor:
    """Attention within each pair. `queried` is `hidden`, or one row of it per pair."""
    heads = (attention.num_attention_heads, -1)
    query = attention.query(queried).unflatten(1, heads)
    key = attention.key(hidden).unflatten(1, heads)
    value = attention.value(hidden).unflatten(1, heads)
    dropout = attention.dropout.p if attention.training else 0.0
    every_token = queried is hidden

    if every_token and _has_varlen(query, dropout):
        from torch.nn.attention.varlen import varlen_attn

        bounds, longest = tokens.bounds, tokens.longest
        attended: Any = varlen_attn(query, key, value, bounds, bounds, longest, longest)
        return attended.flatten(1)

    if every_token:
        queries, order = _grouped(query, tokens), tokens.unpad
    else:
        queries = [query[group.pairs].unsqueeze(2) for group in tokens.groups]
        order = torch.cat([group.pairs for group in tokens.groups]).argsort()
    inputs = zip(
        queries, _grouped(key, tokens), _grouped(value, tokens), tokens.groups, strict=True
    )
    parts = [
        F.scaled_dot_product_attention(q, k, v, group.mask, dropout).transpose(1, 2).flatten(0, 1)
        for q, k, v, group in inputs
    ]
    return torch.cat(parts).flatten(1).index_select(0, order)


def focus_states(network: Any, tokens: Tokens, types: Tensor) -> Tensor:
    """The last layer's state of each pair's focus token, as (pairs, 1, width)."""
    base, config = network.base_model, network.config
    first_position = config.pad_token_id + 1 if _ARCHITECTURES[config.model_type] else 0
    hidden = base.embeddings(
        input_ids=tokens.ids[None],
        token_type_ids=types[None],
        position_ids=tokens.position[None] + first_position,
    )[0]
    for layer in base.encoder.layer:
        queried = hidden[tokens.focus] if layer is base.encoder.layer[-1] else hidden
        context = _attend(layer.attention.self, queried, hidden, tokens)
        attended = layer.attention.output(context, queried)
        hidden = layer.output(layer.intermediate(attended), attended)
    return hidden[:, None]
