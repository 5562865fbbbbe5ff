"""Token ids for a model that reads a pair as one string."""

import re
from collections.abc import Sequence
from typing import Any

from nlibias.core.prompts import fill
from nlibias.models.encoded import Encoded, Windows, windows
from nlibias.models.tokens import PairTokens, Template, window_size
from nlibias.runtime.errors import InputError

_LEAST_ROOM = 16  # tokens, for the two texts together


def special_spellings(tokenizer: Any) -> re.Pattern[str]:
    added = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
    spellings = {each for each in (*added, *tokenizer.all_special_tokens) if len(each) > 1}
    return re.compile("|".join(map(re.escape, sorted(spellings))) or "(?!)")


class PromptTokens(PairTokens):
    """The filled prompt is tokenised whole, as the model's own users do it. The prompt's special
    tokens count as such; in a pair's texts their spellings are broken by a space."""

    def __init__(self, tokenizer: Any, max_length: int, prompt: str, is_framed: bool) -> None:
        """`is_framed` says that the prompt has the special tokens that the tokenizer would add."""
        super().__init__(tokenizer, max_length, Template([], [], [], []))
        self.prompt, self.is_framed, self.max_length = prompt, is_framed, max_length
        self.special = special_spellings(tokenizer)
        self.room -= len(self._filled("", ""))
        if self.room < _LEAST_ROOM:
            raise InputError(
                f"{tokenizer.name_or_path} reads {max_length} tokens, and the prompt alone has "
                f"{max_length - self.room}. Shorten the prompt."
            )

    def _filled(self, premise: str, hypothesis: str) -> list[int]:
        texts = (
            self.special.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)
            for text in (premise, hypothesis)
        )
        options = {"add_special_tokens": not self.is_framed, "verbose": False}
        return self.tokenizer(fill(self.prompt, *texts), **options)["input_ids"]

    def _parts(self, premise: str, hypothesis: str) -> tuple[list[list[int]], bool]:
        """Return the pair's windows, and whether its hypothesis was cut."""
        if len(whole := self._filled(premise, hypothesis)) <= self.max_length:
            return [whole], False
        first, second = self.ids([premise, hypothesis])
        room = self.room
        while True:  # a text may have more tokens in its place than alone, or stand there twice
            size = window_size(room, len(second))
            kept = max(0, room - min(size, len(first)))
            claim = self.tokenizer.decode(second[:kept]) if len(second) > kept else hypothesis
            parts = [self._filled(self.tokenizer.decode(p), claim) for p in windows(first, size)]
            if (excess := max(map(len, parts)) - self.max_length) <= 0:
                return parts, len(second) > kept
            room -= min(excess, max(1, room // 4))

    def encode_windows(self, premises: Sequence[str], hypotheses: Sequence[str]) -> Windows:
        counts, cut = [], []

        def each() -> Any:
            for parts, is_cut in map(self._parts, premises, hypotheses):
                counts.append(len(parts))
                cut.append(is_cut)
                yield from ((ids, [], is_cut) for ids in parts)

        return Windows(Encoded.of(each()), counts, cut)
