"""Hugging Face encoders as pair models: with a classifier, or answering a prompt."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from nlibias.core.labels import BINARY, THREE_WAY
from nlibias.models.base import Encoded, Output, PairModel, Windows, write_manifest
from nlibias.models.dropout import use_quick_dropout
from nlibias.models.fast_pass import can_pack, focus_states
from nlibias.models.frozen import freeze_layers
from nlibias.models.packing import Tokens, pack
from nlibias.models.tokens import PairTokens, Template, pair_template
from nlibias.runtime.errors import InputError

_NO_LIMIT = 100_000  # tokenizers write a huge number for "not known"
_USUAL_LENGTH = 512


def length_limit(network: Any, tokenizer: Any) -> int | None:
    """The most tokens that a model can read, if it says."""
    positions = getattr(network.config, "max_position_embeddings", None) or _NO_LIMIT
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:
        positions -= padding + 1  # RoBERTa counts its positions from there
    limits = [int(n) for n in (positions, tokenizer.model_max_length) if 0 < n < _NO_LIMIT]
    return min(limits, default=None)


def last_linear(network: nn.Module) -> tuple[str, nn.Linear]:
    """A classifier's last layer, and its name."""
    return [(name, m) for name, m in network.named_modules() if isinstance(m, nn.Linear)][-1]


@contextmanager
def _inputs_of(layer: nn.Module) -> Iterator[list[Tensor]]:
    seen: list[Tensor] = []
    with layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        yield seen


class Transformer(PairModel):
    """What the two heads share. `packed` says whether the fast pass is used.

    Without a `max_length` it reads as many tokens as the network can.
    """

    def __init__(
        self, network: Any, tokenizer: Any, max_length: int | None, template: Template | None = None
    ) -> None:
        super().__init__()
        limit = length_limit(network, tokenizer)
        max_length = max_length or limit or _USUAL_LENGTH
        if limit and max_length > limit:
            raise InputError(
                f"{network.name_or_path} reads at most {limit} tokens, but its max_length is "
                f"{max_length}. Lower that setting in params.yaml."
            )
        self.network, self.max_length = network, max_length
        self.tokens = PairTokens(tokenizer, max_length, template)
        self.packed = can_pack(network)
        use_quick_dropout(network)
        self.width = getattr(network.config, "hidden_size", 0)

    @property
    def embeddings(self) -> nn.Module:
        return self.network.get_input_embeddings()

    def encode(
        self,
        premises: Sequence[str],
        hypotheses: Sequence[str],
        phrases: Sequence[str] | None = None,
    ) -> Encoded:
        return self.tokens.encode(premises, self._spelled(hypotheses), phrases)

    def encode_windows(self, premises: Sequence[str], hypotheses: Sequence[str]) -> Windows:
        return self.tokens.encode_windows(premises, self._spelled(hypotheses))

    def _spelled(self, hypotheses: Sequence[str]) -> Sequence[str]:
        return hypotheses

    def collate(self, encoded: Encoded, rows: NDArray[np.int64]) -> Tokens:
        # A CPU pays for padding and a GPU for calls, so only a CPU attends in several groups.
        # A frozen model's batches come sorted, so its groups can be closer and still be few.
        share = (0.85 if self.frozen_in else 0.6) if self.device.type == "cpu" else 0.0
        return pack(encoded, rows, share, focus_on_split=isinstance(self, PromptModel))

    def freeze(self, precision: torch.dtype) -> None:
        super().freeze(precision)
        if self.packed:
            freeze_layers(self.network, precision)

    def _types(self, batch: Tokens) -> Tensor:
        return batch.in_hypothesis.long() * self.tokens.template.second_type

    def _plain_logits(self, batch: Tokens) -> Tensor:
        def padded(values: Tensor, filler: int) -> Tensor:
            grid = values.new_full((len(batch.focus), batch.longest), filler)
            return grid.index_put_((batch.owner, batch.position), values)

        inputs = {
            "input_ids": padded(batch.ids, self.tokens.tokenizer.pad_token_id or 0),
            "attention_mask": padded(torch.ones_like(batch.ids), 0),
        }
        if self.tokens.template.second_type:
            inputs["token_type_ids"] = padded(self._types(batch), 0)
        return self.network(**inputs).logits

    def _save(self, folder: Path, kind: str, **settings: Any) -> None:
        self.network.save_pretrained(folder)
        self.tokens.tokenizer.save_pretrained(folder)
        write_manifest(folder, kind, max_length=self.max_length, **settings)


class TransformerClassifier(Transformer):
    """Any sequence classifier. Saved, it loads with plain `transformers`."""

    def __init__(
        self,
        network: Any,
        tokenizer: Any,
        max_length: int | None,
        labels: tuple[str, ...] = THREE_WAY,
    ) -> None:
        if tokenizer.pad_token is None:  # a decoder, which finds a pair's end by its padding
            tokenizer.pad_token = tokenizer.eos_token
            network.config.pad_token_id = tokenizer.pad_token_id
        super().__init__(network, tokenizer, max_length)
        self.has_lone_score = len(labels) == 1
        self.labels = tuple(dict.fromkeys(labels + BINARY)) if self.has_lone_score else labels

    @property
    def classifier(self) -> nn.Linear:
        return last_linear(self.network)[1]

    def forward(self, batch: Tokens) -> Output:
        network = self.network
        with _inputs_of(self.classifier) as features:
            if self.packed:
                states = focus_states(network, batch, self._types(batch))
                if network.config.model_type == "bert":
                    states = network.dropout(network.base_model.pooler(states))
                logits = network.classifier(states)
            else:
                logits = self._plain_logits(batch)
        return Output(F.pad(logits, (0, 1)) if self.has_lone_score else logits, features[-1])

    def save(self, folder: Path) -> None:
        self._save(folder, "classifier", **({"origin": self.origin} if self.origin else {}))


class PromptModel(Transformer):
    """`premise ? [MASK], hypothesis`, scored on one word per label by the masked-word head."""

    def __init__(
        self, network: Any, tokenizer: Any, max_length: int | None, words: Sequence[str]
    ) -> None:
        def ids(text: str) -> list[int]:
            return tokenizer(text, add_special_tokens=False)["input_ids"]

        if tokenizer.mask_token_id is None:
            raise InputError(f"{tokenizer.name_or_path} has no mask token, so it takes no prompt.")
        pair = pair_template(tokenizer)
        mask = [tokenizer.mask_token_id, *ids(",")]
        template = Template(pair.prefix, ids(" ?"), mask, pair.suffix)
        super().__init__(network, tokenizer, max_length, template)
        self.words = list(words)
        self.labels = BINARY if len(words) == len(BINARY) else THREE_WAY
        # The leading space matters to RoBERTa, whose word tokens begin with it.
        answers = [ids(f" {word}") for word in words]
        for word, answer in zip(words, answers, strict=True):
            if len(answer) != 1 or answer[0] == tokenizer.unk_token_id:
                raise InputError(
                    f"The prompt word {word!r} is not one token of {tokenizer.name_or_path}. "
                    "Choose another in the method's `prompt`."
                )
        self.answers = nn.Buffer(torch.tensor(answers)[:, 0], persistent=False)

    @property
    def classifier(self) -> nn.Linear:
        return self.network.get_output_embeddings()

    def _spelled(self, hypotheses: Sequence[str]) -> Sequence[str]:
        return [f" {text}" for text in hypotheses]

    def forward(self, batch: Tokens) -> Output:
        network = self.network
        pairs = torch.arange(len(batch.focus), device=batch.focus.device)
        with _inputs_of(self.classifier) as features:
            if self.packed:
                head = network.cls if network.config.model_type == "bert" else network.lm_head
                logits = head(focus_states(network, batch, self._types(batch)))
                place = torch.zeros_like(pairs)
            else:
                logits, place = self._plain_logits(batch), batch.position[batch.focus]
        return Output(logits[pairs, place][:, self.answers], features[-1][pairs, place])

    def save(self, folder: Path) -> None:
        binary = {"binary": True} if self.labels == BINARY else {}
        self._save(folder, "prompt", words=self.words, **binary)
