"""Each method against the curve that a moved threshold gives its baseline: HANS against MNLI."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nlibias.core.plan import BASELINE
from nlibias.render.overlap_figure import tidy
from nlibias.render.table import Row
from nlibias.scoring.seeds import Covers, Measured, combine
from nlibias.study.report.contents import ReportTable, Study
from nlibias.study.report.figures import Plot, draw_point, panels, styles
from nlibias.study.report.score_text import ABOUT_MARKS, about_covers, direction, with_interval
from nlibias.study.scores.results import Arm
from nlibias.study.scores.threshold_curve import BY_THRESHOLD

_MARGIN = 3  # points of accuracy that the figure shows beyond its costliest method


class Position(NamedTuple):
    """Where a method lies: its changes from its baseline, and its height above the curve."""

    accuracy: Measured
    hans: Measured
    above: Measured
    auc: Measured | None


def position(study: Study, arm: Arm) -> Position | None:
    results = study.results
    on_hans, by_threshold = results.get(arm, "hans"), results.get(arm, BY_THRESHOLD)
    accuracy, hans = results.gap(arm, BASELINE, study.main), results.gap(arm, BASELINE, "hans")
    baseline = results.get(arm._replace(method=BASELINE), "hans")
    if not (on_hans and by_threshold and accuracy and hans and baseline):
        return None
    above, parents = on_hans.seeded + by_threshold.seeded * -1, baseline.seeded
    if shared := above.shared_lineages(parents):
        terms = [(1.0, above.of_lineages(shared))]
    else:
        # It is set against the mean of the baselines' curves, which is as uncertain as they are.
        luck = parents.values - parents.values.mean()
        rows = np.zeros_like(parents.replicates)
        terms = [(1.0, above), (1.0, replace(parents, values=luck, replicates=rows, limits=(0, 0)))]
    return Position(accuracy, hans, combine(terms), results.gap(arm, BASELINE, "hans_auc"))


def positions(study: Study) -> dict[Arm, Position]:
    arms = study.finished(study.lineup.tables["threshold"])
    return {arm: place for arm in arms if (place := position(study, arm))}


def _sources(study: Study) -> tuple[str, ...]:
    return study.source_datasets([study.main, "hans"])


def threshold_table(study: Study) -> ReportTable:
    names = ("Change on {main}", "Change on {hans}", "Above the curve", "Change in {hans} AUC")
    measures = list(map(study.with_set_names, names))
    heads, title = ["Backbone", "Method", *measures], "Each method against a moved threshold"
    table = ReportTable(title, heads, name="threshold", sources=_sources(study), labels=2)
    covered: set[Covers] = set()
    for arm, place in positions(study).items():
        entries = [with_interval(change) + direction(change) for change in place]
        table.rows.append(Row([arm.backbone, study.row_label(arm), *entries]))
        table.for_csv += [
            arm._asdict() | {"measured": measure} | change._asdict()
            for measure, change in zip(measures, place, strict=True)
            if change
        ]
        covered.add(place.above.covers)
    table.note = study.with_set_names(
        "Differences from the baseline, in points. Lowering the baseline's entailment logit trades "
        "{main} for {hans} with no training. “Above the curve” is a method's score on {hans}, less "
        "the best that any such shift reaches with as much accuracy on {main}. That shift is "
        "chosen on the test rows, which favours the threshold. "
    )
    table.note += f"{ABOUT_MARKS} {about_covers(covered)}"
    return table


def threshold_findings(study: Study) -> Iterator[str]:
    """Say for each backbone how far above the curve its methods are, but for the ablations."""
    said: dict[str, list[str]] = {}
    for arm, place in positions(study).items():
        if study.lineup.group(arm) == "method":
            footing = "" if place.above.covers == Covers.SEEDS else f" ({place.above.covers.mark})"
            height = f"{arm.method} {with_interval(place.above)}{footing}"
            said.setdefault(arm.backbone, []).append(height)
    for backbone, heights in said.items():
        yield (
            f"Points on {study.set_name('hans')} above what a moved threshold gives the {backbone} "
            f"baseline at the same accuracy: {'; '.join(heights)}."
        )


def _draw(axes: Axes, study: Study, points: pd.DataFrame, places: dict[Arm, Position]) -> None:
    changes = []
    for _, curve in points.groupby("curve"):
        scores = 100 * curve.set_index("shift")[["accuracy", "hans"]]
        changes.append((scores - scores.loc[0]).to_numpy())
        axes.plot(*changes[-1].T, color="0.75", linewidth=0.7)
    mean = np.mean(changes, axis=0)
    axes.plot(*mean.T, color="0.25", linewidth=1.6, label="a moved threshold")
    axes.plot(0, 0, "o", color="0.25", label=BASELINE)
    lowest, heights = 0.0, [0.0]
    for (arm, place), style in zip(places.items(), styles(), strict=False):
        draw_point(axes, place.accuracy, place.hans, label=study.label(arm.method), **style)
        lowest = min(lowest, 100 * place.accuracy.low)
        heights += [100 * change for change in place.hans[:3]]
    heights += list(mean[mean[:, 0] >= lowest - _MARGIN, 1])
    axes.set(xlim=(lowest - _MARGIN, None), ylim=(min(heights) - 1, max(heights) + 1))
    axes.set_xlabel(study.with_set_names("Change on {main} (points)"))
    axes.set_ylabel(study.with_set_names("Change on {hans} (points)"))
    axes.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    tidy(axes)


def threshold_plots(study: Study) -> Iterator[Plot]:
    """Yield the figure, if some method and its baseline are scored on HANS."""
    places = positions(study)
    if not (backbones := list(dict.fromkeys(arm.backbone for arm in places))):
        return
    figure, grid = panels(len(backbones), 1, (8, 3.9))
    for axes, backbone in zip(grid.flat, backbones, strict=True):
        methods = {arm: place for arm, place in places.items() if arm.backbone == backbone}
        _draw(axes, study, study.curves[study.curves["backbone"] == backbone], methods)
        axes.set_title(backbone)
    caption = (
        "The line is the baseline as its entailment logit is shifted, and a faint line is one "
        "seed. A method on the line has done no more than move a threshold. Bars are 95% intervals "
        f"of its differences. {about_covers({place.hans.covers for place in places.values()})}"
    )
    yield Plot(
        "threshold", "Each method against a moved threshold", caption, figure, _sources(study)
    )
