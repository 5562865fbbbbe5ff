"""A repair's record as two documents: its page, and its summary for a terminal."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from nlibias.auditing.wording import change_entry
from nlibias.core.labels import BINARY
from nlibias.core.words import BINS
from nlibias.render.document import (
    Banner,
    Bar,
    Bars,
    Block,
    Details,
    Document,
    Figure,
    Heading,
    Item,
    Items,
    NextStep,
    Paragraph,
    Quote,
)
from nlibias.render.html import to_png
from nlibias.render.style import (
    ABOUT_SMALL_CELLS,
    MARKERS,
    NO_VALUE,
    PALETTE,
    auc_text,
    percent,
    points,
    shortened,
)
from nlibias.render.table import Row, Table
from nlibias.repairing.comparison import (
    ALL_PAIRS,
    BETTER,
    FEW,
    HELD_OUT,
    SAME,
    SYSTEMS,
    THRESHOLD,
    UNCLEAR,
    WORSE,
    NewlyAccepted,
)
from nlibias.repairing.record import Candidate, Measures, RepairRecord, SetScores, SliceScores
from nlibias.scoring.calibration import segmentation_text
from nlibias.scoring.cells import Cell
from nlibias.scoring.estimates import MIN_ROWS, MIN_UNITS
from nlibias.scoring.operating_point import promise_text

_NAMES = dict(zip(SYSTEMS, ("Before", "Calibration alone", "After"), strict=True))
_EXAMPLES = 10
_ADVICE = {
    BETTER: "The new model tells true claims from false ones better than the original.",
    WORSE: "Keep the original.",
    THRESHOLD: "`nlibias calibrate` can give that with no new weights.",
    UNCLEAR: "More pairs would tell.",
    SAME: "These pairs give no reason to replace the original.",
    FEW: f"It takes {MIN_ROWS} pairs of each label, from {MIN_UNITS} premises or more.",
}
_CONTROLS = (
    "A gain is only a moved threshold if the AUC stays where it was: the model accepts more "
    "claims, or fewer, but tells true from false no better. Where the rows are too few to pin the "
    "AUC down, it may be that. “Calibration alone” is the original as `nlibias calibrate` fits it "
    "to the same aim, on the held-out pairs. “Threshold alone” is the original, made to reject as "
    "many false claims of that slice as the repaired model does. Changes have paired 95% intervals."
)
_ROLES = {
    "held_out": "These rows chose the weights and the calibration, so their scores flatter both.",
    "edits": "Rule-generated from the held-out pairs, by the same edits that the model was trained "
    "on. They show that it learned the edits, not that it does better on real text.",
    "test": "Neither training nor the choice of weights used these rows.",
}


def page(
    record: RepairRecord, folder: str, examples: Mapping[str, Sequence[NewlyAccepted]] | None = None
) -> Document:
    """Return report.html for the model in the folder of that name.

    `examples` has pairs of the user's to quote, which no record holds.
    """
    title, training = f"Repair of {record.model.name}", record.training
    blocks: list[Block] = [
        Heading(title, 1),
        _banner(record),
        *(Paragraph(note, "warning") for note in record.notes),
        _bars(record),
        _next_step(record, folder),
        Items(list(map(Item, _about_the_model(record)))),
    ]
    for name, scores in sorted(record.sets.items(), key=lambda item: item[1].role != "test"):
        about = _ROLES[scores.role]
        if scores.role == "held_out" and not record.test:
            about += " Give --test a file for scores that do not."
        changes = filter(None, (slice_text(*item) for item in scores.slices.items()))
        blocks += [Heading(_title(name, scores)), Paragraph(about, "note")]
        blocks.append(Items([*map(Item, changes), Item(_false_claims_text(scores))]))
        if scores.role == "held_out":
            blocks.append(
                Figure(
                    lambda: _figure(record),
                    "Accuracy on true and on false claims by word overlap: before, with "
                    "calibration alone, and after.",
                    f"The bars are 95% intervals. {ABOUT_SMALL_CELLS}",
                )
            )
        table: list[Block] = [_full_table(scores), Paragraph(_CONTROLS, "note")]
        blocks.append(Details("Every score, beside the two controls", table))
        if rows := (examples or {}).get(name, [])[:_EXAMPLES]:
            summary = f"False claims newly accepted: the {len(rows)} surest"
            blocks.append(Details(summary, list(map(_quote, rows)), is_open=scores.role != "edits"))
    blocks += [
        Heading("How it was trained"),
        Paragraph(
            f"Method {record.method}, seed {record.seed}: {training.steps:,} steps on "
            f"{training.rows:,} rows from {', '.join(file.name for file in record.data)}. The "
            f"weights in this folder are those of {record.chosen}."
        ),
        _candidates_table(record),
    ]
    if training.edits:
        counts = ", ".join(f"{name} {count:,}" for name, count in training.edits.items())
        blocks.append(Paragraph(f"Edited training rows: {counts}.", "note"))
    return Document(blocks, title)


def summary(record: RepairRecord) -> Document:
    """Return what the terminal shows."""
    blocks: list[Block] = []
    if record.chosen is None:
        remedy = "a higher --max-false-pass" if record.budget is None else "a larger --budget"
        blocks += [
            Paragraph("Nothing beats the original on the held-out pairs, so no model was written."),
            _candidates_table(record),
            Paragraph(f"Try more data, {remedy}, other --steps, or `nlibias calibrate`."),
        ]
    else:
        blocks += [_banner(record), Items(list(map(Item, _about_the_model(record))))]
        blocks.append(
            Paragraph("The tables give percentages as before / calibration alone / after.")
        )
    for name, scores in record.sets.items():
        blocks += [_short_table(name, scores), Paragraph(_false_claims_text(scores))]
    return Document([*blocks, Items([Item(note, "note") for note in record.notes])])


def slice_text(name: str, part: SliceScores) -> str | None:
    """Say what changed in one slice, and how much of that a threshold would have given."""
    if part.verdict in (FEW, SAME):
        return None
    before, after = part.before, part.after
    areas = f"{auc_text(before.auc)} to {auc_text(after.auc)}"
    text = (
        f"{name[0].upper()}{name[1:]}: true claims accepted went from "
        f"{percent(before.entailment)}% to {percent(after.entailment)}%, and false claims rejected "
        f"from {percent(before.non_entailment)}% to {percent(after.non_entailment)}%. "
    )
    if part.verdict == THRESHOLD:
        return f"{text}This is only a moved threshold: the AUC has hardly changed ({areas})."
    if part.verdict == UNCLEAR:
        return f"{text}This may be only a moved threshold: the AUC's change ({areas}) is not clear."
    assert after.entailment is not None and part.entailment_by_threshold is not None
    beyond = points(after.entailment - part.entailment_by_threshold)
    return (
        f"{text}The model ranks these pairs {'better' if part.verdict == BETTER else 'worse'} "
        f"(AUC {areas}). Against a threshold alone, it accepts {beyond} points of true claims."
    )


def _title(name: str, scores: SetScores) -> str:
    title = f"{name} (generated)" if scores.generated else name
    return f"{title} (model-labelled)" if scores.model_labelled else title


def _cell_text(cell: Cell) -> str:
    return f"{percent(cell.accuracy)}% of {cell.n} ({cell.label} in bin {cell.bin})"


def _judged(record: RepairRecord) -> dict[str, SliceScores]:
    """Return the scores that the verdict is about: the test sets', or else the held-out pairs'."""
    tests = {_title(name, test): test for name, test in record.sets.items() if test.role == "test"}
    held_out = record.sets[HELD_OUT]
    judged = tests or {_title("the held-out pairs", held_out): held_out}
    return {where: scores.slices[ALL_PAIRS] for where, scores in judged.items()}


def _banner(record: RepairRecord) -> Banner:
    judged = _judged(record)
    texts = [f"Verdict on {k}: {v.verdict}. {_ADVICE[v.verdict]}" for k, v in judged.items()]
    details = [
        (f"On {where}: " if len(judged) > 1 else "") + _operating_point_text(whole)
        for where, whole in judged.items()
        if whole.entailment_by_threshold is not None
    ]
    verdicts = {whole.verdict for whole in judged.values()}
    if WORSE in verdicts:
        return Banner(" ".join(texts), "bad", details)
    return Banner(" ".join(texts), "good" if verdicts == {BETTER} else "open", details)


def _bars(record: RepairRecord) -> Bars:
    """Return the two rates of the original and of the repaired model, with the control between."""
    where, whole = next(iter(_judged(record).items()))
    before, after = whole.before, whole.after
    true = {
        "before": before.entailment,
        "by the original, at the new false-pass rate": whole.entailment_by_threshold,
        "after": after.entailment,
    }
    false = {"before": before.non_entailment, "after": after.non_entailment}
    claims = f"of {whole.true_claims.n:,}", f"of {whole.wrong_claims.n:,}"
    groups = [
        [Bar(f"True claims accepted, {k}", v, claims[0]) for k, v in true.items() if v is not None],
        [
            Bar(f"False claims passed, {k}", 1 - v, claims[1], True)
            for k, v in false.items()
            if v is not None
        ],
    ]
    return Bars(f"Before and after, on {where}", groups)


def _next_step(record: RepairRecord, folder: str) -> NextStep:
    verdicts = {whole.verdict for whole in _judged(record).values()}
    rate = ["--max-false-pass", f"{record.max_false_pass:g}"] if record.max_false_pass else []
    if verdicts & {WORSE, THRESHOLD}:
        budget = [] if record.budget is None else ["--budget", f"{record.budget:g}"]
        command = ["nlibias", "calibrate", record.model.name, "--data", "YOUR_DEV_FILE"]
        reason = "Calibrate the original, which needs no new weights."
        return NextStep(reason, shlex.join([*command, *rate, *budget]))
    reason = "Compare the two on pairs that neither has seen, and see which shortcuts remain."
    models = [record.model.name, f"./{folder}"]
    if rate:  # a gate is on the first model
        models.reverse()
    return NextStep(
        reason, shlex.join(["nlibias", "audit", *models, "--data", "YOUR_TEST_FILE", *rate])
    )


def _about_the_model(record: RepairRecord) -> Iterator[str]:
    """Yield what the repair kept to, and what a user of the new model has to know."""
    original = record.candidates[0]
    chosen = next(each for each in record.candidates if each.name == record.chosen)
    yield from _aim_texts(record, original, chosen)
    yield from _checker_texts(record)
    if (kept := chosen.keep) and original.keep:
        text = (
            f"Of {kept.n:,} pairs to keep, {kept.changed:,} have a new answer, "
            f"{kept.sure_changed:,} of them among the {kept.sure:,} that were sure."
        )
        if kept.accuracy is not None:
            was, now = percent(original.keep.accuracy), percent(kept.accuracy)
            text += f" Their accuracy went from {was}% to {now}%."
        yield text


def _operating_point_text(whole: SliceScores) -> str:
    before, after = whole.before, whole.after
    assert before.non_entailment is not None and after.non_entailment is not None
    return (
        f"It accepts {percent(after.entailment)}% of the true claims "
        f"({percent(before.entailment)}% before), and {percent(1 - after.non_entailment)}% of the "
        f"false ones pass ({percent(1 - before.non_entailment)}% before). At that same rate, the "
        f"original accepts {percent(whole.entailment_by_threshold)}%."
    )


def _aim_texts(record: RepairRecord, original: Candidate, chosen: Candidate) -> Iterator[str]:
    """Yield what the repair had to keep to, and how it did on the held-out pairs."""
    assert record.calibration
    if (rate := record.max_false_pass) is not None:
        yield promise_text(rate)
    elif record.budget is None:
        yield (
            f"Its threshold lets no more of the held-out false claims pass than the original's: "
            f"{percent(chosen.false_passed)}%, against {percent(original.false_passed)}%. To "
            "choose the rate, give --max-false-pass."
        )
    else:
        yield (
            f"On the held-out pairs, the worst cell went from {_cell_text(original.worst_cell)} to "
            f"{_cell_text(chosen.worst_cell)}. "
            f"Calibration alone gives {_cell_text(record.calibration.worst_cell)}."
        )
    if record.budget is not None:
        yield (
            f"Accuracy on the held-out pairs went from {percent(original.accuracy)}% to "
            f"{percent(chosen.accuracy)}%. It could fall by {percent(record.budget)} points."
        )


def _checker_texts(record: RepairRecord) -> Iterator[str]:
    """Yield how the checker reads, who labelled its pairs, and how it is to be loaded."""
    if record.readings:
        tried = (
            f"{segmentation_text(each.setup)} {auc_text(each.auc)}" for each in record.readings
        )
        yield f"The original's AUC with each reading, on training rows: {'; '.join(tried)}."
    if record.setup:
        yield f"It was trained and scored with {segmentation_text(record.setup)}."
    if teacher := record.teacher:
        yield (
            f"{teacher.labelled:,} of your pairs, and {teacher.recombined:,} more that were made "
            f"from their texts, are model-labelled, by {teacher.name}."
        )
    if record.sets[HELD_OUT].model_labelled:
        yield (
            "So are the held-out pairs. Their scores show agreement with the teacher, and not what "
            "is true. Give --dev a file with gold labels to set the threshold by those."
        )
    if record.needs_calibration:
        yield (
            "Load it with `nlibias.load_model`, which applies the folder's calibration.json. The "
            "weights alone give other answers."
        )


def _false_claims_text(scores: SetScores) -> str:
    whole = scores.slices[ALL_PAIRS]
    wrong, alone = whole.wrong_claims, whole.wrong_claims_by_calibration
    return (
        f"Of {wrong.n:,} false claims, it newly accepts {wrong.newly_accepted:,} and newly "
        f"rejects {wrong.newly_rejected:,}. Calibration alone newly accepts "
        f"{alone.newly_accepted:,}."
    )


def _short_table(name: str, scores: SetScores) -> Table:
    rows = []
    for title, part in scores.slices.items():
        three = (part.before, part.calibration, part.after)
        true = " / ".join(f"{percent(system.entailment):>5}" for system in three)
        false = " / ".join(f"{percent(system.non_entailment):>5}" for system in three)
        areas = f"{auc_text(part.before.auc)} → {auc_text(part.after.auc)}"
        rows.append(Row([title, true, false, areas, part.verdict]))
    columns = ["", "True claims accepted", "False claims rejected", "AUC", ""]
    return Table(_title(name, scores), columns, rows, prose=(4,))


def _full_table(scores: SetScores) -> Table:
    def shown(measures: Measures[float | None]) -> list[str]:
        shares = (
            measures.entailment,
            measures.non_entailment,
            measures.balanced,
            measures.accuracy,
        )
        return [*map(percent, shares), auc_text(measures.auc)]

    rows = []
    for title, part in scores.slices.items():
        true, false = part.entailment_by_threshold, part.after.non_entailment
        balanced = None if true is None or false is None else (true + false) / 2
        by_threshold = [*map(percent, (true, false, balanced)), NO_VALUE, auc_text(part.before.auc)]
        change, sizes = part.change, f"{part.true_claims.n:,} true, {part.wrong_claims.n:,} false"
        shares = (change.entailment, change.non_entailment, change.balanced, change.accuracy)
        changes = [*map(change_entry, shares), change_entry(change.auc, "{:+.3f}".format)]
        rows += [
            Row([title, _NAMES["before"], *shown(part.before)]),
            Row([sizes, _NAMES["calibration"], *shown(part.calibration)], "further"),
            Row(["", "Threshold alone", *by_threshold], "further"),
            Row([part.verdict, _NAMES["after"], *shown(part.after)], "further strong"),
            Row(["", "After − before", *changes], "further"),
        ]
    columns = ["True claims accepted", "False claims rejected", "Balanced", "Accuracy"]
    heads = ["Slice", "Model", *(f"{column} (%)" for column in columns), "AUC"]
    return Table("", heads, rows, labels=2)


def _candidates_table(record: RepairRecord) -> Table:
    by_rate = record.candidates[0].at_equal_rate is not None

    def entries(tried: Candidate) -> list[str]:
        if by_rate:
            return list(
                map(percent, (tried.true_accepted, tried.false_passed, tried.at_equal_rate))
            )
        cell = tried.worst_cell
        return [percent(cell.accuracy), f"{cell.label} in bin {cell.bin}, n={cell.n}"]

    columns = ["Worst cell (%)", "Which cell"]
    if by_rate:
        columns = ["True accepted (%)", "False passed (%)", "True at an equal rate (%)"]
    columns = ["Weights", "Accuracy (%)", *columns, "Outcome"]
    outcomes = {tried.name: tried.refused or "" for tried in record.candidates}
    outcomes[str(record.chosen)] = "chosen"
    rows = [
        Row([tried.name, percent(tried.accuracy), *entries(tried), outcomes[tried.name]])
        for tried in record.candidates
    ]
    return Table("", columns, rows, prose=(5,) if by_rate else (3, 4))


def _quote(row: NewlyAccepted) -> Quote:
    texts = {"Premise": shortened(row.premise, 600), "Hypothesis": shortened(row.hypothesis, 600)}
    moved = f"P(entailment) went from {row.before:.2f} to {row.after:.2f}."
    return Quote(texts, f"Labelled {row.label}. {moved}")


def _figure(record: RepairRecord) -> bytes:
    import matplotlib.figure  # slow to import

    from nlibias.render.overlap_figure import draw_across_bins

    figure = matplotlib.figure.Figure(figsize=(5, 5.4), layout="constrained")
    panels = figure.subplots(2, 1, sharex=True)
    titles = ("True claims accepted", "False claims rejected")
    for axes, label, title in zip(panels, BINARY, titles, strict=True):
        for index, (system, colour) in enumerate(zip(SYSTEMS, (1, 4, 0), strict=True)):
            style = {"color": PALETTE[colour], "marker": MARKERS[index], "label": _NAMES[system]}
            cells = (record.cells[system][name][label] for name in BINS)
            draw_across_bins(axes, cells, 0.1 * (index - 1), **style)
        axes.set_title(title)
        axes.label_outer()
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    return to_png(figure)
