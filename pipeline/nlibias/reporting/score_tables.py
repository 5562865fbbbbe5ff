"""Tables of scores: the papers' own, with the published numbers, and those that they lack."""

from collections.abc import Iterator, Mapping
from typing import Any

from nlibias.common.settings import BASELINE, CALIBRATED
from nlibias.common.text.labels import BINARY
from nlibias.common.text.words import BINS
from nlibias.evaluation.bootstrap import Interval
from nlibias.evaluation.measures import SIDES
from nlibias.evaluation.results import Estimate, System
from nlibias.reporting.study import Published, Study, published
from nlibias.reporting.style import NO_VALUE, percent, points
from nlibias.reporting.table import Row, Table

RAJAEE = {
    "mnli": "MNLI",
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
_SCORES = (
    "Percentages, as mean ± standard deviation where there are several seeds. Δ is the paired "
    "difference with its 95% interval, resampled by premise and seed."
)


def mean_and_sd(estimate: Estimate | None) -> str:
    if estimate is None:
        return NO_VALUE
    return percent(estimate.mean) + ("" if estimate.sd is None else f" ± {percent(estimate.sd)}")


def with_interval(difference: Interval | None) -> str:
    if difference is None:
        return NO_VALUE
    return f"{points(difference.value)} [{points(difference.low)}, {points(difference.high)}]"


def _as_published(number: Published | None) -> str:
    if number is None:
        return NO_VALUE
    mean, sd = (None if v is None else f"{v:.2f}".removesuffix("0") for v in number)
    return f"{mean}" + (f" ± {sd}" if sd else "")


def _record(estimate: Estimate | None, number: Published | None) -> dict[str, Any]:
    record = {key: getattr(estimate, key, None) for key in ("n", "mean", "sd")}
    mean, sd = (None if value is None else value / 100 for value in number or (None, None))
    return record | {"published": mean, "published_sd": sd}


def score_table(
    study: Study,
    name: str,
    title: str,
    systems: list[System],
    scores: Mapping[str, str],
    references: tuple[str, ...] = (BASELINE,),
    note: str = "",
    counts: tuple[str, ...] = (),
) -> Table:
    """For each system a row of ours, one per reference method, and one of published numbers."""
    heads = ["Backbone", "Method", "", *scores.values(), *(_COUNTS[count] for count in counts)]
    table = Table(name, title, f"{_SCORES} {note}".strip(), heads, labels=3)
    for system in systems:
        ours = [study.results.get(system, score) for score in scores]
        theirs = [published(name, system, score) for score in scores]
        facts = {count: study.subsets.get(system.method, {}).get(count) for count in counts}
        records = [
            {**system._asdict(), "seeds": study.results.seeds[system], "score": score}
            | _record(estimate, number)
            | facts
            for score, estimate, number in zip(scores, ours, theirs, strict=True)
        ]
        shown = ["" if fact is None else f"{fact:,}" for fact in facts.values()]
        table.rows.append(Row([*system, "ours", *map(mean_and_sd, ours), *shown]))

        for method in references:
            reference = system._replace(method=method)
            if system.method in (BASELINE, method) or reference not in study.results.seeds:
                continue
            others = [study.results.get(reference, score) for score in scores]
            gaps = [a.minus(b) if a and b else None for a, b in zip(ours, others, strict=True)]
            for record, gap in zip(records, gaps, strict=True):
                keys = (f"minus_{method}{end}" for end in ("", "_low", "_high"))
                record.update(zip(keys, gap or (), strict=False))
            cells = ["", "", f"Δ {method}", *map(with_interval, gaps), *[""] * len(counts)]
            table.rows.append(Row(cells, "difference"))

        if any(theirs):
            numbers = [published(name, system, count) for count in counts]
            shown = ["" if number is None else f"{number[0]:,.0f}" for number in numbers]
            cells = ["", "", "published", *map(_as_published, theirs), *shown]
            table.rows.append(Row(cells, "published"))
        table.records += records
    if any(row.kind == "published" for row in table.rows):
        table.note += f" {study.published_caveat}"
    return table


def cell_table(study: Study, name: str, title: str, systems: list[System]) -> Table:
    """The 14 cells of the probing set, from full overlap down, with each bin's AUC."""
    scores = [f"{study.probe}_{overlap_bin}_{SIDES[0]}" for overlap_bin in BINS]
    beside = any(published(name, system, scores[0]) for system in systems)
    note = "Accuracy in percent with its 95% Wilson interval; AUC ranks by P(entailment)."
    heads = [h for label in BINARY for h in ("n", label.capitalize(), "Published")[: 2 + beside]]
    note += f" {study.published_caveat}" if beside else ""
    table = Table(name, title, note, ["Backbone", "Method", "Overlap", *heads, "AUC"], labels=3)
    for system in systems:
        for overlap_bin in reversed(BINS):
            cells = [*(system if overlap_bin == BINS[-1] else ("", "")), overlap_bin]
            area = study.results.get(system, f"{study.probe}_{overlap_bin}_auc")
            for side, label in zip(SIDES, BINARY, strict=True):
                score = f"{study.probe}_{overlap_bin}_{side}"
                estimate, number = study.results.get(system, score), published(name, system, score)
                record = {**system._asdict(), "bin": overlap_bin, "label": label}
                record |= _record(estimate, number) | {"auc": area and area.mean}
                text = mean_and_sd(estimate)
                if estimate:
                    cell = estimate.cell()
                    record |= {"low": cell["low"], "high": cell["high"]}
                    text += f" [{percent(cell['low'])}, {percent(cell['high'])}]"
                n = f"{estimate.n if estimate else 0:,}"
                cells += [n, text, _as_published(number)][: 2 + beside]
                table.records.append(record)
            table.rows.append(Row([*cells, mean_and_sd(area)]))
    return table


def rajaee_tables(study: Study) -> Iterator[Table]:
    def table(number: int, title: str, systems: list[System], **more: Any) -> Table:
        heading = f"Rajaee et al., Table {number}: {title}"
        return score_table(study, f"rajaee_{number}", heading, systems, RAJAEE, **more)

    note = "MNLI is three-way; the others are binary."
    methods = study.systems("baseline", "method", transformers=True)
    yield table(2, "debiasing methods", methods, note=note)
    title = f"Rajaee et al., Table 3: {study.probe_name} by overlap and label"
    yield cell_table(study, "rajaee_3", title, study.systems("baseline", transformers=True))
    ablations = study.with_references(study.systems("ablation"), BASELINE, "forgettables")
    both = (BASELINE, "forgettables")
    yield table(
        4, "forgettables without a minority", ablations, references=both, counts=("removed",)
    )
    yield table(5, "zero- and few-shot prompts", study.systems("prompt"), note=note)


def zhou_tables(study: Study) -> Iterator[Table]:
    def table(number: int, title: str, systems: list[System], *biases: str, **more: Any) -> Table:
        scores = {"mnli": "MNLI"} | {k: v for bias in biases for k, v in ZHOU[bias].items()}
        note = "Acc_hr is accuracy on the rows where the shortcut is wrong."
        heading = f"Zhou and Bansal, Table {number}: {title}"
        systems = study.with_references(systems, BASELINE)
        return score_table(study, f"zhou_{number}", heading, systems, scores, note=note, **more)

    def added(number: int, bias: str, transformers: bool) -> Table:
        title = f"added data against {bias.upper()}, {'BERT' if transformers else 'BiLSTM'}"
        systems = study.systems(f"added_{bias}", transformers=transformers)
        return table(number, title, systems, bias, counts=("repeats",))

    yield added(2, "cwb", transformers=False)
    yield table(3, "embedding debiasing", study.systems("adversary"), "cwb", "wob")
    with_hex = study.systems("baseline", "hex", "method", transformers=False)
    yield table(4, "bag of words with HEX", with_hex, "cwb", "wob")
    yield added(6, "wob", transformers=False)
    yield added(7, "cwb", transformers=True)
    yield added(8, "wob", transformers=True)


def further_tables(study: Study) -> Iterator[Table]:
    probe, everything = study.probe, study.results.systems
    methods, both = study.systems("baseline", "method"), (BASELINE, CALIBRATED)
    remedies = {
        "mnli": "MNLI",
        f"{probe}_worst_cell": "Worst cell",
        f"{probe}_worst_low_cell": "Worst cell under 40%",
        "mnli_mismatched_worst_low_cell": "The same, mismatched",
        "reverse": "Reverse set",
    }
    note = (
        f"Cells are {study.probe_name}'s. Choose a method on mismatched dev, but note that "
        "calibrated and methods on held-out rows were fitted on it. The reverse set is "
        "rule-generated."
    )
    title = "Accuracy against the worst cell"
    yield score_table(study, "remedies", title, methods, remedies, both, note)
    note = "A method that lifts a cell and leaves the AUC alone has only moved a threshold."
    areas = {f"{probe}_{name}_auc": name for name in BINS}
    title = f"AUC within each overlap bin of {study.probe_name}"
    yield score_table(study, "auc", title, methods, areas, both, note)

    title = "Every model on both papers' test sets"
    yield score_table(study, "all_models", title, everything, RAJAEE | HARD, ())
    others = {
        "mnli_mismatched": "MNLI mismatched",
        "wanli_three_way": "WANLI three-way",
        "cwb_bal_hr_dev": "CWB Bal Acc_hr, dev rows",
        "cwb_bal_hr_borrowed": "CWB Bal Acc_hr, borrowed",
        "cwb_stress_not_hr": "Negation Stress Acc_hr",
        "reverse_pos": "Reverse+",
        "reverse_neg": "Reverse−",
    } | {name: name for name in study.own_test_sets}
    note = "The reverse set is rule-generated; + is its entailments, − the rest."
    yield score_table(study, "other_scores", "Other scores", everything, others, (), note)
    yield cell_table(study, "cells", f"The 14 cells of {study.probe_name}", everything)
