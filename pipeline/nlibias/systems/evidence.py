"""The parts of the sources that a claim is set against."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nlibias.core.answers import highest_of_each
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
    most_reread: int | None = _MOST_PASSAGES  # the rest is from so many passages, or from all


_WAYS = {
    PASSAGES: _Way((), 0.35),
    ONE_SENTENCE: _Way((1,)),
    SENTENCES: _Way((1, 3, 6), 0.35),
    THOROUGH: _Way((1, 3, 6), 0.5, 600, None),
}


class Evidence(NamedTuple):
    """Each piece of text, with the place of the passage that it is from, or mostly from."""

    likely: Mapping[str, int | None]
    rest: Mapping[str, int]  # for a claim that the likely evidence does not support


class _Ngrams:
    """The character 4-grams of each sentence, counted once for all the claims.

    They also match other forms of a word, and work in scripts without spaces.
    """

    def __init__(self, sentences: Sequence[str]) -> None:
        from sklearn.feature_extraction.text import CountVectorizer  # slow to import

        counter = CountVectorizer(analyzer="char_wb", ngram_range=(4, 4), dtype=float)
        self.frequencies = counter.fit_transform(sentences).tocsc()
        self.frequencies.data = 1 + np.log(self.frequencies.data)
        self.analyse, self.columns = counter.build_analyzer(), counter.vocabulary_


class _Coverage:
    """How much of a claim each sentence holds, by TF-IDF over the sentences and the claim."""

    def __init__(self, ngrams: _Ngrams, claim: str) -> None:
        frequencies, grams = ngrams.frequencies, Counter(ngrams.analyse(claim))
        # The last column stands for each 4-gram that only the claim has.
        columns = np.array([ngrams.columns.get(gram, -1) for gram in grams], dtype=int)
        document_frequency = np.append(np.diff(frequencies.indptr), 0)
        document_frequency[columns] += 1
        idf = 1 + np.log((frequencies.shape[0] + 2) / (document_frequency + 1))
        wanted = (1 + np.log(list(grams.values()))) * idf[columns]
        wanted, columns = (wanted / np.linalg.norm(wanted))[columns >= 0], columns[columns >= 0]
        lengths = np.sqrt(frequencies.power(2) @ idf[:-1] ** 2)
        shared = frequencies[:, columns].toarray(order="C")
        self.likeness = shared @ (idf[columns] * wanted) / lengths
        self.holds, self.weights = shared > 0, wanted**2

    def of(self, places: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return the share of the claim that each row of these sentences holds together."""
        return self.holds[places].any(axis=-2) @ self.weights

    def best(self, count: int, sizes: Sequence[int] | None = None) -> NDArray[np.int64]:
        """Choose sentences in turn. Each next one adds most of what the others lack.

        `sizes` has each passage's number of sentences. With it they are chosen within each passage,
        which gets a row of places. A passage that has too few repeats one.
        """
        runs = sizes or [len(self.holds)]
        owners = np.repeat(np.arange(len(runs)), runs)
        lacking, chosen = np.tile(self.weights, (len(runs), 1)), list[NDArray[np.int64]]()
        for _ in range(min(count, max(runs))):
            gain = ((self.holds * lacking[owners]).sum(axis=1) + 1e-6) * (0.5 + self.likeness)
            gain[np.array(chosen, dtype=int)] = -1
            chosen.append(highest_of_each(gain, runs))
            lacking[self.holds[chosen[-1]]] = 0
        return np.column_stack(chosen) if sizes else np.concatenate(chosen)


class _Sources:
    """The sentences of each passage that has any. All the claims of an answer share them."""

    def __init__(self, passages: Passages) -> None:
        self.split = {at: split_sentences(text) for at, text in enumerate(passages) if text.strip()}
        self.words = sum(len(text.split()) for text in passages)
        self.ngrams, self.stretches = cache(_Ngrams), cache(_stretches)

    def ranked(self, claim: str) -> tuple[dict[int, float], dict[str, int]]:
        """Return the share of the claim in each passage's best three sentences, the highest first.

        With it comes one piece from several passages, if the claim needs that.
        """
        if len(self.split) == 1:
            return dict.fromkeys(self.split, 1.0), {}
        sentences = tuple(chain(*self.split.values()))
        sizes = list(map(len, self.split.values()))
        coverage = _Coverage(self.ngrams(sentences), claim)
        shares = dict(zip(self.split, coverage.of(coverage.best(3, sizes)).tolist(), strict=True))
        ranked = dict(sorted(shares.items(), key=lambda item: -item[1]))
        chosen = coverage.best(3)
        if coverage.of(chosen) < max(shares.values()) + _WORTH_JOINING:
            return ranked, {}
        owner = int(np.repeat(list(self.split), sizes)[chosen[0]])
        return ranked, {_as_one([sentences[at] for at in sorted(chosen)]): owner}


_sources = lru_cache(maxsize=8)(_Sources)


def evidence_for(passages: Passages, claim: str, way: str = SENTENCES) -> Evidence:
    """Return the texts to set a claim against.

    The passage that holds most of the claim is read as it would be alone, so that unrelated ones
    beside it change nothing.
    """
    sources = _sources(passages)
    if len(split := sources.split) < 2:
        place = next(iter(split), 0)
        if way == PASSAGES or len(split.get(place, ())) < 2:
            return Evidence({passages[place]: place}, {})
    ranked, joined = sources.ranked(claim)
    sizes, least_covered, short_source, most_reread = _WAYS[way]
    most = max(ranked.values())
    closest = [place for place in ranked if ranked[place] >= _NEARLY * most][:_MOST_PASSAGES]
    if way == PASSAGES:
        others = list(ranked)[len(closest) : most_reread] if most < least_covered else []
        return Evidence(*({passages[at]: at for at in places} for places in (closest, others)))
    if way == ONE_SENTENCE:
        joined, closest = {}, closest[:1]
    likely, covered = joined, 0.0
    for place in closest:
        sentences, coverage = split[place], _Coverage(sources.ngrams(split[place]), claim)
        chosen = coverage.best(max(sizes))
        covered = max(covered, float(coverage.of(chosen)))
        for size in sizes:
            likely.setdefault(_as_one([sentences[at] for at in sorted(chosen[:size])]), place)
    if covered >= least_covered and sources.words > short_source:
        return Evidence(likely, {})
    reread = sorted(list(ranked)[:most_reread])
    rest = ((part, place) for place in reread for part in sources.stretches(split[place]))
    return Evidence(likely, {part: place for part, place in rest if part not in likely})


def _as_one(sentences: Sequence[str]) -> str:
    """Most NLI models learnt from premises of one sentence, and overlook parts of longer ones."""
    return "; ".join([*(each.removesuffix(".") for each in sentences[:-1]), sentences[-1]])


def _stretches(sentences: Sequence[str]) -> list[str]:
    stretches = [sentences[0]]
    for sentence in sentences[1:]:
        if len((longer := f"{stretches[-1]} {sentence}").split()) > _STRETCH_WORDS:
            stretches.append(sentence)
        else:
            stretches[-1] = longer
    return stretches
