"""What `nlibias compare` prints, and its table."""

from collections.abc import Iterator

import pandas as pd

from nlibias.render.document import Document
from nlibias.render.table import Row, Table
from nlibias.render.terminal import to_terminal
from nlibias.runtime.errors import quantity
from nlibias.study.evaluation.comparison import Difference, Side, is_unchanged
from nlibias.study.params.data_kinds import REAL
from nlibias.study.report.contents import spreadsheet
from nlibias.study.report.score_text import (
    ABOUT_MARKS,
    about_covers,
    direction,
    marked,
    with_interval,
)
from nlibias.study.scores.results import Arm

Compared = dict[tuple[Arm, Arm], list[Difference]]


def comparison_lines(first: Side, second: Side, compared: Compared) -> Iterator[str]:
    yield f"A is {first.name}, and B is {second.name}. Scores are percentages."
    if kinds := {side.settings.data_kind for side in (first, second)} - {REAL}:
        yield f"These are results on {' and '.join(sorted(kinds))} data."
    same = [(a, b) for (a, b), changes in compared.items() if a == b and is_unchanged(changes)]
    shown = {arms: changes for arms, changes in compared.items() if arms not in same}
    for arms, changes in shown.items():
        seeds = (first.results.seeds[arms[0]], second.results.seeds[arms[1]])
        sides = (f"{arm} ({quantity(n, 'seed')})" for arm, n in zip(arms, seeds, strict=True))
        yield "\n" + " → ".join(sides)
        table = Table("", ["score", "A", "B", "B − A [95% interval]", ""], prose=(4,))
        for change in changes:
            scores = [marked(change.first), marked(change.second), with_interval(change.gap)]
            marks = direction(change.gap) + ("" if change.is_paired else " unpaired")
            table.rows.append(Row([change.score, *scores, marks.strip()]))
        yield from to_terminal(Document([table])).splitlines()
    yield ""
    if same:
        yield f"Unchanged: {', '.join(str(arm) for arm, _ in same)}."
    for side, used in ((first, {a for a, _ in compared}), (second, {b for _, b in compared})):
        alone = [str(arm) for arm in side.arms if arm not in used]
        if alone and not (first.method or second.method):
            yield f"Only in {side.name}: {', '.join(alone)}."
    if every := [change for changes in shown.values() for change in changes]:
        yield f"{ABOUT_MARKS} Each has one chance in 20 of doing so by luck."
        yield about_covers({change.gap.covers for change in every})
    if not all(change.is_paired for change in every):
        yield "Unpaired: that test set is not known to have the same rows on both sides."


def comparison_csv(first: Side, second: Side, compared: Compared) -> str:
    lines = [
        {"data_a": first.settings.data_kind, "data_b": second.settings.data_kind}
        | {"backbone_a": one.backbone, "method_a": one.method}
        | {"backbone_b": other.backbone, "method_b": other.method}
        | {"score": change.score, "a": change.first.mean, "b": change.second.mean}
        | dict(zip(("difference", "low", "high", "covers"), change.gap, strict=True))
        | {"paired": change.is_paired}
        for (one, other), changes in compared.items()
        for change in changes
    ]
    table = pd.DataFrame(lines).map(spreadsheet)
    return table.to_csv(index=False, float_format="%.6g", lineterminator="\n")
