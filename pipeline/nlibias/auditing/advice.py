"""Faults of long texts and of a system that leans one way, each with the option to try."""

from collections.abc import Iterator

import pandas as pd

from nlibias.auditing.cells import pooled
from nlibias.auditing.findings import WARNING, Finding, Recorded, errs, is_below
from nlibias.core.labels import BINARY, ENTAILMENT
from nlibias.core.words import rough_sentences
from nlibias.data.copy_edits import COPIED
from nlibias.reporting.style import percent
from nlibias.scoring.estimates import MIN_ROWS, counted

NEARLY_ALL = 0.85
OTHER_PROMPT = "another --prompt, if it is a judge"
_SAMPLE = 500
_OFTEN = 0.25  # of the texts
_RANKS_WELL = 0.7  # an AUC


def text_shapes(frame: pd.DataFrame) -> dict[str, float]:
    """The share of premises, and of hypotheses, that have several sentences."""
    sample = frame[["premise", "hypothesis"]].iloc[:: max(1, len(frame) // _SAMPLE)]
    several = sample.map(lambda text: len(rough_sentences(text)) > 1).mean()
    return {f"long_{side}": float(several[side]) for side in several.index}


def options_for(scores: Recorded, setup: Recorded, *sides: str) -> list[str]:
    """The ways to split those texts that suit the data, and are not in use."""
    names = {"premise": "evidence", "hypothesis": "claims"}
    suited = (names[side] for side in sides if scores["texts"][f"long_{side}"] >= _OFTEN)
    return [f"--{name} sentences" for name in suited if name not in setup]


def try_these(options: list[str]) -> str:
    return f" Try {' or '.join(options)}." if options else ""


def remedy(scores: Recorded, setup: Recorded, *, rejects: bool) -> str:
    sides = ("premise", "hypothesis") if rejects else ("hypothesis", "premise")
    options = options_for(scores, setup, *sides)
    if rejects and (lower := scores.get("edits", {}).get(COPIED, {}).get("threshold")):
        options.append(f"a lower --threshold, such as {lower:g}")
    elif (scores["auc"] or 0) >= _RANKS_WELL:
        options.append(
            f"a {'lower' if rejects else 'higher'} --threshold (its AUC is {scores['auc']:.2f})"
        )
    return try_these(options or [OTHER_PROMPT])


def about_leaning(scores: Recorded, setup: Recorded, name: str = "It") -> Iterator[Finding]:
    """On labelled pairs. A system that gives one answer to true and false claims alike."""
    true, false = (pooled(scores["overlap"], label) for label in BINARY)
    for wrong, right, rejects in ((true, false, True), (false, true, False)):
        if counted(wrong) < MIN_ROWS or 1 - (wrong["accuracy"] or 0) < NEARLY_ALL:
            continue
        if right["accuracy"] is not None and right["accuracy"] < NEARLY_ALL:
            continue  # its labels may be the wrong way round, which is said elsewhere
        verb, kind = ("rejects", "true") if rejects else ("accepts", "false")
        rate = percent(1 - (wrong["accuracy"] or 0), 0)
        text = f"{name} {verb} nearly everything, even {rate}% of the {wrong['n']:,} {kind} claims."
        yield Finding(WARNING, text + remedy(scores, setup, rejects=rejects))


def shortest_and_longest(cells: Recorded) -> list[tuple[str, Recorded]]:
    """Of the lengths that have enough rows, each with its cell; or else nothing."""
    bands = [(name, cell) for name, cell in cells.items() if counted(cell) >= MIN_ROWS]
    return [(name.replace("-", "–"), cell) for name, cell in bands[:1] + bands[-1:]]


def about_lengths(scores: Recorded, setup: Recorded) -> Iterator[Finding]:
    for label in BINARY:
        bands = shortest_and_longest({name: row[label] for name, row in scores["lengths"].items()})
        if bands and is_below(bands[1][1], bands[0][1]):
            (short, easy), (long, hard) = bands
            wrong = errs(label, hard, f"in those of {long} words")
            text = (
                f"It is weaker on long premises: it {wrong}, "
                f"against {percent(1 - easy['accuracy'], 0)}% in those of {short}."
            )
            options = ["--evidence sentences"] * (label == ENTAILMENT and "evidence" not in setup)
            yield Finding(WARNING, text + try_these(options))


def has_lengths(scores: Recorded) -> bool:
    """Whether any premise is long enough for a table by length to add something."""
    _, *longer = scores["lengths"].values()
    return any(row[label]["n"] for row in longer for label in BINARY)
