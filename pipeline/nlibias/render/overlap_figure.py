"""The figure of accuracy on each label across the seven overlap bins.

It uses matplotlib alone, because importing seaborn would take longer than a whole audit of
stored predictions.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nlibias.core.labels import BINARY
from nlibias.core.words import BINS
from nlibias.render.style import FEWEST_DRAWN, LABEL_COLOURS, MARKERS
from nlibias.scoring.cells import Cells
from nlibias.scoring.estimates import MIN_ROWS, Accuracy

BIN_AXIS = "Hypothesis words found in the premise (%)"


def tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.set_axisbelow(True)


def draw_across_bins(axes: Axes, cells: Iterable[Accuracy], offset: float, **style: Any) -> None:
    """Draw one line through seven cells, with their intervals.

    The line joins only the cells that have enough rows, so that a few rows cannot shape it.
    """
    table = np.array([(c.accuracy, c.low, c.high, c.counted) for c in cells], dtype=float)
    shares, sizes, places = 100 * table[:, :3].T, table[:, 3], np.arange(len(BINS)) + offset
    faint = style | {"alpha": 0.3, "linestyle": "none", "label": None}
    for is_drawn, look in (
        (sizes >= MIN_ROWS, style),
        ((sizes >= FEWEST_DRAWN) & (sizes < MIN_ROWS), faint),
    ):
        value, low, high = np.where(is_drawn, shares, np.nan)
        errors = np.clip([value - low, high - value], 0, None)
        axes.errorbar(places, value, errors, capsize=2.5, markersize=5, **look)
    axes.set_xticks(range(len(BINS)), BINS)
    axes.set(xlim=(-0.5, len(BINS) - 0.5), ylim=(-3, 103), xlabel=BIN_AXIS, ylabel="Accuracy (%)")
    tidy(axes)


def draw_overlap(axes: Axes, overlap: Mapping[str, Cells], names: Sequence[str] = BINARY) -> None:
    """Draw a line for each label, from the cells of each bin. The legend has their `names`."""
    for index, label in enumerate(BINARY):
        shown = names[index].replace("$", r"\$")  # or it would be read as a formula
        style = {"color": LABEL_COLOURS[label], "marker": MARKERS[index], "label": shown}
        cells = (overlap[name][label] for name in BINS)
        draw_across_bins(axes, cells, 0.08 * index - 0.04, **style)
    axes.legend(frameon=False)


def overlap_figure(overlap: Mapping[str, Cells]) -> Figure:
    """Return the figure in a fact checker's words."""
    figure = Figure(figsize=(5, 3.1), layout="constrained")
    axes = figure.subplots()
    draw_overlap(axes, overlap, ("True claims accepted", "False claims rejected"))
    axes.set(xlabel="Overlap: the claim's words found in its source (%)", ylabel="Right (%)")
    return figure
