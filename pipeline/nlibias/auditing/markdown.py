"""The verdict as Markdown, for a pull request."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from nlibias.auditing.choice import choice_table, legend
from nlibias.auditing.findings import BIAS, WARNING
from nlibias.auditing.folder import SUMMARY_MARK
from nlibias.auditing.gates import loss_text, row_name, verdict_text
from nlibias.reporting.table import as_markdown

LOSSES_SHOWN, ROWS_SHOWN = 5, 5  # a comment on GitHub may have 65,536 characters
# A mention, an issue's number, an emoji's name or an address acts even after a backslash.
_ACTIVE = re.compile(r"[@#:](?=\S)|(?<=www)\.", re.IGNORECASE)
_PREFIXES = {BIAS: "**Bias.** ", WARNING: "**Warning.** "}


def markdown_summary(record: Mapping[str, Any]) -> str:
    gates, system = record["gates"], record["system"]
    verdict = "no gate was set" if not gates else "passed" if record["passed"] else "FAILED"
    subject = system["name"] if system else ", ".join(record["datasets"])
    lines = [SUMMARY_MARK, f"## Audit of {_text(subject)}: {verdict}", ""]
    for gate in gates:
        word = "Passed" if gate["passed"] else "**Failed**"
        lines.append(f"- {word}: {_text(verdict_text(gate))}")
    losses = [(gate["dataset"], loss) for gate in gates for loss in gate.get("worse", [])]
    for name, loss in losses[:LOSSES_SHOWN]:
        lines += ["", f"**Worse** on {_text(name)}: {_text(loss_text(loss))}.", "", *_rows(loss)]
    if len(losses) > LOSSES_SHOWN:
        lines += ["", f"audit.json lists {len(losses) - LOSSES_SHOWN} more."]
    for name in record["datasets"]:
        found = [finding for finding in record["findings"] if finding["dataset"] == name]
        lines += ["", f"### On {_text(name)}", ""]
        if rows := record.get("choice", {}).get(name):
            lines += [*_table(*choice_table(rows)), "", _text(legend({name: rows})), ""]
        lines += [f"- {_PREFIXES.get(f['kind'], '')}{_text(f['text'])}" for f in found]
    lines += [line for note in record["notes"] for line in ("", f"Note: {_text(note)}")]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)) + "\n"


def _table(heading: Sequence[str], *rows: Iterable[str]) -> Iterator[str]:
    for cells in (heading, ["---"] * len(heading), *(map(_text, row) for row in rows)):
        yield f"| {' | '.join(cells)} |"


def _rows(loss: Mapping[str, Any]) -> Iterator[str]:
    keys = ("premise", "hypothesis", "label", "before", "after")
    rows = ((row_name(row), *(row[key] or "no answer" for key in keys)) for row in loss["rows"])
    heading = ("Newly wrong", "Premise", "Hypothesis", "Gold", "Before", "Now")
    return _table(heading, *list(rows)[:ROWS_SHOWN]) if loss["rows"] else iter(())


def _text(text: str) -> str:
    """Users' text, on one line, in which nothing is markup, a link or a mention."""
    return _ACTIVE.sub(r"\g<0>&#8288;", as_markdown(text))
