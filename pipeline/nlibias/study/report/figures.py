"""The pipeline's figures. Colours are safe for colour blindness, and never the only cue."""

import textwrap
from collections.abc import Iterator, Mapping
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import seaborn as sns
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nlibias.core.labels import BINARY, ENTAILMENT, NON_ENTAILMENT
from nlibias.core.plan import BASELINE
from nlibias.core.words import BINS
from nlibias.render.html import to_png
from nlibias.render.overlap_figure import BIN_AXIS, draw_across_bins, draw_overlap, tidy
from nlibias.render.style import ABOUT_SMALL_CELLS, LABEL_COLOURS, MARKERS, PALETTE
from nlibias.scoring.cells import Cells
from nlibias.scoring.estimates import MIN_ROWS, Accuracy, accuracy_of
from nlibias.scoring.seeds import Measured
from nlibias.scoring.statistics import wilson
from nlibias.study.report.contents import Study
from nlibias.study.scores.results import Arm
from nlibias.study.scores.score_names import SIDES


class Plot(NamedTuple):
    name: str
    title: str
    caption: str
    figure: Figure
    sources: tuple[str, ...]  # the tables of pairs that it rests on


def panels(rows: int, columns: int, size: tuple[float, float] = (5.2, 3.5)) -> tuple[Figure, Any]:
    figure = Figure(figsize=(size[0] * columns, size[1] * rows + 0.5), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def styles() -> Iterator[dict[str, Any]]:
    """Colours repeat after seven; their markers, fills and lines then differ."""
    for turn, (fill, line) in cycle(enumerate((("full", "-"), ("none", "--"), ("left", ":")))):
        for colour, marker in zip(PALETTE, MARKERS[turn:] + MARKERS[:turn], strict=True):
            yield {"color": colour, "marker": marker, "fillstyle": fill, "linestyle": line}


def draw_point(axes: Axes, x: Measured, y: Measured, **style: Any) -> None:
    """Draw one point in percent, with a bar for its interval along each axis."""
    across, up = (100 * np.array(measured[:3]) for measured in (x, y))
    errors = [np.abs(values[1:, None] - values[0]) for values in (up, across)]
    style |= {"linestyle": "none", "elinewidth": 0.7, "markersize": 7}
    axes.errorbar(across[0], up[0], *errors, **style)


def overlap_of(study: Study, arm: Arm) -> dict[str, Cells]:
    """Return an arm's cells on the overlap set, by bin and label."""

    def cell(name: str, side: str) -> Accuracy:
        estimate = study.results.get(arm, f"{study.overlap_scores}_{name}_{side}")
        return estimate.as_accuracy() if estimate else accuracy_of(0, 0)

    true, false = SIDES
    return {
        name: Cells(entailment=cell(name, true), non_entailment=cell(name, false)) for name in BINS
    }


def overlap_plot(study: Study) -> Plot:
    arms = study.with_cells(study.baselines())
    columns = 3 if len(arms) == 3 else min(2, len(arms))  # three would leave a corner empty
    figure, grid = panels(-(-len(arms) // columns), columns)
    for axes, arm in zip(grid.flat, arms, strict=False):
        draw_overlap(axes, overlap_of(study, arm), list(map(study.label_name, BINARY)))
        axes.set_title(str(arm))
    for axes in grid.flat[len(arms) :]:
        axes.set_axis_off()
    caption = f"An unbiased model would have two level lines. {ABOUT_SMALL_CELLS} "
    caption += study.about_intervals(arms)
    title = f"Accuracy on {study.overlap_name} by overlap and label"
    return Plot("overlap", title, caption, figure, study.overlap_datasets)


def confidence_plots(study: Study) -> Iterator[Plot]:
    if study.confidence.empty:  # as with predictions that other code made of other test sets
        return
    rows, order = study.confidence, ["none", "under 50", "50 to under 100", "full"]
    overlap, entailed = rows["overlap"], rows["label"] == ENTAILMENT
    rows = rows.assign(
        degree=np.select([overlap == 0, overlap < 0.5, overlap < 1], order[:3], order[3]),
        gold=np.where(entailed, ENTAILMENT, NON_ENTAILMENT),
        confidence=np.where(entailed, rows["entailment"], 1 - rows["entailment"]),
    )
    groups = list(rows.groupby("backbone", sort=False))
    groups = [group for group in groups if group[0] in study.settings.transformers] or groups
    figure, grid = panels(1, len(groups), (6.2, 3.8))
    for axes, (backbone, data) in zip(grid.flat, groups, strict=True):
        common = {"x": "degree", "y": "confidence", "hue": "gold", "order": order, "ax": axes}
        common |= {"data": data, "hue_order": BINARY, "palette": LABEL_COLOURS}
        sns.violinplot(
            **common, cut=0, inner=None, density_norm="width", alpha=0.3, linewidth=0, legend=False
        )
        marks = {"markers": list(MARKERS[:2]), "markersize": 4, "err_kws": {"linewidth": 1.2}}
        sns.pointplot(**common, **marks, dodge=0.4, linestyle="none", capsize=0.1, seed=0)
        axes.set(xlabel=BIN_AXIS, ylabel="Probability of the gold label", ylim=(-0.02, 1.02))
        axes.set_title(str(backbone))
        axes.legend(title="Gold label", frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        tidy(axes)
    cap = study.settings.datasets[study.settings.overlap_set].per_cell
    sample = f"At most {cap:,} pairs of each cell" if cap else "A sample"
    caption = (
        f"{sample} of {study.overlap_name}, for each backbone's first model. Points are means with "
        "95% bootstrap intervals, which cover the rows only."
    )
    title = "Rajaee et al., Figure 1: confidence by overlap"
    yield Plot("rajaee_1", title, caption, figure, study.overlap_datasets)


def _draw_shares(axes: Axes, series: Mapping[str, list[int]], totals: Mapping[str, int]) -> None:
    """Draw bars of each series' share in each bin, with Wilson intervals."""
    for index, (name, counts) in enumerate(series.items()):
        total = max(1, totals[name])
        shares = 100 * np.array(counts) / total
        bounds = 100 * np.array([wilson(count, total) for count in counts]).T
        axes.bar(
            np.arange(len(BINS)) + 0.4 * index - 0.2,
            shares,
            0.38,
            yerr=np.abs(bounds - shares),
            capsize=2,
            label=f"{name} ({sum(counts):,})",
            color=PALETTE[index],
            hatch="//" * index,
            edgecolor="white",
        )
    axes.set_xticks(range(len(BINS)), BINS)
    axes.set(xlabel=BIN_AXIS, ylabel="Share of pairs (%)")
    axes.margins(y=0.25)
    axes.legend(frameon=False, loc="upper right")
    tidy(axes)


def distribution_plot(study: Study) -> Plot:
    facts = study.statistics["datasets"][study.settings.overlap_set]
    cells = facts.get("unsampled_cells", facts["cells"])
    series = {label: [cells[name][label] for name in BINS] for label in BINARY}
    figure, grid = panels(1, 1, (6.2, 3.5))
    _draw_shares(grid[0, 0], series, dict.fromkeys(series, sum(map(sum, series.values()))))
    title = f"Rajaee et al., Figure 2: {study.overlap_name} over the bins"
    caption = "Shares of all pairs, with 95% Wilson intervals."
    return Plot("rajaee_2", title, caption, figure, (study.settings.overlap_set,))


def _by_backbone(arms: list[Arm]) -> dict[str, list[Arm]]:
    return {s.backbone: [t for t in arms if t.backbone == s.backbone] for s in arms}


def methods_plots(study: Study) -> Iterator[Plot]:
    arms = study.finished(study.lineup.tables["rajaee_2"]) or study.baselines()
    yield _across_bins(study, "rajaee_3", "Rajaee et al., Figure 3: methods across the bins", arms)
    if arms := study.finished(study.lineup.tables["other_methods"]):
        yield _across_bins(study, "other_methods", "Other methods across the bins", arms)


def _across_bins(study: Study, name: str, title: str, arms: list[Arm]) -> Plot:
    backbones = _by_backbone(study.with_cells(arms))
    figure, grid = panels(len(backbones), 2, (5.4, 3.5))
    for row, (backbone, members) in zip(grid, backbones.items(), strict=True):
        for axes, label in zip(row, BINARY, strict=True):
            shifts = (np.arange(len(members)) - (len(members) - 1) / 2) * 0.4 / len(members)
            for arm, shift, style in zip(members, shifts, styles(), strict=False):
                cells = [cell[label] for cell in overlap_of(study, arm).values()]
                draw_across_bins(axes, cells, shift, label=arm.method, linewidth=1, **style)
            axes.set_title(f"{backbone}: {label}")
        row[-1].legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    caption = f"Accuracy on {study.overlap_name}. {ABOUT_SMALL_CELLS} {study.about_intervals(arms)}"
    return Plot(name, title, caption, figure, study.overlap_datasets)


def forgettables_plots(study: Study) -> Iterator[Plot]:
    if "forgettables" not in study.statistics:
        return
    figure, grid = panels(1, 2)
    for axes, label in zip(grid.flat, reversed(BINARY), strict=True):
        series = {
            name: [study.statistics[key][overlap_bin][label] for overlap_bin in BINS]
            for name, key in (("training set", "training"), ("forgettables", "forgettables"))
        }
        _draw_shares(axes, series, {name: sum(counts) for name, counts in series.items()})
        axes.set_title(label)
    title = "Rajaee et al., Figure 4: the training set and its forgettables"
    caption = "Shares within each label, with 95% Wilson intervals."
    yield Plot("rajaee_4", title, caption, figure, (study.train,))


def tradeoff_plot(study: Study) -> Plot:
    backbones = _by_backbone(study.with_cells(study.results.arms))
    figure, grid = panels(len(backbones), 2, (5.4, 3.9))
    accuracy = study.set_name(study.settings.splits.test)
    worst = {"worst_cell": "Worst of 14 cells (%)", "worst_low_cell": "Worst under 40% overlap (%)"}
    for row, (backbone, members) in zip(grid, backbones.items(), strict=True):
        for axes, (score, name) in zip(row, worst.items(), strict=True):
            cells = [study.results.get(arm, f"{study.overlap_scores}_{score}") for arm in members]
            for arm, cell, style in zip(members, cells, styles(), strict=False):
                if cell and (overall := study.results.get(arm, study.main)):
                    style["zorder"] = 3 if arm.method == BASELINE else 2  # never hidden
                    label = study.label(arm.method)
                    draw_point(axes, overall.interval, cell.interval, label=label, **style)
            n = min((cell.n for cell in cells if cell), default=MIN_ROWS)
            few = f" (a worst cell has n = {n})" if n < MIN_ROWS else ""
            axes.set(title=backbone + few, xlabel=f"{accuracy} accuracy (%)", ylabel=name)
            tidy(axes)
        entries = row[0].get_legend_handles_labels()
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1.08), "ncols": 1 + len(members) // 20}
        row[-1].legend(*entries, frameon=False, fontsize=8, **place)
    caption = (
        f"Cells are {study.overlap_name}'s. Up and to the right is better. "
        + study.about_intervals(study.results.arms)
    )
    title = "Every method: accuracy against the worst cell"
    return Plot(
        "tradeoff", title, caption, figure, (*study.overlap_datasets, study.settings.splits.test)
    )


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
    if study.explanations is None or study.statistics.get("binary"):
        return
    for test_set, number in _FIGURES.items():
        if study.is_left_out(test_set):
            continue
        case, name = study.explanations.get(test_set), study.set_name(test_set)
        if case and case["corrected"]:
            figure = Figure(figsize=(9.5, 4.5), layout="constrained")
            grid = figure.subplot_mosaic([["pair", "pair"], ["a", "b"]], height_ratios=[1, 4])
            if "premise" in case:
                lines = [f"{key.capitalize()}: {case[key]}" for key in ("premise", "hypothesis")]
            else:
                lines = [f"Row {case['row']:,} of {name}. A study's folder keeps no sentence."]
            text = "\n".join(textwrap.fill(line, 90, max_lines=2) for line in lines)
            axes, text = grid["pair"], f"{text}\nGold label: {case['label']}"
            grid["b"].sharex(grid["a"])
            for key, explanation in zip("ab", case["models"], strict=True):
                _draw(grid[key], explanation)
            caption = (
                f"HEX corrects {case['corrected']:,} of the pairs that the baseline wrongly calls "
                "contradictions. This is the short one that gains most, so it is not typical."
            )
        else:
            figure, grid = panels(1, 1, (7, 0.8))
            none = f"HEX corrects no pair of {name} that the baseline calls a contradiction."
            axes = grid[0, 0]
            text, caption = "Nothing to show", none if case else "This run has no HEX model."
        axes.set_axis_off()
        axes.text(0.5, 0.5, text, ha="center", va="center", parse_math=False, in_layout=False)
        title = f"Zhou and Bansal, Figure {number}: LIME before and after HEX, on {name}"
        yield Plot(f"zhou_{number}", title, caption, figure, (study.train, test_set))


def _footnote(plot: Plot, text: str) -> None:
    wrapped = textwrap.fill(text, int(plot.figure.get_figwidth() * 14.6))
    plot.figure.supxlabel(wrapped, fontsize=8, color="#525b66", parse_math=False)


def write_figure(plot: Plot, caveat: str, warning: str, folder: Path) -> bytes:
    """Return the PNG. A paper gives the PDF its caption, so that has only the `warning`."""
    folder.mkdir(parents=True, exist_ok=True)
    if warning:
        _footnote(plot, warning)
    with rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3 fonts
        plot.figure.savefig(folder / f"{plot.name}.pdf", metadata={"CreationDate": None})
    title = textwrap.fill(plot.title, int(plot.figure.get_figwidth() * 11))
    plot.figure.suptitle(title, fontweight="bold", fontsize=11)
    _footnote(plot, f"{plot.caption} {caveat}")
    png = to_png(plot.figure)
    (folder / f"{plot.name}.png").write_bytes(png)
    return png
