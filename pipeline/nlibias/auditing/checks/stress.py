"""How does a system do on Zhou and Bansal's Bal and Stress sets, made from the user's own rows?

A Bal set selects rows on which a shortcut is right only half the time. A Stress set adds a phrase
that keeps the label, so it needs a model to answer its new pairs.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
from pydantic import Field

from nlibias.auditing.check import Case, Check, RowSet, Shown
from nlibias.auditing.record import Finding
from nlibias.auditing.test_sets import TestSet
from nlibias.auditing.wording import accuracy_entry, change_text, result
from nlibias.core.answers import is_entailed, is_three_way
from nlibias.data.bal import cwb_bal_at_most, wob_bal
from nlibias.data.related_rows import CLAIM, GROUP
from nlibias.data.sampling import at_most
from nlibias.data.stress import PHRASES, are_english, stress_set
from nlibias.render.document import Block
from nlibias.render.table import Row, Table
from nlibias.runtime.records import Record
from nlibias.scoring.estimates import Accuracy, Difference, Key
from nlibias.scoring.scorer import PAIRED, Rules, score
from nlibias.scoring.slices import ACCURACY, BINARY_ACCURACY, PART, hard_rows, part

_SMALLEST, _PER_SIDE = 50, 550
_BAL_SAMPLE = 10_000
_WOB_SHARE = 5  # WOB Bal takes at most one row in five of each label, or it would not be extreme
# A Stress row makes six pairs, so one row in twenty adds about a third to the model's time.
_STRESS_SHARE, _STRESS_ROWS = 20, 500
_TITLES = {
    "cwb_bal": "CWB Bal",
    "wob_bal": "WOB Bal",
    "cwb_stress": "Stress*",
    "wob_stress": "WOB Stress",
}
_EXAMPLE_PHRASES = {"cwb_stress": "and false is not true", "wob_stress": "and true is true"}
_NOTE = (
    "In CWB Bal the hypothesis brings a word such as “no”, and WOB Bal has the pairs with most "
    "overlap. Stress* adds a phrase such as “and false is not true”, and WOB Stress adds “and true "
    "is true”. Hard pairs are those on which the shortcut gives the wrong label. For a Bal set the "
    "comparison is the other pairs with those labels; for a Stress set, the same pairs without "
    "the phrase."
)


class SetScores(Record):
    all: Accuracy
    hard: Accuracy  # on the rows where the shortcut gives the wrong label
    reference: Accuracy  # what `hard` is compared with
    difference: Difference | None = None  # of a Stress set, whose rows are paired with those
    hard_rows: Any = Field(default=None, exclude=True)  # the index of the pairs behind `hard`


class MadeSets(Record):
    sets: dict[str, SetScores]


class StressCheck(Check[MadeSets]):
    record, position = MadeSets, 50

    def extra_pairs(self, test_set: TestSet) -> pd.DataFrame | None:
        """Return both Stress sets of a sample, told apart by the column `kind`."""
        if not (_suits(test_set) and test_set.pairs.labelled and are_english(test_set.frame)):
            return None
        pairs = test_set.frame.drop_duplicates(["premise", "hypothesis"])
        count = min(len(pairs) // _STRESS_SHARE, _STRESS_ROWS)
        if count < _SMALLEST:
            return None
        sample = _sample(pairs, count)
        parts = [stress_set(sample, bias).assign(kind=f"{bias}_stress") for bias in PHRASES]
        return pd.concat(parts, ignore_index=True)

    def applies(self, case: Case) -> bool:
        return case.is_graded and _suits(case.test_set)

    def measure(self, case: Case) -> MadeSets:
        sets = _bal_scores(*case.distinct)
        if stressed := self.extra_answers(case):
            sets |= _stress_scores(*stressed, case)
        return MadeSets(sets=sets)

    def findings(self, found: MadeSets, case: Case) -> Iterator[Finding]:
        for name, scores in found.sets.items():
            change = scores.difference.interval if scores.difference else None
            if change and change.high < 0:
                yield result(
                    f"Adding a phrase such as “{_EXAMPLE_PHRASES[name]}”, which keeps the label, "
                    f"changes accuracy on the pairs that it can mislead by {change_text(change)}.",
                    rows=_title(name),
                    harm=0,  # no pair of the user's has the phrase
                )

    def row_sets(self, found: MadeSets, case: Case) -> Iterator[RowSet]:
        for name, scores in found.sets.items():
            is_stress = name in _EXAMPLE_PHRASES
            yield RowSet(_title(name), scores.hard_rows, is_extra=is_stress, is_three_way=True)

    def show(self, found: MadeSets, shown: Shown) -> Iterator[Block]:
        rows = [
            Row(
                [
                    _TITLES[name],
                    accuracy_entry(scores.all),
                    accuracy_entry(scores.hard, _title(name)),
                    accuracy_entry(scores.reference),
                ]
            )
            for name, scores in found.sets.items()
        ]
        if rows:
            title = "Sets made from these pairs, on which a shortcut fails"
            yield Table(
                title, ["Set", "All pairs", "Hard pairs", "Compared with"], rows, note=_NOTE
            )


def _title(name: str) -> str:
    return f"The hard pairs of {_TITLES[name]}"


def _suits(test_set: TestSet) -> bool:
    return not test_set.generated and not test_set.template


def _sample(pairs: pd.DataFrame, count: int) -> pd.DataFrame:
    """Return some pairs, with each one's place in the index of `pairs` as the column `source`."""
    rows = at_most(pairs[["premise", "hypothesis", "label", GROUP, CLAIM]], count, seed=0)
    return rows.assign(source=rows.index)


def _bal_scores(pairs: pd.DataFrame, answers: pd.DataFrame) -> dict[str, SetScores]:
    sample, sets = _sample(pairs, _BAL_SAMPLE), {}
    if is_three_way(pairs, answers):
        cwb = cwb_bal_at_most(sample, _PER_SIDE, _SMALLEST, 0)
        if len(cwb):
            sets["cwb_bal"] = cwb
    entailed = int(is_entailed(sample).sum())
    size = min(_PER_SIDE, entailed // _WOB_SHARE, (len(sample) - entailed) // _WOB_SHARE)
    if size >= _SMALLEST:
        sets["wob_bal"] = wob_bal(sample, size)
    scores = {}
    for name, rows in sets.items():
        inside, hard = pairs.index.isin(rows["source"]), hard_rows(name, pairs)
        wanted = [part("all", inside), part("hard", inside & hard), part("others", ~inside & hard)]
        [table] = score(pairs, [answers], wanted, Rules())
        whole, misleading, others = (each.as_accuracy() for each in table.values())
        scores[name] = SetScores(
            all=whole, hard=misleading, reference=others, hard_rows=pairs.index[inside & hard]
        )
    return scores


def _stress_scores(rows: pd.DataFrame, stressed: pd.DataFrame, case: Case) -> dict[str, SetScores]:
    """Return the accuracy with each phrase, beside that of the same pairs without it."""
    known = stressed["prediction"].notna() & rows["source"].isin(case.pairs.index)
    rows = rows[known]
    if rows.empty:
        return {}
    three_way = case.scores.three_way
    measure, wanted = ACCURACY if three_way else BINARY_ACCURACY, {}
    for name in rows["kind"].unique():
        inside = (rows["kind"] == name).to_numpy(dtype=bool)
        # With two labels, either phrase can mislead only on an entailment.
        hard = inside & (hard_rows(name, rows) if three_way else is_entailed(rows))
        if hard.any():
            wanted[name] = part(name, inside, measure), part(f"{name} hard", hard, measure)
    before, after = score(
        rows,
        [case.answers.loc[rows["source"]], stressed[known]],
        [piece for both in wanted.values() for piece in both],
        replace(PAIRED, independent_rows=False),  # each pair comes with five phrases
    )
    scores = {}
    for name, (_, misleading) in wanted.items():
        key, sources = Key(measure, PART, misleading.name), rows["source"][misleading.rows]
        scores[name] = SetScores(
            all=after[Key(measure, PART, name)].as_accuracy(),
            hard=after[key].as_accuracy(),
            reference=before[key].as_accuracy(),
            difference=after[key].minus(before[key], sources.nunique()).as_difference(),
            hard_rows=sources.index,
        )
    return scores
