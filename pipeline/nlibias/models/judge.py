"""A generative model as a judge: scored by its first token, on its words for yes and for no."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nlibias.core.labels import BINARY, ENTAILMENT
from nlibias.core.prompts import DEFAULT_PROMPT, TRIAL_PAIRS, VERDICT_WORDS
from nlibias.models.base import Output, PairModel
from nlibias.models.encoded import Encoded, Windows
from nlibias.models.hardware import to_device
from nlibias.models.packing import Tokens, pack
from nlibias.models.prompt_tokens import PromptTokens, special_spellings
from nlibias.models.transformer import LONGEST, USUAL_LENGTH, length_limit
from nlibias.runtime.errors import InputError

_GENERATIVE = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
NEEDS_PROMPT = "Its scores may mean little without the --prompt that it was trained with."
_MOST, _HARDLY = 0.5, 0.1  # of the first token's probability


def is_generative(class_name: str) -> bool:
    return class_name.endswith(_GENERATIVE)


class Judge(PairModel):
    """It changes nothing in the network, so that a caller's own can be used where it is."""

    ranks_classes_by_logit = False  # the logits of its next token have no common scale

    def __init__(self, network: Any, tokenizer: Any, prompt: str | None, yes_means: str) -> None:
        super().__init__()
        self.network = network
        self.labels = BINARY if yes_means == ENTAILMENT else BINARY[::-1]
        self.width = getattr(network.config.get_text_config(), "hidden_size", 0)
        length = length_limit(network, tokenizer) or USUAL_LENGTH
        self.particulars = (length,) if length == LONGEST else ()
        self.tokens = PromptTokens(tokenizer, length, *self._framed(tokenizer, prompt))
        self.yes, self.no = self._verdict_tokens(tokenizer, prompt is not None)

    def _framed(self, tokenizer: Any, prompt: str | None) -> tuple[str, bool]:
        """Return the prompt as a user's turn in a chat, unless it is written as one already."""
        text = prompt or DEFAULT_PROMPT
        if not tokenizer.chat_template:
            needs_cue = prompt is None and not self.network.config.is_encoder_decoder
            return text + ("\nAnswer:" if needs_cue else ""), False
        if not special_spellings(tokenizer).search(text):
            turn = [{"role": "user", "content": text}]
            options = {"add_generation_prompt": True, "enable_thinking": False}
            text = tokenizer.apply_chat_template(turn, tokenize=False, **options)
        return text, True

    def _verdict_tokens(self, tokenizer: Any, has_prompt: bool) -> tuple[list[int], list[int]]:
        """Return the tokens of yes and no, or of two words that the model clearly prefers."""
        encoded = self.encode_windows(*zip(*TRIAL_PAIRS, strict=True)).encoded
        trial = to_device(self.collate(encoded, np.arange(len(TRIAL_PAIRS))), self.device)
        was_training = self.network.training
        with torch.no_grad():
            chances = self.eval()._next_token(trial).float().softmax(dim=1).mean(dim=0)
        self.train(was_training)
        name = self.network.name_or_path or type(self.network).__name__
        known = {words: ids for words in VERDICT_WORDS if (ids := _first_tokens(tokenizer, words))}
        if not known:
            raise InputError(f"The tokenizer of {name} cannot tell yes from no.")
        shares = {words: float(chances[yes + no].sum()) for words, (yes, no) in known.items()}
        words = next((each for each in known if shares[each] > _MOST), next(iter(known)))
        if shares[words] < _HARDLY:
            self.notes = [
                f"{name} would rather begin with {tokenizer.decode(chances.argmax())!r} than "
                f"with yes or no, which get {shares[words]:.0%} of its probability. {NEEDS_PROMPT}"
            ]
        elif words != VERDICT_WORDS[0]:
            read = f"{name} answers {' or '.join(words)}, which were read as yes or no."
            self.notes = [read if has_prompt else f"{read} {NEEDS_PROMPT}"]
        return known[words]

    def encode_windows(self, premises: Sequence[str], hypotheses: Sequence[str]) -> Windows:
        return self.tokens.encode_windows(premises, hypotheses)

    def collate(self, encoded: Encoded, rows: NDArray[np.int64]) -> Tokens:
        return pack(encoded, rows, 0.0)  # one group

    def _next_token(self, batch: Tokens) -> Tensor:
        """Return the logits of the whole vocabulary.

        Padding comes last, where no real token reads it.
        """
        [group], [ids] = batch.groups, batch.grouped(batch.ids)
        lengths = batch.lengths[group.members].long()
        real = torch.arange(group.length, device=ids.device) < lengths[:, None]
        inputs = {"input_ids": ids, "attention_mask": real.long(), "use_cache": False}
        if self.network.config.is_encoder_decoder:
            start = torch.full_like(ids[:, :1], self.network.config.decoder_start_token_id)
            return batch.by_sequence([self.network(**inputs, decoder_input_ids=start).logits[:, 0]])

        def last_only(_layer: nn.Module, given: tuple[Tensor, ...]) -> Tensor:
            return given[0].take_along_dim((lengths - 1).to(given[0].device)[:, None, None], dim=1)

        with self.network.get_output_embeddings().register_forward_pre_hook(last_only):
            return batch.by_sequence([self.network(**inputs).logits[:, 0]])

    def forward(self, batch: Tokens) -> Output:
        logits = self._next_token(batch).float()
        sides = [logits[:, side].logsumexp(dim=1) for side in (self.yes, self.no)]
        return Output(torch.stack(sides, dim=1), logits)

    def precision_on(self, device: torch.device) -> torch.dtype:
        chosen = super().precision_on(device)
        overflows = chosen == torch.float16 and self.network.config.is_encoder_decoder  # as T5 does
        return torch.float32 if overflows else chosen


def _first_tokens(tokenizer: Any, words: tuple[str, str]) -> tuple[list[int], list[int]] | None:
    """Return each word's spellings that are one token, or else the token that it starts with."""

    def starts(word: str) -> set[int]:
        spellings = [
            space + each for each in (word, word.title(), word.upper()) for space in ("", " ")
        ]
        found = tokenizer(spellings, add_special_tokens=False)["input_ids"]
        whole = {ids[0] for ids in found if len(ids) == 1}
        return (whole or set(found[0][:1])) - {tokenizer.unk_token_id}

    yes, no = map(starts, words)
    return (sorted(yes), sorted(no)) if yes and no and yes.isdisjoint(no) else None
