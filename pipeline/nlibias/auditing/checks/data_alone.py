"""What does a data set give away with no model? These are the shortcuts that it would teach."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import pandas as pd
from pydantic import Field

from nlibias.auditing.check import Case, Check, RowSet, Shown
from nlibias.auditing.record import Finding
from nlibias.auditing.wording import (
    OVERLAP_HEADING,
    accuracy_entry,
    cell_title,
    cleared,
    is_below,
    not_checked,
    result,
    share_bar,
    share_text,
)
from nlibias.core.answers import Mask, is_entailed
from nlibias.core.labels import CONTRADICTION, ENTAILMENT, NON_ENTAILMENT
from nlibias.core.words import words
from nlibias.render.document import Bars, Block
from nlibias.render.style import percent, shortened
from nlibias.render.table import Row, Table
from nlibias.runtime.records import Record
from nlibias.scoring.cue_words import Word, contradiction_words, giveaway_words
from nlibias.scoring.estimates import MIN_ROWS, MIN_UNITS, Accuracy, accuracy_of, balanced
from nlibias.scoring.shared_texts import ROWS_PER_LABEL, SharedTexts
from nlibias.scoring.slices import HIGH_BINS, LOW_BINS

_SAMPLE = 20_000  # so that the cost does not grow with the data
_TOP_WORDS = 8
# Each row both trains and tests, which doubles the variance of an accuracy at chance.
_CROSS_VALIDATED = 2
_NEAR_CHANCE = 0.6


class Probes(Record):
    rows: int
    words: dict[str, list[Word]]  # by label
    cue_words: list[Word] = Field(default_factory=list)  # the commonest for a contradiction
    # The share of entailments at `low` and at `high` overlap, where there are enough rows.
    entailed: dict[str, Accuracy | None] = Field(default_factory=dict)
    # The balanced accuracy of a classifier that sees only so much, if there are enough rows.
    overlap_only: Accuracy | None = None
    hypothesis_only: Accuracy | None = None


class Giveaways(Record):
    probes: Probes


class DataAloneCheck(Check[Giveaways]):
    record, position = Giveaways, 20

    def applies(self, case: Case) -> bool:
        return not case.systems and case.test_set.pairs.labelled

    def measure(self, case: Case) -> Giveaways:
        from sklearn.feature_extraction.text import CountVectorizer  # slow to import

        sample = _sample(case)
        hypotheses, entailed = list(map(words, sample["hypothesis"])), is_entailed(sample)
        texts = SharedTexts.of(sample)
        bag_of_words = CountVectorizer(analyzer=list, binary=True).fit_transform(hypotheses)
        probes = Probes(
            rows=len(sample),
            words={label: own[:_TOP_WORDS] for label, own in giveaway_words(sample).items()},
            cue_words=contradiction_words(case.pairs),
            entailed=_entailed_by_overlap(case.pairs),
            overlap_only=_held_out(sample[["overlap"]].to_numpy(dtype=float), entailed, texts),
            hypothesis_only=_held_out(bag_of_words, entailed, texts),
        )
        return Giveaways(probes=probes)

    def findings(self, found: Giveaways, case: Case) -> Iterator[Finding]:
        probes = found.probes
        yield _shares_finding(probes.entailed["low"], probes.entailed["high"])
        yield _probe_finding("Word overlap", "overlap", probes.overlap_only)
        yield _probe_finding("The hypothesis", "hypothesis", probes.hypothesis_only)
        if probes.cue_words:
            listed = _words_text(probes.cue_words)
            label = CONTRADICTION if CONTRADICTION in probes.words else NON_ENTAILMENT
            text = f"The commonest cue words, with their shares of {label}s: {listed}."
            yield Finding(kind="bias", text=text, bias="hypothesis")
        for label, clues in probes.words.items():
            if clues:
                base = f"{percent(clues[0].base, 0)}% of all pairs"
                text = f"Words that give away {label} ({base}): {_words_text(clues[:4])}."
                yield Finding(kind="bias", text=text, bias="hypothesis", rows=_title(clues[0]))

    def row_sets(self, found: Giveaways, case: Case) -> Iterator[RowSet]:
        sample = _sample(case)
        hypotheses = [set(words(text)) for text in sample["hypothesis"]]
        for each in chain(*found.probes.words.values()):
            yield RowSet(_title(each), sample.index[[each.word in own for own in hypotheses]])

    def show(self, found: Giveaways, shown: Shown) -> Iterator[Block]:
        bars = [
            share_bar(
                f"Overlap {name}",
                accuracy_of(both.entailment.n, both.rows),
                cell_title(OVERLAP_HEADING, name, ENTAILMENT),
            )
            for name, both in shown.scores.overlap.items()
            if both.rows >= MIN_ROWS
        ]
        if len(bars) > 1:
            yield Bars("The share of claims that are true, by word overlap", [bars], is_key=True)
        rows = [
            Row(
                [
                    shortened(w.word, 40),
                    label,
                    accuracy_entry(
                        Accuracy(n=w.n, accuracy=w.share, low=w.low, high=w.high), _title(w)
                    ),
                    f"{percent(w.base)}%",
                ]
            )
            for label, own in found.probes.words.items()
            for w in own
        ]
        if rows:
            yield Table(
                "Hypothesis words that give a label away",
                ["Word", "Label", "Share with that label", "In all pairs"],
                rows,
                labels=2,
                note=f"Measured on {found.probes.rows:,} pairs, with a correction for the number "
                "of words tested.",
            )


def _sample(case: Case) -> pd.DataFrame:
    return case.pairs.sample(min(len(case.pairs), _SAMPLE), random_state=0)


def _title(word: Word) -> str:
    return f"Claims with the word “{word.word[:40]}”"


def _words_text(clues: list[Word]) -> str:
    return ", ".join(f"“{clue.word[:40]}” ({percent(clue.share, 0)}%)" for clue in clues)


def _entailed_by_overlap(pairs: pd.DataFrame) -> dict[str, Accuracy | None]:
    texts, entailed = SharedTexts.of(pairs), is_entailed(pairs)
    shares = {}
    for name, bins in (("low", LOW_BINS), ("high", HIGH_BINS)):
        rows = pairs["bin"].isin(bins).to_numpy()
        found = texts[rows].share(entailed[rows])
        shares[name] = found.as_accuracy() if found and found.n >= MIN_ROWS else None
    return shares


def _held_out(features: Any, entailed: Mask, texts: SharedTexts) -> Accuracy | None:
    """Return the balanced accuracy of a logistic regression on texts that it has not seen."""
    if (found := texts.held_out_probabilities(features, entailed)) is None:
        return None
    correct = (found > 0.5) == entailed
    shares = [texts[side].share(correct[side], _CROSS_VALIDATED) for side in (entailed, ~entailed)]
    return balanced(*filter(None, shares)).as_accuracy()


def _shares_finding(low: Accuracy | None, high: Accuracy | None) -> Finding:
    if low is None or high is None:
        return result(
            "Too few different pairs have low overlap, or high, to compare the two.", checked=False
        )
    text = (
        f"{share_text(low.right)} of the pairs under 40% word overlap are true claims, and "
        f"{share_text(high.right)} of those with 80% or more."
    )
    if is_below(low, high) or is_below(high, low):
        return Finding(kind="bias", text=f"Overlap bias in the labels: {text}", bias="overlap")
    return cleared(text)


def _probe_finding(clue: str, bias: str, found: Accuracy | None) -> Finding:
    if found is None:
        return not_checked(
            f"Whether {clue.lower()} alone predicts entailment",
            f"each label needs {ROWS_PER_LABEL} pairs, with {MIN_UNITS} different premises "
            "and as many hypotheses, and some of them must share no text with the rest",
        )
    text = f"balanced accuracy {share_text(found.right, 1)}, where guessing gives 50%."
    if found.right.low > 0.5:
        return Finding(kind="bias", text=f"{clue} alone predicts entailment: {text}", bias=bias)
    verdict = "does not" if found.right.high < _NEAR_CHANCE else "is not shown to"
    return cleared(f"{clue} alone {verdict} predict entailment: {text}")
