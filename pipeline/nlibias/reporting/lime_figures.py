"""Zhou and Bansal's Figures 3 and 4: LIME on a pair that HEX corrects."""

import textwrap
from collections.abc import Iterator
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nlibias.reporting.figures import Plot, panels
from nlibias.reporting.study import Study
from nlibias.reporting.style import PALETTE

_FIGURES = {"cwb_bal": 3, "cwb_stress": 4}


def _draw(axes: Axes, explanation: dict[str, Any]) -> None:
    features, label = explanation["features"][::-1], explanation["label"]
    weights = [feature["weight"] for feature in features]
    names = [f"{f['word'][:20]} ({f['sentence']} {f['position']})" for f in features]
    axes.barh(names, weights, color=[PALETTE[weight > 0] for weight in weights])
    axes.axvline(0, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    probabilities = explanation["probabilities"]
    answer = max(probabilities, key=probabilities.get)
    axes.set_title(
        f"{explanation['run']} says {answer}\n"
        f"P({label}) = {probabilities[label]:.2f}, R² = {explanation['r2']:.2f}",
        fontsize=10,
    )
    axes.set_xlabel(f"Effect on P({label})")


def lime_plots(study: Study) -> Iterator[Plot]:
    for test_set, number in _FIGURES.items():
        if study.explanations is None or study.is_left_out(test_set):
            continue
        found, name = study.explanations.get(test_set), study.set_name(test_set)
        if found and found["corrected"]:
            figure = Figure(figsize=(9.5, 4.5), layout="constrained")
            grid = figure.subplot_mosaic([["pair", "pair"], ["a", "b"]], height_ratios=[1, 4])
            lines = [f"{key.capitalize()}: {found[key]}" for key in ("premise", "hypothesis")]
            text = "\n".join(textwrap.fill(line, 90, max_lines=2) for line in lines)
            axes, text = grid["pair"], f"{text}\nGold label: {found['label']}"
            grid["b"].sharex(grid["a"])
            for key, explanation in zip("ab", found["models"], strict=True):
                _draw(grid[key], explanation)
            caption = (
                f"HEX corrects {found['corrected']:,} of the pairs that the baseline wrongly calls "
                "contradictions. This is the short one that gains most, so it is not typical."
            )
        else:
            figure, grid = panels(1, 1, (7, 0.8))
            none = f"HEX corrects no pair of {name} that the baseline calls a contradiction."
            axes = grid[0, 0]
            text, caption = "Nothing to show", none if found else "This run has no HEX model."
        axes.set_axis_off()
        axes.text(0.5, 0.5, text, ha="center", va="center", parse_math=False, in_layout=False)
        title = f"Zhou and Bansal, Figure {number}: LIME before and after HEX, on {name}"
        yield Plot(f"zhou_{number}", title, caption, figure, (study.train, test_set))
