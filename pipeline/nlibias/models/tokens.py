"""Text to token ids for Hugging Face models. Each distinct sentence is tokenised once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nlibias.data.stress import phrase_tail
from nlibias.models.encoded import Encoded, Windows, shorten, windows
from nlibias.runtime.errors import InputError

_CHUNK = 10_000


@dataclass(frozen=True)
class Template:
    """The fixed ids around a pair's two texts."""

    prefix: list[int]
    after_premise: list[int]
    before_hypothesis: list[int]
    suffix: list[int]
    second_type: int = 0  # the token type from `before_hypothesis` on
    end_types: tuple[int, int] | None = None  # of the first and last token, if not their texts'

    def __len__(self) -> int:
        return len(self.prefix + self.after_premise + self.before_hypothesis + self.suffix)


def pair_template(tokenizer: Any) -> Template:
    """Read the special tokens off an encoded pair, whatever the model's family."""
    sample = tokenizer("a", "a", return_token_type_ids=True, return_special_tokens_mask=True)
    ids, types = sample["input_ids"], sample["token_type_ids"]
    texts = [place for place, special in enumerate(sample["special_tokens_mask"]) if not special]
    first, second = texts[: len(texts) // 2], texts[len(texts) // 2 :]
    if not first or len(first) != len(second):
        raise InputError(f"The tokenizer of {tokenizer.name_or_path} cannot encode a pair.")
    if "token_type_ids" not in tokenizer.model_input_names:
        types = [0] * len(ids)
    between = ids[first[-1] + 1 : second[0]]
    second_type, ends = types[second[0]], (types[0], types[-1])
    end_types = None if ends == (0, second_type) else ends
    return Template(ids[: first[0]], between, [], ids[second[-1] + 1 :], second_type, end_types)


def window_size(room: int, hypothesis: int) -> int:
    """Return the tokens that a premise gets: what the hypothesis leaves, and at least an eighth."""
    return max(room - hypothesis, room // 8, 1)


class PairTokens:
    """Builds pairs from separately tokenised texts, so that it decides what truncation keeps."""

    def __init__(self, tokenizer: Any, max_length: int, template: Template | None = None) -> None:
        self.tokenizer = tokenizer
        self.template = pair_template(tokenizer) if template is None else template
        self.room = max_length - len(self.template)  # for the two texts together

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Return ids without special tokens. A spelling such as `</s>` in a text is just text."""
        distinct = list(dict.fromkeys(texts))
        found: list[list[int]] = []
        for start in range(0, len(distinct), _CHUNK):
            found += self.tokenizer(
                distinct[start : start + _CHUNK],
                add_special_tokens=False,
                split_special_tokens=True,
                return_attention_mask=False,
                return_token_type_ids=False,
                verbose=False,
            )["input_ids"]
        by_text = dict(zip(distinct, found, strict=True))
        return [by_text[text] for text in texts]

    def join(
        self,
        premises: Sequence[list[int]],
        hypotheses: Sequence[list[int]],
        keep: Sequence[int] | None = None,
    ) -> Encoded:
        """Put ids into the template. A pair that is too long loses the end of its longer text,
        but not the last `keep` ids of its hypothesis."""
        around = self.template

        def build(first: list[int], second: list[int], kept: int) -> tuple[list, list, bool]:
            cut = len(first) + len(second) > self.room
            if cut:
                length = max(self.room // 2, self.room - len(first), min(kept, self.room))
                second = shorten(second, length, kept)
                first = first[: self.room - len(second)]
            head = around.prefix + first + around.after_premise
            return head, around.before_hypothesis + second + around.suffix, cut

        return Encoded.of(map(build, premises, hypotheses, keep or [0] * len(premises)))

    def encode(
        self, premises: Sequence[str], hypotheses: Sequence[str], phrases: Sequence[str] | None
    ) -> Encoded:
        keep = None
        if phrases is not None:
            keep = [len(ids) for ids in self.ids(list(map(phrase_tail, hypotheses, phrases)))]
        return self.join(self.ids(premises), self.ids(hypotheses), keep)

    def encode_windows(self, premises: Sequence[str], hypotheses: Sequence[str]) -> Windows:
        firsts, seconds, counts, cut = [], [], [], []
        ids = self.ids([*premises, *hypotheses])
        for first, second in zip(ids[: len(premises)], ids[len(premises) :], strict=True):
            parts = windows(first, window_size(self.room, len(second)))
            firsts += parts
            seconds += [second] * len(parts)
            counts.append(len(parts))
            cut.append(len(parts[0]) + len(second) > self.room)
        return Windows(self.join(firsts, seconds), counts, cut)
