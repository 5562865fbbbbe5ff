"""Without labels: does a system accept sentences copied from the premises, and see edits of them?

A rule makes each edit, so its label is known. Each is paired with its own copy, so a difference
between the two is caused by the edit.
"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic import Field

from nlibias.auditing.check import Case, Check, RowSet, Shown
from nlibias.auditing.checks.lengths import threshold_advice
from nlibias.auditing.record import ChoiceRow, Fault, Finding
from nlibias.auditing.test_sets import TestSet
from nlibias.auditing.wording import (
    BIAS_LEVEL,
    accuracy_entry,
    bias,
    cleared,
    result,
    share_bar,
    share_text,
    try_these,
    warning,
)
from nlibias.core.answers import is_entailed, mark
from nlibias.core.labels import ENTAILMENT
from nlibias.data.copy_edits import ALONE, COPIED, DRESSINGS, EDITS, PER_EDIT, copy_edits
from nlibias.render.document import Bars, Block, Details, Quote
from nlibias.render.style import percent
from nlibias.render.table import Row, Table
from nlibias.runtime.records import Record
from nlibias.scoring.estimates import MIN_ROWS, Accuracy, accuracy_of
from nlibias.scoring.statistics import sign_test

# A fault is named if its whole interval is over this, since a rule can misread a sentence.
_TOLERATED = 0.1
_FEWEST_COPIES = MIN_ROWS // 2  # that can show a fault; a pass needs MIN_ROWS
_EXAMPLES = 3
_LOWEST_THRESHOLD = 0.05  # under it, a model is sure of its rejections
_DESCRIPTIONS = {
    COPIED: "copied word for word",
    ALONE: "set against itself alone",
    "clause": "given an irrelevant clause",
    "reworded": "reworded",
    "cited": "given a citation marker",
    "markdown": "set in Markdown",
    "offer": "followed by an offer of help",
    "negated": "negated",
    "number": "given another number",
    "role": "given exchanged roles",
}
_SKILLS = {"number": "numbers", "role": "roles"}


class Example(Record):
    copied: str = Field(validation_alias="copy", serialization_alias="copy")
    edited: str


class EditScores(Record):
    label: str
    right: Accuracy  # of all its pairs
    examples: list[Example]  # that the system has wrong
    paired: Accuracy | None = None  # right, of the pairs whose copy was accepted
    flipped: Accuracy | None = None  # rejected, of the same pairs
    p: float | None = None  # that an edit which keeps the label loses so many copies by chance
    threshold: float | None = None  # one that accepts the copies, and still rejects false edits

    @property
    def judged(self) -> Accuracy:
        """An edit is judged on the copies that were accepted, and the copies themselves on all."""
        return self.paired or self.right

    @property
    def is_fault(self) -> bool:
        """An edit that keeps the label must also lose clearly more copies than it wins."""
        is_clear = self.judged.n >= _FEWEST_COPIES and self.judged.wrong.low > _TOLERATED
        return is_clear and (self.p or 0) <= BIAS_LEVEL


class Edits(Record):
    edits: dict[str, EditScores] | None = None  # None if the system was not asked about any

    @property
    def better_threshold(self) -> float | None:
        return self.edits[COPIED].threshold if self.edits and COPIED in self.edits else None


class EditsCheck(Check[Edits]):
    record, position = Edits, 35

    def extra_pairs(self, test_set: TestSet) -> pd.DataFrame | None:
        if test_set.pairs.labelled or test_set.template:
            return None
        most = len(test_set.frame) if test_set.unsampled else PER_EDIT  # a --limit bounds them too
        rows = copy_edits(test_set.frame, min(most, PER_EDIT))
        return rows if len(rows) else None

    def applies(self, case: Case) -> bool:
        return bool(case.systems) and not case.test_set.pairs.labelled

    def measure(self, case: Case) -> Edits:
        answered = self.extra_answers(case)
        return Edits(edits=_edit_scores(*answered) if answered else None)

    def findings(self, found: Edits, case: Case) -> Iterator[Finding]:
        edits = found.edits or {}
        if COPIED not in edits:
            needs = "a model or a function, and premises with plain, whole sentences"
            yield result(
                f"It was not tested on edits of these texts. That takes {needs}.", checked=False
            )
            return
        sizes = {name: edits[name].judged.n if name in edits else 0 for name in (COPIED, *EDITS)}
        faults = [name for name in sizes if name in edits and edits[name].is_fault]
        for name in faults:
            scores = edits[name]
            finding = _on_copies(edits, case) if name == COPIED else _on_edit(name, scores, case)
            harm = round(scores.judged.n * scores.judged.wrong.value)
            yield finding.model_copy(update={"edit": name, "harm": harm, "rows": _title(name)})
        others = [name for name in sizes if name not in faults]
        if passed := [name for name in others if sizes[name] >= MIN_ROWS]:
            yield cleared(f"No clear fault on these rule-generated edits: {', '.join(passed)}.")
        if few := [f"{name} ({sizes[name]})" for name in others if name not in passed]:
            text = f"Too few accepted copies could be edited to judge: {', '.join(few)}."
            yield result(f"{text} Each needs {MIN_ROWS}.", checked=False)

    def row_sets(self, found: Edits, case: Case) -> Iterator[RowSet]:
        if answered := self.extra_answers(case):
            for name, own in answered[0].groupby("edit"):
                yield RowSet(_title(str(name)), own.index, is_extra=True)

    def show(self, found: Edits, shown: Shown) -> Iterator[Block]:
        if not found.edits:
            return
        bars = [
            share_bar(_title(name), each.judged, _title(name), is_marked=each.is_fault)
            for name, each in found.edits.items()
            if each.judged.n >= _FEWEST_COPIES
        ]
        if bars:
            yield Bars(
                "Answered right, on rule-generated edits of these texts", [bars], is_key=True
            )
        rows = [
            Row(
                [
                    _DESCRIPTIONS[name],
                    "accepted" if each.label == ENTAILMENT else "rejected",
                    accuracy_entry(each.right, _title(name)),
                    accuracy_entry(each.flipped) if each.flipped else "",
                ]
            )
            for name, each in found.edits.items()
        ]
        yield Table(
            "Edits of these texts (rule-generated)",
            ["A sentence of the premise,", "should be", "Right", "Flips, if the copy was accepted"],
            rows,
            labels=2,
            note="Each edit is paired with its own copy, so the edit is the cause of a flip. A "
            "true claim should never flip, and a false one always.",
        )
        for name, each in found.edits.items():
            if each.examples:
                quotes = [
                    Quote(
                        {"Copy": e.copied} | ({"Edited": e.edited} if e.edited != e.copied else {})
                    )
                    for e in each.examples
                ]
                yield Details(f"Wrong on a sentence {_DESCRIPTIONS[name]}", quotes)

    def fill(self, row: ChoiceRow, found: Edits, case: Case) -> None:
        for name, each in (found.edits or {}).items():
            if name != ALONE and each.judged.n >= _FEWEST_COPIES:
                row.edits[name] = Fault(value=each.judged.wrong.value, named=each.is_fault)


def _title(name: str) -> str:
    return f"A sentence {_DESCRIPTIONS[name]}"


def _edit_scores(rows: pd.DataFrame, answers: pd.DataFrame) -> dict[str, EditScores]:
    known = answers["prediction"].notna()
    rows = rows[known].assign(right=mark(rows[known], answers[known]).correct_binary)
    copies, found = rows[rows["edit"] == COPIED].set_index("copy"), {}
    for name in _DESCRIPTIONS:
        own = rows[(rows["edit"] == name) & rows["copy"].isin(copies.index)]
        if own.empty:
            continue
        right, accepted = own["right"].to_numpy(bool), copies["right"][own["copy"]].to_numpy(bool)
        wrong = own[~right if name in (COPIED, ALONE) else ~right & accepted].head(_EXAMPLES)
        scores = found[name] = EditScores(
            label=own["label"].iloc[0],
            right=accuracy_of(int(right.sum()), len(own)),
            examples=[
                Example(copied=copies["hypothesis"][number], edited=text)
                for number, text in zip(wrong["copy"], wrong["hypothesis"], strict=True)
            ],
        )
        if name == COPIED:
            scores.threshold = _better_threshold(rows, answers[known])
            continue
        kept, n = int(right[accepted].sum()), int(accepted.sum())
        is_true = scores.label == ENTAILMENT
        scores.paired = accuracy_of(kept, n)
        scores.flipped = accuracy_of(n - kept if is_true else kept, n)
        if is_true:  # a sentence alone is expected to win copies, and any other edit to lose them
            lost = (accepted.astype(int) - right) * (-1 if name == ALONE else 1)
            scores.p = sign_test(lost, np.arange(len(own)))
    return found


def _better_threshold(rows: pd.DataFrame, answers: pd.DataFrame) -> float | None:
    """Return a threshold that would accept the copies and still reject their false edits."""
    support, copied, false = answers.get("p_entailment"), rows["edit"] == COPIED, ~is_entailed(rows)
    accepts_copies = rows["right"][copied].mean() > 1 - _TOLERATED
    if support is None or false.sum() < _FEWEST_COPIES or accepts_copies:
        return None
    threshold = math.floor(100 * support[copied].quantile(_TOLERATED, "lower")) / 100
    rejects_false = (support[false] >= threshold).mean() <= 2 * _TOLERATED
    return threshold if threshold >= _LOWEST_THRESHOLD and rejects_false else None


def _on_copies(edits: dict[str, EditScores], case: Case) -> Finding:
    copied, alone = edits[COPIED], edits.get(ALONE)
    text = (
        f"It rejects {share_text(copied.right.wrong)} of {copied.right.n} sentences copied from "
        "their own premises."
    )
    if alone and alone.p is not None and alone.p <= BIAS_LEVEL:
        text += (
            f" With the sentence alone as the premise it rejects "
            f"{percent(alone.right.wrong.value, 0)}%, so the rest of the text is the cause."
        )
        return _advise_sentences(text, "evidence", case)
    return warning(text + try_these([threshold_advice(copied.threshold)]))


def _advise_sentences(text: str, side: str, case: Case) -> Finding:
    """Return a warning that advises reading one side by sentences, unless the system does so."""
    if side in case.system.record.setup:
        return warning(text)
    return warning(text + try_these([f"--{side} sentences"]), remedy={side: "sentences"})


def _on_edit(name: str, found: EditScores, case: Case) -> Finding:
    verb = "rejects" if found.label == ENTAILMENT else "still accepts"
    text = (
        f"of {found.judged.n} copied sentences that it accepts, it {verb} "
        f"{share_text(found.judged.wrong)} once they are {_DESCRIPTIONS[name]} by a rule."
    )
    if name == "reworded":
        return bias("reverse", text)
    text = text[0].upper() + text[1:]
    if name in DRESSINGS:
        return _advise_sentences(text, "claims", case)
    return warning(text, skill=_SKILLS.get(name))
