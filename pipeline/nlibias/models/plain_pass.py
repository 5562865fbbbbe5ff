"""The plain pass: any network's own `forward`, called so that a batch changes no pair's answer.

Padding changes the answers of many families, mask or no mask: some read the last token, some
convolve or pool over it. So a family is padded only if it is listed here, where a test holds each
to its answers on single pairs. Any other gets one call for each length.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from nlibias.models.packing import Tokens

PADDED_AFTER = {
    *("albert", "bert", "camembert", "deberta", "deberta-v2", "distilbert", "electra"),
    *("longformer", "modernbert", "mpnet", "roberta", "xlm-roberta", "bart", "mbart", "mt5", "t5"),
    *("gemma", "gemma2", "gpt2", "gpt_neox", "llama", "mistral", "opt", "phi3", "qwen2", "qwen3"),
}
PADDED_BEFORE = {"xlnet"}


class Call(NamedTuple):
    pairs: Tensor  # their places in the batch
    inputs: dict[str, Tensor]


def padding_of(network: Any) -> int:
    return network.config.get_text_config().pad_token_id


def takes_padding(network: Any) -> bool:
    config = network.config
    is_listed = config.model_type in PADDED_AFTER | PADDED_BEFORE
    return is_listed and 0 <= padding_of(network) < config.vocab_size


def name_padding(network: Any, tokenizer: Any, last_ids: list[int]) -> None:
    """A decoder finds a pair's end by its config's padding token, and refuses a batch without one.

    Alone, it would read the last token. So the new padding is none of the template's `last_ids`.
    """
    config = network.config.get_text_config()
    if getattr(config, "pad_token_id", None) is None:
        choices = [getattr(tokenizer, f"{name}_token_id") for name in ("pad", "eos", "bos", "unk")]
        config.pad_token_id = next(n for n in [*choices, 0, 1] if n not in [None, *last_ids])
    if tokenizer.pad_token is None and config.pad_token_id in tokenizer.all_special_ids:
        tokenizer.pad_token_id = config.pad_token_id  # so that the saved model takes batches too


def plain_calls(network: Any, tokens: Tokens, types: Tensor | None) -> list[Call]:
    """Return the inputs of one call of the network for each group of the batch."""
    filler, calls = padding_of(network), []
    columns = {"input_ids": tokens.ids, "attention_mask": torch.ones_like(tokens.ids)}
    if types is not None:
        columns["token_type_ids"] = types
    grids = {name: tokens.grouped(values) for name, values in columns.items()}
    for number, group in enumerate(tokens.groups):
        inputs = {name: parts[number] for name, parts in grids.items()}
        if group.mask is not None:
            real = group.mask[:, 0, 0]
            for name, grid in inputs.items():
                inputs[name] = grid.where(real, filler if name == "input_ids" else 0)
            if network.config.model_type in PADDED_BEFORE:
                order = real.int().argsort(dim=1, stable=True)  # which puts the padding first
                inputs = {name: grid.gather(1, order) for name, grid in inputs.items()}
        calls.append(Call(group.members, inputs))
    return calls
