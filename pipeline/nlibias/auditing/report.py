"""An audit's record as three documents: its page, its summary, and its verdict for a pull request.

Each check draws its own part of the page. This module puts those in order, around the findings.
"""

from collections.abc import Callable, Iterator, Sequence

from nlibias.auditing.check import Shown, all_checks
from nlibias.auditing.checks.coverage import Coverage
from nlibias.auditing.gates import loss_text, verdict_text
from nlibias.auditing.record import AuditRecord, ChoiceRow, DatasetScores, Loss, Verdict
from nlibias.auditing.wording import said
from nlibias.render.document import Block, Details, Document, Heading, Item, Items, Paragraph, Quote
from nlibias.render.style import NO_VALUE, auc_text, percent, points
from nlibias.render.table import Entry, Row, Table
from nlibias.scoring.calibration import setup_text

_LOSSES_IN_TERMINAL, _ROWS_IN_TERMINAL = 10, 3
_LOSSES_IN_COMMENT, _ROWS_IN_COMMENT = 5, 5  # a comment on GitHub may have 65,536 characters


def page(record: AuditRecord) -> Document:
    """Return report.html."""
    title, verb = (
        f"Audit of {_subject(record)}",
        "it rely on" if record.system else "the data reward",
    )
    blocks: list[Block] = [
        Heading(title, 1),
        Paragraph(
            f"Does {verb} shared words in place of meaning? Overlap is the share of a hypothesis's "
            "words that occur in its premise. Intervals are 95%.",
            "note",
        ),
    ]
    for name, rows in record.choice.items():
        blocks += [Heading(f"Systems on {_title(record, name)}"), _choice_table(rows)]
    if record.choice:
        speed = "Speed is over all of this audit's pairs, and size is in parameters."
        blocks.append(Paragraph(f"{_choice_legend(record)} {speed}".strip(), "note"))
    blocks.append(Heading("Findings"))
    for name in record.datasets:
        blocks += [Heading(f"On {name}", 3)] * bool(record.system or len(record.datasets) > 1)
        blocks.append(_findings(record, name))
    blocks += [Paragraph(note, "warning") for note in record.notes]
    if record.gates:
        blocks += [Heading("Gates", 3), Items(list(map(_gate, record.gates)))]
    for name, loss in _losses(record):
        quotes = [
            Quote(
                {"Premise": row.premise, "Hypothesis": row.hypothesis},
                f"{row.name}: gold {row.label}, before {row.before}, now {said(row.after)}.",
            )
            for row in loss.rows
        ]
        blocks.append(Details(f"On {name}, {loss_text(loss)}.", quotes))
    for name in record.datasets:
        first, *others = _each_system(record, name)
        blocks += [Heading(_title(record, name)), *_drawn_by_checks(first)]
        blocks += [Heading("About this run", 3), _notes([*_reading(first.scores), *_origin(first)])]
        for other in others:
            assert other.system
            own = list(_drawn_by_checks(other))
            blocks += [Heading(f"{other.system.name} on {_title(record, name)}")] * bool(own)
            blocks += filter(_is_key, own)
            if rest := [block for block in own if not _is_key(block)]:
                blocks.append(Details("Its further tables and its mistakes", rest))
    return Document(blocks, title)


def summary(record: AuditRecord) -> Document:
    """Return what the terminal shows: the findings, the key tables, and last of all the gates."""
    blocks: list[Block] = []
    for name, rows in record.choice.items():
        blocks += [Heading(f"Systems on {name}"), _choice_table(rows)]
    blocks.append(Paragraph(_choice_legend(record)))
    for name in record.datasets:
        first, *_ = _each_system(record, name)
        blocks += [Heading(f"{first.system.name} on {name}" if first.system else name)]
        blocks += [_findings(record, name), *filter(_is_key, _drawn_by_checks(first))]
        blocks.append(_notes(_reading(first.scores)))
    gates = []
    for verdict in record.gates:
        gates.append(_gate(verdict))
        for loss in (verdict.worse or [])[:_LOSSES_IN_TERMINAL]:
            named = ", ".join(row.name for row in loss.rows[:_ROWS_IN_TERMINAL])
            gates.append(Item(f"{loss_text(loss)}{', such as ' * bool(named)}{named}.", "detail"))
    return Document([*blocks, _notes(record.notes), Items(gates)])


def verdict(record: AuditRecord) -> Document:
    """Return what `--summary` writes: the gates first, then what was lost, then the findings."""
    outcome = "no gate was set" if not record.gates else "passed" if record.passed else "FAILED"
    blocks: list[Block] = [Heading(f"Audit of {_subject(record)}: {outcome}")]
    blocks.append(Items(list(map(_gate, record.gates))))
    losses = _losses(record)
    for name, loss in losses[:_LOSSES_IN_COMMENT]:
        blocks.append(Paragraph(f"Worse on {name}: {loss_text(loss)}."))
        if rows := [
            Row([row.name, row.premise, row.hypothesis, row.label, row.before, said(row.after)])
            for row in loss.rows[:_ROWS_IN_COMMENT]
        ]:
            columns = ["Newly wrong", "Premise", "Hypothesis", "Gold", "Before", "Now"]
            blocks.append(Table("", columns, rows, labels=len(columns)))
    if len(losses) > _LOSSES_IN_COMMENT:
        blocks.append(Paragraph(f"audit.json lists {len(losses) - _LOSSES_IN_COMMENT} more."))
    for name in record.datasets:
        blocks.append(Heading(f"On {name}", 3))
        if name in record.choice:
            blocks += [_choice_table(record.choice[name]), Paragraph(_choice_legend(record))]
        blocks.append(_findings(record, name))
    return Document([*blocks, _notes(record.notes)])


def _subject(record: AuditRecord) -> str:
    return record.system.name if record.system else ", ".join(record.datasets)


def _title(record: AuditRecord, name: str) -> str:
    return name + " (rule-generated)" * record.datasets[name].rule_generated


def _findings(record: AuditRecord, name: str) -> Items:
    return Items([Item(each.text, each.kind) for each in record.findings if each.dataset == name])


def _notes(texts: Sequence[str]) -> Items:
    return Items([Item(text, "note") for text in texts])


def _gate(verdict: Verdict) -> Item:
    return Item(verdict_text(verdict), "passed" if verdict.passed else "failed")


def _losses(record: AuditRecord) -> list[tuple[str, Loss]]:
    return [(verdict.dataset, loss) for verdict in record.gates for loss in verdict.worse or ()]


def _is_key(block: Block) -> bool:
    return isinstance(block, Table) and block.is_key


def _each_system(record: AuditRecord, name: str) -> list[Shown]:
    """Return each system on one test set, the first one first."""
    systems = [(record.system, record.datasets[name])]
    systems += [(each.system, each.datasets[name]) for each in record.comparisons.values()]
    everyone = {system.name: scores for system, scores in systems if system}
    return [Shown(scores, system, everyone) for system, scores in systems]


def _drawn_by_checks(shown: Shown) -> Iterator[Block]:
    for check in all_checks():
        if (found := check.stored_in(shown.scores)) is not None:
            yield from check.show(found, shown)


def _reading(scores: DatasetScores) -> list[str]:
    """Return notes on how the rows were read and measured. A finding counts the missing ones."""
    dropped = {why: n for why, n in scores.dropped.items() if why != "no prediction"}
    counts = {f"Rows left out ({why})": n for why, n in dropped.items()}
    counts[f"Documents ({scores.documents.rule})"] = scores.documents.rows
    windowed = (scores.part(Coverage) or Coverage()).windowed or 0
    counts["Premises too long for the model, scored by their window with most support"] = windowed
    return [*scores.notes, *(f"{what}: {n:,}." for what, n in counts.items() if n)]


def _origin(shown: Shown) -> Iterator[str]:
    """Yield what a reader needs in order to repeat the audit."""
    yield f"Data: {shown.scores.rows:,} pairs, SHA-256 {shown.scores.sha256}"
    if system := shown.system:
        yield from [f"Model revision: {system.revision}"] * bool(system.revision)
        yield from [f"Asked with {setup_text(system.setup)}"] * bool(system.setup)
        if system.calibration:
            yield f"Added to the entailment logit: {system.calibration}"


def _choice_table(rows: Sequence[ChoiceRow]) -> Table:
    """Return a row for each system. A column that none of them has is left out."""

    def shown(values: list[float | None], form: Callable[[float], str] = percent) -> list[Entry]:
        return [Entry(NO_VALUE if value is None else form(value)) for value in values]

    is_three_way = all(row.three_way for row in rows)  # or their accuracies cannot be compared
    columns = {
        "System": [Entry(row.name) for row in rows],
        "True accepted": shown([row.true_accepted for row in rows]),
        "False passed": shown([row.false_passed for row in rows]),
        "Top-1": shown([row.top_1 for row in rows]),
        "Accuracy": shown([row.accuracy if is_three_way else row.accuracy_binary for row in rows]),
        "Balanced": shown([row.balanced_accuracy for row in rows]),
        "AUC": shown([row.auc for row in rows], auc_text),
        "Worst cell": shown([row.worst_cell for row in rows]),
        "Accepts": shown([row.accepted for row in rows]),
    }
    if rows[0].top_1 is not None:  # a winner needs no threshold, on which the others depend
        columns = {title: columns[title] for title in ("System", "Top-1", "AUC")}
    for faults, form in (
        ([row.biases for row in rows], points),
        ([row.edits for row in rows], lambda value: percent(value, 0)),
    ):
        for name in dict.fromkeys(name for own in faults for name in own):
            columns[name.capitalize()] = [
                Entry(form(f.value) + "*" * f.named, style="strong" if f.named else "")
                if (f := own.get(name))
                else Entry(NO_VALUE)
                for own in faults
            ]
    columns["Missing"] = shown([row.missing or None for row in rows], "{:,}".format)
    speeds, sizes = [row.pairs_per_second for row in rows], [row.parameters for row in rows]
    columns["Pairs/s"] = shown(speeds, lambda n: f"{n:,.{int(n < 10)}f}")
    columns["Size"] = shown(list(sizes), lambda n: f"{n / 1e6:,.{int(n < 1e7)}f}M")
    filled = {title: own for title, own in columns.items() if set(own) != {Entry(NO_VALUE)}}
    return Table("", list(filled), list(map(Row, zip(*filled.values(), strict=True))))


def _choice_legend(record: AuditRecord) -> str:
    """Return the sentences that explain the columns of faults, if the tables have any."""
    rows, sentences = [row for own in record.choice.values() for row in own], []
    if any(row.biases for row in rows):
        sentences.append("A bias is the points of accuracy lost where the shortcut misleads.")
    if any(row.edits for row in rows):
        sentences.append("An edit's column is the percent wrong.")
    return " ".join([*sentences, "* marks a clear fault."]) if sentences else ""
