"""The two shapes of a table of scores, by method and by cell, with the published numbers."""

from collections.abc import Mapping
from typing import Any

from nlibias.core.labels import BINARY
from nlibias.core.plan import BASELINE
from nlibias.core.words import BINS
from nlibias.render.style import NO_VALUE, percent
from nlibias.render.table import Row
from nlibias.scoring.estimates import MIN_ROWS
from nlibias.scoring.seeds import Covers
from nlibias.study.report.contents import HEX_WEIGHT, Published, ReportTable, Study
from nlibias.study.report.score_text import (
    ABOUT_SCORES,
    about_covers,
    difference_columns,
    marked,
    mean_and_sd,
    means_from,
    with_interval,
)
from nlibias.study.scores.results import ArmScore
from nlibias.study.scores.score_names import SIDES

_COUNTS = {"removed": "Rows removed", "added": "Rows added", "repeats": "Repeated rows"}


def _as_published(number: Published | None) -> str:
    if number is None:
        return NO_VALUE
    mean, sd = (None if v is None else f"{v:.2f}".removesuffix("0") for v in number)
    return f"{mean}" + (f" ± {sd}" if sd else "")


def _csv_line(estimate: ArmScore | None, number: Published | None) -> dict[str, Any]:
    line = {key: getattr(estimate, key, None) for key in ("n", "mean", "sd")}
    mean, sd = (None if value is None else value / 100 for value in number or (None, None))
    return line | {"published": mean, "published_sd": sd}


def _test_data(study: Study, score: str) -> str | None:
    test_set = study.results.test_sets.get(score)
    return test_set and study.settings.kind_of(test_set)


def score_table(
    study: Study,
    name: str,
    title: str,
    scores: Mapping[str, str],
    references: tuple[str, ...] = (BASELINE,),
    note: str = "",
    counts: tuple[str, ...] = (),
) -> ReportTable:
    """Return a table of each method's scores, their differences, and the published ones."""
    arms = study.lineup.tables[name]
    scores = {score: shown for score, shown in scores.items() if not study.is_left_out(score, arms)}
    heads = ["Backbone", "Method", "", *scores.values(), *(_COUNTS[count] for count in counts)]
    table = ReportTable(
        title,
        heads,
        name=name,
        note=f"{ABOUT_SCORES} {note}".strip(),
        sources=study.source_datasets(scores),
        labels=3,
    )
    covered = set()
    for arm in arms:
        ours = [study.results.get(arm, score) for score in scores]
        theirs = [study.published(name, arm, score) for score in scores]
        facts = {count: study.subsets.get(arm.method, {}).get(count) for count in counts}
        weight = study.bow_weight(arm.method)
        lines = [
            {**arm._asdict(), "seeds": study.results.seeds.get(arm, 0)}
            | {"score": study.stand_ins.shown(score)}
            | _csv_line(estimate, number)
            | facts
            | {"test_data": _test_data(study, score)}
            | ({} if weight is None else {"bow_weight": weight})
            for score, estimate, number in zip(scores, ours, theirs, strict=True)
        ]
        shown = ["" if fact is None else f"{fact:,}" for fact in facts.values()]
        entries = [arm.backbone, study.row_label(arm), "ours", *map(marked, ours), *shown]
        table.rows.append(Row(entries, values=means_from(3, ours), group=arm.backbone))

        for method in references:
            reference = arm._replace(method=method)
            if arm.method in (BASELINE, method) or {arm, reference} - set(study.results.seeds):
                continue
            gaps = [study.results.gap(arm, method, score) for score in scores]
            for line, gap in zip(lines, gaps, strict=True):
                line |= difference_columns(method, gap)
            covers = next((gap.covers for gap in gaps if gap), Covers.SEEDS)
            covered.add(covers)
            label = f"Δ {method}" + ("" if covers == Covers.SEEDS else f", {covers.mark}")
            entries = ["", "", label, *map(with_interval, gaps), *[""] * len(counts)]
            table.rows.append(Row(entries, "difference"))

        if any(theirs):
            numbers = [study.published(name, arm, count) for count in counts]
            shown = ["" if number is None else f"{number[0]:,.0f}" for number in numbers]
            label = (
                "published" if weight in (None, HEX_WEIGHT) else f"published, weight {HEX_WEIGHT}"
            )
            entries = ["", "", label, *map(_as_published, theirs), *shown]
            table.rows.append(Row(entries, "published"))
        table.for_csv += lines
    if any(0 < (line["n"] or 0) < MIN_ROWS for line in table.for_csv):
        table.note += f" A score with its n rests on fewer than {MIN_ROWS} rows: too few to go by."
    if covered:
        table.note += f" Δ is the paired difference with its 95% interval. {about_covers(covered)}"
    if any(row.kind == "published" for row in table.rows):
        table.note += f" {study.published_caveat(name, arms)}"
    return table


def cell_table(study: Study, name: str, title: str) -> ReportTable:
    """Return the 14 cells of the overlap set, from full overlap down, with each bin's AUC."""
    arms = study.lineup.tables[name]
    scores = [f"{study.overlap_scores}_{overlap_bin}_{SIDES[0]}" for overlap_bin in BINS]
    beside = any(study.published(name, arm, scores[0]) for arm in arms)
    note = f"Accuracy in percent; AUC ranks by P(entailment). {study.about_intervals(arms)}"
    labels = [study.label_name(label).capitalize() for label in BINARY]
    heads = [head for label in labels for head in ("n", label, "Published")[: 2 + beside]]
    note += f" {study.published_caveat(name, arms)}" if beside else ""
    heads = ["Backbone", "Method", "Overlap", *heads, "AUC"]
    table = ReportTable(
        title, heads, name=name, note=note, sources=study.overlap_datasets, labels=3
    )
    for arm in arms:
        for overlap_bin in reversed(BINS):
            names = (arm.backbone, study.row_label(arm))
            entries = [*(names if overlap_bin == BINS[-1] else ("", "")), overlap_bin]
            area = study.results.get(arm, f"{study.overlap_scores}_{overlap_bin}_auc")
            for side, label in zip(SIDES, BINARY, strict=True):
                score = f"{study.overlap_scores}_{overlap_bin}_{side}"
                estimate, number = study.results.get(arm, score), study.published(name, arm, score)
                line = {**arm._asdict(), "bin": overlap_bin, "label": label}
                line |= _csv_line(estimate, number) | {"auc": area and area.mean}
                text = mean_and_sd(estimate)
                if estimate:
                    _, low, high, covers = estimate.interval
                    line |= {"low": low, "high": high, "covers": covers}
                    text += f" [{percent(low)}, {percent(high)}]"
                n = f"{estimate.n if estimate else 0:,}"
                entries += [n, text, _as_published(number)][: 2 + beside]
                table.for_csv.append(line)
            table.rows.append(Row([*entries, mean_and_sd(area)]))
    return table
