"""The audit's page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nlibias.auditing.advice import has_lengths
from nlibias.auditing.choice import choice_table, legend
from nlibias.auditing.copies import DESCRIPTIONS
from nlibias.auditing.data_findings import notes
from nlibias.auditing.findings import BIAS_NAMES
from nlibias.auditing.gates import loss_text, row_name, verdict_text
from nlibias.core.labels import BINARY
from nlibias.reporting.page import embed, render
from nlibias.scoring.estimates import MIN_ROWS, counted
from nlibias.systems.asking import setup_text

TEMPLATE = Path(__file__).parent / "templates" / "audit.html"


def audit_page(record: Mapping[str, Any], mistakes: Mapping[str, Any]) -> str:
    return render(
        TEMPLATE,
        **record,
        mistakes=mistakes,
        labels=BINARY,
        min_rows=MIN_ROWS,
        figure=_figure,
        notes_on=notes,
        verdict_text=verdict_text,
        loss_text=loss_text,
        row_name=row_name,
        bias_names=BIAS_NAMES,
        counted=counted,
        choices={name: choice_table(rows) for name, rows in record.get("choice", {}).items()},
        legend=legend(record.get("choice", {})),
        has_lengths=has_lengths,
        descriptions=DESCRIPTIONS,
        asked_with=setup_text,
    )


def _figure(scores: Mapping[str, Any]) -> str | None:
    """None when a single bin holds every row, as in HANS: there is no curve to see. Nor is there
    for the twins, whose bins hold different kinds of claim."""
    if (
        scores["accuracy"] is None
        or "twins" in scores
        or "classes" in scores
        or sum(map(bool, scores["bins"].values())) < 2
    ):
        return None
    from nlibias.reporting.overlap_figure import overlap_figure  # matplotlib is slow to import

    return embed(overlap_figure(scores["overlap"]))
