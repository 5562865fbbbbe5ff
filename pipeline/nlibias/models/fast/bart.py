"""The fast pass for BART as a classifier, whose head reads the decoder's last token."""

from typing import Any

import torch
from torch import Tensor

from nlibias.models.attention import Kernel, dot_product
from nlibias.models.dropout import dropout
from nlibias.models.fast.base import Attention, FastPass
from nlibias.models.frozen import Parts
from nlibias.models.packing import Tokens


def _causal(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, rate: float) -> Tensor:
    """Padding comes last, so that no real token sees it."""
    earlier = torch.ones(key.shape[2], key.shape[2], dtype=torch.bool, device=key.device).tril()
    return dot_product(query, key, value, earlier, rate)


def _dropped(states: Tensor, owner: Any, rate: float | None = None) -> Tensor:
    return dropout(states, owner.dropout if rate is None else rate) if owner.training else states


def _attended(
    layer: Any, name: str, query_states: Tensor, hidden: Tensor, tokens: Tokens, kernel: Kernel
) -> Tensor:
    own, norm = getattr(layer, name), getattr(layer, f"{name}_layer_norm")
    attention = Attention(own.q_proj, own.k_proj, own.v_proj, own.num_heads, own.dropout)
    return norm(
        query_states
        + _dropped(own.out_proj(attention(query_states, hidden, tokens, kernel)), layer)
    )


def _fed_forward(layer: Any, hidden: Tensor) -> Tensor:
    wide = _dropped(layer.activation_fn(layer.fc1(hidden)), layer, layer.activation_dropout)
    return layer.final_layer_norm(hidden + _dropped(layer.fc2(wide), layer))


def _embedded(stack: Any, ids: Tensor, tokens: Tokens) -> Tensor:
    places = stack.embed_positions
    states = stack.embed_tokens(ids) + places.weight[tokens.position + places.offset]
    return _dropped(stack.layernorm_embedding(states), stack)


class Bart(FastPass):
    parts = Parts(
        widening=("fc1", "activation_fn"),
        kept=("self_attn.k_proj", "self_attn.v_proj", "encoder_attn.k_proj", "encoder_attn.v_proj"),
    )

    @classmethod
    def fits(cls, network: Any) -> bool:
        skips_layers = network.config.encoder_layerdrop or network.config.decoder_layerdrop
        return hasattr(network, "classification_head") and not skips_layers

    @property
    def layers(self) -> list[Any]:
        return [*self.base.encoder.layers, *self.base.decoder.layers]

    def label_logits(self, tokens: Tokens, types: Tensor) -> Tensor:
        encoder, decoder = self.base.encoder, self.base.decoder
        encoded = _embedded(encoder, tokens.ids, tokens)
        for layer in encoder.layers:
            attended = _attended(layer, "self_attn", encoded, encoded, tokens, dot_product)
            encoded = _fed_forward(layer, attended)

        shifted = tokens.ids.roll(1).where(tokens.position > 0, self.config.decoder_start_token_id)
        hidden = _embedded(decoder, shifted, tokens)
        for layer in decoder.layers:
            is_last = layer is decoder.layers[-1]  # and the last token sees all the others
            query_states = hidden[tokens.bounds[1:] - 1] if is_last else hidden
            kernel = dot_product if is_last else _causal
            hidden = _attended(layer, "self_attn", query_states, hidden, tokens, kernel)
            hidden = _attended(layer, "encoder_attn", hidden, encoded, tokens, dot_product)
            hidden = _fed_forward(layer, hidden)
        return self.network.classification_head(hidden)
