"""Cut an answer into claims that can stand alone, and list what is in none of them.

Every character but white space is in a claim, or is skipped for one of three reasons: it is markup,
a citation of something that was given, or a courtesy. In doubt it is read, since a true answer that
is rejected costs less than a false one that passes.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

import pandas as pd

from nlibias.claims.citations import Reference, Sources, is_only_an_address, links_in, markers_in
from nlibias.claims.courtesies import courtesy_in
from nlibias.claims.markdown import Line, emphasis_marks, lines_of
from nlibias.claims.subjects import Antecedent, names_a_topic, standing_alone, subject_of
from nlibias.core.passages import Passages, passages_in
from nlibias.core.sentences import Span, sentence_spans
from nlibias.core.words import words

MARKUP, CITATION, COURTESY = "markup", "citation", "courtesy"
_ONLY_MARKS = re.compile(r"[!-/:-@\[-`{-~•…\s]*")
_LABEL = re.compile(r"[^:.]{1,60}: (?=\S)")  # as in "Basic plan: It costs $10."
_FACES = re.compile("[😀-🙏]+")
_STOPS = (".", "!", "。", "！")


@dataclass(frozen=True)
class Skipped:
    """A part of an answer that the model did not read."""

    text: str
    span: Span  # its start and end in the answer
    reason: str  # markup, citation or courtesy


class Claim(NamedTuple):
    text: str  # with all that it needs to stand alone
    span: Span
    problem: str | None = None  # why it is not supported, whatever a model says


class SplitAnswer(NamedTuple):
    claims: list[Claim]
    skipped: list[Skipped]


@dataclass(eq=False)
class _Draft:
    """A sentence, which will be a claim unless it only leads into others."""

    text: str
    span: Span
    above: "_Draft | None"
    only_leads_in: bool = False
    is_read_below: bool = False


def _end_of(reference: Reference) -> int:
    return reference.span[1]


@dataclass
class _Splitter:
    answer: str
    sources: Sources
    drafts: list[_Draft] = field(default_factory=list)
    skipped: dict[Span, str] = field(default_factory=dict)
    problems: list[Reference] = field(default_factory=list)
    # What a pronoun would stand for, under each title.
    antecedents: dict[_Draft | None, Antecedent | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.is_kept = bytearray([1]) * len(self.answer)
        self.blanked = self.answer  # with spaces for what is not read, so that all keeps its place
        for find in (links_in, markers_in):
            for reference in find(self.blanked, self.sources):
                if reference.problem:
                    self.problems.append(reference)
                else:
                    self._leave_out_citation(reference.span)
            self._blank()
        self.lines = lines_of(self.answer)
        for start, end in emphasis_marks(self.answer):
            self.is_kept[start:end] = bytes(end - start)
        self._blank()
        self.problems.sort(key=_end_of)

    def _leave_out_citation(self, span: Span) -> None:
        start, end = span
        if self.answer[start:end].strip("![]"):  # the brackets around a link's text are only markup
            self.skipped[span] = CITATION
            if self.answer[start - 1 : start] == " ":  # which goes too, as in "It is tall [1]."
                start -= 1
        self.is_kept[start:end] = bytes(end - start)

    def _blank(self) -> None:
        if not all(self.is_kept):
            pairs = zip(self.answer, self.is_kept, strict=True)
            self.blanked = "".join(character if kept else " " for character, kept in pairs)

    def _text(self, span: Span) -> str:
        pairs = zip(self.answer[slice(*span)], self.is_kept[slice(*span)], strict=True)
        return " ".join("".join(character for character, kept in pairs if kept).split())

    def split(self) -> SplitAnswer:
        leads: dict[Line | None, _Draft | None] = {None: None}
        for line in self.lines:
            above = leads[line.parent]
            if line.cells:
                leads[line] = self._add_row(line, above, leads.get(line.header))
            else:
                leads[line] = self._add_sentences(line, above)
        claims = list(self._claims())
        if not claims:  # so that it does not pass unread
            return SplitAnswer([self._claim(self.answer, (0, len(self.answer)))], [])
        return SplitAnswer(claims, self._skipped(claims))

    def _add_row(self, line: Line, above: _Draft | None, header: _Draft | None) -> _Draft | None:
        """Add a table's row as "Name: Tower; Year: 1889". A header is read with its rows."""
        names = map(self._text, line.header.cells if line.header else ())
        cells = zip_longest(names, map(self._text, line.cells), fillvalue="")
        text = "; ".join(filter(None, (": ".join(filter(None, cell)) for cell in cells)))
        if header:
            header.is_read_below = True
        return self._add(_Draft(text, line.span, above, not line.header)) if text else None

    def _add(self, draft: _Draft) -> _Draft:
        self.drafts.append(draft)
        above = draft.above
        while above and not above.is_read_below:
            above.is_read_below, above = True, above.above
        return draft

    def _sentences(self, line: Line) -> Iterator[tuple[str, Span]]:
        """Yield those that say something, each less any courtesy that it begins with."""
        offset, follows_courtesy = line.span[0], False
        for first, last in sentence_spans(self.blanked[slice(*line.span)]):
            start, end = offset + first, offset + last
            sentence = self.blanked[start:end]
            if _ONLY_MARKS.fullmatch(sentence):
                continue
            if is_only_an_address(sentence) and not self._problem_in((start, end)):
                self.skipped[start, end] = CITATION
                continue
            length = courtesy_in(sentence, self.sources.joined_words, line.has_children)
            if follows_courtesy and _FACES.fullmatch(sentence):
                length = len(sentence)
            if length:
                self.skipped[start, start + len(sentence[:length].rstrip())] = COURTESY
            if not (follows_courtesy := length == len(sentence)):
                yield self._text((start + length, end)), (start + length, end)

    def _add_sentences(self, line: Line, above: _Draft | None) -> _Draft | None:
        """Return the sentence that the lines under this one are read with."""
        last, label, antecedent = None, "", self.antecedents.get(above)
        if above and antecedent and not antecedent.subject:  # a fragment, whose subject is above
            antecedent = None
        for sentence, span in self._sentences(line):
            earlier = antecedent
            if own_label := _LABEL.match(sentence):
                label, sentence = own_label[0], sentence[own_label.end() :]
                antecedent = antecedent and antecedent.under(label)
            text, antecedent = standing_alone(sentence, antecedent)
            last = self._add(_Draft(label + text, span, above))
        if last and line.has_children and not last.text.endswith(_STOPS):
            last.only_leads_in = self._only_leads_in(last.text)
            antecedent = earlier
            self.antecedents[last] = earlier and earlier.under(last.text)
        elif last and line.has_children:
            self.antecedents[last] = antecedent
        if last:
            self.antecedents[above] = antecedent
        return last or above

    def _only_leads_in(self, title: str) -> bool:
        """A title that says something of its own is also a claim, as "Demolished" is."""
        if title.endswith("?"):
            return True
        is_statement = not title.endswith((":", "：")) and (
            _LABEL.match(title) or subject_of(title)
        )
        new_words = set(words(title)) - self.sources.vocabulary
        return not is_statement and all(map(names_a_topic, new_words))

    def _claims(self) -> Iterator[Claim]:
        """The first claim under a title takes the title into its span."""
        start = None
        for draft in self.drafts:
            start = draft.span[0] if start is None else start
            if not (draft.only_leads_in and draft.is_read_below):
                text, above = draft.text, draft.above
                while above:
                    mark = "" if above.text.endswith("?") else ":"
                    text, above = f"{above.text.rstrip(':：. ')}{mark} {text}", above.above
                yield self._claim(text, (start, draft.span[1]))
                start = None

    def _claim(self, text: str, span: Span) -> Claim:
        return Claim(text, span, self._problem_in(span))

    def _problem_in(self, span: Span) -> str | None:
        place = bisect_right(self.problems, span[0], key=_end_of)
        following = self.problems[place : place + 1]
        return following[0].problem if following and following[0].span[0] < span[1] else None

    def _skipped(self, claims: list[Claim]) -> list[Skipped]:
        """Return the citations and courtesies, and as markup whatever else is in no claim."""
        rest = list(self.answer)
        for start, end in (*(claim.span for claim in claims), *self.skipped):
            rest[start:end] = " " * (end - start)
        markup = {found.span(): MARKUP for found in re.finditer(r"\S+", "".join(rest))}
        parts = sorted((self.skipped | markup).items())
        return [Skipped(self.answer[slice(*span)], span, reason) for span, reason in parts]


@lru_cache(maxsize=16)
def _sources(passages: Passages) -> Sources:
    return Sources(passages)


def split_answer(answer: str, passages: Passages) -> SplitAnswer:
    """Return an answer's claims and the rest of it. One that has no claim is a claim as it is."""
    return _Splitter(answer, _sources(passages)).split()


def split_answers(pairs: pd.DataFrame) -> list[SplitAnswer]:
    return list(map(split_answer, pairs["hypothesis"], passages_in(pairs)))


def needs_splitting(pairs: pd.DataFrame) -> list[bool]:
    """Return for each answer whether it has several claims, or any part that is skipped."""
    return [len(claims) > 1 or bool(skipped) for claims, skipped in split_answers(pairs)]
