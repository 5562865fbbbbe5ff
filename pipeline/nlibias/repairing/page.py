"""The repair's page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from nlibias.core.labels import BINARY
from nlibias.core.words import BINS
from nlibias.repairing import findings
from nlibias.repairing.before_after import ALL_PAIRS, SYSTEMS
from nlibias.reporting.overlap_figure import draw_across_bins
from nlibias.reporting.page import embed, render
from nlibias.reporting.style import MARKERS, PALETTE
from nlibias.scoring.estimates import accuracy_of

TEMPLATE = Path(__file__).parent / "templates" / "repair.html"
NAMES = dict(zip(SYSTEMS, ("Before", "Calibration alone", "After"), strict=True))
EXAMPLES = 10
FEWEST_DRAWN = 5  # rows of a cell; with fewer its interval would fill the figure


def _figure(cells: Mapping[str, Any]) -> str:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    titles = ("True claims accepted", "False claims rejected")
    for axes, label, title in zip(panels, BINARY, titles, strict=True):
        for index, (system, colour) in enumerate(zip(SYSTEMS, (1, 4, 0), strict=True)):
            style = {"color": PALETTE[colour], "marker": MARKERS[index], "label": NAMES[system]}
            own = [cells[system][name][label] for name in BINS]
            own = [cell if cell["n"] >= FEWEST_DRAWN else accuracy_of(0, 0) for cell in own]
            draw_across_bins(axes, own, 0.1 * (index - 1), **style)
        axes.set_title(title)
        axes.label_outer()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return embed(figure)


def repair_page(record: Mapping[str, Any], accepted: Mapping[str, list]) -> str:
    """`accepted` has each set's newly accepted false claims, which the record does not quote."""
    return render(
        TEMPLATE,
        **record,
        headlines=list(findings.headlines(record)),
        figure=_figure(record["cells"]),
        accepted={name: rows[:EXAMPLES] for name, rows in accepted.items()},
        fewest_drawn=FEWEST_DRAWN,
        names=NAMES,
        labels=BINARY,
        whole=ALL_PAIRS,
        about=findings.about,
        newly=findings.newly,
        area=findings.area,
    )
