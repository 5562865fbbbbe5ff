"""What a system's scores on labelled pairs show. A bias is named only if intervals support it."""

from collections.abc import Iterator

from nlibias.auditing.cells import each_cell, pooled
from nlibias.auditing.findings import (
    BIAS,
    BIAS_NAMES,
    DIRECTIONS,
    RANGES,
    RESULT,
    WARNING,
    Finding,
    Recorded,
    accuracy_text,
    change_text,
    errs,
    is_below,
    not_checked,
    rows_text,
    share_text,
)
from nlibias.auditing.label_order import order_warning
from nlibias.reporting.style import percent
from nlibias.scoring.estimates import MIN_ROWS, MIN_UNITS, counted

_SETS = {
    "cwb_bal": "CWB Bal",
    "wob_bal": "WOB Bal",
    "cwb_stress": "Stress*",
    "wob_stress": "WOB Stress",
}
_CELLS_LEVEL = 0.005  # the most that two equally good systems are said to differ in some cell


def about_system(scores: Recorded) -> Iterator[Finding]:
    """What the predictions on one test set show as a whole."""
    if scores["collapsed"]:
        yield Finding(WARNING, "It gives the same label to every pair.")
    elif scores["rows"] >= MIN_ROWS and _below_chance(scores):
        yield Finding(WARNING, "It does worse than guessing. Check the order of the labels.")
    if "label_order" in scores:
        yield Finding(WARNING, order_warning(scores["label_order"]))
    yield _overall(scores)


def about_cells(scores: Recorded) -> Iterator[Finding]:
    """What the bins and groups show. Those of a generated set differ in more than their overlap,
    so they name no bias."""
    controls = scores.get("controls", {})
    for label in DIRECTIONS:
        yield from _direction(scores["overlap"], label, controls.get("overlap"))
    worst = scores["worst_cell"]
    if worst and worst["accuracy"] < 1 and sum(map(bool, scores["bins"].values())) > 1:
        where = {"none": "no", "full": "full"}.get(worst["bin"], f"{worst['bin']}%")
        wrong = errs(worst["label"], worst, f"with {where.replace('-', '–')} overlap")
        weaker = any(c["accuracy"] < worst["accuracy"] for c in each_cell(scores["overlap"]))
        among = f" of {MIN_ROWS} pairs or more" if weaker else ""
        yield Finding(RESULT, f"Weakest cell{among}: it {wrong}.")
    if controls:
        yield from _negation(controls["negation"], scores["three_way"])
        if lacking := [name for key, name in _SETS.items() if key not in scores["sets"]]:
            needs = "Bal takes hundreds of suitable pairs, and Stress a model and 1,000 pairs"
            yield not_checked(", ".join(lacking), needs)
    yield from _stress(scores.get("sets", {}))
    for column, groups in scores["groups"].items():
        cells = [cell for cell in each_cell(groups) if counted(cell) >= MIN_ROWS]
        weakest = min(cells, key=lambda cell: cell["accuracy"], default=None)
        if weakest and is_below(weakest, pooled(scores["overlap"], weakest["label"])):
            wrong = errs(weakest["label"], weakest, f"in {weakest['bin'][:80]!r}")
            yield Finding(RESULT, f"Weakest {column}: it {wrong}.")


def _below_chance(scores: Recorded) -> bool:
    high = scores["intervals"]["balanced_accuracy"]["high"]
    three_way = scores["three_way"] and scores["intervals"]["accuracy"]["high"] < 1 / 3
    return high is not None and (high < 0.5 or three_way)


def _overall(scores: Recorded) -> Finding:
    def with_interval(name: str) -> str:
        return share_text(scores[name], **scores["intervals"][name], digits=1)

    labels = "three" if scores["three_way"] else "two"
    text = f"Accuracy is {with_interval('accuracy')} on {rows_text(scores)}, {labels} labels."
    if scores["balanced_accuracy"] is not None:
        text += f" Balanced accuracy on two labels is {with_interval('balanced_accuracy')}."
    return Finding(RESULT, text)


def _direction(cells: Recorded, label: str, plain: Recorded | None) -> Iterator[Finding]:
    """`plain` has the cells without the rows that could pass another fault off as this one."""
    misleading, helping, bias = DIRECTIONS[label]
    hard, easy = pooled(cells, label, misleading), pooled(cells, label, helping)
    if counted(hard) < MIN_ROWS:
        yield Finding(
            RESULT,
            f"Too few {label}s have {RANGES[misleading]} to judge them ({counted(hard)} of "
            f"the {MIN_ROWS} distinct pairs needed).",
        )
        return
    wrong = errs(label, hard, f"with {RANGES[misleading]}")
    if counted(easy) < MIN_ROWS:
        reason = f"Too few have {RANGES[helping]} to tell whether overlap is the cause."
        yield Finding(RESULT, f"It {wrong}. {reason}")
        return
    against = f"against {percent(1 - (easy['accuracy'] or 0), 0)}% with {RANGES[helping]}"
    if plain is None:
        yield Finding(RESULT, f"It {wrong}, {against}. Those pairs test other skills, too.")
    elif not is_below(hard, easy):
        yield Finding(RESULT, f"It {wrong}, {against}. That is no clear sign of a shortcut.")
    elif is_below(pooled(plain, label, misleading), pooled(plain, label, helping)):
        yield Finding(BIAS, f"{BIAS_NAMES[bias].capitalize()}: it {wrong}, {against}.", bias)
    else:
        reason = "the hypotheses that have a negation word, or are in another script than most"
        yield Finding(RESULT, f"It {wrong}, {against}. Without {reason}, the gap is not clear.")


def _negation(found: Recorded, three_way: bool) -> Iterator[Finding]:
    if (rows := min(counted(found["hard"]), counted(found["reference"]))) < MIN_ROWS:
        yield not_checked(
            "A shortcut by negation words",
            f"it takes {MIN_ROWS} pairs that could mislead with an English negation word, and as "
            f"many like them without one. There are {rows}. No other language's words are known",
        )
    elif is_below(found["hard"], found["reference"]):
        pairs = "pairs that are not contradictions" if three_way else "entailments"
        yield Finding(
            BIAS,
            f"Negation bias: on {pairs} it is right on {accuracy_text(found['hard'])} when the "
            "hypothesis adds a word such as “no” or “never”, against "
            f"{percent(found['reference']['accuracy'], 0)}% at the same overlaps without one.",
            "negation",
        )


def _stress(sets: Recorded) -> Iterator[Finding]:
    for name, phrase in (
        ("cwb_stress", "and false is not true"),
        ("wob_stress", "and true is true"),
    ):
        found = sets.get(name, {}).get("difference")
        if found and found["high"] is not None and found["high"] < 0:
            yield Finding(
                RESULT,
                f"Adding a phrase such as “{phrase}”, which keeps the label, changes accuracy on "
                f"the pairs that it can mislead by {change_text(found)}.",
            )


def about_other(name: str, first: str, scores: Recorded) -> Iterator[Finding]:
    """A further system, against the first."""
    if scores["collapsed"]:
        yield Finding(WARNING, f"{name} gives the same label to every pair.")
    if "label_order" in scores:
        yield Finding(WARNING, f"{name}: {order_warning(scores['label_order'])}")
    difference = scores["difference"]
    overall = difference.get("accuracy")
    if not overall or overall["low"] is None:
        needs = f"That takes {MIN_ROWS} distinct pairs, from {MIN_UNITS} premises or more."
        yield Finding(WARNING, f"{name} and {first} share too few rows to be compared. {needs}")
        return
    verdict = "not clearly different in accuracy from"
    if overall["low"] > 0 or overall["high"] < 0:
        verdict = f"{'more' if overall['value'] > 0 else 'less'} accurate than"
    text = f"{name} is {verdict} {first}: {change_text(overall)}."
    cells = [cell for cell in each_cell(difference["overlap"]) if cell["low"] is not None]
    if clear := [cell for cell in cells if cell["p"] * len(cells) <= _CELLS_LEVEL]:
        largest = max(clear, key=lambda cell: abs(cell["value"]))
        where = f"{largest['label']}s in bin {largest['bin']}"
        text += f" It differs most on {where}: {change_text(largest)}."
    yield Finding(RESULT, text)
