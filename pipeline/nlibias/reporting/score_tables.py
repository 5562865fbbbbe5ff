"""Tables of scores: the papers' own, with the published numbers, and those that they lack."""

from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

from nlibias.core.labels import BINARY
from nlibias.core.words import BINS
from nlibias.reporting.study import HEX_WEIGHT, Published, Study
from nlibias.reporting.style import NO_VALUE, percent, points
from nlibias.reporting.table import ReportTable, Row
from nlibias.scoring.formulas import MIN_ROWS
from nlibias.scoring.seeds import Covers, Measured
from nlibias.study.results import Estimate
from nlibias.study.score_names import SIDES
from nlibias.study.settings import BASELINE, CALIBRATED

_RAJAEE = {
    "hans": "HANS",
    "hans_pos": "HANS+",
    "hans_neg": "HANS−",
    "wanli": "WANLI",
}
ZHOU = {
    bias: {
        f"{bias}_bal": f"{bias.upper()} Bal",
        f"{bias}_bal_hr": f"{bias.upper()} Bal Acc_hr",
        f"{bias}_stress": stress,
        f"{bias}_stress_hr": f"{stress} Acc_hr",
    }
    for bias, stress in (("cwb", "Stress*"), ("wob", "WOB Stress"))
}
HARD = {k: v for scores in ZHOU.values() for k, v in scores.items() if k.endswith("_hr")}
_COUNTS = {"removed": "Rows removed", "repeats": "Repeated rows"}
_COVERS = {
    Covers.SEEDS: "An interval covers the choice of test rows and, by a t distribution, the seeds.",
    Covers.BORROWED: "Borrowed variance: a side with one seed is taken to vary as the other does.",
    Covers.ROWS: "Rows only: with one seed a side, the interval leaves out the luck of training.",
}
SCORES = "Percentages, as mean ± standard deviation where there are several seeds."
MARKS = "▲ and ▼ mark a difference whose 95% interval excludes zero."


def about_covers(found: Container[Covers]) -> str:
    return " ".join(text for covers, text in _COVERS.items() if covers in found)


def mean_and_sd(estimate: Estimate | None) -> str:
    if estimate is None:
        return NO_VALUE
    return percent(estimate.mean) + ("" if estimate.sd is None else f" ± {percent(estimate.sd)}")


def with_interval(difference: Measured | None) -> str:
    if difference is None:
        return NO_VALUE
    return f"{points(difference.value)} [{points(difference.low)}, {points(difference.high)}]"


def direction(difference: Measured | None) -> str:
    """A mark for a difference whose interval excludes zero."""
    if difference is None or difference.low <= 0 <= difference.high:
        return ""
    return " ▲" if difference.low > 0 else " ▼"


def means_from(first: int, estimates: Iterable[Estimate | None]) -> dict[int, float]:
    """A row's `values`, for estimates that start in that column."""
    return {column: found.mean for column, found in enumerate(estimates, first) if found}


def rajaee_scores(study: Study) -> dict[str, str]:
    return {study.main: study.main_name} | _RAJAEE


def _as_published(number: Published | None) -> str:
    if number is None:
        return NO_VALUE
    mean, sd = (None if v is None else f"{v:.2f}".removesuffix("0") for v in number)
    return f"{mean}" + (f" ± {sd}" if sd else "")


def _csv_line(estimate: Estimate | None, number: Published | None) -> dict[str, Any]:
    line = {key: getattr(estimate, key, None) for key in ("n", "mean", "sd")}
    mean, sd = (None if value is None else value / 100 for value in number or (None, None))
    return line | {"published": mean, "published_sd": sd}


def difference_columns(method: str, gap: Measured | None) -> dict[str, Any]:
    keys = (f"minus_{method}{end}" for end in ("", "_low", "_high", "_covers"))
    return dict(zip(keys, gap or (), strict=False))


def marked(estimate: Estimate | None) -> str:
    few = f" (n = {estimate.n})" if estimate and estimate.n < MIN_ROWS else ""
    return mean_and_sd(estimate) + few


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
    """For each arm a row of ours, one per reference method, and one of published numbers."""
    scores = {score: shown for score, shown in scores.items() if not study.is_left_out(score)}
    heads = ["Backbone", "Method", "", *scores.values(), *(_COUNTS[count] for count in counts)]
    table = ReportTable(
        name, title, f"{SCORES} {note}".strip(), heads, study.behind(scores), labels=3
    )
    covered = set()
    for arm in study.lineup.tables[name]:
        ours = [study.results.get(arm, score) for score in scores]
        theirs = [study.published(name, arm, score) for score in scores]
        facts = {count: study.subsets.get(arm.method, {}).get(count) for count in counts}
        weight = study.bow_weight(arm.method)
        lines = [
            {**arm._asdict(), "seeds": study.results.seeds.get(arm, 0), "score": score}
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
            others = [study.results.get(reference, score) for score in scores]
            gaps = [a.minus(b) if a and b else None for a, b in zip(ours, others, strict=True)]
            for line, gap in zip(lines, gaps, strict=True):
                line |= difference_columns(method, gap)
            covers = next((gap.covers for gap in gaps if gap), Covers.SEEDS)
            covered.add(covers)
            label = f"Δ {method}" + ("" if covers == Covers.SEEDS else f", {covers}")
            entries = ["", "", label, *map(with_interval, gaps), *[""] * len(counts)]
            table.rows.append(Row(entries, "difference"))

        if any(theirs):
            numbers = [study.published(name, arm, count) for count in counts]
            shown = ["" if number is None else f"{number[0]:,.0f}" for number in numbers]
            label = "published" + (
                f", weight {HEX_WEIGHT}" if study.lineup.group(arm) == "hex" else ""
            )
            entries = ["", "", label, *map(_as_published, theirs), *shown]
            table.rows.append(Row(entries, "published"))
        table.for_csv += lines
    if any(0 < (line["n"] or 0) < MIN_ROWS for line in table.for_csv):
        table.note += f" A score with its n rests on fewer than {MIN_ROWS} rows: too few to go by."
    if covered:
        table.note += f" Δ is the paired difference with its 95% interval. {about_covers(covered)}"
    if any(row.kind == "published" for row in table.rows):
        table.note += f" {study.published_caveat}"
    return table


def cell_table(study: Study, name: str, title: str) -> ReportTable:
    """The 14 cells of the overlap set, from full overlap down, with each bin's AUC."""
    arms = study.lineup.tables[name]
    scores = [f"{study.overlap_scores}_{overlap_bin}_{SIDES[0]}" for overlap_bin in BINS]
    beside = any(study.published(name, arm, scores[0]) for arm in arms)
    note = f"Accuracy in percent; AUC ranks by P(entailment). {study.about_intervals(arms)}"
    heads = [h for label in BINARY for h in ("n", label.capitalize(), "Published")[: 2 + beside]]
    note += f" {study.published_caveat}" if beside else ""
    heads = ["Backbone", "Method", "Overlap", *heads, "AUC"]
    table = ReportTable(name, title, note, heads, study.behind_overlap, labels=3)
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


def rajaee_tables(study: Study) -> Iterator[ReportTable]:
    def table(number: int, title: str, **more: Any) -> ReportTable:
        heading = f"Rajaee et al., Table {number}: {title}"
        return score_table(study, f"rajaee_{number}", heading, rajaee_scores(study), **more)

    note = f"{study.main_name} is three-way; the others are binary."
    note = (
        "All are binary." if {"train", "test"} & set(study.statistics.get("binary", ())) else note
    )
    yield table(2, "debiasing methods", note=note)
    title = f"Rajaee et al., Table 3: {study.overlap_name} by overlap and label"
    yield cell_table(study, "rajaee_3", title)
    both = (BASELINE, "forgettables")
    yield table(4, "forgettables without a minority", references=both, counts=("removed",))
    yield table(5, "zero- and few-shot prompts", note=note)


def zhou_tables(study: Study) -> Iterator[ReportTable]:
    def table(number: int, title: str, *biases: str, **more: Any) -> ReportTable:
        scores = {study.main: study.main_name} | {k: v for b in biases for k, v in ZHOU[b].items()}
        note = "Acc_hr is accuracy on the rows where the shortcut is wrong."
        heading = f"Zhou and Bansal, Table {number}: {title}"
        return score_table(study, f"zhou_{number}", heading, scores, note=note, **more)

    def added(number: int, bias: str, backbone: str) -> ReportTable:
        title = f"added data against {bias.upper()}, {backbone}"
        return table(number, title, bias, counts=("repeats",))

    yield added(2, "cwb", "BiLSTM")
    yield table(3, "embedding debiasing", "cwb", "wob")
    yield table(4, "bag of words with HEX", "cwb", "wob")
    yield added(6, "wob", "BiLSTM")
    yield added(7, "cwb", "BERT")
    yield added(8, "wob", "BERT")


def further_tables(study: Study) -> Iterator[ReportTable]:
    overlap, both = study.overlap_scores, (BASELINE, CALIBRATED)
    yield score_table(study, "other_methods", "Other methods", rajaee_scores(study) | HARD, both)
    remedies = {
        study.main: study.main_name,
        f"{overlap}_worst_cell": "Worst cell",
        f"{overlap}_worst_low_cell": "Worst cell under 40%",
        f"{study.dev}_worst_low_cell": "The same, dev set",
        "reverse": "Reverse set",
    }
    dev = study.set_name(study.settings.splits.dev)
    note = (
        f"Cells are {study.overlap_name}'s. Choose a method on the dev set, {dev}, but note that "
        "calibrated and methods on held-out rows were fitted on it."
    )
    yield score_table(study, "remedies", "Accuracy against the worst cell", remedies, both, note)
    note = "A method that lifts a cell and leaves the AUC alone has only moved a threshold."
    areas = {f"{overlap}_{name}_auc": name for name in BINS}
    title = f"AUC within each overlap bin of {study.overlap_name}"
    yield score_table(study, "auc", title, areas, both, note)

    title = "Every model on both papers' test sets"
    unseen = {"cwb_bal_hr_dev": "CWB Bal Acc_hr, dev rows"} if study.origins else {}
    yield score_table(study, "all_models", title, rajaee_scores(study) | unseen | HARD, ())
    others = {
        study.dev: dev,
        "wanli_three_way": "WANLI three-way",
        "cwb_bal_hr_dev": "CWB Bal Acc_hr, dev rows",
        "cwb_bal_hr_borrowed": "CWB Bal Acc_hr, borrowed",
        "cwb_stress_not_hr": "Negation Stress Acc_hr",
        "reverse_pos": "Reverse+",
        "reverse_neg": "Reverse−",
    } | {name: name for name in study.own_test_sets}
    note = "Reverse+ is the reverse set's entailments, and Reverse− the rest."
    yield score_table(study, "other_scores", "Other scores", others, (), note)
    yield cell_table(study, "cells", f"The 14 cells of {study.overlap_name}")
    for name, found in study.statistics.get("slices", {}).items():
        scores = {s["score"]: f"{s['column']} = {s['value']} (n = {s['n']:,})" for s in found}
        note = "Accuracy on each slice; scores.csv also has each label's, and the AUC."
        yield score_table(study, f"slices_{name}", f"Slices of {name}", scores, note=note)
