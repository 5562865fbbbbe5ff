"""What a repair's record shows, in sentences and for a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from nlibias.core.labels import BINARY, ENTAILMENT, NON_ENTAILMENT
from nlibias.repairing.before_after import (
    ALL_PAIRS,
    BETTER,
    FEW,
    SAME,
    SYSTEMS,
    THRESHOLD,
    UNCLEAR,
    WORSE,
)
from nlibias.repairing.shown_sets import HELD_OUT
from nlibias.reporting.style import NO_VALUE, percent, points
from nlibias.reporting.terminal import wrapped
from nlibias.scoring.estimates import MIN_ROWS, MIN_UNITS

_ADVICE = {
    BETTER: "",
    WORSE: "Keep the original.",
    THRESHOLD: "`nlibias calibrate` can give that with no new weights.",
    UNCLEAR: "More pairs would tell.",
    SAME: "These pairs give no reason to replace the original.",
    FEW: f"It takes {MIN_ROWS} pairs of each label, from {MIN_UNITS} premises or more.",
}


def area(value: float | None) -> str:
    return NO_VALUE if value is None else f"{value:.3f}"


def _worst(candidate: Mapping[str, Any]) -> str:
    cell = candidate["worst_cell"]
    return f"{percent(cell['accuracy'])}% of {cell['n']} ({cell['label']} in bin {cell['bin']})"


def _chosen(record: Mapping[str, Any]) -> Mapping[str, Any]:
    return next(each for each in record["candidates"] if each["name"] == record["chosen"])


def _verdicts(sets: Mapping[str, Any]) -> Iterator[str]:
    """On each test set; without one, on the pairs that chose the weights."""
    tests = {name: found for name, found in sets.items() if found["role"] == "test"}
    for name, found in (tests or {HELD_OUT: sets[HELD_OUT]}).items():
        verdict = found["slices"][ALL_PAIRS]["verdict"]
        where = f"{name}{' (generated)' * found['generated']}" if tests else "the held-out pairs"
        yield f"Verdict on {where}: {verdict}. {_ADVICE[verdict]}".rstrip()


def headlines(record: Mapping[str, Any]) -> Iterator[str]:
    original, after = record["candidates"][0], _chosen(record)
    yield from _verdicts(record["sets"])
    yield (
        f"On the held-out pairs, the worst cell went from {_worst(original)} to {_worst(after)}. "
        f"Calibration alone gives {_worst(record['calibration'])}."
    )
    yield (
        f"Accuracy there went from {percent(original['accuracy'])}% to "
        f"{percent(after['accuracy'])}%. "
        f"It was allowed to fall by {percent(record['budget'])} points."
    )
    if kept := after["keep"]:
        text = (
            f"Of {kept['n']:,} pairs to keep, {kept['changed']:,} have a new answer, "
            f"{kept['sure_changed']:,} of them among the {kept['sure']:,} that were sure."
        )
        if kept["accuracy"] is not None:
            was, now = percent(original["keep"]["accuracy"]), percent(kept["accuracy"])
            text += f" Their accuracy went from {was}% to {now}%."
        yield text


def about(name: str, part: Mapping[str, Any]) -> str | None:
    """What changed in one slice, and how much of that a threshold would have given."""
    if part["verdict"] in (FEW, SAME):
        return None
    before, after = part["before"], part["after"]
    moved = {label: f"{percent(before[label])}% to {percent(after[label])}%" for label in BINARY}
    areas = f"{area(before['auc'])} to {area(after['auc'])}"
    text = (
        f"{name[0].upper()}{name[1:]}: true claims accepted went from {moved[ENTAILMENT]}, and "
        f"false claims rejected from {moved[NON_ENTAILMENT]}. "
    )
    if part["verdict"] == THRESHOLD:
        return f"{text}This is only a moved threshold: the AUC has hardly changed ({areas})."
    if part["verdict"] == UNCLEAR:
        return f"{text}This may be only a moved threshold: the AUC's change ({areas}) is not clear."
    beyond = points(after[ENTAILMENT] - part["entailment_by_threshold"])
    return (
        f"{text}The model ranks these pairs {'better' if part['verdict'] == BETTER else 'worse'} "
        f"(AUC {areas}). Against a threshold alone, it accepts {beyond} points of true claims."
    )


def newly(part: Mapping[str, Any]) -> str:
    wrong, alone = part["wrong_claims"], part["wrong_claims_by_calibration"]
    return (
        f"Of {wrong['n']:,} false claims, it newly accepts {wrong['newly_accepted']:,} and newly "
        f"rejects {wrong['newly_rejected']:,}. Calibration alone newly accepts "
        f"{alone['newly_accepted']:,}."
    )


def _table(parts: Mapping[str, Any]) -> Iterator[str]:
    three = "before calib.  after"
    yield f"  {'':<19}{'true claims accepted':>22}{'false ones rejected':>22}{'AUC':>14}"
    yield f"  {'':<19}{three:>22}{three:>22}{'before after':>14}"
    for name, part in parts.items():
        sides = ("".join(f"{percent(part[s][label]):>7}" for s in SYSTEMS) for label in BINARY)
        areas = f"{area(part['before']['auc']):>8}{area(part['after']['auc']):>6}"
        yield f"  {name:<19} {' '.join(sides)}{areas}  {part['verdict']}"


def _refusal(record: Mapping[str, Any]) -> Iterator[str]:
    yield "Nothing beats the original on the held-out pairs, so no model was written."
    for each in record["candidates"]:
        scores = f"accuracy {percent(each['accuracy'])}%, worst cell {_worst(each)}"
        yield wrapped("- ", "; ".join(filter(None, [f"{each['name']}: {scores}", each["refused"]])))
    yield "Try more data, a larger --budget, other --steps, or `nlibias calibrate`."


def summary(record: Mapping[str, Any]) -> str:
    if record["chosen"] is None:
        lines = list(_refusal(record))
    else:
        lines = [wrapped("- ", text) for text in headlines(record)]
        for name, found in record["sets"].items():
            title = f"{name}{' (generated)' * found['generated']}, in percent"
            lines += ["", wrapped("", title), *_table(found["slices"])]
            lines.append(wrapped("  ", newly(found["slices"][ALL_PAIRS])))
        lines.append("")
    return "\n".join([*lines, *(wrapped("Note: ", note) for note in record["notes"])]).rstrip()
