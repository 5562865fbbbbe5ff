"""Plain text for a terminal or a log, in which users' text cannot act."""

import shutil
import sys
import textwrap
from collections.abc import Iterator

from nlibias.runtime.errors import printable


def aligned(table: list[list[str]]) -> Iterator[str]:
    table = [list(map(one_line, row)) for row in table]
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    for name, *cells in table:
        yield "  ".join(["", name.ljust(first), *map(str.rjust, cells, widths)])


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def wrapped(prefix: str, text: str) -> str:
    """Wrapped for a terminal. In a log a finding stays on one line, where it can be searched."""
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else sys.maxsize
    return textwrap.fill(one_line(text), width, initial_indent=prefix, subsequent_indent="  ")
