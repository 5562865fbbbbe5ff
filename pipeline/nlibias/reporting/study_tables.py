"""Which tables of scores a report has: the papers' own, and those that they lack."""

from collections.abc import Iterator
from typing import Any

from nlibias.core.plan import BASELINE, CALIBRATED
from nlibias.core.words import BINS
from nlibias.reporting.score_tables import cell_table, score_table
from nlibias.reporting.study import Study
from nlibias.reporting.table import ReportTable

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


def rajaee_scores(study: Study) -> dict[str, str]:
    return {study.main: study.main_name} | _RAJAEE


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
