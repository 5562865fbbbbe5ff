"""The summary for a terminal or a log: plain text, in which users' text cannot act."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from nlibias.auditing.advice import has_lengths
from nlibias.auditing.choice import LEGEND, choice_table
from nlibias.auditing.data_findings import notes
from nlibias.auditing.gates import loss_text, row_name, verdict_text
from nlibias.core.labels import BINARY
from nlibias.reporting.style import NO_VALUE, percent
from nlibias.runtime.errors import printable

_PREFIXES = {"bias": "* ", "result": "- ", "warning": "! "}
LOSSES_SHOWN, ROWS_NAMED = 10, 3


def summary(record: Mapping[str, Any]) -> str:
    lines = []
    for name, rows in record.get("choice", {}).items():
        lines += [_line(f"Systems on {name}"), "", *_aligned(choice_table(rows)), ""]
    lines += [wrapped("", LEGEND), ""] if lines else []
    for name, scores in record["datasets"].items():
        system = record["system"]
        lines += [_line(f"{system['name']} on {name}" if system else name), ""]
        found = [finding for finding in record["findings"] if finding["dataset"] == name]
        lines += [wrapped(_PREFIXES[finding["kind"]], finding["text"]) for finding in found]
        lines += [line for table in _tables(scores) for line in ("", *table)] + [""]
        lines += [wrapped("Note: ", note) for note in notes(scores)]
    lines += [wrapped("Note: ", note) for note in record["notes"]]
    for gate in record["gates"]:
        lines.append(
            wrapped("Gate passed: " if gate["passed"] else "Gate FAILED: ", verdict_text(gate))
        )
        for loss in gate.get("worse", [])[:LOSSES_SHOWN]:
            named = ", ".join(map(row_name, loss["rows"][:ROWS_NAMED]))
            lines.append(wrapped("  - ", f"{loss_text(loss)}, such as {named}."))
    return "\n".join(lines).rstrip()


def _tables(scores: Mapping[str, Any]) -> Iterator[Iterable[str]]:
    if "classes" in scores:
        cells = scores["classes"]["by_class"].items()
        yield _aligned([["class", "wins"], *([name[:40], _rate(cell)] for name, cell in cells)])
    elif scores["labelled"]:
        yield cell_table(scores["overlap"])
        if has_lengths(scores):
            yield cell_table(scores["lengths"], "words")
    elif "accepted" in scores:
        for key, heading in (("overlap", "overlap"), ("lengths", "words")):
            cells = scores["accepted"][key].items()
            yield _aligned(
                [[heading, "accepted"], *([name, _rate(c)] for name, c in cells if c["n"])]
            )


def _aligned(table: list[list[str]]) -> Iterator[str]:
    table = [list(map(_line, row)) for row in table]
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    for name, *cells in table:
        yield "  ".join(["", name.ljust(first), *map(str.rjust, cells, widths)])


def _rate(cell: Mapping[str, Any]) -> str:
    """A share and its rows."""
    rows = f"{cell['n']:,}"
    return rows if cell["accuracy"] is None else f"{percent(cell['accuracy'])}% of {rows:>6}"


def _line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def wrapped(prefix: str, text: str) -> str:
    """Wrapped for a terminal. In a log a finding stays on one line, where it can be searched."""
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else sys.maxsize
    return textwrap.fill(_line(text), width, initial_indent=prefix, subsequent_indent="  ")


def cell_table(cells: Mapping[str, Any], heading: str = "overlap") -> Iterator[str]:
    """Accuracy and rows of each cell in the bins that hold any."""
    yield f"  {heading:<9}{BINARY[0]:>19}{BINARY[1]:>20}{'AUC':>7}"
    for name, row in cells.items():
        if any(row[label]["n"] for label in BINARY):
            area = NO_VALUE if row["auc"] is None else f"{row['auc']:.3f}"
            yield f"  {name:<9}{_rate(row[BINARY[0]]):>19}{_rate(row[BINARY[1]]):>20}{area:>7}"
