"""Systems that put each pair to another system in parts: a claim's sentences, or a source's."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from nlibias.core.labels import ENTAILMENT
from nlibias.core.sentences import split_sentences
from nlibias.scoring.answers import ranking
from nlibias.systems.evidence import evidence_for
from nlibias.systems.system import System


def _ask(
    system: System, pairs: pd.DataFrame, side: str, parts: Sequence, name: str
) -> pd.DataFrame:
    """The answers with each of a pair's `parts` in place of one side, which column `name` has.
    `row` is the pair's index. Each distinct pair is asked once."""
    rows = pairs[["premise", "hypothesis"]].assign(**{side: pd.Series(parts, pairs.index, object)})
    rows = rows.explode(side)
    codes, distinct = pd.factorize(pd.MultiIndex.from_frame(rows))
    answers = system(distinct.to_frame(index=False, name=list(rows.columns)))
    answers = answers.iloc[codes].reset_index(drop=True)
    return answers.assign(row=rows.index, **{name: rows[side].array})


def _one_each(answers: pd.DataFrame, sign: int) -> pd.DataFrame:
    """Each pair's best answer, or with a sign of −1 its worst.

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
