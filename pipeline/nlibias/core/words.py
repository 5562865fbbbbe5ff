"""Words, word overlap and its seven bins. None of it depends on a model's tokenizer."""

import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
import regex
from numpy.typing import NDArray

from nlibias.core.sentences import sentence_spans
from nlibias.runtime.errors import InputError

BINS = ("none", "0-20", "20-40", "40-60", "60-80", "80-100", "full")
WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")
_ASCII_WORDS = bytes(c if chr(c).isalnum() else ord(" ") for c in range(128)).lower().ljust(256)

# Against a longer premise nearly every word is shared, which hides the bias.
DOCUMENT_WORDS = 200
DOCUMENT_RULE = (
    f"in a premise of more than {DOCUMENT_WORDS} words, each sentence of the hypothesis is "
    "measured against its best-matching sentence"
)

MOST_SENTENCE_PAIRS = 25_000_000  # in one row, which then takes about a second

# What WORD cannot cut: a vowel sign or other mark, and a script without spaces between its words.
_NEEDS_BREAKS = regex.compile(r"[\p{M}\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}]")
_MARK = regex.compile(r"\p{M}")


def normalise(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("’", "'")


ENGLISH = {"the", "it", "is", "are", "were", "and", "of", "to", "with", "that", "has", "for"}


def words(text: str) -> list[str]:
    if text.isascii() and "'" not in text:  # most text; the same words, several times sooner
        return text.encode().translate(_ASCII_WORDS).decode().split()
    if not needs_word_breaks(text):
        return simple_words(text)
    pieces = (normalise(piece) for _, piece in _pieces(text))
    return [piece[start:end] for piece in pieces for start, end in _spans(piece)]


def is_english(text: str) -> bool:
    """Return whether a text has one of the small words that most English sentences have."""
    return not ENGLISH.isdisjoint(words(text))


def simple_words(text: str) -> list[str]:
    """Return the runs of letters and digits, which are the words unless `needs_word_breaks`."""
    return WORD.findall(normalise(text))


def needs_word_breaks(text: str) -> bool:
    return not text.isascii() and bool(_NEEDS_BREAKS.search(text))


def word_spans(text: str) -> list[tuple[int, int]]:
    """Return where each word starts and ends in the text as it was written."""
    pieces = _pieces(text.replace("’", "'"))
    return [(at + start, at + end) for at, piece in pieces for start, end in _spans(piece)]


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """Yield the runs between spaces with their places, cut at ICU's word breaks where needed."""
    for run in re.finditer(r"\S+", text):
        start = run.start()
        for piece in _broken(run[0]) if needs_word_breaks(run[0]) else [run[0]]:
            yield start, piece
            start += len(piece)


def _broken(run: str) -> Iterable[str]:
    from icu4py.breakers import WordBreaker  # English text does without it

    return WordBreaker(run, "und")


def _spans(piece: str) -> list[tuple[int, int]]:
    found = [word.span() for word in WORD.finditer(piece)]
    return [(0, len(piece))] if found and _MARK.search(piece) else found


def words_by_sentence(text: str) -> list[list[str]]:
    return [words(text[start:end]) for start, end in sentence_spans(text)]


def jaccard(premise: Iterable[str], hypothesis: Iterable[str]) -> float:
    """Shared distinct words over all distinct words of two lists of words."""
    first, second = set(premise), set(hypothesis)
    return len(first & second) / max(1, len(first | second))


class TooManySentencesError(InputError):
    """A pair is past MOST_SENTENCE_PAIRS. `row` is its position among those that were given."""

    def __init__(self, row: int, in_premise: int, in_hypothesis: int) -> None:
        super().__init__(
            f"A hypothesis of {in_hypothesis:,} sentences against a premise of {in_premise:,} is "
            f"past the limit of {MOST_SENTENCE_PAIRS:,} pairs of sentences. Split the hypothesis "
            "into several rows."
        )
        self.row = row


class _Document:
    """A long premise, as the numbers of the sentences that have each word."""

    def __init__(self, text: str) -> None:
        by_sentence = words_by_sentence(text)
        self.sentences, self._having = len(by_sentence), defaultdict[str, array](lambda: array("i"))
        for number, sentence in enumerate(by_sentence):
            for word in set(sentence):
                self._having[word].append(number)

    def most_in_a_sentence(self, wanted: list[str]) -> int:
        """Return the most of these words that any one sentence has."""
        counts = np.zeros(self.sentences, np.int64)
        for word, times in Counter(filter(self._having.__contains__, wanted)).items():
            counts[np.frombuffer(self._having[word], np.intc)] += times
        return int(counts.max())


def count_shared(
    premises: Iterable[str], hypotheses: Iterable[str], *, documents: bool = False
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.bool_]]:
    """Return three arrays: each hypothesis's words that are in its premise, all its words, and
    whether the premise is a document.

    With `documents`, DOCUMENT_RULE applies, and the counts of the sentences are summed.
    """

    @lru_cache(maxsize=256)
    def vocabulary(premise: str) -> set[str] | _Document:
        found = words(premise)
        return _Document(premise) if documents and len(found) > DOCUMENT_WORDS else set(found)

    def count(row: int, premise: str, hypothesis: str) -> tuple[int, int, bool]:
        known = vocabulary(premise)
        if isinstance(known, set):
            found = words(hypothesis)
            return sum(map(known.__contains__, found)), len(found), False
        sentences = words_by_sentence(hypothesis)
        if len(sentences) * known.sentences > MOST_SENTENCE_PAIRS:
            raise TooManySentencesError(row, known.sentences, len(sentences))
        return sum(map(known.most_in_a_sentence, sentences)), sum(map(len, sentences)), True

    rows = (count(row, *pair) for row, pair in enumerate(zip(premises, hypotheses, strict=True)))
    counts: NDArray = np.fromiter(rows, dtype=np.dtype((np.int64, 3)))
    return counts[:, 0], counts[:, 1], counts[:, 2].astype(bool)


def bin_index(shared: NDArray[np.int64], total: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return each pair's position in BINS. It uses integers, because floats misplace 3/5."""
    return np.where(shared == 0, 0, 1 + 5 * shared // np.maximum(total, 1))


def measure(premises: Iterable[str], hypotheses: Iterable[str]) -> dict[str, NDArray]:
    """Return the `overlap` and `bin` columns of pairs whose hypotheses all have words."""
    shared, total, _ = count_shared(premises, hypotheses)
    return {"overlap": shared / total, "bin": np.array(BINS)[bin_index(shared, total)]}


def overlap(premise: str, hypothesis: str) -> float | None:
    """Return the share of the hypothesis's words in the premise, or None if it has no words."""
    shared, total, _ = count_shared([premise], [hypothesis])
    return float(shared[0] / total[0]) if total[0] else None


def pair_key(premise: str, hypothesis: str) -> str:
    """Return a key that is equal for pairs with the same words, in any case and punctuation."""
    return f"{' '.join(words(premise))}\t{' '.join(words(hypothesis))}"
