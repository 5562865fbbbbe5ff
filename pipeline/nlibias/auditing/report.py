"""An audit's record as three documents: its page, its summary, and its verdict for a pull request.

Each check draws its own part of the page. This module puts those in order, around the findings.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from nlibias.auditing.check import Shown, all_checks
from nlibias.auditing.checks.coverage import Coverage
from nlibias.auditing.gates import loss_text, verdict_text
from nlibias.auditing.headline import headline, not_run_text
from nlibias.auditing.record import AuditRecord, ChoiceRow, DatasetScores, Finding, Loss, Verdict
from nlibias.auditing.wording import ALL_ROWS, said
from nlibias.render.document import (
    Bars,
    Block,
    Details,
    Document,
    Figure,
    Heading,
    Item,
    Items,
    Linked,
    NextStep,
    Paragraph,
    Quote,
    RowList,
    Span,
    Text,
)
from nlibias.render.style import NO_VALUE, auc_text, percent, points
from nlibias.render.table import Entry, Row, Table
from nlibias.scoring.calibration import setup_text

_LOSSES_IN_TERMINAL, _ROWS_IN_TERMINAL = 10, 3
_LOSSES_IN_COMMENT, _ROWS_IN_COMMENT = 5, 5  # a comment on GitHub may have 65,536 characters
_TERMS = (
    "The source is the premise, and the claim is the hypothesis. A claim is true if its gold label "
    "is entailment, and false otherwise. Overlap is the share of a claim's words that are in its "
    "source. Intervals are 95%."
)

# By test set, and then for each system in turn.
RowLists: TypeAlias = Mapping[str, Sequence[Sequence[RowList]]]


def page(
    record: AuditRecord, step: NextStep | None = None, rows: RowLists | None = None
) -> Document:
    """Return report.html: the verdict, one figure and the next step, then findings and tables."""

    def linked(name: str, position: int, blocks: Sequence[Block]) -> Linked:
        return Linked(blocks, rows[name][position] if rows else [])

    title, first = f"Audit of {_subject(record)}", next(iter(record.datasets))
    drawn = {
        name: [list(_drawn_by_checks(each)) for each in _each_system(record, name)]
        for name in record.datasets
    }
    figures = [block for block in drawn[first][0] if isinstance(block, Figure | Bars)]
    lead = sorted(figures, key=lambda figure: not figure.is_key)[:1]
    is_named = bool(record.system) and len(record.datasets) == 1
    blocks: list[Block] = [
        Heading(title + (f" on {_title(record, first)}" if is_named else ""), 1),
        replace(headline(record), details=_headlines(record)),
        *(Paragraph(note, "warning") for note in record.notes),
        *_gates_on_page(record),
    ]
    if lead and len(drawn) > 1:
        blocks.append(Paragraph(f"On {_title(record, first)}:", "note"))
    blocks += [linked(first, 0, lead), *filter(None, [step])]
    for name, systems in record.choice.items():
        blocks += [Heading(f"Systems on {_title(record, name)}"), _choice_table(systems)]
    if record.choice:
        speed = "Speed is over all of this audit's pairs, and size is in parameters."
        blocks.append(Paragraph(f"{_choice_legend(record)} {speed}".strip(), "note"))
    for name in record.datasets:
        heading = f"Findings on {_title(record, name)}" if len(drawn) > 1 else "Findings"
        blocks.append(Heading(heading))
        blocks.append(linked(name, 0, _findings_on_page(record, name, has_rows=bool(rows))))
    for name, (own, *others) in drawn.items():
        shown, *rivals = _each_system(record, name)
        blocks += [Heading(f"The numbers on {_title(record, name)}"), Paragraph(_TERMS, "note")]
        blocks.append(linked(name, 0, [block for block in own if block not in lead]))
        blocks += [
            Heading("About this run", 3),
            _notes([*_notes_on_rows(shown.scores), *_origin(shown)]),
        ]
        for position, (rival, tables) in enumerate(zip(rivals, others, strict=True), 1):
            assert rival.system
            if tables:
                blocks.append(Heading(f"{rival.system.name} on {_title(record, name)}"))
            rest = [block for block in tables if not _is_key(block)]
            folded = [Details("Its further tables and its mistakes", rest)] if rest else []
            blocks.append(linked(name, position, [*filter(_is_key, tables), *folded]))
    return Document(blocks, title)


def summary(record: AuditRecord, step: NextStep | None = None) -> Document:
    """Return what the terminal shows: the findings, the key tables, and last of all the gates."""
    blocks: list[Block] = [headline(record)]
    for name, rows in record.choice.items():
        blocks += [Heading(f"Systems on {name}"), _choice_table(rows)]
    blocks.append(Paragraph(_choice_legend(record)))
    for name in record.datasets:
        first, *_ = _each_system(record, name)
        blocks += [Heading(f"{first.system.name} on {name}" if first.system else name)]
        findings = [Item(f.text, f.kind) for f in record.findings if f.dataset == name]
        blocks += [Items(findings), *filter(_is_key, _drawn_by_checks(first))]
        blocks.append(_notes(_notes_on_rows(first.scores)))
    gates = []
    for verdict in record.gates:
        gates.append(_gate(verdict))
        for loss in (verdict.worse or [])[:_LOSSES_IN_TERMINAL]:
            named = ", ".join(row.name for row in loss.rows[:_ROWS_IN_TERMINAL])
            examples = f", such as {named}" if named else ""
            gates.append(Item(f"{loss_text(loss)}{examples}.", "detail"))
    return Document([*blocks, _notes(record.notes), *filter(None, [step]), Items(gates)])


def verdict(record: AuditRecord) -> Document:
    """Return what `--summary` writes: the gates first, then what was lost, then the findings.

    More people read a pull request than may see the data, so it quotes no pair.
    """
    outcome = "no gate was set" if not record.gates else "passed" if record.passed else "FAILED"
    blocks: list[Block] = [Heading(f"Audit of {_subject(record)}: {outcome}")]
    blocks.append(Items(list(map(_gate, record.gates))))
    losses = _losses(record)
    for name, loss in losses[:_LOSSES_IN_COMMENT]:
        blocks.append(Paragraph(f"Worse on {name}: {loss_text(loss)}."))
        if rows := [
            Row([row.name, row.label, row.before, said(row.after)])
            for row in loss.rows[:_ROWS_IN_COMMENT]
        ]:
            columns = ["Newly wrong", "Gold", "Before", "Now"]
            blocks.append(Table("", columns, rows, labels=len(columns)))
    if len(losses) > _LOSSES_IN_COMMENT:
        blocks.append(Paragraph(f"audit.json lists {len(losses) - _LOSSES_IN_COMMENT} more."))
    for name in record.datasets:
        blocks.append(Heading(f"On {name}", 3))
        if name in record.choice:
            blocks += [_choice_table(record.choice[name]), Paragraph(_choice_legend(record))]
        findings = (finding for finding in record.findings if finding.dataset == name)
        blocks.append(Items([Item(f.text.removesuffix(f.quotes), f.kind) for f in findings]))
    return Document([*blocks, _notes(record.notes)])


def _headlines(record: AuditRecord) -> list[str]:
    return [
        (f"On {each.dataset}: " if len(record.datasets) > 1 else "") + each.text
        for each in record.findings
        if each.headline
    ]


def _gates_on_page(record: AuditRecord) -> Iterator[Block]:
    yield Items(list(map(_gate, record.gates)))
    for name, loss in _losses(record):
        quotes = [
            Quote(
                {"Source": row.premise, "Claim": row.hypothesis},
                f"{row.name}: gold {row.label}, before {row.before}, now {said(row.after)}.",
            )
            for row in loss.rows
        ]
        yield Details(f"On {name}, {loss_text(loss)}.", quotes)


def _findings_on_page(record: AuditRecord, name: str, *, has_rows: bool) -> list[Block]:
    """Return the faults, the other results, and folded away the checks that could not run."""

    def item(finding: Finding) -> Item:
        if not finding.is_fault:
            return Item(finding.text, finding.kind, finding.rows)
        lead, colon, rest = finding.text.partition(": ")
        text: Text = (Span(lead + colon, "strong"), rest) if rest else finding.text
        return Item(text, "bias" if finding.bias else "warning", finding.rows)

    own = [each for each in record.findings if each.dataset == name and not each.headline]
    faults = [item(each) for each in own if each.is_fault]
    others = [item(each) for each in own if each.checked and not each.is_fault]
    unchecked = [item(each) for each in own if not each.checked]
    blocks: list[Block] = []
    if faults:
        order = ", the most harmful first" if record.system else ""
        blocks += [Heading(f"What is wrong{order}", 3), Items(faults)]
    if others:
        blocks += [*([Heading("Other results", 3)] if faults else []), Items(others)]
    if unchecked:
        blocks.append(Details(not_run_text(len(unchecked)), [Items(unchecked)]))
    if has_rows:
        browse = "Click a number in a table for the rows behind it, or search them all."
        blocks.append(Items([Item(browse, "note", ALL_ROWS)]))
    return blocks


def _subject(record: AuditRecord) -> str:
    return record.system.name if record.system else ", ".join(record.datasets)


def _title(record: AuditRecord, name: str) -> str:
    return name + (" (rule-generated)" if record.datasets[name].rule_generated else "")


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
    """A check whose keys are all optional is drawn even if the record has none of them."""
    for check in all_checks():
        if (measured := shown.scores.part(check.record)) is not None:
            yield from check.show(measured, shown)
        elif not any(key.is_required() for key in check.record.model_fields.values()):
            yield from check.show(check.record(), shown)


def _notes_on_rows(scores: DatasetScores) -> list[str]:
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
        if system.revision:
            yield f"Model revision: {system.revision}"
        if system.setup:
            yield f"Asked with {setup_text(system.setup)}"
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
                Entry(form(f.value) + ("*" if f.named else ""), style="strong" if f.named else "")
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
