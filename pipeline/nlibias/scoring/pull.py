"""Which features of the pairs pull a system to a wrong label, such as the words of a hypothesis.

A feature is compared with the other pairs that have the same gold label and about the same word
overlap. So it is not blamed for what those explain.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.core.answers import Mask, is_accepted, is_entailed, is_three_way
from nlibias.core.labels import BINARY, THREE_WAY
from nlibias.runtime.records import Record
from nlibias.scoring.shared_texts import SharedTexts

FALSE_ALARMS = 0.01  # the chance that a fair system has any feature named
FEWEST_TEXTS = 10  # different premises, and hypotheses, that a feature needs to be tried
_LEAST_EXCESS = 0.05  # on many rows even a smaller one is clear, but matters to no one
_MOST_NAMED = 8
_ROWS_PER_STEP, _MOST_STEPS = 500, 4  # each bin of overlap is cut finer, as far as rows allow


class Pull(Record):
    """One feature, and the label that the system wrongly gives where a pair has it."""

    feature: str
    label: str
    n: int  # pairs with the feature whose gold label is another
    share: float  # of them that get the label
    expected: float  # the same share among pairs like them without the feature
    p: float  # corrected for the number of features and labels that were tried
    new_to_premise: bool = False  # it is a word, and only pairs whose premise lacks it count


class Pulls(Record):
    tried: int  # pairs of a feature and a label that had enough rows
    found: list[Pull]  # the clearest first


def find_pulls(
    pairs: pd.DataFrame,
    answers: pd.DataFrame,
    features: Any,
    names: Sequence[str],
    alike: NDArray | None = None,
) -> Pulls:
    """`features` is a sparse matrix of ones, with a row for each pair and a column for each name.

    Pairs are only compared where they have the same value in `alike`. Once a feature is named, its
    pairs are set aside, so that one which merely goes with it is not named too.
    """
    labels: tuple[str, ...]
    if is_three_way(pairs, answers):
        labels, gold, given = THREE_WAY, pairs["label"].to_numpy(), answers["prediction"].to_numpy()
    else:
        labels = BINARY
        gold, given = (np.where(yes, *BINARY) for yes in (is_entailed(pairs), is_accepted(answers)))
    steps = 5 * min(_MOST_STEPS, 1 + len(pairs) // _ROWS_PER_STEP)
    keys = {"gold": gold, "overlap": np.floor(steps * pairs["overlap"].to_numpy(dtype=float))}
    strata = pd.DataFrame(keys | {"alike": 0 if alike is None else alike}).groupby([*keys, "alike"])
    test = _Test(features, strata.ngroup().to_numpy(), pairs)

    remaining, tried, found = np.ones(len(pairs), dtype=bool), 0, list[Pull]()
    while len(found) < _MOST_NAMED:
        chances = np.array([test.chances(remaining & (gold != n), given == n) for n in labels])
        if not (tried := tried or int(np.isfinite(chances).sum())):
            break
        place, feature = np.unravel_index(chances.argmin(), chances.shape)
        if (p := chances[place, feature] * tried) > FALSE_ALARMS:
            break
        label, has = labels[place], features[:, [feature]].toarray()[:, 0] > 0
        rows, wrong = remaining & (gold != label), given == label
        own = rows & has
        share, expected = wrong[own].mean(), test.rates(rows & ~has, wrong)[own].mean()
        if share - expected < _LEAST_EXCESS:
            test.is_settled[feature] = True
            continue
        figures = {"n": int(own.sum()), "share": share, "expected": expected, "p": p}
        # Features with just the same pairs cannot be told apart, so all of them are named.
        within, in_all = (np.ravel(test.features[each].sum(axis=0)) for each in (own, rows))
        same = np.flatnonzero((within == own.sum()) & (in_all == own.sum()))
        found += [Pull(feature=names[int(each)], label=label, **figures) for each in same]
        remaining &= ~has
    return Pulls(tried=tried, found=found[:_MOST_NAMED])


class _Test:
    """Sets every feature's mistakes against those of its strata, all at once."""

    def __init__(self, features: Any, strata: NDArray[np.intp], pairs: pd.DataFrame) -> None:
        self.features, self.strata = features.tocsr().astype(float), strata
        self.texts = SharedTexts.of(pairs["premise"], pairs["hypothesis"])
        self.is_settled = np.zeros(features.shape[1], dtype=bool)

    def rates(self, rows: Mask, wrong: Mask) -> NDArray[np.float64]:
        """Return for each pair the share of mistakes among those of `rows` in its stratum."""
        size = self.strata.max() + 1
        counts = np.bincount(self.strata[rows], minlength=size)
        mistakes = np.bincount(self.strata[rows & wrong], minlength=size)
        overall = mistakes.sum() / max(1, counts.sum())
        return np.where(counts > 0, mistakes / np.maximum(counts, 1), overall)[self.strata]

    def chances(self, rows: Mask, wrong: Mask) -> NDArray[np.float64]:
        """Return each feature's chance of so many mistakes; infinity if it has too few rows.

        Pairs that share a premise have one vote together, and so have those that share a
        hypothesis. The less favourable count holds. A sum of such votes spreads no more than a
        binomial with the same mean (Hoeffding 1956), whose tail is taken.
        """
        from scipy.sparse import csr_array
        from scipy.special import betainc

        expected, places = self.rates(rows, wrong), np.flatnonzero(rows)
        chances = np.zeros(self.features.shape[1])
        for codes in (self.texts.premises, self.texts.hypotheses):
            shape = codes.max() + 1, len(codes)
            count, mistakes, usual = (
                csr_array((values[places], (codes[places], places)), shape) @ self.features
                for values in (np.ones(len(codes)), wrong.astype(float), expected)
            )
            voters = np.bincount(count.indices, minlength=len(chances))
            count.data = 1 / count.data
            votes, mean = (np.ravel(each.multiply(count).sum(axis=0)) for each in (mistakes, usual))
            base = np.minimum(mean / np.maximum(voters, 1), 1)
            tail = np.where(votes > mean, betainc(votes, voters - votes + 1, base), 1)
            chances = np.maximum(chances, np.where(voters >= FEWEST_TEXTS, tail, np.inf))
        return np.where(self.is_settled, np.inf, chances)
