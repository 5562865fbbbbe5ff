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
    rows: str = ""  # the title of the rows that it is about, to which a page links


@dataclass(frozen=True)
class Items:
    items: Sequence[Item]


@dataclass(frozen=True)
class Banner:
    """The verdict that a report opens with, and the few sentences that it rests on."""

    text: str
    tone: Literal["good", "bad", "open"]
    details: Sequence[Text] = ()


@dataclass(frozen=True)
class NextStep:
    """A command for the reader to copy, and the reason to run it."""

    reason: str
    command: str


class Bar(NamedTuple):
    label: str
    share: float
    detail: str  # such as its number of rows
    is_marked: bool = False  # it shows a fault
    rows: str = ""


@dataclass(frozen=True)
class Bars:
    """Shares as horizontal bars, in groups. Unlike an image, they stay legible on a phone."""

    title: str
    groups: Sequence[Sequence[Bar]]
    is_key: bool = False  # a page opens with it


@dataclass(frozen=True)
class Figure:
    png: Callable[[], bytes]  # called only by a form that shows figures, since drawing is slow
    description: str  # for readers who cannot see it
    caption: str = ""
    anchor: str = ""
    width: int = 560  # in pixels
    is_key: bool = False  # a page opens with it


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


class ListedSet(NamedTuple):
    """Some rows of a `RowList`. It counts all of them, and lists those that the page holds."""

    title: str
    rows: int
    mistakes: int | None  # None if nothing says which rows are right
    listed_mistakes: Sequence[int]
    listed_others: Sequence[int]


@dataclass(frozen=True)
class RowList:
    """Rows of one table, and the sets of them that a page shows and searches when asked.

    A row is its name, a note and its `fields`. Those are indices into `texts`, so that a document
    which many rows share is stored once.
    """

    fields: Sequence[str]
    texts: Sequence[str]
    rows: Sequence[tuple[str, str, Sequence[int]]]
    sets: Sequence[ListedSet]


@dataclass(frozen=True)
class Linked:
    """Blocks in which the `rows` of an item, a bar or an entry name a set of these lists."""

    blocks: Sequence["Block"]
    lists: Sequence[RowList]


Block: TypeAlias = (
    Heading
    | Paragraph
    | Items
    | Banner
    | NextStep
    | Table
    | Bars
    | Figure
    | Quote
    | Listing
    | Details
    | Linked
)


@dataclass(frozen=True)
class Document:
    blocks: Sequence[Block]
    title: str = ""  # of a browser's tab


def with_note(table: Table, sentences: str) -> Table:
    """Return a copy of a table whose note ends with these sentences."""
    return replace(table, note=f"{table.note} {sentences}".strip())
