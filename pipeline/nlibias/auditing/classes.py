"""A zero-shot classifier: which class wins, and whether its name in the text helps."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from nlibias.auditing.findings import (
    BIAS,
    BIAS_LEVEL,
    BIAS_NAMES,
    RESULT,
    Finding,
    Recorded,
    accuracy_text,
)
from nlibias.core.labels import ENTAILMENT
from nlibias.core.words import words
from nlibias.reading.classes import CLASS, GOLD_CLASS, TEXT_ROW
from nlibias.reporting.style import percent
from nlibias.scoring.answers import LOGIT, ranking
from nlibias.scoring.estimates import accuracy_of
from nlibias.scoring.sign_test import sign_test

_RIVALS_LEVEL = 0.05  # over all the comparisons of templates, or of systems
_MISTAKES_SHOWN, _SHOWN_CHARACTERS = 6, 300


def outcomes(frame: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """The pairs of the texts whose classes were all answered. In a tie no class `wins`."""
    is_whole = answers["prediction"].notna().groupby(frame[TEXT_ROW]).transform("all")
    frame, answers = frame[is_whole], answers[is_whole]
    support = answers[LOGIT] if LOGIT in answers else ranking(answers)
    return frame[[TEXT_ROW, CLASS, GOLD_CLASS, "premise"]].assign(
        is_gold=frame["label"] == ENTAILMENT,
        accepted=answers["prediction"] == ENTAILMENT,
        wins=support.groupby(frame[TEXT_ROW]).rank(method="max", ascending=False) == 1,
    )


def _rate(holds: pd.Series) -> Any:
    return accuracy_of(int(holds.sum()), len(holds))


def class_scores(frame: pd.DataFrame, answers: pd.DataFrame, template: str) -> dict[str, Any]:
    from scipy.stats import fisher_exact  # slow to import

    rows = outcomes(frame, answers)
    gold, wrong = rows[rows["is_gold"]], rows[~rows["is_gold"]]
    spaced = cache(_spaced)
    pairs = zip(wrong[CLASS], wrong["premise"], strict=True)
    named = np.array([spaced(name) in spaced(text) for name, text in pairs], dtype=bool)
    found: dict[str, Any] = {
        "template": template,
        "top_1": _rate(gold["wins"]),
        "ties": len(gold) - int(rows["wins"].sum()),
        "by_class": {
            name: _rate(own) for name, own in gold["wins"].groupby(gold[CLASS], sort=False)
        },
    }
    for outcome in ("wins", "accepted"):
        sides = wrong[outcome][named], wrong[outcome][~named]
        counts = [[int(side.sum()), int((~side).sum())] for side in sides]
        p = float(fisher_exact(counts, alternative="greater").pvalue)
        found[f"wrong_{outcome}"] = {"named": _rate(sides[0]), "unnamed": _rate(sides[1]), "p": p}
    won = wrong.assign(named=named)[wrong["wins"]].sort_values(
        "named", ascending=False, kind="stable"
    )
    found["mistakes"] = [
        {
            "text": row["premise"][:_SHOWN_CHARACTERS],
            "class": row[GOLD_CLASS],
            "won": row[CLASS],
            "named": row["named"],
        }
        for row in won.head(_MISTAKES_SHOWN).to_dict("records")
    ]
    return found


def _spaced(text: str) -> str:
    """Return the words between spaces. The signs in a name such as C++ or C# stay part of it."""
    spelled = re.sub(r"(?<=\w)[+#]+", lambda signs: signs[0].encode().hex(), text)
    return f" {' '.join(words(spelled))} "


def about_classes(scores: Recorded) -> Iterator[Finding]:
    top = scores["top_1"]
    if not top["n"]:
        yield Finding(RESULT, "No text has an answer for each class, so none has a winner.")
        return
    text = f"The right class wins for {accuracy_text(top, 1)} of {top['n']:,} texts."
    ties = f" A tie counts as wrong, and {scores['ties']:,} are ties." if scores["ties"] else ""
    yield Finding(RESULT, text + ties)
    wins, accepted = scores["wrong_wins"], scores["wrong_accepted"]
    if not wins["named"]["n"]:
        yield Finding(RESULT, "No text holds the name of a wrong class.")
        return

    def times(cell: Recorded) -> str:
        return f"{round(cell['n'] * (cell['accuracy'] or 0)):,} of {cell['n']:,}"

    text = (
        f"a wrong class whose name is in the text wins in {times(wins['named'])} cases, against "
        f"{times(wins['unnamed'])} for other wrong classes. It is accepted in "
        f"{times(accepted['named'])}, against {times(accepted['unnamed'])}."
    )
    if min(wins["p"], accepted["p"]) <= BIAS_LEVEL:
        yield Finding(BIAS, f"{BIAS_NAMES['overlap'].capitalize()}: {text}", "overlap")
    else:
        yield Finding(RESULT, f"No clear sign of a shortcut: {text}")


def about_rivals(rivals: Mapping[str, pd.DataFrame], kind: str) -> Iterator[Finding]:
    """From the `outcomes` of several templates or systems, on the texts that all of them have."""
    wins = {
        name: rows[rows["is_gold"]].set_index(TEXT_ROW)["wins"] for name, rows in rivals.items()
    }
    right = pd.DataFrame(wins).dropna().astype(int)
    if len(wins) < 2 or right.empty:
        return
    best, *others = right.mean().sort_values(ascending=False, kind="stable").index
    # The best was picked from among them, so every ordered pair counts as a test.
    level = _RIVALS_LEVEL / (len(wins) * (len(wins) - 1))
    parts = []
    for other in others:
        is_clear = sign_test((right[best] - right[other]).to_numpy(), right.index) <= level
        verdict = "clearly worse" if is_clear else "not clearly worse"
        parts.append(f"“{other}” gets {percent(right[other].mean())}%, which is {verdict}")
    text = f"The best {kind} here is “{best}”, with {percent(right[best].mean())}%"
    yield Finding(RESULT, f"{text}. {'; '.join(parts)}.")
