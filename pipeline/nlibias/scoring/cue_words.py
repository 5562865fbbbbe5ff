"""Cue words, found with no list of words: in a data set's labels, or in a system's mistakes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

import numpy as np
import pandas as pd

from nlibias.core.answers import Mask, has_label
from nlibias.core.labels import CONTRADICTION
from nlibias.core.words import words
from nlibias.data.cues import PAPERS, Cues
from nlibias.data.matching import texts_of
from nlibias.data.sampling import at_most
from nlibias.data.stress import are_english
from nlibias.runtime.records import Record
from nlibias.scoring.shared_texts import Rows, SharedTexts
from nlibias.scoring.spurious_features import (
    SpuriousFeature,
    SpuriousFeatures,
    find_spurious_features,
)
from nlibias.scoring.statistics import wilson

_ROWS_PER_WORD = 20  # the fewest
_FALSE_ALARMS = 0.05  # over all words together
_CUE_WORDS = 4
_MOST_ROWS = 150_000  # with far fewer, words near the limit come and go by chance
_NEW = "+"  # which no word begins with
_ROWS_FOR_LENGTH = 1500  # from which hypotheses are also compared at about the same length


class Word(Record):
    """A word that makes a label likelier than chance can explain."""

    word: str
    n: int
    share: float  # of its rows that have the label
    low: float
    high: float
    base: float  # the label's share of all rows


def giveaway_words(pairs: pd.DataFrame) -> dict[str, list[Word]]:
    """Return each gold label's words of the hypotheses, the surest first."""
    hypotheses, labels = list(map(words, pairs["hypothesis"])), pairs["label"].to_numpy()
    texts = SharedTexts.of(pairs)
    rows, names = _rows_by_word(hypotheses), sorted(set(labels))
    return {
        label: sorted(
            _beyond_chance(rows, labels == label, texts, len(names) * len(rows)),
            key=lambda each: (-each.low, each.word),
        )
        for label in names
    }


def contradiction_words(pairs: pd.DataFrame) -> list[Word]:
    """Return the commonest words whose pairs are mostly contradictions, as in appendix B of Zhou
    and Bansal 2020. A word counts in either text.

    They ask for half of a word's pairs, where a third of all have the label. That is a quarter of
    the way to certainty, which also suits the non-entailments of data with two labels.
    """
    pairs = at_most(pairs, _MOST_ROWS, seed=0)
    rows = _rows_by_word(words(f"{first} {second}") for first, second in texts_of(pairs))
    contradicts = has_label(pairs, CONTRADICTION)
    least = contradicts.mean() + (1 - contradicts.mean()) / 4
    strong = {word: own for word, own in rows.items() if contradicts[own].mean() > least}
    texts = SharedTexts.of(pairs)
    found = _beyond_chance(strong, contradicts, texts, len(rows))
    return sorted(found, key=lambda each: (-each.n, each.word))[:_CUE_WORDS]


def cues_of(train: pd.DataFrame) -> Cues:
    """Return the papers' cues for English. Other text gets its own cue words, and no phrases."""
    if are_english(train):
        return PAPERS
    found = tuple(each.word for each in contradiction_words(train))
    return Cues(words=found, phrases=dict.fromkeys(PAPERS.phrases, ()))


def _rows_by_word(texts: Iterable[list[str]]) -> dict[str, Rows]:
    rows = defaultdict(list)
    for row, own in enumerate(texts):
        for word in set(own):
            rows[word].append(row)
    return {word: np.array(own) for word, own in rows.items() if len(own) >= _ROWS_PER_WORD}


def _beyond_chance(
    rows: Mapping[str, Rows], labelled: Mask, texts: SharedTexts, tests: int
) -> Iterator[Word]:
    base, chance_of = float(labelled.mean()), texts.chance_test(labelled)
    for word, where in rows.items():
        share = float(labelled[where].mean())
        if share > base and chance_of(where) * tests < _FALSE_ALARMS:
            sources = texts[where].count()
            low, high = wilson(share * sources, sources)
            yield Word(word=word, n=len(where), share=share, low=low, high=high, base=base)


def spurious_words(pairs: pd.DataFrame, answers: pd.DataFrame) -> SpuriousFeatures:
    """Return the words of the hypotheses that pull a system to a wrong label.

    A word is tried wherever a hypothesis has it, and again where it is new to the premise, since a
    word that is merely repeated often misleads no one.
    """
    hypotheses = list(map(words, pairs["hypothesis"]))
    words_in = lru_cache(256)(lambda text: set(words(text)))
    features = [
        {*hypothesis, *(_NEW + word for word in set(hypothesis) - words_in(premise))}
        for hypothesis, premise in zip(hypotheses, pairs["premise"], strict=True)
    ]
    # A system that errs on long hypotheses would otherwise seem to go by "and".
    lengths = pd.Series(list(map(len, hypotheses))).rank(pct=True)
    thirds = np.ceil(3 * lengths.to_numpy()) if len(pairs) >= _ROWS_FOR_LENGTH else None
    spurious = find_spurious_features(pairs, answers, features, thirds)
    by_word: dict[str, SpuriousFeature] = {}
    for each in sorted(spurious.found, key=lambda each: (each.p, each.feature.startswith(_NEW))):
        word = each.feature.removeprefix(_NEW)
        own = {"feature": word, "new_to_premise": word != each.feature}
        by_word.setdefault(word, each.model_copy(update=own))
    return SpuriousFeatures(tried=spurious.tried, found=list(by_word.values()))


def with_word(pairs: pd.DataFrame, word: str, *, is_new: bool = False) -> pd.DataFrame:
    """Return the pairs whose hypothesis has a word, which with `is_new` their premise lacks."""

    def has_word(texts: pd.Series) -> Mask:
        return np.array([word in words(text) for text in texts], dtype=bool)

    pairs = pairs[has_word(pairs["hypothesis"])]
    return pairs[~has_word(pairs["premise"])] if is_new else pairs
