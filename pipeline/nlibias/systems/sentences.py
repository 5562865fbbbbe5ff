"""Systems that read long texts by sentences, as `--claims` and `--evidence` ask.

Each wraps another system, asks it about the parts of a pair, and keeps one part's answer.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from nlibias.core.answers import ranking
from nlibias.core.claims import claims_in
from nlibias.core.labels import ENTAILMENT
from nlibias.core.sentences import split_sentences
from nlibias.data.sampling import at_most
from nlibias.systems.options import ONE_SENTENCE, SENTENCES, THOROUGH
from nlibias.systems.system import System

PASSAGE_WORDS = 60
_LONG_SOURCE = 100  # words
_OFTEN = 0.1  # of the pairs
_SAMPLE = 500


class _Way(NamedTuple):
    """How evidence is picked.

    Shared letters miss evidence that is in other words, so the rest of a source may be read too.
    But each further passage is one more chance for a false claim to pass.
    """

    sizes: tuple[int, ...]  # sentences in each piece of likely evidence
    least_covered: float = 0  # the rest is read if those hold a smaller share of the claim
    short_source: int = 0  # and in any source of at most so many words


_WAYS = {
    ONE_SENTENCE: _Way((1,)),
    SENTENCES: _Way((1, 3, 6), 0.35),
    THOROUGH: _Way((1, 3, 6), 0.5, 600),
}


class Evidence(NamedTuple):
    likely: list[str]
    rest: list[str]  # for a claim that the likely evidence does not support


def readings_to_try(pairs: pd.DataFrame) -> list[dict[str, str]]:
    """Return the options under which these texts may be read better than whole, the usual last.

    There are none for short texts.
    """
    sample = at_most(pairs[["premise", "hypothesis"]], _SAMPLE, seed=0)
    sources, answers = sample["premise"], sample["hypothesis"]
    is_long = [len(s.split()) > _LONG_SOURCE and len(split_sentences(s)) > 1 for s in sources]
    if np.mean(is_long) >= _OFTEN:
        return [{"claims": SENTENCES, "evidence": way} for way in (ONE_SENTENCE, SENTENCES)]
    is_split = [claims_in(a, source) != (a,) for a, source in zip(answers, sources, strict=True)]
    return [{"claims": SENTENCES}] * bool(np.mean(is_split) >= _OFTEN)


def evidence_for(source: str, claim: str, way: str = SENTENCES) -> Evidence:
    sentences, (sizes, least_covered, short_source) = split_sentences(source), _WAYS[way]
    if len(sentences) == 1:
        return Evidence([source], [])
    chosen, covered = _covering(sentences, claim, max(sizes))
    likely = [_as_one([sentences[place] for place in sorted(chosen[:size])]) for size in sizes]
    reads_all = covered < least_covered or len(source.split()) <= short_source
    rest = [part for part in _passages(sentences) if part not in likely] if reads_all else []
    return Evidence(list(dict.fromkeys(likely)), rest)


def _covering(sentences: Sequence[str], claim: str, count: int) -> tuple[list[int], float]:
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
    for _ in range(min(count, len(sentences))):
        gain = (holds @ lacking + 1e-6) * (0.5 + likeness)
        gain[chosen] = -1
        chosen.append(int(gain.argmax()))
        lacking = np.where(holds[chosen[-1]], 0, lacking)
    return chosen, max(0.0, 1 - lacking.sum())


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
        return _one_each(self.each_claim(pairs), -1)

    def each_claim(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """Return a row for each claim, with its text as `worst_sentence` and its pair's `row`."""
        pairs = pairs.reset_index(drop=True)
        claims = list(map(claims_in, pairs["hypothesis"], pairs["premise"]))
        return _ask(self.system, pairs, "hypothesis", claims, "worst_sentence")


@dataclass
class ByEvidence:
    """A claim is as good as the best evidence for it."""

    system: System
    way: str

    def __call__(self, pairs: pd.DataFrame) -> pd.DataFrame:
        pairs = pairs.reset_index(drop=True)
        found = list(
            map(partial(evidence_for, way=self.way), pairs["premise"], pairs["hypothesis"])
        )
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


def reading_by(system: System, reading: Mapping[str, str]) -> System:
    """Wrap a system to read by sentences. Claims are split first, so each gets its own evidence."""
    if "evidence" in reading:
        system = ByEvidence(system, reading["evidence"])
    return ByClaims(system) if "claims" in reading else system
