"""A system on sentences copied from the user's premises, and on edits of those copies.

Each edit is paired with its copy, so a difference between them is caused by the edit.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nlibias.auditing.advice import OTHER_PROMPT, try_these
from nlibias.auditing.findings import (
    BIAS,
    BIAS_LEVEL,
    BIAS_NAMES,
    RESULT,
    WARNING,
    Finding,
    Recorded,
    share_text,
)
from nlibias.core.labels import ENTAILMENT
from nlibias.data.copy_edits import ALONE, COPIED, EDITS
from nlibias.reporting.style import percent
from nlibias.scoring.estimates import MIN_ROWS, accuracy_of
from nlibias.scoring.marks import is_entailed, mark
from nlibias.scoring.sign_test import sign_test

# A fault is named if its whole interval is over this, since a rule can misread a sentence.
TOLERATED = 0.1
FEWEST_COPIES = MIN_ROWS // 2  # that can show a fault; a pass needs MIN_ROWS
EXAMPLES = 3
_LOWEST_THRESHOLD = 0.05  # under it, a model is sure of its rejections
DESCRIPTIONS = {
    COPIED: "copied word for word",
    ALONE: "set against itself alone",
    "clause": "given an irrelevant clause",
    "reworded": "reworded",
    "negated": "negated",
    "number": "given another number",
    "role": "given exchanged roles",
}
_SKILLS = {"number": "numbers", "role": "roles"}


def edit_scores(rows: pd.DataFrame, answers: pd.DataFrame) -> dict[str, Any]:
    """For each edit: `right`, of all its pairs; and of those whose copy was accepted, the share
    that is right (`paired`) and that is now rejected (`flipped`)."""
    known = answers["prediction"].notna()
    rows = rows[known].assign(right=mark(rows[known], answers[known]).correct_binary)
    copies = rows[rows["edit"] == COPIED].set_index("copy")
    found = {}
    for name in DESCRIPTIONS:
        own = rows[(rows["edit"] == name) & rows["copy"].isin(copies.index)]
        if own.empty:
            continue
        right, accepted = own["right"].to_numpy(bool), copies["right"][own["copy"]].to_numpy(bool)
        is_plain = name in (COPIED, ALONE)
        wrong = own[~right if is_plain else ~right & accepted].head(EXAMPLES)
        found[name] = {
            "label": own["label"].iloc[0],
            "right": accuracy_of(int(right.sum()), len(own)),
            "examples": [
                {"copy": copies["hypothesis"][number], "edited": text}
                for number, text in zip(wrong["copy"], wrong["hypothesis"], strict=True)
            ],
        }
        if name != COPIED:
            kept, n = int(right[accepted].sum()), int(accepted.sum())
            flips = n - kept if found[name]["label"] == ENTAILMENT else kept
            found[name] |= {"paired": accuracy_of(kept, n), "flipped": accuracy_of(flips, n)}
        if name != COPIED and found[name]["label"] == ENTAILMENT:
            lost = (accepted.astype(int) - right) * (-1 if name == ALONE else 1)
            found[name]["p"] = sign_test(lost, np.arange(len(own)))
    if COPIED in found and (threshold := _better_threshold(rows, answers[known])):
        found[COPIED]["threshold"] = threshold
    return found


def _better_threshold(rows: pd.DataFrame, answers: pd.DataFrame) -> float | None:
    """Return a threshold that would accept the copies and still reject their false edits."""
    support, copied = answers.get("p_entailment"), rows["edit"] == COPIED
    false = ~is_entailed(rows)
    if (
        support is None
        or false.sum() < FEWEST_COPIES
        or rows["right"][copied].mean() > 1 - TOLERATED
    ):
        return None
    threshold = math.floor(100 * support[copied].quantile(TOLERATED, "lower")) / 100
    helps = threshold >= _LOWEST_THRESHOLD and (support[false] >= threshold).mean() <= 2 * TOLERATED
    return threshold if helps else None


def errors(cell: Recorded) -> str:
    return share_text(1 - cell["accuracy"], 1 - cell["high"], 1 - cell["low"])


def judged_cell(found: Recorded) -> Recorded:
    """An edit counts on the copies that were accepted, and the copies themselves on all."""
    return found.get("paired", found["right"])


def is_fault(name: str, found: Recorded) -> bool:
    """An edit that keeps the label must also lose clearly more copies than it wins."""
    cell = judged_cell(found)
    is_clear = cell["n"] >= FEWEST_COPIES and 1 - cell["high"] > TOLERATED
    return name != ALONE and is_clear and found.get("p", 0) <= BIAS_LEVEL


def about_edits(scores: Recorded, setup: Recorded) -> Iterator[Finding]:
    edits = scores.get("edits", {})
    if COPIED not in edits:
        needs = "a model or a function, and premises with plain, whole sentences"
        yield Finding(RESULT, f"It was not tested on edits of these texts. That takes {needs}.")
        return
    faults = [name for name in edits if is_fault(name, edits[name])]
    if COPIED in faults:
        yield _copied(edits, setup)
    for name in filter(faults.__contains__, EDITS):
        cell, is_true = edits[name]["paired"], edits[name]["label"] == ENTAILMENT
        text = (
            f"of {cell['n']} copied sentences that it accepts, it "
            f"{'rejects' if is_true else 'still accepts'} {errors(cell)} once they are "
            f"{DESCRIPTIONS[name]} by a rule."
        )
        if name == "reworded":
            yield Finding(
                BIAS, f"{BIAS_NAMES['reverse'].capitalize()}: {text}", "reverse", edit=name
            )
        else:
            yield Finding(WARNING, text.capitalize(), skill=_SKILLS.get(name), edit=name)
    sizes = {
        name: judged_cell(edits[name])["n"] if name in edits else 0 for name in (COPIED, *EDITS)
    }
    others = [name for name in sizes if name not in faults]
    if passed := [name for name in others if sizes[name] >= MIN_ROWS]:
        yield Finding(RESULT, f"No clear fault on these rule-generated edits: {', '.join(passed)}.")
    if few := [f"{name} ({sizes[name]})" for name in others if name not in passed]:
        text = f"Too few accepted copies could be edited to judge: {', '.join(few)}."
        yield Finding(RESULT, f"{text} Each needs {MIN_ROWS}.")


def _copied(edits: Recorded, setup: Recorded) -> Finding:
    cell = edits[COPIED]["right"]
    text = f"It rejects {errors(cell)} of {cell['n']} sentences copied from their own premises."
    if (alone := edits.get(ALONE)) and alone["p"] <= BIAS_LEVEL:
        text += (
            f" With the sentence alone as the premise it rejects "
            f"{percent(1 - alone['right']['accuracy'], 0)}%, so the rest of the text is the cause."
        )
        text += try_these(["--evidence sentences"] * ("evidence" not in setup))
    else:
        lower = edits[COPIED].get("threshold")
        text += try_these([f"a lower --threshold, such as {lower:g}" if lower else OTHER_PROMPT])
    return Finding(WARNING, text, edit=COPIED)
