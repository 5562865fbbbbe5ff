"""A document as plain text for a terminal or a log, in which users' text cannot act."""

import shutil
import sys
import textwrap
from collections.abc import Iterator

from nlibias.render.document import (
    Banner,
    Block,
    Document,
    Heading,
    Items,
    NextStep,
    Paragraph,
    plain_text,
)
from nlibias.render.table import Entry, Table
from nlibias.runtime.errors import printable

_PREFIXES = {
    "result": "- ",
    "bias": "* ",
    "warning": "! ",
    "note": "Note: ",
    "passed": "Gate passed: ",
    "failed": "Gate FAILED: ",
    "detail": "  - ",
}


def to_terminal(document: Document) -> str:
    """Return the text and the tables. Figures, quotes and folded blocks are for pages."""
    parts = ("\n".join(_lines(block)) for block in document.blocks)
    return "\n\n".join(filter(None, parts))


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Heading():
            yield _one_line(block.text)
        case Paragraph():
            yield _wrapped("", plain_text(block.text))
        case Banner():
            yield _wrapped("", block.text)
            yield from (_wrapped("- ", plain_text(text)) for text in block.details)
        case NextStep():
            yield _wrapped("Next: ", block.reason)
            yield from (f"  {_one_line(line)}" for line in block.command.split("\n"))
        case Items():
            yield from (_wrapped(_PREFIXES[i.kind], plain_text(i.text)) for i in block.items)
        case Table():
            yield from [_wrapped("", block.title)] if block.title else []
            yield from _aligned(block)


def _aligned(table: Table) -> Iterator[str]:
    def shown(entry: str | Entry) -> str:
        return _one_line(entry if isinstance(entry, str) else entry.in_terminal or entry.text)

    rows = (table.columns, *(row.entries for row in table.rows))
    lines = [list(map(shown, entries)) for entries in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (
            text.ljust(widths[column]) if table.is_text(column) else text.rjust(widths[column])
            for column, text in enumerate(line)
        )
        yield "  ".join(["", *padded]).rstrip()


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def _wrapped(prefix: str, text: str) -> str:
    """Wrap a text for a terminal. In a log it stays on one line, where it can be searched."""
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else sys.maxsize
    return textwrap.fill(_one_line(text), width, initial_indent=prefix, subsequent_indent="  ")
