"""What the fast passes have in common.

A fast pass runs a network's own layers on packed tokens, and computes the last layer just for
the one token that the head reads. The mathematics is that of the plain pass.
"""

from functools import partial
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from nlibias.models.attention import Kernel, attend, dot_product
from nlibias.models.frozen import freeze_layers
from nlibias.models.packing import Tokens


class FastPass:
    # Within a layer: the linear layer that widens the states, and the activation that follows.
    widening: ClassVar[tuple[str, str] | None] = None

    def __init__(self, network: Any) -> None:
        self.network, self.base, self.config = network, network.base_model, network.config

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
        freeze_layers(self.layers, precision, self.widening)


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
        heads = (self.heads, -1)
        query = self.query(query_states).unflatten(1, heads)
        if len(query_states) < len(hidden) and not self.key.training:
            return self._without_projecting(query, hidden, tokens)
        key, value = self.key(hidden).unflatten(1, heads), self.value(hidden).unflatten(1, heads)
        return attend(query, key, value, tokens, self.rate if self.key.training else 0.0, kernel)

    def _without_projecting(self, query: Tensor, hidden: Tensor, tokens: Tokens) -> Tensor:
        """One query needs no token's key or value: q·(Kx) = (Kᵀq)·x, and Σ p Vx = V Σ p x.

        The keys' bias adds the same to every score, and without dropout the p sum to one.
        """
        keys, values = (part.weight.unflatten(0, (self.heads, -1)) for part in self[1:3])
        asked = torch.einsum("phs,hsw->phw", query, keys)
        weigh = partial(dot_product, rate=0.0, scale=query.shape[-1] ** -0.5)
        parts = [
            weigh(asked[group.members, None], states[:, None], states[:, None], group.mask)
            for group, states in zip(tokens.groups, tokens.grouped(hidden), strict=True)
        ]
        mixed = tokens.by_sequence(parts).squeeze(1)
        return torch.einsum("phw,hsw->phs", mixed, values).flatten(1) + self.value.bias
