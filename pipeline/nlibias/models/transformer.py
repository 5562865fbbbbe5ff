"""Hugging Face encoders as pair models: with a classifier, or answering a prompt."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import get_ident
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from nlibias.core.labels import BINARY, ENTAILMENT, THREE_WAY
from nlibias.core.prompts import TRIAL_PAIRS
from nlibias.models.attention import gains_by_unfusing
from nlibias.models.base import Output, PairModel
from nlibias.models.casting import cast_together, linear_layers
from nlibias.models.dropout import use_quick_dropout
from nlibias.models.encoded import Encoded, Windows
from nlibias.models.fast import FastPass, fast_pass_of
from nlibias.models.hardware import to_device
from nlibias.models.hub_files import quietly, state_hash
from nlibias.models.manifest import write_manifest
from nlibias.models.packing import Tokens, pack
from nlibias.models.plain_pass import Call, name_padding, padding_of, plain_calls, takes_padding
from nlibias.models.tokens import PairTokens, Template, pair_template
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import full_disk_named

_NO_LIMIT = 10**8  # tokenizers write a huge number for "not known"
# Tokens that fit in memory: where attention is fused, and where it holds each pair of tokens.
LONGEST, _LONGEST_EAGER = 32_768, 8192
_TOLERANCE = 1e-3  # of a fast pass, as a share of the largest value
USUAL_LENGTH = 512
# On a CPU, a batch of many tokens is rounded up to whole blocks. Matrix products are quicker on
# those, and are compiled for fewer shapes.
_BLOCK, _MANY_TOKENS = 16, 512
_FLOAT32_ONLY = {"deberta"}  # v1, whose mask overflows in half precision


def length_limit(network: Any, tokenizer: Any) -> int | None:
    """Return the most tokens that a model can read within memory, if it says."""
    positions = (
        getattr(network.config.get_text_config(), "max_position_embeddings", None) or _NO_LIMIT
    )
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:
        positions -= padding + 1  # RoBERTa counts its positions from there
    limits = [int(n) for n in (positions, tokenizer.model_max_length) if 0 < n < _NO_LIMIT]
    is_eager = network.config._attn_implementation == "eager"
    return min(*limits, _LONGEST_EAGER if is_eager else LONGEST) if limits else None


def has_adapter(network: Any) -> bool:
    return bool(getattr(network, "peft_config", None))


def last_linear(network: Any) -> tuple[str, nn.Linear]:
    """Return a classifier's last layer, and its name.

    XLM-RoBERTa lists its head before its encoder.
    """
    layers = list(linear_layers(network).items())
    body = set(network.base_model.modules())
    return ([each for each in layers if each[1] not in body] or layers)[-1]


@contextmanager
def _inputs_of(layer: nn.Module) -> Iterator[list[Tensor]]:
    """Collect the inputs that this thread gives to a layer."""
    seen: list[Tensor] = []
    thread = get_ident()

    def note(_layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        if get_ident() == thread:
            seen.append(inputs[0])

    with layer.register_forward_pre_hook(note):
        yield seen


class Transformer(PairModel):
    """What the two heads share. `fast` is the family's fast pass, if it has one.

    Without a `max_length` it reads as many tokens as the network can.
    """

    def __init__(
        self, network: Any, tokenizer: Any, max_length: int | None, template: Template | None = None
    ) -> None:
        super().__init__()
        limit = length_limit(network, tokenizer)
        max_length = max_length or limit or USUAL_LENGTH
        if limit and max_length > limit:
            raise InputError(
                f"{network.name_or_path} reads at most {limit} tokens, but its max_length is "
                f"{max_length}. Lower that setting in params.yaml."
            )
        self.network, self.max_length = network, max_length
        self.tokens = PairTokens(tokenizer, max_length, template)
        self.fast = None if has_adapter(network) else fast_pass_of(network)
        name_padding(network, tokenizer, self.tokens.template.suffix[-1:])
        use_quick_dropout(network)
        self.width = getattr(network.config, "hidden_size", 0)
        self.needs_float32 = network.config.model_type in _FLOAT32_ONLY
        self.particulars = (max_length,) if max_length == LONGEST else ()
        if has_adapter(network):  # its folder does not hold the weights that it adapts
            self.particulars += (state_hash(network),)

    def _check_fast_pass(self) -> None:
        """Drop the fast pass unless it gives what the network's own forward gives, on a few pairs.

        It reads the layers' weights, so it would miss whatever someone has put in their place.
        """
        if (fast := self.fast) is None:
            return
        modes = {module: module.training for module in self.modules()}
        encoded = self.encode(*zip(*TRIAL_PAIRS, strict=True))
        self.eval()

        def outputs(used: FastPass | None) -> Output:
            self.fast = used
            with torch.no_grad():
                return self(to_device(self.collate(encoded, np.arange(len(encoded))), self.device))

        is_same = False
        # It may fail on a layer that it does not know. The plain pass then says what is wrong.
        with suppress(AttributeError, IndexError, RuntimeError, TypeError):
            is_same = all(
                (theirs - ours).abs().max() <= _TOLERANCE * theirs.abs().max()
                for theirs, ours in zip(outputs(None), outputs(fast), strict=True)
            )
        for module, mode in modes.items():
            module.training = mode
        if not is_same:
            self.fast, self.particulars = None, (*self.particulars, "plain")

    @property
    def is_packed(self) -> bool:  # type: ignore[override]
        return self.fast is not None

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
        focus_on_split = isinstance(self, PromptModel)
        if not takes_padding(self.network):
            return pack(encoded, rows, 1.0, focus_on_split)
        return pack(encoded, rows, self._share, focus_on_split, self.few_shapes and self.is_packed)

    @property
    def _share(self) -> float:
        """Return the share of a group's longest pair that its shortest must have.

        A CPU pays for padding and a GPU for calls, so only a CPU attends in several groups. A
        predictor's batches come sorted, so its groups are few even without padding. But unfused
        attention is compiled for each shape.
        """
        if not self.fast or self.device.type != "cpu":
            return 0.0
        return 0.6 if self.training else 0.8 if gains_by_unfusing(self.frozen_in) else 1.0

    def apart(self, batch: Tokens) -> Tokens:
        """Return a batch with each text beside an empty one: the premises, then the hypotheses."""
        around, ids = self.tokens.template, batch.ids.cpu().split(batch.lengths.tolist())
        splits = batch.sums((~batch.in_hypothesis).long()).tolist()
        pairs = [(row[:n].tolist(), row[n:].tolist()) for row, n in zip(ids, splits, strict=True)]
        texts = [(first, around.before_hypothesis + around.suffix, False) for first, _ in pairs]
        texts += [(around.prefix + around.after_premise, second, False) for _, second in pairs]
        return to_device(self.collate(Encoded.of(texts), np.arange(len(texts))), self.device)

    def freeze(self, precision: torch.dtype) -> None:
        super().freeze(precision)
        if self.fast:
            self.fast.freeze(precision)

    def _types(self, batch: Tokens) -> Tensor:
        template = self.tokens.template
        types = batch.in_hypothesis.long() * template.second_type
        if template.end_types:
            types[batch.bounds[:-1]], types[batch.bounds[1:] - 1] = template.end_types
        return types

    def _fast(self, run: Callable[[Tokens, Tensor], Tensor], batch: Tokens) -> Tensor:
        is_large = batch.ids.is_cpu and len(batch.ids) >= _MANY_TOKENS
        batch = batch.filled(_BLOCK if is_large else 1)
        with cast_together(self.fast.layers if self.fast and torch.is_grad_enabled() else ()):
            return run(batch, self._types(batch))

    def _plain(self, batch: Tokens) -> Output:
        template, outputs = self.tokens.template, []
        types = self._types(batch) if template.second_type or template.end_types else None
        for call in plain_calls(self.network, batch, types):
            with _inputs_of(self.classifier) as features:
                logits = self.network(**call.inputs).logits
            outputs.append(self._read(logits, features[-1], batch, call))
        return Output(*(batch.by_sequence(list(parts)) for parts in zip(*outputs, strict=True)))

    def _read(self, logits: Tensor, features: Tensor, batch: Tokens, call: Call) -> Output:
        """Return a row for each pair, from the inputs of the network and its last layer."""
        raise NotImplementedError

    def _save(self, folder: Path, kind: str, **settings: Any) -> None:
        with quietly(), full_disk_named(folder):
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
        super().__init__(network, tokenizer, max_length)
        self._classifier_name = last_linear(network)[0]
        self.has_lone_score = len(labels) == 1
        self.labels = tuple(dict.fromkeys(labels + BINARY)) if self.has_lone_score else labels
        self._check_fast_pass()

    @property
    def classifier(self) -> nn.Linear:
        return self.network.get_submodule(self._classifier_name)

    def forward(self, batch: Tokens) -> Output:
        if self.fast:
            with _inputs_of(self.classifier) as seen:
                logits, features = self._fast(self.fast.label_logits, batch), seen[-1]
        else:
            logits, features = self._plain(batch)
        return Output(F.pad(logits, (0, 1)) if self.has_lone_score else logits, features)

    def _read(self, logits: Tensor, features: Tensor, batch: Tokens, call: Call) -> Output:
        if features.ndim == 3:  # a decoder scores every token, and keeps the last but for padding
            is_real = call.inputs["input_ids"] != padding_of(self.network)
            last = is_real.cumsum(dim=1).argmax(dim=1).clamp(max=features.shape[1] - 1)
            features = features[torch.arange(len(features), device=last.device), last]
        return Output(logits, features)

    def shift_entailment(self, shift: float) -> bool:
        """Add a number to the entailment logit, and return whether its last layer could take it."""
        if (bias := self.classifier.bias) is None:
            return False
        place = self.labels.index(ENTAILMENT)
        is_fixed = self.has_lone_score and place == 1  # at 0, so the other logit has to fall
        bias.data[0 if is_fixed else place] += -shift if is_fixed else shift
        return True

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
        self._check_fast_pass()

    @property
    def classifier(self) -> nn.Linear:
        return self.network.get_output_embeddings()

    def _spelled(self, hypotheses: Sequence[str]) -> Sequence[str]:
        return [f" {text}" for text in hypotheses]

    def forward(self, batch: Tokens) -> Output:
        if not self.fast:
            return self._plain(batch)
        features, words = self._fast(self.fast.word_features, batch)[:, 0], self.classifier
        bias = None if words.bias is None else words.bias[self.answers]
        # A table that the input shares has a whole gradient already, which a sparse one joins.
        is_sparse = features.is_cpu and words.weight is self.embeddings.weight
        vectors = F.embedding(self.answers, words.weight, sparse=is_sparse)
        return Output(F.linear(features, vectors, bias), features)

    def _read(self, logits: Tensor, features: Tensor, batch: Tokens, call: Call) -> Output:
        pairs = torch.arange(len(logits), device=logits.device)
        place = batch.position[batch.focus[call.pairs]]
        return Output(logits[pairs, place][:, self.answers], features[pairs, place])

    def save(self, folder: Path) -> None:
        binary = {"binary": True} if self.labels == BINARY else {}
        self._save(folder, "prompt", words=self.words, **binary)
