"""The fast pass for DistilBERT."""

from typing import Any

from torch import Tensor

from nlibias.models.fast.base import Attention, FastPass
from nlibias.models.frozen import Parts
from nlibias.models.packing import Tokens


class DistilBert(FastPass):
    parts = Parts(
        widening=("ffn.lin1", "ffn.activation"),
        projections=("attention.q_lin", "attention.k_lin", "attention.v_lin"),
        kept=("attention.k_lin", "attention.v_lin"),
    )

    @property
    def layers(self) -> list[Any]:
        return list(self.base.transformer.layer)

    def read(self, tokens: Tokens, types: Tensor) -> Tensor:
        ids, positions = tokens.ids[None], tokens.position[None]
        hidden = self.first_states(self.base.embeddings(ids, position_ids=positions))
        for layer in self.layers:
            own = layer.attention
            attention = Attention(own.q_lin, own.k_lin, own.v_lin, own.n_heads, own.dropout.p)
            query_states = hidden[tokens.focus] if layer is self.layers[-1] else hidden
            hidden = layer.sa_layer_norm(
                own.out_lin(attention(query_states, hidden, tokens)) + query_states
            )
            hidden = layer.output_layer_norm(layer.ffn.ff_chunk(hidden) + hidden)
        return hidden[:, None]

    def label_logits(self, tokens: Tokens, types: Tensor) -> Tensor:
        network = self.network
        states = network.pre_classifier(self.read(tokens, types).squeeze(1)).relu()
        return network.classifier(network.dropout(states))

    def word_features(self, tokens: Tokens, types: Tensor) -> Tensor:
        network = self.network
        states = network.activation(network.vocab_transform(self.read(tokens, types)))
        return network.vocab_layer_norm(states)
