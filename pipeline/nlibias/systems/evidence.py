"""The parts of the sources that a claim is set against."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nlibias.core.passages import Passages
from nlibias.core.sentences import split_sentences
from nlibias.systems.options import ONE_SENTENCE, PASSAGES, SENTENCES, THOROUGH

_STRETCH_WORDS = 60
_MOST_PASSAGES, _NEARLY = 3, 0.8  # each must cover this share of what the closest one does
_WORTH_JOINING = 0.2  # the share of a claim that other passages must add to the best one's


class _Way(NamedTuple):
    """How evidence is picked.

    Shared letters miss evidence that is in other words, so the rest of a source may be read too.
    But each further stretch of it is one more chance for a false claim to pass.
    """

    sizes: tuple[int, ...]  # sentences in each piece of likely evidence
    least_covered: float = 0  # the rest is read if those hold a smaller share of the claim
    short_source: int = 0  # and in any source of at most so many words


_WAYS = {
    PASSAGES: _Way((), 0.35),
    ONE_SENTENCE: _Way((1,)),
    SENTENCES: _Way((1, 3, 6), 0.35),
    THOROUGH: _Way((1, 3, 6), 0.5, 600),
}


class Evidence(NamedTuple):
    """Each piece of text, with the place of the passage that it is from, or mostly from."""

    likely: dict[str, int]
    rest: dict[str, int]  # for a claim that the likely evidence does not support


class _Coverage:
    """How much of a claim each sentence holds.

    They are matched by runs of four letters, which also finds other forms of a word, and works in
    scripts without spaces.
    """

    def __init__(self, sentences: Sequence[str], claim: str) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer  # slow to import

        vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), sublinear_tf=True)
        vectors = vectoriser.fit_transform([*sentences, claim])
        wanted = vectors[-1]
        shared = vectors[:-1, wanted.indices].toarray()
        self.likeness, self.holds, self.weights = shared @ wanted.data, shared > 0, wanted.data**2

    def of(self, places: Sequence[int]) -> float:
        """Return the share of the claim that these sentences hold together."""
        return float(self.holds[list(places)].any(axis=0) @ self.weights)

    def best(self, count: int, among: Sequence[int] | None = None) -> list[int]:
        """Choose sentences in turn. Each next one adds most of what the others lack."""
        places = np.arange(len(self.holds)) if among is None else np.array(among)
        holds, lacking, chosen = self.holds[places], self.weights, list[int]()
        for _ in range(min(count, len(places))):
            gain = (holds @ lacking + 1e-6) * (0.5 + self.likeness[places])
            gain[chosen] = -1
            chosen.append(int(gain.argmax()))
            lacking = np.where(holds[chosen[-1]], 0, lacking)
        return places[chosen].tolist()


def evidence_for(passages: Passages, claim: str, way: str = SENTENCES) -> Evidence:
    """Return the texts to set a claim against.

    The passage that holds most of the claim is read as it would be alone, so that unrelated ones
    beside it change nothing.
    """
    split = {place: split_sentences(text) for place, text in enumerate(passages) if text.strip()}
    if len(split) < 2:
        place = next(iter(split), 0)
        if way == PASSAGES or len(split.get(place, ())) < 2:
            return Evidence({passages[place]: place}, {})
    ranked, joined = _ranked(split, claim) if len(split) > 1 else (dict.fromkeys(split, 1.0), {})
    sizes, least_covered, short_source = _WAYS[way]
    most = max(ranked.values())
    closest = [place for place in ranked if ranked[place] >= _NEARLY * most][:_MOST_PASSAGES]
    if way == PASSAGES:
        others = list(ranked)[len(closest) :] if most < least_covered else []
        return Evidence(*({passages[at]: at for at in places} for places in (closest, others)))
    if way == ONE_SENTENCE:
        joined, closest = {}, closest[:1]
    likely, covered = joined, 0.0
    for place in closest:
        sentences, coverage = split[place], _Coverage(split[place], claim)
        chosen = coverage.best(max(sizes))
        covered = max(covered, coverage.of(chosen))
        for size in sizes:
            likely.setdefault(_as_one([sentences[at] for at in sorted(chosen[:size])]), place)
    is_short = sum(len(text.split()) for text in passages) <= short_source
    if covered >= least_covered and not is_short:
        return Evidence(likely, {})
    rest = {part: place for place, sentences in split.items() for part in _stretches(sentences)}
    return Evidence(likely, {part: place for part, place in rest.items() if part not in likely})


def _ranked(
    split: dict[int, tuple[str, ...]], claim: str
) -> tuple[dict[int, float], dict[str, int]]:
    """Return the share of the claim in each passage's best three sentences, the highest first.

    With it comes one piece from several passages, if the claim needs that.
    """
    sentences = [sentence for own in split.values() for sentence in own]
    owners = np.repeat(list(split), [len(own) for own in split.values()])
    coverage = _Coverage(sentences, claim)
    shares = {
        place: coverage.of(coverage.best(3, np.flatnonzero(owners == place).tolist()))
        for place in split
    }
    ranked = dict(sorted(shares.items(), key=lambda item: -item[1]))
    chosen = coverage.best(3)
    if coverage.of(chosen) < max(shares.values()) + _WORTH_JOINING:
        return ranked, {}
    return ranked, {_as_one([sentences[at] for at in sorted(chosen)]): int(owners[chosen[0]])}


def _as_one(sentences: Sequence[str]) -> str:
    """Most NLI models learnt from premises of one sentence, and overlook parts of longer ones."""
    return "; ".join([*(each.removesuffix(".") for each in sentences[:-1]), sentences[-1]])


def _stretches(sentences: Sequence[str]) -> Iterator[str]:
    stretch = sentences[0]
    for sentence in sentences[1:]:
        if len((longer := f"{stretch} {sentence}").split()) > _STRETCH_WORDS:
            yield stretch
            longer = sentence
        stretch = longer
    yield stretch
