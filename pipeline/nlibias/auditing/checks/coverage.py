"""Were all the rows scored as they are? What a reader must know before trusting the numbers."""

from collections.abc import Iterator

from pydantic import Field

from nlibias.auditing.check import Case, Check
from nlibias.auditing.record import Finding
from nlibias.auditing.wording import try_these, warning
from nlibias.core.answers import has_label
from nlibias.core.labels import BINARY
from nlibias.core.words import BINS
from nlibias.runtime.records import Record

_REPLIES_SHOWN = 3


class Reply(Record):
    place: str
    reply: str


class Unreadable(Record):
    """The replies of a judge or a function that held no answer."""

    rows: int
    examples: list[Reply]


class MissingInCell(Record):
    bin: str
    label: str
    n: int


class Coverage(Record):
    windowed: int | None = None  # premises that were too long for a network, and read in windows
    hypotheses_cut: int | None = None
    first_missing: str | None = None  # the place of the first row without a prediction
    unreadable: Unreadable | None = None
    missing_by_cell: list[MissingInCell] = Field(default_factory=list)


class CoverageCheck(Check[Coverage]):
    record, position = Coverage, 10

    def measure(self, case: Case) -> Coverage:
        found, read = Coverage(), case.test_set.pairs
        if case.systems and "windows" in case.answers:
            found.windowed = int((case.answers["windows"] > 1).sum())
            found.hypotheses_cut = int(case.answers["cut"].sum())
        if case.scores.missing:
            absent = read.frame.drop(case.pairs.index)
            found.first_missing = read.table.place(absent.index.min())
            found.unreadable = _unreadable(case)
            found.missing_by_cell = [
                MissingInCell(bin=name, label=label, n=n)
                for name in (BINS if read.labelled else ())
                for label in BINARY
                if (n := int(has_label(absent[absent["bin"] == name], label).sum()))
            ]
        return found

    def findings(self, found: Coverage, case: Case) -> Iterator[Finding]:
        if case.test_set.generated:
            yield warning(
                "These pairs and their labels are rule-generated from templates. They show where a "
                "model fails, not how often it will fail on your data: add --data for that.",
                headline=True,
            )
        if not case.test_set.pairs.labelled and not case.systems:
            yield warning(
                "The pairs have no gold labels, so they were counted but not scored.", headline=True
            )
        if case.scores.missing:
            yield warning(
                f"Rows with no prediction, which the scores leave out: {case.scores.missing:,}. "
                f"The first is {found.first_missing}.{_replies_text(found)}",
                quotes=_examples_text(found),
            )
        if found.hypotheses_cut:
            yield warning(
                f"Claims too long for the model, which count as rejected: {found.hypotheses_cut:,}."
                + try_these([] if "claims" in case.system.record.setup else ["--claims sentences"])
            )

    def findings_on_rival(self, found: Coverage, case: Case) -> Iterator[Finding]:
        if missing := case.scores.missing:
            text = f"Rows for which {case.system.name} has no prediction: {missing:,}."
            yield warning(text + _replies_text(found), quotes=_examples_text(found))


def _unreadable(case: Case) -> Unreadable | None:
    answers, table = case.system.answers[case.test_set.name], case.test_set.pairs.table
    if "reply" not in answers:
        return None
    replies = answers["reply"][answers["prediction"].isna()].dropna()
    shown = replies.drop_duplicates().head(_REPLIES_SHOWN).items()
    examples = [Reply(place=table.place(row), reply=text[:200]) for row, text in shown]
    return Unreadable(rows=len(replies), examples=examples) if examples else None


def _replies_text(found: Coverage) -> str:
    if found.unreadable is None:
        return ""
    return f" Replies that held no answer: {found.unreadable.rows:,}.{_examples_text(found)}"


def _examples_text(found: Coverage) -> str:
    examples = found.unreadable.examples if found.unreadable else []
    shown = "; ".join(f"{example.reply!r} ({example.place})" for example in examples)
    return f" They are such as {shown}." if shown else ""
