"""Pairs without labels: what a system accepts, where systems disagree, and what to label first."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nlibias.auditing.advice import NEARLY_ALL, remedy, shortest_and_longest
from nlibias.auditing.findings import (
    RANGES,
    RESULT,
    Finding,
    Recorded,
    accuracy_text,
    is_below,
    rows_text,
)
from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT
from nlibias.reporting.style import percent
from nlibias.scoring import slices
from nlibias.scoring.answers import from_labels, support_of
from nlibias.scoring.estimates import MIN_ROWS, Key, counted
from nlibias.scoring.scorer import Rules, score
from nlibias.scoring.slices import BIN, BINARY_ACCURACY, HIGH_BINS, LENGTH, LOW_BINS, PART

TO_LABEL = 100
_ENDS = {"low": LOW_BINS, "high": HIGH_BINS}


def accepts(answers: pd.DataFrame) -> pd.Series:
    return answers["prediction"] == ENTAILMENT


def shares_where(frame: pd.DataFrame, holds: pd.Series) -> dict[str, Any]:
    """Of the rows where something holds: in all, by overlap, at its two ends and by length.

    Each is the accuracy of saying so where all is true.
    """
    measures = (BINARY_ACCURACY,)
    wanted = [
        slices.whole(frame, *measures),
        *slices.bins(frame, measures),
        *slices.lengths(frame, measures),
        *(
            slices.part(end, frame["bin"].isin(bins).to_numpy(), *measures)
            for end, bins in _ENDS.items()
        ),
    ]
    said = from_labels(np.where(holds, ENTAILMENT, NON_ENTAILMENT))
    [table] = score(frame[["premise"]].assign(label=ENTAILMENT), [said], wanted, Rules())
    parts = {
        title: {key.name: found.as_accuracy() for key, found in table.items() if key.by == by}
        for title, by in (("overlap", BIN), ("lengths", LENGTH), ("ends", PART))
    }
    return {"all": table[Key(BINARY_ACCURACY)].as_accuracy(), **parts}


def disagreement(frame: pd.DataFrame, first: pd.DataFrame, second: pd.DataFrame) -> dict[str, Any]:
    """On the rows that both answered; empty if there are none."""
    both = first["prediction"].notna() & second["prediction"].notna()
    if not both.any():
        return {}
    ours, theirs = accepts(first)[both], accepts(second)[both]
    alone = {"only_first": int((ours & ~theirs).sum()), "only_second": int((theirs & ~ours).sum())}
    return {**shares_where(frame[both], ours != theirs), **alone}


def to_label(frame: pd.DataFrame, answers: Sequence[pd.DataFrame]) -> pd.Series:
    """The distinct pairs whose labels would tell most, in order, each with its reason.

    The reasons take turns. `answers` begins with the first system's.
    """
    frame = frame[answers[0]["prediction"].notna() & ~frame.duplicated(["premise", "hypothesis"])]
    answers = [each.loc[frame.index] for each in answers]
    accepted, overlap = accepts(answers[0]), frame["overlap"]
    differing: pd.Series = sum(
        (accepts(each) != accepted) & each["prediction"].notna() for each in answers
    )
    queues = {"the systems disagree": differing[differing > 0]}
    if (support := support_of(answers[0])) is not None:
        # So many rows from the place where its accepted rows begin, on either side of it.
        places = pd.Series(support, frame.index).rank(method="first") - (~accepted).sum()
        queues["it is least sure"] = -(places - 0.5).abs()
    queues["rejected, though in the premise's words"] = overlap[
        ~accepted & frame["bin"].isin(HIGH_BINS)
    ]
    queues["accepted, though in other words"] = -overlap[accepted & frame["bin"].isin(LOW_BINS)]
    turns = pd.concat(
        pd.DataFrame(
            {"turn": queue.nlargest(TO_LABEL).rank(method="first", ascending=False), "why": why}
        )
        for why, queue in queues.items()
    ).sort_values("turn", kind="stable")
    return turns["why"][~turns.index.duplicated()].head(TO_LABEL)


def about_logs(scores: Recorded, setup: Recorded) -> Iterator[Finding]:
    """Without labels no rate is a fault: the claims may all be true, or all false."""
    found = scores["accepted"]
    rate = found["all"]
    text = f"It accepts {accuracy_text(rate)} of {rows_text(scores)}, which have no gold labels."
    if rate["n"] >= MIN_ROWS and max(rate["accuracy"], 1 - rate["accuracy"]) >= NEARLY_ALL:
        rejects = rate["accuracy"] < 0.5
        text += f" So it {'rejects' if rejects else 'accepts'} nearly everything."
        if rejects or "edits" not in scores:  # false edits show whether it is right to accept
            text += f" Is that more than you expect?{remedy(scores, setup, rejects=rejects)}"
    yield Finding(RESULT, text)
    low, high = (found["ends"][end] for end in _ENDS)
    ends = [(f"with {RANGES[LOW_BINS]}", low, f"with {RANGES[HIGH_BINS]}", high)]
    if bands := shortest_and_longest(found["lengths"]):
        (short, first), (long, last) = bands
        ends.append((f"with premises of {short} words", first, f"with {long}", last))
    for here, one, there, other in ends:
        if is_below(one, other) or is_below(other, one):
            text = f"It accepts {accuracy_text(one)} {here}, and {accuracy_text(other)} {there}."
            yield Finding(RESULT, f"{text} Such claims may also differ in how often they are true.")


def about_disagreement(name: str, first: str, found: Recorded) -> Finding:
    if not found:
        return Finding(RESULT, f"{name} and {first} answered no row in common.")
    text = (
        f"{name} disagrees with {first} on {accuracy_text(found['all'])} of the pairs. "
        f"It alone accepts {found['only_second']:,}, and it alone rejects {found['only_first']:,}."
    )
    large = {key: cell for key, cell in found["overlap"].items() if counted(cell) >= MIN_ROWS}
    if len(large) > 1 and found["all"]["accuracy"]:
        most = max(large, key=lambda key: large[key]["accuracy"])
        text += f" They differ most in bin {most}: {percent(large[most]['accuracy'], 0)}%."
    return Finding(RESULT, text)
