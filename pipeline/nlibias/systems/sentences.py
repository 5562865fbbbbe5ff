"""Systems that read long texts by sentences: `--claims sentences` and `--evidence sentences`.

Each wraps another system, asks it about the parts of a pair, and keeps one part's answer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from nlibias.core.answers import ranking
from nlibias.core.labels import ENTAILMENT
from nlibias.core.sentences import split_sentences
from nlibias.systems.system import System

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
    """Choose the sentences that best cover a claim, and return them with the share that they cover.

    Each next one adds most of what the others lack. They are matched by runs of four letters, which
    also finds other forms of a word, and works in scripts without spaces.
    """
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


def _ask(
    system: System, pairs: pd.DataFrame, side: str, parts: Sequence, name: str
) -> pd.DataFrame:
    """Return the answers with each of a pair's `parts` in place of one side, which column `name`
    has.

    `row` is the pair's index. Each distinct pair is asked once.
    """
    rows = pairs[["premise", "hypothesis"]].assign(**{side: pd.Series(parts, pairs.index, object)})
    rows = rows.explode(side)
    codes, distinct = pd.factorize(pd.MultiIndex.from_frame(rows))
    answers = system(distinct.to_frame(index=False, name=list(rows.columns)))
    answers = answers.iloc[codes].reset_index(drop=True)
    return answers.assign(row=rows.index, **{name: rows[side].array})


def _one_each(answers: pd.DataFrame, sign: int) -> pd.DataFrame:
    """Return each pair's best answer, or with a sign of −1 its worst.

    A part without an answer leaves the pair without one, unless another part settles it.
    """
    by_row = (sign * ranking(answers)).groupby(answers["row"])
    chosen = answers.loc[by_row.idxmax()].set_index("row").rename_axis(None)
    if "cut" in answers:
        chosen = chosen.assign(**answers.groupby("row")[["windows", "cut"]].max())
    return chosen


@dataclass
class ByClaims:
    """An answer is as good as its worst sentence."""

    system: System

    def __call__(self, pairs: pd.DataFrame) -> pd.DataFrame:
        pairs = pairs.reset_index(drop=True)
        claims = list(map(split_sentences, pairs["hypothesis"]))
        return _one_each(_ask(self.system, pairs, "hypothesis", claims, "worst_sentence"), -1)


@dataclass
class ByEvidence:
    """A claim is as good as the best evidence for it."""

    system: System

    def __call__(self, pairs: pd.DataFrame) -> pd.DataFrame:
        pairs = pairs.reset_index(drop=True)
        found = list(map(evidence_for, pairs["premise"], pairs["hypothesis"]))
        answers = self._best(pairs, [each.likely for each in found])
        rejected = answers.index[
            answers["prediction"].notna() & (answers["prediction"] != ENTAILMENT)
        ]
        if again := [row for row in rejected if found[row].rest]:
            second = self._best(pairs.loc[again], [found[row].rest for row in again])
            # The highest of many rejections is mostly noise, so only an acceptance counts.
            second = second[second["prediction"].isna() | (second["prediction"] == ENTAILMENT)]
            answers = pd.concat([answers.drop(second.index), second]).sort_index()
        return answers

    def _best(self, pairs: pd.DataFrame, passages: Sequence[list[str]]) -> pd.DataFrame:
        return _one_each(_ask(self.system, pairs, "premise", passages, "best_evidence"), 1)
