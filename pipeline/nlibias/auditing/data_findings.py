"""What there is to say about the data itself, and about rows that were not scored as they are."""

from collections.abc import Iterator

from nlibias.auditing.findings import (
    BIAS,
    RESULT,
    WARNING,
    Finding,
    Recorded,
    accuracy_text,
    is_below,
    not_checked,
)
from nlibias.auditing.giveaways import MIN_ROWS_PER_LABEL
from nlibias.reporting.style import percent
from nlibias.scoring.estimates import MIN_UNITS

_CLUES = {"overlap": "Word overlap", "hypothesis": "The hypothesis"}
_NEAR_CHANCE = 0.6


def warnings(scores: Recorded, *, has_system: bool) -> Iterator[Finding]:
    """What a reader must know before trusting the numbers."""
    if scores["rule_generated"]:
        yield Finding(
            WARNING,
            "These pairs and their labels are rule-generated from templates. They show where a "
            "model fails, not how often it will fail on your data: add --data for that.",
        )
    if not scores["labelled"] and not has_system:
        yield Finding(
            WARNING, "The pairs have no gold labels, so they were counted but not scored."
        )
    yield from missing(scores)
    if cut := scores.get("hypotheses_cut"):
        yield Finding(WARNING, f"Hypotheses too long for the model, and cut: {cut:,}.")


def missing(scores: Recorded, other: str | None = None) -> Iterator[Finding]:
    """Of the first system, or of that `other` one."""
    if not scores["missing"]:
        return
    text = f"Rows for which {other} has no prediction: {scores['missing']:,}."
    if other is None:
        text = (
            f"Rows with no prediction, which the scores leave out: {scores['missing']:,}. "
            f"The first is {scores['first_missing']}."
        )
    if unreadable := scores.get("unreadable"):
        shown = "; ".join(f"{each['reply']!r} ({each['place']})" for each in unreadable["examples"])
        text += f" Replies that held no answer: {unreadable['rows']:,}, such as {shown}."
    yield Finding(WARNING, text)


def notes(scores: Recorded) -> list[str]:
    """How the rows were read and measured."""
    counts = {f"Rows left out ({why})": n for why, n in scores["dropped"].items()}
    counts.pop("Rows left out (no prediction)", None)
    documents = scores["documents"]
    counts[f"Documents ({documents['rule']})"] = documents["rows"]
    counts["Premises too long for the model, scored by their window with most support"] = (
        scores.get("windowed")
    )
    return [*scores["notes"], *(f"{what}: {n:,}." for what, n in counts.items() if n)]


def about_data(scores: Recorded) -> Iterator[Finding]:
    """The shortcuts that a model could learn from these pairs."""
    if "probes" in scores:
        yield _shares(scores["probes"]["entailed"])
        yield from _giveaways(scores["probes"])
    repeated, conflicts = map(scores["duplicates"].get, ("repeated_rows", "conflicting_pairs"))
    yield Finding(
        WARNING if conflicts else RESULT,
        f"Of {scores['rows']:,} rows, {repeated:,} repeat an earlier pair. "
        f"Pairs with conflicting labels: {conflicts:,}.",
    )


def _shares(entailed: Recorded) -> Finding:
    low, high = entailed["low"], entailed["high"]
    if not (low and high):
        return Finding(
            RESULT, "Too few different pairs have low overlap, or high, to compare the two."
        )
    text = (
        f"{accuracy_text(low)} of the pairs under 40% word overlap are entailments, and "
        f"{accuracy_text(high)} of those with 80% or more."
    )
    if is_below(low, high) or is_below(high, low):
        return Finding(BIAS, f"Overlap bias in the labels: {text}", "overlap")
    return Finding(RESULT, text)


def _giveaways(giveaways: Recorded) -> Iterator[Finding]:
    for bias, clue in _CLUES.items():
        if found := giveaways.get(f"{bias}_only"):
            text = f"balanced accuracy {accuracy_text(found, 1)}, where guessing gives 50%."
            if found["low"] > 0.5:
                yield Finding(BIAS, f"{clue} alone predicts entailment: {text}", bias)
            else:
                verdict = "does not" if found["high"] < _NEAR_CHANCE else "is not shown to"
                yield Finding(RESULT, f"{clue} alone {verdict} predict entailment: {text}")
        else:
            yield not_checked(
                f"Whether {clue.lower()} alone predicts entailment",
                f"each label needs {MIN_ROWS_PER_LABEL} pairs, with {MIN_UNITS} different premises "
                "and as many hypotheses, and some of them must share no text with the rest",
            )
    for label, words in giveaways["words"].items():
        if words:
            listed = ", ".join(f"“{w['word'][:40]}” ({percent(w['share'], 0)}%)" for w in words[:4])
            base = percent(words[0]["base"], 0)
            text = f"Words that give away {label} ({base}% of all pairs): {listed}."
            yield Finding(BIAS, text, "hypothesis")
