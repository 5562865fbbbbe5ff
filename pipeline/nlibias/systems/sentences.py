"""Reading long texts by sentences, as `--claims` and `--evidence` ask.

A system is asked about the parts of a pair, and one part's answer is kept.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from nlibias.claims.splitting import Claim, SplitAnswer, needs_splitting, split_answer
from nlibias.core.answers import Mask, highest_of_each, is_accepted, ranking, rejecting
from nlibias.core.passages import LENGTHS, SEPARATOR, Passages, passages_in
from nlibias.core.sentences import split_sentences
from nlibias.data.sampling import is_common
from nlibias.systems.evidence import Evidence, evidence_for
from nlibias.systems.options import ONE_SENTENCE, SENTENCES, WAYS
from nlibias.systems.system import System

_LONG_SOURCE = 100  # words
_SIDES = pd.Index(["premise", "hypothesis"], dtype=object)  # made once, since that is slow

# Evidence, and the place of the passage that it is from; None if several were read whole.
Piece = tuple[str, int | None]


def segmentations_to_try(pairs: pd.DataFrame) -> list[dict[str, str]]:
    """Return the options under which these texts may be read better than whole, the usual last.

    There are none for short texts.
    """
    if is_common(pairs, _has_long_source):
        return [{"claims": SENTENCES, "evidence": way} for way in (ONE_SENTENCE, SENTENCES)]
    return [{"claims": SENTENCES}] if is_common(pairs, needs_splitting) else []


def _has_long_source(pairs: pd.DataFrame) -> list[bool]:
    return [
        bool(others) or (len(first.split()) > _LONG_SOURCE and len(split_sentences(first)) > 1)
        for first, *others in passages_in(pairs)
    ]


def _best_of_each(
    answers: pd.DataFrame, counts: Sequence[int], sign: int = 1
) -> tuple[pd.DataFrame, Sequence[int]]:
    """Return the best of each run of answers, or with a sign of −1 the worst, and its place.

    `counts` has the length of each run. A part without an answer leaves its run without one,
    unless another part settles it.
    """
    if len(answers) == len(counts):
        return answers, range(len(counts))
    chosen, starts = highest_of_each(sign * ranking(answers), counts), np.cumsum(counts) - counts
    of_any_part = {
        name: np.maximum.reduceat(answers[name].to_numpy(), starts)
        for name in ("windows", "cut")
        if name in answers
    }
    return answers.iloc[chosen].reset_index(drop=True).assign(**of_any_part), chosen.tolist()


def _is_rejected(answers: pd.DataFrame) -> Mask:
    return ~is_accepted(answers) & answers["prediction"].notna().to_numpy()


@dataclass
class BySentences:
    """An answer is as good as its worst claim, and a claim as good as the best evidence for it.

    A side that the `segmentation` does not name is read whole.
    """

    system: System
    segmentation: Mapping[str, str]

    def __call__(self, pairs: pd.DataFrame) -> pd.DataFrame:
        return _best_of_each(*self.each_claim(pairs), sign=-1)[0]

    def each_claim(self, pairs: pd.DataFrame) -> tuple[pd.DataFrame, list[int]]:
        """Return a row for each claim, with the texts that were read, and each pair's count."""
        sources = passages_in(pairs)
        split = [answer.claims for answer in map(self.split, pairs["hypothesis"], sources)]
        asked = [(each, claim) for each, own in zip(sources, split, strict=True) for claim in own]
        answers, evidence = self.judge(asked)
        details: dict[str, list] = {}
        if "evidence" in self.segmentation:
            details["best_evidence"] = [text for text, _ in evidence]
            if LENGTHS in pairs:
                details["best_passage"] = [place for _, place in evidence]
        if "claims" in self.segmentation:
            details["worst_sentence"] = [claim.text for _, claim in asked]
        return answers.assign(**details), list(map(len, split))

    def split(self, answer: str, passages: Passages) -> SplitAnswer:
        if "claims" in self.segmentation:
            return split_answer(answer, passages)
        return SplitAnswer([Claim(answer, (0, len(answer)))], [])

    def judge(self, asked: Sequence[tuple[Passages, Claim]]) -> tuple[pd.DataFrame, list[Piece]]:
        """Return the answer to each claim, and the evidence that decided it."""
        claims = [claim.text for _, claim in asked]
        found = [self._evidence(passages, claim.text) for passages, claim in asked]
        answers, pieces = self._best(claims, [each.likely for each in found])
        with_rest = [row for row, each in enumerate(found) if each.rest]
        if with_rest and (again := list(compress(with_rest, _is_rejected(answers)[with_rest]))):
            second, others = self._best([claims[r] for r in again], [found[r].rest for r in again])
            # The highest of many rejections is mostly noise, so only an acceptance counts.
            replaces = ~_is_rejected(second)
            second = second.set_axis(again)[replaces]
            answers = pd.concat([answers.drop(second.index), second]).sort_index()
            for row, piece in zip(second.index, compress(others, replaces), strict=True):
                pieces[row] = piece
        return rejecting(answers, np.array([bool(claim.problem) for _, claim in asked])), pieces

    def _evidence(self, passages: Passages, claim: str) -> Evidence:
        if "evidence" in self.segmentation:
            return evidence_for(passages, claim, self.segmentation["evidence"])
        return Evidence({SEPARATOR.join(passages): 0 if len(passages) == 1 else None}, {})

    def _best(
        self, claims: Sequence[str], evidence: Sequence[Mapping[str, int | None]]
    ) -> tuple[pd.DataFrame, list[Piece]]:
        """Ask about each claim with each piece of its evidence, but about no pair twice."""
        distinct: dict[tuple[str, str], int] = {}
        pairs = ((text, claim) for claim, own in zip(claims, evidence, strict=True) for text in own)
        places = [distinct.setdefault(pair, len(distinct)) for pair in pairs]
        texts = np.array(list(distinct), dtype=object).reshape(-1, len(_SIDES))
        answers = self.system(pd.DataFrame(texts, columns=_SIDES, dtype=object, copy=False))
        if len(distinct) < len(places):
            answers = answers.iloc[places].reset_index(drop=True)
        answers, chosen = _best_of_each(answers, list(map(len, evidence)))
        pieces = [piece for own in evidence for piece in own.items()]
        return answers, [pieces[place] for place in chosen]


def with_segmentation(system: System, segmentation: Mapping[str, str]) -> System:
    return BySentences(system, segmentation) if segmentation.keys() & WAYS else system
