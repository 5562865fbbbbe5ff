"""Several systems side by side: one table for each test set, from which to choose one."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from nlibias.auditing.cells import pooled
from nlibias.auditing.copies import FEWEST_COPIES, is_fault, judged_cell
from nlibias.auditing.findings import DIRECTIONS, Finding, Recorded
from nlibias.auditing.subjects import Subject
from nlibias.data.copy_edits import ALONE
from nlibias.reporting.style import NO_VALUE, percent, points
from nlibias.scoring.estimates import MIN_ROWS, counted

NAMED = "*"
_LEGEND = {
    "biases": "A bias is the points of accuracy lost where the shortcut misleads.",
    "edits": "An edit's column is the percent wrong.",
}


def choice_row(subject: Subject, scores: Recorded, findings: Iterable[Finding]) -> dict[str, Any]:
    named = {finding.bias for finding in findings}
    edits = {name: found for name, found in scores.get("edits", {}).items() if name != ALONE}
    cells = {name: judged_cell(each) for name, each in edits.items()}
    return {
        "name": subject.name,
        "top_1": scores["classes"]["top_1"]["accuracy"] if "classes" in scores else None,
        **{key: scores[key] for key in ("accuracy", "balanced_accuracy", "auc", "missing")},
        "accuracy_binary": scores["accuracy_binary"],
        "three_way": scores["three_way"],
        "worst_cell": (scores["worst_cell"] or {}).get("accuracy"),
        "accepted": scores["accepted"]["all"]["accuracy"] if "accepted" in scores else None,
        "biases": {
            bias: {"value": gap, "named": bias in named} for bias, gap in _gaps(scores).items()
        },
        "edits": {
            name: {"value": 1 - cell["accuracy"], "named": is_fault(name, edits[name])}
            for name, cell in cells.items()
            if cell["n"] >= FEWEST_COPIES
        },
        "pairs_per_second": subject.pairs_per_second,
        "parameters": subject.parameters,
    }


def _gaps(scores: Recorded) -> dict[str, float]:
    """Of each bias that there are enough rows to measure."""
    if "twins" in scores:
        found = {bias: each["difference"] for bias, each in scores["twins"]["biases"].items()}
        return {bias: gap["value"] for bias, gap in found.items() if gap["low"] is not None}
    if "classes" in scores:
        named, unnamed = (scores["classes"]["wrong_wins"][side] for side in ("named", "unnamed"))
        return (
            {"overlap": named["accuracy"] - unnamed["accuracy"]}
            if named["n"] and unnamed["n"]
            else {}
        )
    if "controls" not in scores:
        return {}
    sides: dict[str, Any] = {
        bias: [pooled(scores["overlap"], label, bins) for bins in (misleading, helping)]
        for label, (misleading, helping, bias) in reversed(DIRECTIONS.items())
    }
    sides["negation"] = [scores["controls"]["negation"][side] for side in ("hard", "reference")]
    return {
        bias: easy["accuracy"] - hard["accuracy"]
        for bias, (hard, easy) in sides.items()
        if min(counted(hard), counted(easy)) >= MIN_ROWS
    }


def legend(choice: Recorded) -> str:
    """For the columns that these tables have."""
    rows = [row for each in choice.values() for row in each]
    said = [text for part, text in _LEGEND.items() if any(row[part] for row in rows)]
    return " ".join([*said, f"{NAMED} marks a clear fault."]) if said else ""


def choice_table(rows: Sequence[Recorded]) -> list[list[str]]:
    """The heading, and a row for each system. A column that none of them has is left out."""

    def each(key: str, shown: Callable[[Any], str] = percent) -> list[str]:
        return [NO_VALUE if row[key] is None else shown(row[key]) for row in rows]

    # Accuracy on three labels and on two cannot be compared.
    is_three_way = all(row["three_way"] for row in rows)
    columns = {
        "System": each("name", str),
        "Top-1": each("top_1"),
        "Accuracy": each("accuracy" if is_three_way else "accuracy_binary"),
        "Balanced": each("balanced_accuracy"),
        "AUC": each("auc", "{:.3f}".format),
        "Worst cell": each("worst_cell"),
        "Accepts": each("accepted"),
    }
    if rows[0]["top_1"] is not None:  # a winner needs no threshold, on which these depend
        columns = {title: columns[title] for title in ("System", "Top-1", "AUC")}
    for part, shown in (("biases", points), ("edits", lambda value: percent(value, 0))):
        for name in dict.fromkeys(name for row in rows for name in row[part]):
            found = (row[part].get(name) for row in rows)
            cells = [shown(f["value"]) + NAMED * f["named"] if f else NO_VALUE for f in found]
            columns[name.capitalize()] = cells
    columns["Missing"] = each("missing", lambda n: f"{n:,}" if n else NO_VALUE)
    columns["Pairs/s"] = each("pairs_per_second", lambda n: f"{n:,.{int(n < 10)}f}")
    columns["Size"] = each("parameters", lambda n: f"{n / 1e6:,.{int(n < 1e7)}f}M")
    filled = [[title, *cells] for title, cells in columns.items() if set(cells) != {NO_VALUE}]
    return [list(row) for row in zip(*filled, strict=True)]
