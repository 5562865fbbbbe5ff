"""The per-bin figure: accuracy on each label across the seven overlap bins.

It uses matplotlib alone, because importing seaborn would take longer than a whole audit of
stored predictions.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nlibias.core.labels import BINARY
from nlibias.core.words import BINS
from nlibias.reporting.style import LABEL_COLOURS, MARKERS

BIN_AXIS = "Hypothesis words found in the premise (%)"


def tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.set_axisbelow(True)


def draw_across_bins(
    axes: Axes, cells: list[Mapping[str, Any]], shift: float, **style: Any
) -> None:
    """One line through seven cells, with their intervals. An empty cell leaves a gap."""
    value, low, high = (
        100 * np.array([cell[key] for cell in cells], dtype=float)
        for key in ("accuracy", "low", "high")
    )
    errors = np.clip([value - low, high - value], 0, None)
    axes.errorbar(np.arange(len(BINS)) + shift, value, errors, capsize=2.5, markersize=5, **style)
    axes.set_xticks(range(len(BINS)), BINS)
    axes.set(xlim=(-0.5, len(BINS) - 0.5), ylim=(-3, 103), xlabel=BIN_AXIS, ylabel="Accuracy (%)")
    tidy(axes)


def draw_overlap(axes: Axes, overlap: Mapping[str, Mapping[str, Any]]) -> None:
    """Draw the 14 cells, given by bin and label."""
    for index, label in enumerate(BINARY):
        style = {"color": LABEL_COLOURS[label], "marker": MARKERS[index], "label": label}
        draw_across_bins(
            axes, [overlap[name][label] for name in BINS], 0.08 * index - 0.04, **style
        )
    axes.legend(title="Gold label", frameon=False)


def overlap_figure(overlap: Mapping[str, Mapping[str, Any]]) -> Figure:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    draw_overlap(figure.subplots(), overlap)
    return figure
