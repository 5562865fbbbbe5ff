"""Which sentences of a source to set against a claim."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nlibias.core.sentences import split_sentences

SIZES = (1, 3, 6)  # sentences in each piece of likely evidence
# Shared letters miss evidence that is in other words. So all of a short source is read as well,
# and all of any source whose likely evidence holds less than this share of the claim.
SHORT_SOURCE, LEAST_COVERED = 600, 0.5  # words; of the claim's TF-IDF weight
PASSAGE_WORDS = 60


class Evidence(NamedTuple):
    likely: list[str]
    rest: list[str]  # for a claim that the likely evidence does not support


def evidence_for(source: str, claim: str) -> Evidence:
    sentences = split_sentences(source)
    if len(sentences) == 1:
        return Evidence([source], [])
    chosen, covered = _covering(sentences, claim)
    likely = [_as_one([sentences[place] for place in sorted(chosen[:size])]) for size in SIZES]
    reads_all = covered < LEAST_COVERED or len(source.split()) <= SHORT_SOURCE
    rest = [part for part in _passages(sentences) if part not in likely] if reads_all else []
    return Evidence(list(dict.fromkeys(likely)), rest)


def _covering(sentences: Sequence[str], claim: str) -> tuple[list[int], float]:
    """Each next sentence adds most of what the others lack of the claim; and the share that they
    hold together. Runs of four letters match other forms of a word, and scripts without spaces."""
    from sklearn.feature_extraction.text import TfidfVectorizer  # slow to import

    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), sublinear_tf=True)
    vectors = vectoriser.fit_transform([*sentences, claim])
    wanted = vectors[-1]
    shared = vectors[:-1, wanted.indices].toarray()
    likeness, holds, lacking = shared @ wanted.data, shared > 0, wanted.data**2
    chosen: list[int] = []
    for _ in range(min(max(SIZES), len(sentences))):
        gain = (holds @ lacking + 1e-6) * (0.5 + likeness)
        gain[chosen] = -1
        chosen.append(int(gain.argmax()))
        lacking = np.where(holds[chosen[-1]], 0, lacking)
    return chosen, 1 - lacking.sum()


def _as_one(sentences: Sequence[str]) -> str:
    """Most NLI models learnt from premises of one sentence, and overlook parts of longer ones."""
    return "; ".join([*(each.removesuffix(".") for each in sentences[:-1]), sentences[-1]])


def _passages(sentences: Sequence[str]) -> Iterator[str]:
    passage = sentences[0]
    for sentence in sentences[1:]:
        if len((longer := f"{passage} {sentence}").split()) > PASSAGE_WORDS:
            yield passage
            longer = sentence
        passage = longer
    yield passage
