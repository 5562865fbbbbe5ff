"""The fast pass for BERT, RoBERTa and XLM-RoBERTa."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor

from nlibias.models.fast.base import Attention, FastPass
from nlibias.models.frozen import Parts
from nlibias.models.packing import Tokens

PARTS = Parts(
    widening=("intermediate.dense", "intermediate.intermediate_act_fn"),
    projections=("attention.self.query", "attention.self.key", "attention.self.value"),
    kept=("attention.self.key", "attention.self.value"),
)


def after_attention(layer: Any, context: Tensor, query_states: Tensor) -> Tensor:
    attended = layer.attention.output(context, query_states)
    return layer.output(layer.intermediate(attended), attended)


class Bert(FastPass):
    parts = PARTS

    @classmethod
    def fits(cls, network: Any) -> bool:
        positions = getattr(network.config, "position_embedding_type", "absolute")
        return positions == "absolute" and not network.config.is_decoder

    @property
    def layers(self) -> list[Any]:
        return list(self.base.encoder.layer)

    @property
    def is_roberta(self) -> bool:
        return self.config.model_type != "bert"

    def read(self, tokens: Tokens, types: Tensor) -> Tensor:
        positions = tokens.position + (self.config.pad_token_id + 1 if self.is_roberta else 0)
        hidden = self.first_states(
            self.base.embeddings(tokens.ids[None], types[None], positions[None])
        )
        layers, heads = self.layers, self.config.num_attention_heads
        for layer in layers:
            own = layer.attention.self
            query_states = hidden[tokens.focus] if layer is layers[-1] else hidden
            attention = Attention(own.query, own.key, own.value, heads, own.dropout.p)
            hidden = after_attention(layer, attention(query_states, hidden, tokens), query_states)
        return hidden[:, None]

    def label_logits(self, tokens: Tokens, types: Tensor) -> Tensor:
        states = self.read(tokens, types)
        if not self.is_roberta:
            states = self.network.dropout(self.base.pooler(states))
        return self.network.classifier(states)

    def word_features(self, tokens: Tokens, types: Tensor) -> Tensor:
        states = self.read(tokens, types)
        if not self.is_roberta:
            return self.network.cls.predictions.transform(states)
        return self.network.lm_head.layer_norm(F.gelu(self.network.lm_head.dense(states)))
