"""What the fast passes have in common.

A fast pass runs a network's own layers on packed tokens, and computes the last layer just for
the one token that the head reads. The mathematics is that of the plain pass.
"""

from functools import partial
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from nlibias.models.attention import Kernel, attend, dot_product
from nlibias.models.casting import for_products
from nlibias.models.frozen import Parts, Projections, freeze_layers
from nlibias.models.packing import Tokens


class FastPass:
    parts: ClassVar[Parts] = Parts()

    def __init__(self, network: Any) -> None:
        self.network, self.base, self.config = network, network.base_model, network.config
        self.is_frozen = False

    @classmethod
    def fits(cls, network: Any) -> bool:
        return True

    @property
    def layers(self) -> list[Any]:
        raise NotImplementedError

    def read(self, tokens: Tokens, types: Tensor) -> Tensor:
        """Return the last layer's state of each pair's focus token, as (pairs, 1, width)."""
        raise NotImplementedError

    def label_logits(self, tokens: Tokens, types: Tensor) -> Tensor:
        """Return the logits of a sequence classifier."""
        raise NotImplementedError

    def word_features(self, tokens: Tokens, types: Tensor) -> Tensor:
        """Return the (pairs, 1, width) states by which a masked model scores each word."""
        raise NotImplementedError

    def freeze(self, precision: torch.dtype) -> None:
        """Get ready to predict. The network is on its device, and is not trained afterwards."""
        freeze_layers(self.layers, precision, self.parts)
        self.is_frozen = True

    def first_states(self, embedded: Tensor) -> Tensor:
        """Return the first layer's input. A frozen model keeps it in the products' precision."""
        states = embedded.squeeze(0)
        return for_products(states) if self.is_frozen else states


class Attention(NamedTuple):
    """Attention of the usual kind, whatever a family calls its parts."""

    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    heads: int
    rate: float

    def __call__(
        self, query_states: Tensor, hidden: Tensor, tokens: Tokens, kernel: Kernel = dot_product
    ) -> Tensor:
        """`query_states` has a row for each token of `hidden`, or one for each sequence."""
        if len(query_states) < len(hidden) and not self.key.training:
            query = self.query(query_states).unflatten(1, (self.heads, -1))
            return self._without_projecting(query, hidden, tokens)
        return attend(*self.projected(query_states, hidden), tokens, self.dropout_rate, kernel)

    @property
    def dropout_rate(self) -> float:
        return self.rate if self.key.training else 0.0

    def projected(self, query_states: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the queries, keys and values, as (rows, heads, size)."""
        if isinstance(self.query, Projections):
            query, key, value = self.query(hidden).unflatten(1, (3, self.heads, -1)).unbind(dim=1)
            return query, key, value
        shared = for_products(hidden)
        inputs = shared if query_states is hidden else query_states, shared, shared
        query, key, value = (
            part(states).unflatten(1, (self.heads, -1))
            for part, states in zip(self[:3], inputs, strict=True)
        )
        return query, key, value

    def _without_projecting(self, query: Tensor, hidden: Tensor, tokens: Tokens) -> Tensor:
        """One query needs no token's key or value: q·(Kx) = (Kᵀq)·x, and Σ p Vx = V Σ p x.

        The keys' bias adds the same to every score, and without dropout the p sum to one.
        """
        keys, values = (part.weight.unflatten(0, (self.heads, -1)) for part in self[1:3])
        asked = torch.bmm(query.transpose(0, 1), keys).transpose(0, 1)  # (pairs, heads, width)
        weigh = partial(dot_product, rate=0.0, scale=query.shape[-1] ** -0.5)
        parts = [
            weigh(asked[group.members, None], states[:, None], states[:, None], group.mask)
            for group, states in zip(tokens.groups, tokens.grouped(hidden), strict=True)
        ]
        mixed = tokens.by_sequence(parts).squeeze(1).transpose(0, 1)
        return torch.bmm(mixed, values.mT).transpose(0, 1).flatten(1) + self.value.bias
