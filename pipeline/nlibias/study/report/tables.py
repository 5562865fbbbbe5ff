"""The tables of a study's report: the papers' own, further scores, the user's, and the data."""

from collections.abc import Iterator, Sequence
from typing import Any

from nlibias.core.labels import BINARY, THREE_WAY
from nlibias.core.plan import BASELINE, CALIBRATED
from nlibias.core.words import BINS
from nlibias.render.style import percent
from nlibias.render.table import Row
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, suggest
from nlibias.scoring.seeds import Measured
from nlibias.scoring.twins import BIASES
from nlibias.study.evaluation.metrics import own_test_sets
from nlibias.study.params.settings import OwnTable
from nlibias.study.report.caveats import file_of, training_set
from nlibias.study.report.contents import ReportTable, Study
from nlibias.study.report.contrasts import BackboneScores, gain, mean, of
from nlibias.study.report.score_tables import cell_table, score_table
from nlibias.study.report.score_text import (
    ABOUT_MARKS,
    ABOUT_SCORES,
    about_covers,
    difference_columns,
    direction,
    marked,
    mean_and_sd,
    means_from,
    with_interval,
)
from nlibias.study.scores.results import Arm

# Scores and their headings, in which `Study.with_set_names` fills the braces.
_RAJAEE = {"hans": "{hans}", "hans_pos": "{hans}+", "hans_neg": "{hans}−", "wanli": "{wanli}"}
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
    if {"train", "test"} & set(study.statistics.get("binary", ())):
        note = "All are binary."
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
        note += f" {study.about_batches}" if number == 4 else ""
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
    } | {name: name for name in own_test_sets(study.settings)}
    note = "Reverse+ is the reverse set's entailments, and Reverse− the rest."
    yield score_table(study, "other_scores", "Other scores", headings(study, others), (), note)
    yield cell_table(study, "cells", f"The 14 cells of {study.overlap_name}")
    for name, slices in study.statistics.get("slices", {}).items():
        scores = {s["score"]: f"{s['column']} = {s['value']} (n = {s['n']:,})" for s in slices}
        note = "Accuracy on each slice; scores.csv also has each label's, and the AUC."
        title = f"Slices of {study.stand_ins.shown_set(name)}"
        yield score_table(study, f"slices_{name}", title, scores, note=note)


_AREAS = {name.replace("_hr", "_auc"): text.replace("Acc_hr", "AUC") for name, text in HARD.items()}


def _comparisons(study: Study) -> Iterator[tuple[str, Arm, Arm]]:
    """Yield what is changed, and the arms with and without that change."""
    settings, arms = study.settings, study.finished(study.lineup.tables["hex_effects"])
    for arm in arms:
        if arm.method in settings.in_batches:
            yield "test-batch statistics", arm, arm._replace(method=settings.trained_as(arm.method))

    def apart_from_projection(arm: Arm) -> tuple[object, ...]:
        method = settings.method(arm.method)
        batches = settings.in_batches.get(arm.method, (None, None))[1]
        return arm.backbone, method.objective, method.rows, batches

    controls = [a for a in arms if settings.method(a.method).options.get("projection") is False]
    for control in controls:
        for arm in arms:
            if arm not in controls and apart_from_projection(arm) == apart_from_projection(control):
                yield "the projection", arm, control


def _effect(study: Study, arm: Arm, other: Arm, scores: Sequence[str]) -> Measured | None:
    contrast = gain([arm.method], mean(*scores), over=other.method)
    effect = BackboneScores(study, arm.backbone).measure(contrast)
    return effect if isinstance(effect, Measured) else None


def _effects_table(study: Study) -> ReportTable:
    columns = {text: [score] for score, text in with_main(study, HARD).items()}
    columns |= {"Mean Acc_hr": list(HARD), "Mean AUC": list(_AREAS)}
    heads = ["Backbone", "Effect of", "Comparison", *columns]
    title = "The effects of HEX's scoring and of its projection"
    sources = study.source_datasets([study.main, *HARD])
    table = ReportTable(title, heads, name="hex_effects", sources=sources, labels=3, prose=(2,))
    covered = set()
    for change, arm, other in _comparisons(study):
        effects = {text: _effect(study, arm, other, scores) for text, scores in columns.items()}
        entries = [with_interval(effect) + direction(effect) for effect in effects.values()]
        table.rows.append(Row([arm.backbone, change, f"{arm.method} − {other.method}", *entries]))
        about = {**arm._asdict(), "minus": other.method, "effect_of": change}
        table.for_csv += [
            about | {"measured": text} | effect._asdict()
            for text, effect in effects.items()
            if effect
        ]
        covered |= {effect.covers for effect in effects.values() if effect}
    table.note = (
        f"Differences in points. {study.about_batches} {ABOUT_MARKS} {about_covers(covered)}"
    )
    return table


def hex_tables(study: Study) -> Iterator[ReportTable]:
    """They have no rows unless some model is scored with test batches."""
    yield _effects_table(study)
    title = "HEX with and without its projection, in each way of scoring"
    yield score_table(study, "hex_arms", title, with_main(study, HARD), note=study.about_batches)
    note = (
        "Each AUC ranks by the probability of the shortcut's label: contradiction for CWB, and "
        "entailment otherwise. A gain in Acc_hr with no gain in AUC is a moved threshold."
    )
    areas = headings(study, {f"{study.main}_auc": "{main} AUC"} | _AREAS)
    yield score_table(study, "hex_auc", "The AUCs of the same models", areas, note=note)


_SCORES = {"twins": "Accuracy", "twins_auc": "AUC"}


def twins_table(study: Study) -> ReportTable:
    """It has no rows if the run does not score the twins."""
    note = (
        "Under each bias are the points lost on the claims where that shortcut misleads, against "
        "their twins, with a 95% interval over facts."
    )
    heads = ["Backbone", "Method", *_SCORES.values(), *(bias.capitalize() for bias in BIASES)]
    title = "Biases on the matched twins"
    table = ReportTable(
        title, heads, name="twins", note=note, sources=study.source_datasets(_SCORES), labels=2
    )
    if "twins_overlap_control" not in study.results.test_sets:
        return table
    covered = set()
    for arm in study.lineup.all:
        scores = {name: study.results.get(arm, name) for name in _SCORES}
        entries = [arm.backbone, study.row_label(arm), *map(mean_and_sd, scores.values())]
        line = arm._asdict() | {name: score and score.mean for name, score in scores.items()}
        for bias in BIASES:
            lost = mean(f"twins_{bias}_control") - mean(f"twins_{bias}_misleading")
            gap = BackboneScores(study, arm.backbone).measure(of([arm.method], lost))
            entries.append(with_interval(gap if isinstance(gap, Measured) else None))
            if isinstance(gap, Measured):
                covered.add(gap.covers)
                table.for_csv.append(line | {"bias": bias} | gap._asdict())
        table.rows.append(Row(entries, values=means_from(2, scores.values()), group=arm.backbone))
    table.note += f" {about_covers(covered)}"
    return table


def _own_table(study: Study, name: str, wanted: OwnTable) -> ReportTable:
    results, arms = study.results, study.lineup.tables[name]
    names, scores = study.stand_ins, {}
    for given, heading in wanted.scores.items():
        if (score := names.internal(given)) not in results.test_sets:
            raise InputError(
                f"{paths.PARAMS}: tables.{name}.scores: there is no score {given!r}. "
                f"{suggest(names.shown(given), map(names.shown, results.test_sets))}"
            )
        # A heading of the user's may name the real set, so a generated set has none.
        scores[score] = heading if names.shown(score) == given else names.shown(score)
    labels = 1 + (len({arm.backbone for arm in arms}) > 1)
    heads = [*["Backbone", "Method"][-labels:], *scores.values()]
    table = ReportTable(
        wanted.title or name, heads, name=name, sources=study.source_datasets(scores), labels=labels
    )
    covered = set()
    for arm in arms:
        ours = [results.get(arm, score) for score in scores]
        shown = [
            wanted.backbones.get(arm.backbone, arm.backbone),
            wanted.methods[arm.method] + study.gap(arm),
        ]
        entries = shown[-labels:]
        for score, estimate in zip(scores, ours, strict=True):
            gap = results.gap(arm, BASELINE, score)
            entries.append(marked(estimate) + direction(gap))
            line = {**arm._asdict(), "seeds": results.seeds.get(arm, 0)}
            line["score"] = names.shown(score)
            line |= {key: getattr(estimate, key, None) for key in ("n", "mean", "sd")}
            table.for_csv.append(line | difference_columns(BASELINE, gap))
            covered |= {gap.covers} if gap else set()
        table.rows.append(Row(entries, values=means_from(labels, ours), group=arm.backbone))
    for method in [name for name in wanted.methods if name not in {arm.method for arm in arms}]:
        entries = ["", f"{wanted.methods[method]} (not in runs)"][-labels:]
        table.rows.append(Row(entries + [marked(None)] * len(scores)))
    table.note = ABOUT_SCORES
    if covered:
        table.note += f" Against the baseline, {ABOUT_MARKS} {about_covers(covered)}"
    return table


def shortcut_tables(study: Study) -> Iterator[ReportTable]:
    note = (
        "Its Bal set is of the bin that suggests a label, with as many rows that have the label as "
        "lack it. Acc_hr is on those that lack it. scores.csv has each cell."
    )
    endings = {
        "mean_cell": "Macro accuracy",
        "worst_cell": "Worst cell",
        "mean_auc": "AUC within bins",
        "bal": "Bal",
        "bal_hr": "Acc_hr",
        "bal_others": "Such rows in other bins",
    }
    for name in study.settings.shortcuts:
        scores = {f"{study.main}_{name}_{ending}": shown for ending, shown in endings.items()}
        title, both = f"The shortcut {name} on {study.main_name}", (BASELINE, CALIBRATED)
        yield score_table(study, f"shortcut_{name}", title, with_main(study, scores), both, note)


def own_tables(study: Study) -> Iterator[ReportTable]:
    for name, table in study.settings.tables.items():
        yield _own_table(study, name, table)


def examples_table(study: Study) -> ReportTable:
    examples = study.statistics["examples"]
    return ReportTable(
        f"Rajaee et al., Table 1: {study.overlap_name} pairs across the range of overlap",
        ["Overlap", "Label", "Premise", "Hypothesis"],
        [
            Row([f"{r['shared']}/{r['words']}", r["label"], r["premise"], r["hypothesis"]])
            for r in examples
        ],
        name="rajaee_1",
        note="Overlap is the share of the hypothesis's words that occur in the premise.",
        sources=(study.settings.overlap_set,),
        labels=2,
        prose=(2, 3),
        for_csv=examples,
    )


def words_table(study: Study) -> ReportTable:
    counts, rows = study.statistics["words"], []
    for word in counts:
        total = sum(word[label] for label in THREE_WAY)
        shares = [percent(word[label] / total) for label in THREE_WAY]
        rows.append(Row([word["marks"], word["word"], f"{total:,}", *shares]))
    return ReportTable(
        "Zhou and Bansal, appendix B: hypothesis words that give the label away",
        ["Marks", "Word", "Hypotheses", *(label.capitalize() for label in THREE_WAY)],
        rows,
        name="zhou_words",
        note=(
            "For each label, the training set's most frequent words whose hypotheses have it more "
            "than half the time, with each label's share in percent. The five CWB words are always "
            "listed. Published: no, any, never and anything lead for contradiction; not has 45.3%."
        ),
        sources=(study.train,),
        labels=2,
        for_csv=counts,
    )


def datasets_table(study: Study) -> ReportTable:
    note = (
        "Each bin shows entailments / non-entailments. Trained on counts the pairs that are, word "
        f"for word, in the training rows. {training_set(study)}"
    )
    heads = ["Data set", "Data", "Rows", "Trained on", *BINS, "Dropped", "File"]
    sources, texts = tuple(study.settings.datasets), (len(heads) - 2, len(heads) - 1)
    table = ReportTable(
        "The data sets", heads, name="datasets", note=note, sources=sources, labels=2, prose=texts
    )
    trained_on = study.statistics["seen"]["training"]
    trained_on = trained_on | {study.train: study.statistics["training_rows"]["used"]}
    for name, facts in study.statistics["datasets"].items():
        cells = [" / ".join(f"{facts['cells'][b][label]:,}" for label in BINARY) for b in BINS]
        dropped = "; ".join(f"{n:,} {reason}" for reason, n in facts["dropped"].items() if n)
        kind, file = study.settings.kind_of(name), file_of(study, name)
        counts = (f"{n:,}" for n in (facts["rows"], trained_on.get(name, 0)))
        table.rows.append(
            Row([study.stand_ins.shown_set(name), kind, *counts, *cells, dropped or "0", file])
        )
        table.for_csv += [
            {"dataset": name, "bin": b, "label": label, "n": facts["cells"][b][label]}
            | {"dataset_data": kind, "file": file}
            for b in BINS
            for label in BINARY
        ]
        table.note += "".join(f" {name}: {text}" for text in facts["notes"])
    return table
