"""A document as Markdown, in which no text of a user's is markup, a link or a mention."""

import re
from collections.abc import Iterable, Iterator

from nlibias.render.document import Block, Document, Heading, Items, Paragraph, Text, plain_text
from nlibias.render.table import Table
from nlibias.runtime.errors import printable

# An underscore inside a word, and the brackets of an interval, are no markup.
_MARKUP = re.compile(r"[\\`*|<>&~$]|(?<![^\W_])_|_(?![^\W_])|\[(?![\d+−-])|\](?=[(\[:])")
# On GitHub a mention, an issue's number, an emoji's name or an address acts even after a backslash.
_ACTIVE = re.compile(r"[@#:](?=\S)|(?<=www)\.", re.IGNORECASE)
_PREFIXES = {
    "bias": "**Bias.** ",
    "warning": "**Warning.** ",
    "note": "Note: ",
    "passed": "Passed: ",
    "failed": "**Failed**: ",
}


def to_markdown(document: Document) -> str:
    """Return the headings, paragraphs, lists and tables. The other blocks are for pages."""
    parts = ("\n".join(_lines(block)) for block in document.blocks)
    return "\n\n".join(filter(None, parts)) + "\n"


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Heading():
            yield f"{'#' * block.level} {_escaped(block.text)}"
        case Paragraph():
            yield _escaped(block.text)
        case Items():
            yield from (
                f"- {_PREFIXES.get(kind, '')}{_escaped(text)}" for text, kind, _ in block.items
            )
        case Table():
            if title := _escaped(block.title.removesuffix(".")):
                yield f"**{title}.** {_escaped(block.note)}".rstrip() + "\n"
            yield _row(map(_escaped, block.columns))
            yield _row("---" if block.is_text(i) else "---:" for i in range(len(block.columns)))
            yield from (_row(_escaped(str(each)) for each in row.entries) for row in block.rows)


def _row(entries: Iterable[str]) -> str:
    return f"| {' | '.join(entries)} |"


def _escaped(text: Text) -> str:
    """Return the text on one line. An invisible word joiner breaks whatever would act."""
    line = printable(" ".join(plain_text(text).split()))
    return _ACTIVE.sub(r"\g<0>&#8288;", _MARKUP.sub(r"\\\g<0>", line))
