"""The fast forward pass for BERT and RoBERTa.

It runs the network's own layers on packed tokens, and computes the last layer just for the one
token that the head reads. The mathematics is that of the plain pass.
"""

from typing import Any

from torch import Tensor

from nlibias.models.packing import Tokens, attend

_POSITIONS_FOLLOW_PADDING = {"bert": False, "roberta": True, "xlm-roberta": True}


def can_pack(network: Any) -> bool:
    config = network.config
    return (
        config.model_type in _POSITIONS_FOLLOW_PADDING
        and type(network).__module__.startswith("transformers.models.")
        and not config.is_decoder
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def focus_states(network: Any, tokens: Tokens, types: Tensor) -> Tensor:
    """The last layer's state of each pair's focus token, as (pairs, 1, width)."""
    base, config = network.base_model, network.config
    first_position = config.pad_token_id + 1 if _POSITIONS_FOLLOW_PADDING[config.model_type] else 0
    hidden = base.embeddings(
        input_ids=tokens.ids[None],
        token_type_ids=types[None],
        position_ids=tokens.position[None] + first_position,
    ).squeeze(0)
    for layer in base.encoder.layer:
        attention = layer.attention.self
        queried = hidden[tokens.focus] if layer is base.encoder.layer[-1] else hidden
        heads = (attention.num_attention_heads, -1)
        context = attend(
            attention.query(queried).unflatten(1, heads),
            attention.key(hidden).unflatten(1, heads),
            attention.value(hidden).unflatten(1, heads),
            tokens,
            attention.dropout.p if attention.training else 0.0,
        )
        attended = layer.attention.output(context, queried)
        hidden = layer.output(layer.intermediate(attended), attended)
    return hidden[:, None]
