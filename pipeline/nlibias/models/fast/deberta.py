"""The fast pass for DeBERTa v2 and v3.

A score has three parts: query · key, query · the key of the distance between the two tokens, and
key · the query of that distance. The plain pass multiplies every token by every distance that
the model knows. This one takes only the distances that a sequence can hold.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from nlibias.models.attention import attend, dot_product, joined, masked
from nlibias.models.casting import for_products
from nlibias.models.fast.base import Attention, FastPass
from nlibias.models.fast.bert import PARTS, after_attention
from nlibias.models.packing import Tokens

_BLOCK = 64  # tokens that are multiplied by the same distances


class Distances(NamedTuple):
    """A layer's vectors for the distances from −reach to reach, as (heads, 2 reach + 1, size).

    A distance is the query's position less the key's. `queries` rise with it and `keys` fall, so
    that each rises with the other token's position. They are scaled as the scores will be.
    """

    keys: Tensor
    queries: Tensor


def _scale(size: int) -> float:
    return (3 * size) ** -0.5


def _by_offset(states: Tensor, table: Tensor) -> Iterator[Tensor]:
    """states[…, i, :] · table[j − i] at […, i, j], in blocks of i. Offset 0 is the middle row.

    A block is multiplied by the offsets that it has, and each row is then read one place further
    left than the one before, which is a view where looking each score up would be a copy.
    """
    (members, _, length, _), middle = states.shape, table.shape[1] // 2
    for number, block in enumerate(states.transpose(0, 1).split(_BLOCK, dim=2)):
        rows, zero = block.shape[2], middle - number * _BLOCK
        offsets = table[:, zero - rows + 1 : zero + length]
        scores = (block.flatten(1, 2) @ offsets.transpose(1, 2)).unflatten(1, (members, rows))
        shifted = scores.flatten(2)[..., rows - 1 :].unfold(2, length, max(1, rows + length - 2))
        yield shifted.transpose(0, 1)


def _disentangled(
    distances: Distances,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    rate: float,
) -> Tensor:
    """Attend a block of queries at a time, so that a document's scores stay in cache."""
    from_keys = torch.cat([b.transpose(2, 3) for b in _by_offset(key, distances.queries)], dim=3)
    blocks = zip(
        query.split(_BLOCK, dim=2),
        masked(from_keys, mask).split(_BLOCK, dim=2),
        _by_offset(query, distances.keys),
        strict=True,
    )
    scale = _scale(query.shape[-1])
    return joined([dot_product(q, key, value, a + b, rate, scale) for q, a, b in blocks])


def _from_focus(
    distances: Distances, query: Tensor, key: Tensor, value: Tensor, tokens: Tokens, rate: float
) -> Tensor:
    """With one query for each sequence, each token has one distance."""
    middle = distances.keys.shape[1] // 2
    offset = tokens.position - tokens.position[tokens.focus][tokens.owner]
    keys = distances.keys.transpose(0, 1)[middle + offset]
    queries = distances.queries.transpose(0, 1)[middle - offset]
    biases = iter(tokens.grouped((query[tokens.owner] * keys + key * queries).sum(dim=-1)))

    def kernel(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, rate: float) -> Tensor:
        bias = next(biases).transpose(1, 2)[:, :, None].to(q.dtype).contiguous()
        return dot_product(q, k, v, masked(bias, mask), rate, _scale(q.shape[-1]))

    return attend(query, key, value, tokens, rate, kernel)


class Deberta(FastPass):
    parts = PARTS._replace(projections=tuple(f"{n}_proj" for n in PARTS.projections), kept=())

    def __init__(self, network: Any) -> None:
        super().__init__(network)
        self._frozen: list[tuple[Tensor, Tensor]] = []  # each layer's projected table
        self._widest: list[Distances] = []  # once frozen, those of the longest sequence so far

    @classmethod
    def fits(cls, network: Any) -> bool:
        encoder, parts = network.base_model.encoder, set(network.config.pos_att_type or ())
        is_usual = encoder.relative_attention and parts == {"c2p", "p2c"} and len(encoder.layer) > 1
        return is_usual and not hasattr(network, "lm_predictions")

    @property
    def layers(self) -> list[Any]:
        return list(self.base.encoder.layer)

    def freeze(self, precision: torch.dtype) -> None:
        with torch.no_grad():
            table = self.base.encoder.get_rel_embedding()
            self._frozen = [self._project(layer, table) for layer in self.layers]
        super().freeze(precision)

    def _project(self, layer: Any, table: Tensor) -> tuple[Tensor, Tensor]:
        own = layer.attention.self
        table = own.pos_dropout(table)
        if own.share_att_key:
            return own.key_proj(table), own.query_proj(table)
        return own.pos_key_proj(table), own.pos_query_proj(table)

    def _rows(self, longest: int) -> Tensor:
        """Return the table's row for each possible distance. Far distances share rows."""
        from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

        encoder, buckets = self.base.encoder, torch.arange(1 - longest, longest)
        if encoder.position_buckets > 0:
            sizes = encoder.position_buckets, encoder.max_relative_positions
            buckets = make_log_bucket_position(buckets, *sizes).long()
        count = encoder.rel_embeddings.num_embeddings
        return (buckets + count // 2).clamp(0, count - 1)

    def _distances(self, longest: int) -> list[Distances]:
        if not self._frozen:
            return self._distances_within(longest)
        widest = self._widest  # which another thread may replace
        if not widest or widest[0].keys.shape[1] < 2 * longest - 1:
            widest = self._widest = self._distances_within(longest + -longest % _BLOCK)
        return widest

    def _distances_within(self, longest: int) -> list[Distances]:
        rows, projected = self._rows(longest), self._frozen
        if not projected:
            first, last = int(rows[0]), int(rows[-1])
            table, rows = self.base.encoder.get_rel_embedding()[first : last + 1], rows - first
            projected = [self._project(layer, table) for layer in self.layers]
        rows, heads = rows.to(projected[0][0].device), self.config.num_attention_heads

        def spread(vectors: Tensor) -> Tensor:
            split = vectors.index_select(0, rows).unflatten(1, (heads, -1)).transpose(0, 1)
            return for_products(split * _scale(split.shape[-1]))

        return [Distances(spread(keys).flip(1), spread(queries)) for keys, queries in projected]

    def _convolved(self, embedded: Tensor, hidden: Tensor, tokens: Tokens) -> Tensor:
        """Return what v2's larger models add to their first layer. Padding must read as zeros."""
        parts, pieces = [], (tokens.grouped(embedded), tokens.grouped(hidden))
        for group, inputs, states in zip(tokens.groups, *pieces, strict=True):
            real = torch.ones_like(inputs[..., 0]) if group.mask is None else group.mask[:, 0, 0]
            parts.append(self.base.encoder.conv(inputs * real[..., None], states, real.long()))
        return tokens.ungrouped(parts)

    def read(self, tokens: Tokens, types: Tensor) -> Tensor:
        embedded = self.base.embeddings(tokens.ids[None], types[None], tokens.position[None])
        hidden = embedded = self.first_states(embedded)
        layers = self.layers
        for layer, distances in zip(layers, self._distances(tokens.longest), strict=True):
            own, is_last = layer.attention.self, layer is layers[-1]
            query_states = hidden[tokens.focus] if is_last else hidden
            attention = Attention(
                own.query_proj, own.key_proj, own.value_proj, own.num_attention_heads, own.dropout.p
            )
            query, key, value = attention.projected(query_states, hidden)
            rate = attention.dropout_rate
            if is_last:
                context = _from_focus(distances, query, key, value, tokens, rate)
            else:
                context = attend(query, key, value, tokens, rate, partial(_disentangled, distances))
            hidden = after_attention(layer, context, query_states)
            if layer is layers[0] and self.base.encoder.conv is not None:
                hidden = self._convolved(embedded, hidden, tokens)
        return hidden[:, None]

    def label_logits(self, tokens: Tokens, types: Tensor) -> Tensor:
        network = self.network
        return network.classifier(network.dropout(network.pooler(self.read(tokens, types))))

    def word_features(self, tokens: Tokens, types: Tensor) -> Tensor:
        return self.network.cls.predictions.transform(self.read(tokens, types))
