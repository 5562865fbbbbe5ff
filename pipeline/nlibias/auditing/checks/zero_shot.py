"""Which class does a zero-shot classifier choose, and does a class's name in the text sway it?"""

import re
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
import pandas as pd
from pydantic import Field

from nlibias.auditing.audited_systems import AuditedSystem
from nlibias.auditing.check import Case, Check, RowSet, Shown
from nlibias.auditing.record import ChoiceRow, Fault, Finding
from nlibias.auditing.test_sets import TestSet
from nlibias.auditing.wording import (
    BIAS_LEVEL,
    accuracy_entry,
    bias,
    cleared,
    excess_errors,
    result,
    share_bar,
    share_text,
)
from nlibias.core.answers import LOGIT, Mask, ranking
from nlibias.core.labels import ENTAILMENT
from nlibias.core.words import words
from nlibias.reading.classes import CLASS, GOLD_CLASS, TEXT_ROW
from nlibias.render.document import Bars, Block, Heading, Quote
from nlibias.render.style import percent, shortened
from nlibias.render.table import Entry, Row, Table
from nlibias.runtime.records import Record
from nlibias.scoring.estimates import Accuracy, accuracy_of
from nlibias.scoring.statistics import sign_test

_RIVALS_LEVEL = 0.05  # over all the comparisons of templates, or of systems
_NAMED, _UNNAMED = "A wrong class named in the text", "Any other wrong class"
_WINNERS = "The class that wins, for the texts"
_MISTAKES_SHOWN, _SHOWN_CHARACTERS = 6, 300


class ByName(Record):
    """How often something happens to a wrong class, by whether the text holds its name."""

    named: Accuracy
    unnamed: Accuracy
    p: float  # by Fisher's exact test


class Mistake(Record):
    text: str
    gold: str = Field(validation_alias="class", serialization_alias="class")
    won: str
    named: bool  # whether the winner's name is in the text


class Classes(Record):
    template: str
    top_1: Accuracy
    ties: int
    by_class: dict[str, Accuracy]
    wrong_wins: ByName
    wrong_accepted: ByName
    mistakes: list[Mistake]

    @property
    def is_swayed(self) -> bool:
        return min(self.wrong_wins.p, self.wrong_accepted.p) <= BIAS_LEVEL


class ZeroShot(Record):
    classes: Classes


class ZeroShotCheck(Check[ZeroShot]):
    record, position = ZeroShot, 30

    def applies(self, case: Case) -> bool:
        return case.is_graded and bool(case.test_set.template)

    def measure(self, case: Case) -> ZeroShot:
        rows = _outcomes_of(case.system, case.test_set)
        gold, wrong = rows[rows["is_gold"]], rows[~rows["is_gold"]]
        named = _is_named(wrong)
        won = wrong.assign(named=named)[wrong["wins"]]
        shown = won.sort_values("named", ascending=False, kind="stable").head(_MISTAKES_SHOWN)
        by_class = gold["wins"].groupby(gold[CLASS], sort=False)
        classes = Classes(
            template=str(case.test_set.template),
            top_1=_rate(gold["wins"]),
            ties=len(gold) - int(rows["wins"].sum()),
            by_class={name: _rate(own) for name, own in by_class},
            wrong_wins=_by_name(wrong["wins"], named),
            wrong_accepted=_by_name(wrong["accepted"], named),
            mistakes=[
                Mistake(
                    text=row["premise"][:_SHOWN_CHARACTERS],
                    gold=row[GOLD_CLASS],
                    won=row[CLASS],
                    named=row["named"],
                )
                for row in shown.to_dict("records")
            ],
        )
        return ZeroShot(classes=classes)

    def findings(self, found: ZeroShot, case: Case) -> Iterator[Finding]:
        yield from _own_findings(found.classes)
        test_set, sha256 = case.test_set, case.scores.sha256
        yield from _best_of({s.name: _outcomes_of(s, test_set) for s in case.systems}, "system")
        same_file = [each for each in case.test_sets if each.pairs.table.sha256 == sha256]
        if same_file[0] is test_set:  # so that the templates are compared once
            templates = {str(each.template): _outcomes_of(case.system, each) for each in same_file}
            yield from _best_of(templates, "template")

    def show(self, found: ZeroShot, shown: Shown) -> Iterator[Block]:
        own = found.classes
        if own.wrong_wins.named.n and own.wrong_wins.unnamed.n:
            bars = [
                share_bar(_NAMED, own.wrong_wins.named, _NAMED, is_marked=own.is_swayed),
                share_bar(_UNNAMED, own.wrong_wins.unnamed, _UNNAMED),
            ]
            yield Bars("How often a wrong class wins", [bars], is_key=True)
        if shown.is_first:
            systems = {name: each.classes for name, each in shown.of_everyone(ZeroShot).items()}
            everyone, empty = systems.values(), accuracy_of(0, 0)
            lines = {Entry("The right class", rows=_WINNERS): [each.top_1 for each in everyone]}
            for name in own.by_class:
                label = Entry(
                    f"… if it is {shortened(name, 40)}", rows=f"{_WINNERS} of class {name}"
                )
                lines[label] = [each.by_class.get(name, empty) for each in everyone]
            lines[Entry(_NAMED, rows=_NAMED)] = [e.wrong_wins.named for e in everyone]
            lines[Entry(_UNNAMED, rows=_UNNAMED)] = [each.wrong_wins.unnamed for each in everyone]
            rows = [Row([label, *map(accuracy_entry, cells)]) for label, cells in lines.items()]
            title = f"How often each class wins, with the template “{own.template}”"
            yield Table(title, ["Class", *systems], rows, is_key=True)
        if own.mistakes:
            yield Heading("Mistakes", 3)
        for each in own.mistakes:
            cause = ", whose name is in the text" if each.named else ""
            yield Quote({"Text": each.text}, f"It is {each.gold}, but {each.won} won{cause}.")

    def row_sets(self, found: ZeroShot, case: Case) -> Iterator[RowSet]:
        rows = _outcomes_of(case.system, case.test_set)
        winners, wrong = rows[rows["wins"]], rows[~rows["is_gold"]]
        named = _is_named(wrong)
        yield RowSet(_WINNERS, winners.index)
        yield RowSet(_NAMED, wrong.index[named])
        yield RowSet(_UNNAMED, wrong.index[~named])
        for name, own in winners.groupby(GOLD_CLASS):
            yield RowSet(f"{_WINNERS} of class {name}", own.index)

    def columns(self, found: ZeroShot, case: Case) -> Mapping[str, pd.Series]:
        return {"wins": _outcomes_of(case.system, case.test_set)["wins"].astype("boolean")}

    def fill(self, row: ChoiceRow, found: ZeroShot, case: Case) -> None:
        row.top_1, wins = found.classes.top_1.accuracy, found.classes.wrong_wins
        if wins.named.n and wins.unnamed.n:
            gap = wins.named.right.value - wins.unnamed.right.value
            row.biases["overlap"] = Fault(value=gap, named=found.classes.is_swayed)


def outcomes(pairs: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """Return the pairs of the texts whose classes were all answered, with what became of each.

    The new columns are `is_gold`, `accepted` and `wins`. In a tie no class wins.
    """
    is_whole = answers["prediction"].notna().groupby(pairs[TEXT_ROW]).transform("all")
    pairs, answers = pairs[is_whole], answers[is_whole]
    support = answers[LOGIT] if LOGIT in answers else ranking(answers)
    return pairs[[TEXT_ROW, CLASS, GOLD_CLASS, "premise"]].assign(
        is_gold=pairs["label"] == ENTAILMENT,
        accepted=answers["prediction"] == ENTAILMENT,
        wins=support.groupby(pairs[TEXT_ROW]).rank(method="max", ascending=False) == 1,
    )


def _outcomes_of(system: AuditedSystem, test_set: TestSet) -> pd.DataFrame:
    return outcomes(test_set.frame, system.answers[test_set.name])


def _rate(holds: pd.Series) -> Accuracy:
    return accuracy_of(int(holds.sum()), len(holds))


def _by_name(holds: pd.Series, named: Mask) -> ByName:
    from scipy.stats import fisher_exact  # slow to import

    counts = [[int(side.sum()), int((~side).sum())] for side in (holds[named], holds[~named])]
    p = float(fisher_exact(counts, alternative="greater").pvalue)
    return ByName(named=_rate(holds[named]), unnamed=_rate(holds[~named]), p=p)


def _is_named(rows: pd.DataFrame) -> Mask:
    """Return which pairs have their class's name in their text."""
    spaced, pairs = cache(_spaced), zip(rows[CLASS], rows["premise"], strict=True)
    return np.array([spaced(name) in spaced(text) for name, text in pairs], dtype=bool)


def _spaced(text: str) -> str:
    """Return the words between spaces. The signs in a name such as C++ or C# stay part of it."""
    spelled = re.sub(r"(?<=\w)[+#]+", lambda signs: signs[0].encode().hex(), text)
    return f" {' '.join(words(spelled))} "


def _own_findings(found: Classes) -> Iterator[Finding]:
    def times(cell: Accuracy) -> str:
        return f"{round(cell.n * (cell.accuracy or 0)):,} of {cell.n:,}"

    top, wins, accepted = found.top_1, found.wrong_wins, found.wrong_accepted
    if not top.n:
        yield result("No text has an answer for each class, so none has a winner.")
        return
    ties = f" A tie counts as wrong, and {found.ties:,} are ties." if found.ties else ""
    yield result(
        f"The right class wins for {share_text(top.right, 1)} of {top.n:,} texts.{ties}",
        headline=True,
    )
    if not wins.named.n:
        yield result("No text holds the name of a wrong class.", checked=False)
        return
    text = (
        f"a wrong class whose name is in the text wins in {times(wins.named)} cases, against "
        f"{times(wins.unnamed)} for other wrong classes. It is accepted in "
        f"{times(accepted.named)}, against {times(accepted.unnamed)}."
    )
    if found.is_swayed:
        extra_wins = -excess_errors(wins.named, wins.unnamed)  # these shares are of mistakes
        yield bias("overlap", text, rows=_NAMED, harm=extra_wins)
    else:
        yield cleared(f"No clear sign of a shortcut: {text}", rows=_NAMED)


def _best_of(rivals: Mapping[str, pd.DataFrame], kind: str) -> Iterator[Finding]:
    """Compare the `outcomes` of several templates or systems, on the texts that all have."""
    wins = {
        name: rows[rows["is_gold"]].set_index(TEXT_ROW)["wins"] for name, rows in rivals.items()
    }
    right = pd.DataFrame(wins).dropna().astype(int)
    if len(wins) < 2 or right.empty:
        return
    best, *others = right.mean().sort_values(ascending=False, kind="stable").index
    # The best was picked from among them, so every ordered pair counts as a test.
    level = _RIVALS_LEVEL / (len(wins) * (len(wins) - 1))
    parts = []
    for other in others:
        is_clear = sign_test((right[best] - right[other]).to_numpy(), right.index) <= level
        verdict = "clearly worse" if is_clear else "not clearly worse"
        parts.append(f"“{other}” gets {percent(right[other].mean())}%, which is {verdict}")
    text = f"The best {kind} here is “{best}”, with {percent(right[best].mean())}%"
    yield result(f"{text}. {'; '.join(parts)}.")
