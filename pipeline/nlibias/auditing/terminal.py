"""An audit's summary, for a terminal or a log."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from nlibias.auditing.advice import has_lengths
from nlibias.auditing.choice import choice_table, legend
from nlibias.auditing.data_findings import notes
from nlibias.auditing.gates import loss_text, row_name, verdict_text
from nlibias.core.labels import BINARY
from nlibias.reporting.style import NO_VALUE, percent
from nlibias.reporting.terminal import aligned, one_line, wrapped

_PREFIXES = {"bias": "* ", "result": "- ", "warning": "! "}
LOSSES_SHOWN, ROWS_NAMED = 10, 3


def summary(record: Mapping[str, Any]) -> str:
    lines = []
    for name, rows in record.get("choice", {}).items():
        lines += [one_line(f"Systems on {name}"), "", *aligned(choice_table(rows)), ""]
    if explained := legend(record.get("choice", {})):
        lines += [wrapped("", explained), ""]
    for name, scores in record["datasets"].items():
        system = record["system"]
        lines += [one_line(f"{system['name']} on {name}" if system else name), ""]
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
            lines.append(wrapped("  - ", f"{loss_text(loss)}{', such as ' * bool(named)}{named}."))
    return "\n".join(lines).rstrip()


def _tables(scores: Mapping[str, Any]) -> Iterator[Iterable[str]]:
    if "classes" in scores:
        cells = scores["classes"]["by_class"].items()
        yield aligned([["class", "wins"], *([name[:40], _rate(cell)] for name, cell in cells)])
    elif scores["labelled"]:
        yield _cell_lines(scores["overlap"])
        if has_lengths(scores):
            yield _cell_lines(scores["lengths"], "words")
    elif "accepted" in scores:
        for key, heading in (("overlap", "overlap"), ("lengths", "words")):
            cells = scores["accepted"][key].items()
            yield aligned(
                [[heading, "accepted"], *([name, _rate(c)] for name, c in cells if c["n"])]
            )


def _rate(cell: Mapping[str, Any]) -> str:
    """A share and its rows."""
    rows = f"{cell['n']:,}"
    return rows if cell["accuracy"] is None else f"{percent(cell['accuracy'])}% of {rows:>6}"


def _cell_lines(cells: Mapping[str, Any], heading: str = "overlap") -> Iterator[str]:
    """Accuracy and rows of each cell in the bins that hold any."""
    yield f"  {heading:<9}{BINARY[0]:>19}{BINARY[1]:>20}{'AUC':>7}"
    for name, row in cells.items():
        if any(row[label]["n"] for label in BINARY):
            area = NO_VALUE if row["auc"] is None else f"{row['auc']:.3f}"
            yield f"  {name:<9}{_rate(row[BINARY[0]]):>19}{_rate(row[BINARY[1]]):>20}{area:>7}"
