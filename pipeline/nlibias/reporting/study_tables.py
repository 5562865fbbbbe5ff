"""Which tables of scores a report has: the papers' own, and those that they lack."""

from collections.abc import Iterator
from typing import Any

from nlibias.core.plan import BASELINE, CALIBRATED
from nlibias.core.words import BINS
from nlibias.reporting.score_tables import cell_table, score_table
from nlibias.reporting.study import Study
from nlibias.reporting.table import ReportTable

# Scores and their headings, in which `Study.with_set_names` fills the braces.
_RAJAEE = {
    "hans": "{hans}",
    "hans_pos": "{hans}+",
    "hans_neg": "{hans}−",
    "wanli": "{wanli}",
}
ZHOU = {
    bias: {
        name + ending: f"{{{name}}}{measure}"
        for name in (f"{bias}_bal", f"{bias}_stress")
        for ending, measure in (("", ""), ("_hr", " Acc_hr"))
    }
    for bias in ("cwb", "wob")
}
HARD = {k: v for scores in ZHOU.values() for k, v in scores.items() if k.endswith("_hr")}


def headings(study: Study, scores: dict[str, str]) -> dict[str, str]:
    return {score: study.with_set_names(heading) for score, heading in scores.items()}


def with_main(study: Study, scores: dict[str, str]) -> dict[str, str]:
    """Return the headings of the test split's accuracy and of these scores."""
    return headings(study, {study.main: "{main}"} | scores)


def rajaee_tables(study: Study) -> Iterator[ReportTable]:
    def table(number: int, title: str, **more: Any) -> ReportTable:
        heading = f"Rajaee et al., Table {number}: {title}"
        return score_table(study, f"rajaee_{number}", heading, with_main(study, _RAJAEE), **more)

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
        scores = with_main(study, {k: v for b in biases for k, v in ZHOU[b].items()})
        note = "Acc_hr is accuracy on the rows where the shortcut is wrong."
        note += f" {study.about_batches}" * (number == 4)
        heading = f"Zhou and Bansal, Table {number}: {title}"
        return score_table(study, f"zhou_{number}", heading, scores, note=note, **more)

    def added(number: int, bias: str, backbone: str) -> ReportTable:
        title = f"added data against {bias.upper()}, {backbone}"
        return table(number, title, bias, counts=("added", "repeats"))

    yield added(2, "cwb", "BiLSTM")
    yield table(3, "embedding debiasing", "cwb", "wob")
    yield table(4, "bag of words with HEX", "cwb", "wob")
    yield added(6, "wob", "BiLSTM")
    yield added(7, "cwb", "BERT")
    yield added(8, "wob", "BERT")


def further_tables(study: Study) -> Iterator[ReportTable]:
    overlap, both = study.overlap_scores, (BASELINE, CALIBRATED)
    yield score_table(
        study, "other_methods", "Other methods", with_main(study, _RAJAEE | HARD), both
    )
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
    unseen = {"cwb_bal_hr_dev": "{cwb_bal} Acc_hr, dev rows"} if study.origins else {}
    yield score_table(study, "all_models", title, with_main(study, _RAJAEE | unseen | HARD), ())
    others = {
        study.dev: dev,
        "wanli_three_way": "{wanli} three-way",
        "cwb_bal_hr_dev": "{cwb_bal} Acc_hr, dev rows",
        "cwb_bal_hr_borrowed": "{cwb_bal} Acc_hr, borrowed",
        "cwb_stress_not_hr": "{cwb_stress} Acc_hr, on “not”",
        "reverse_pos": "Reverse+",
        "reverse_neg": "Reverse−",
    } | {name: name for name in study.own_test_sets}
    note = "Reverse+ is the reverse set's entailments, and Reverse− the rest."
    yield score_table(study, "other_scores", "Other scores", headings(study, others), (), note)
    yield cell_table(study, "cells", f"The 14 cells of {study.overlap_name}")
    for name, found in study.statistics.get("slices", {}).items():
        scores = {s["score"]: f"{s['column']} = {s['value']} (n = {s['n']:,})" for s in found}
        note = "Accuracy on each slice; scores.csv also has each label's, and the AUC."
        yield score_table(
            study,
            f"slices_{name}",
            f"Slices of {study.stand_ins.shown_set(name)}",
            scores,
            note=note,
        )
