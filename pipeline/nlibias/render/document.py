"""A `Document` says what a report holds, and leaves its look to the form that it is drawn in.

It is a list of blocks, such as headings, findings, tables and figures. Every text in it is plain:
each form escapes what it draws, so a user's text can never act as markup.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

from nlibias.render.table import Table


class Span(NamedTuple):
    """A piece of text that a page sets apart, or links to one of its own anchors."""

    text: str
    style: Literal["strong", "mark", "a"]
    anchor: str = ""


Text: TypeAlias = str | Sequence[str | Span]


def plain_text(text: Text) -> str:
    """Return the text without its styles."""
    if isinstance(text, str):
        return text
    return "".join(piece if isinstance(piece, str) else piece.text for piece in text)


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2  # the title of a page has level 1
    anchor: str = ""


@dataclass(frozen=True)
class Paragraph:
    text: Text
    kind: Literal["", "note", "warning"] = ""


class Item(NamedTuple):
    """One entry of a list. Each form marks the kinds in a way of its own."""

    text: Text
    kind: Literal["result", "bias", "warning", "note", "passed", "failed", "detail"] = "result"


@dataclass(frozen=True)
class Items:
    items: Sequence[Item]


@dataclass(frozen=True)
class Figure:
    png: Callable[[], bytes]  # called only by a form that shows figures, since drawing is slow
    description: str  # for readers who cannot see it
    caption: str = ""
    anchor: str = ""
    width: int = 672  # in pixels


@dataclass(frozen=True)
class Quote:
    """Texts from the user's data, each under its label, with a note below them."""

    texts: Mapping[str, Text]
    note: str = ""


@dataclass(frozen=True)
class Listing:
    """Text whose lines and spacing must stay, such as a file of settings."""

    text: str


@dataclass(frozen=True)
class Details:
    """Blocks that a page keeps folded until the reader opens them."""

    summary: str
    blocks: Sequence["Block"]
    is_open: bool = False


Block: TypeAlias = Heading | Paragraph | Items | Table | Figure | Quote | Listing | Details


@dataclass(frozen=True)
class Document:
    blocks: Sequence[Block]
    title: str = ""  # of a browser's tab

    def shown_blocks(self) -> list[Block]:
        """Return the blocks that have something to show."""
        return [block for block in self.blocks if block != Items([])]


def with_note(table: Table, sentences: str) -> Table:
    """Return a copy of a table whose note ends with these sentences."""
    return replace(table, note=f"{table.note} {sentences}".strip())
