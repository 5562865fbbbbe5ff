"""New pairs without labels, which are put together from the texts of some others.

A checker's own pairs are mostly supported or refuted. These add what it seldom sees there: claims
about the same matter that their premise does not settle.
"""

import numpy as np
import pandas as pd

from nlibias.core.sentences import split_sentences
from nlibias.core.words import count_shared, measure, words
from nlibias.data.matching import TEXTS, keys, without
from nlibias.data.sampling import at_most, shuffled

_MOST_ROWS = 4000  # each is compared with every other


def recombined(pairs: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """Return up to `count` pairs, of two kinds: each claim against the other premise that is most
    like it, and each premise's closest sentence as a claim against the pair's hypothesis.
    """
    rows = at_most(pairs[TEXTS], min(count, _MOST_ROWS), seed)
    made = pd.concat([_with_another_premise(rows), _turned_round(rows)], ignore_index=True)
    made = without(made[made["hypothesis"].map(words).astype(bool)], pairs)
    made = shuffled(made[~keys(made).duplicated()], seed).head(count).reset_index(drop=True)
    return made.assign(**measure(made["premise"], made["hypothesis"]))


def _with_another_premise(rows: pd.DataFrame) -> pd.DataFrame:
    from sklearn.feature_extraction.text import TfidfVectorizer  # slow to import

    own, premises = pd.factorize(rows["premise"])
    vectoriser = TfidfVectorizer(analyzer=words, sublinear_tf=True)
    vectors = vectoriser.fit_transform([*premises, *rows["hypothesis"]])
    likeness = (vectors[len(premises) :] @ vectors[: len(premises)].T).toarray()
    likeness[np.arange(len(rows)), own] = -1
    return rows.assign(premise=premises[likeness.argmax(axis=1)])


def _turned_round(rows: pd.DataFrame) -> pd.DataFrame:
    def closest(premise: str, claim: str) -> str:
        sentences = split_sentences(premise)
        return sentences[int(count_shared(sentences, [claim] * len(sentences))[0].argmax())]

    sentences = list(map(closest, rows["premise"], rows["hypothesis"]))
    return pd.DataFrame({"premise": rows["hypothesis"].array, "hypothesis": sentences})
