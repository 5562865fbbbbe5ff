"""An answer's lines, each with the heading, lead-in or item that it stands under.

A Markdown parser drops whatever its grammar has no place for, such as a table's surplus cell, and
does not say where in a line its text was. This only steps over marks, so no word can be lost.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from nlibias.core.sentences import Span, unwrapped_lines

_LINE = re.compile(r"^.*$", re.MULTILINE)
_INDENT = re.compile(r"(?:[ \t]|>(?!=| ?[\d$€£]))*")  # "> 5 people" begins no quotation
_MARK = re.compile(r"(?:(?P<heading>#{1,6})|[-*+•]|(?P<number>[0-9]{1,2})[.)])[ \t]+(?=\S)")
_FENCE = re.compile(r"(`{3,}|~{3,})[^`]*$")
_UNDERLINE = re.compile(r"(?:={3,}|-{3,})\s*$")
_RULE = re.compile(r"(?=.*[-*_=])[-*_=|:\s]*$")  # also the line under a table's header
_CELL = re.compile(r"(?:\\\||[^|])+")
_BOLD = re.compile(r"(\*\*|__)[^*_.!]+\1:?$")
_STOP = re.compile(r"[.!。！।][^\w\s]{0,4}(?:\s?[\[(【][^\[(【]{1,30}){0,9}$")
_COLON = re.compile(r"[:：][*_]{0,3}$")
_EMPHASIS = re.compile(
    r"(?<![\w*`])(\*{1,3}|_{1,3}|`)(?![\s*_`])[^\n]{1,300}?(?<![\s*_`])(\1)(?![\w*`])"
)
# A line stands under the nearest one before it with a lower rank. A heading's rank is its level.
_BOLD_TITLE, _PLAIN_TITLE, _LEAD_IN, _LIST = 7, 8, 9, 10
# In a list it grows with the indent. At one indent, these stand under each other in this order.
_IN_ITEM, _NUMBERED_TITLE, _TITLE, _NUMBERED, _BULLET = _KINDS = range(5)
_TITLE_WORDS = 8
_DEEPEST = 24  # beyond this, a line takes the place of its parent


@dataclass(eq=False)
class Line:
    """A paragraph's line, an item, a heading, a block of code or a table's row, less its marks."""

    span: Span
    parent: "Line | None" = None
    rank: int = 0  # if further lines can stand under it
    has_children: bool = False
    cells: list[Span] = field(default_factory=list)  # of a table's row
    header: "Line | None" = None  # of that table


class _Written(NamedTuple):
    """A line as it was written."""

    kind: str  # heading, bullet, number, row, rule, code, blank, or text
    span: Span
    depth: int = 0  # a heading's level, or the indent


def emphasis_marks(text: str) -> Iterator[Span]:
    """Yield the marks around bold, italic and code. Those inside a word, as in 5*3*2, are text."""
    for found in _EMPHASIS.finditer(text):
        yield from (found.span(1), found.span(2))
        start, end = found.end(1), found.start(2)
        yield from ((start + a, start + b) for a, b in emphasis_marks(text[start:end]))


def _written_lines(text: str) -> Iterator[_Written]:
    fence, numbers = "", {0, 1}
    for line in _LINE.finditer(text):
        end = line.start() + len(line[0].rstrip())
        start = _after_indent(text, line.start(), end)
        kind, depth = "text", len(text[line.start() : start].expandtabs(4))
        if fence:
            is_last = text[start:end].startswith(fence) and not text[start:end].strip(fence[0])
            kind, fence = ("blank", "") if is_last else ("code", fence)
        elif start == end:
            kind = "blank"
        elif _RULE.match(text, start, end):
            kind = "rule"
        elif opening := _FENCE.match(text, start, end):
            kind, fence, start = "code", opening[1], opening.end(1)
        while kind in ("text", "bullet", "number") and (mark := _MARK.match(text, start, end)):
            if mark["number"]:
                if int(mark["number"]) not in numbers:  # out of turn, as in "12. That is all."
                    break
                numbers.add(int(mark["number"]) + 1)
            kind = "heading" if mark["heading"] else "number" if mark["number"] else "bullet"
            depth = len(mark["heading"]) if mark["heading"] else depth
            start = _after_indent(text, mark.end(), end)
        yield _Written(kind, (start, end), depth)


def _after_indent(text: str, start: int, end: int) -> int:
    indent = _INDENT.match(text, start, end)
    assert indent
    return indent.end()


def _blocks(text: str) -> Iterator[_Written]:
    """Yield the written lines, with each paragraph, item and block of code as one."""
    lines, last = list(_written_lines(text)), _Written("blank", (0, 0))
    for line, following in zip(lines, [*lines[1:], last], strict=True):
        content, under = text[slice(*line.span)], text[slice(*following.span)]
        is_underlined = line.kind == "text" and following.kind == "rule"
        is_in_table = last.kind in ("header", "row") and "|" in content
        if is_in_table and line.kind == "rule":
            continue
        if is_in_table:
            line = line._replace(kind="row")
        elif is_underlined and "|" in content and "|" in under:
            line = line._replace(kind="header")
        elif is_underlined and _UNDERLINE.match(under):
            line = _Written("heading", line.span, 1 if under[0] == "=" else 2)
        elif line.kind == "text" and _BOLD.match(content) and not line.depth:
            line = _Written("heading", line.span, _BOLD_TITLE)
        goes_on = line.kind == "text" and last.kind in ("text", "bullet", "number")
        if goes_on or line.kind == last.kind == "code":
            last = last._replace(span=(last.span[0], line.span[1]))
        else:
            yield last
            last = line
    yield last


def _rank_in_list(indent: int, kind: int) -> int:
    return _LIST + len(_KINDS) * indent + kind


class _Outline:
    """The lines so far, and those of them that the next one can stand under."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines: list[Line] = []
        self.open: list[Line] = []

    def add(self, span: Span, rank: int = 0) -> Line:
        line = Line(span, self.open[-1] if self.open else None, rank)
        if line.parent:
            line.parent.has_children = True
        if rank:
            self.open[_DEEPEST:] = [line]
        self.lines.append(line)
        return line

    def close(self, rank: int) -> None:
        """Close the lines of this rank or more."""
        while self.open and self.open[-1].rank >= rank:
            self.open.pop()

    @property
    def is_in_list(self) -> bool:
        return bool(self.open) and self.open[-1].rank >= _LIST

    def add_title(self, span: Span, rank: int) -> None:
        """A title straight after another stands under it, unless their marks say otherwise."""
        if rank < _BOLD_TITLE or self.is_in_list or not self.open or self.open[-1].has_children:
            self.close(rank)
        self.add(span, rank)

    def lead_in(self) -> None:
        """Let a list or a table stand under the line before it."""
        last = self.lines[-1] if self.lines else None
        if last and not last.rank and not last.cells and not self.is_in_list:
            last.rank = _LEAD_IN
            self.open[_DEEPEST:] = [last]

    def add_item(self, span: Span, indent: int, is_numbered: bool) -> None:
        self.lead_in()
        content = self.text[slice(*span)]
        if _COLON.search(content[-5:]) or _BOLD.match(content):
            rank = _rank_in_list(indent, _NUMBERED_TITLE if is_numbered else _TITLE)
        else:
            rank = _rank_in_list(indent, _NUMBERED if is_numbered else _BULLET)
        self.close(rank)
        if self.is_in_list:
            its_indent = (self.open[-1].rank - _LIST) // len(_KINDS)
            if its_indent < indent:  # it has a list of its own, so it is no title of its neighbours
                self.open[-1].rank = _rank_in_list(its_indent, _BULLET)
        self.add(span, rank)

    def add_text(self, span: Span, indent: int, is_first: bool, is_in_item: bool) -> None:
        """`is_first` says that it begins a paragraph, and `is_in_item` that an item's mark did."""
        content = self.text[slice(*span)]
        has_colon, rank = _COLON.search(content[-5:]), _rank_in_list(indent, _IN_ITEM)
        if self.is_in_list and (indent or (is_in_item and not has_colon)):
            if is_first:
                self.close(rank)
            self.add(span, rank if has_colon else 0)
            return
        if self.is_in_list:  # which ends here, and its lead-in with it
            self.close(_LEAD_IN)
        if has_colon:
            self.add_title(span, _LEAD_IN)
        elif is_first and not _STOP.search(content) and len(content.split()) <= _TITLE_WORDS:
            self.add_title(span, _PLAIN_TITLE)
        else:
            self.add(span)


def lines_of(text: str) -> list[Line]:
    """Return the lines of an answer. All that lies between them is marks and white space."""
    outline, header = _Outline(text), None
    for kind, span, depth in _blocks(text):
        start, end = span
        if kind == "heading":
            outline.add_title(span, depth)
        elif kind in ("header", "row"):
            if kind == "header":
                outline.lead_in()
                outline.add((start, start), _rank_in_list(depth, _BULLET))  # it ends as a list does
            row = outline.add(span)
            row.cells = [cell.span() for cell in _CELL.finditer(text, start, end)]
            header, row.header = (row, None) if kind == "header" else (header, header)
        elif kind == "code":
            outline.add(span)
        elif kind not in ("blank", "rule"):
            for number, (first, last) in enumerate(unwrapped_lines(text[start:end])):
                part, is_item = (start + first, start + last), kind != "text"
                if is_item and not number:
                    outline.add_item(part, depth, kind == "number")
                else:
                    outline.add_text(part, depth, is_first=not number, is_in_item=is_item)
    return outline.lines
