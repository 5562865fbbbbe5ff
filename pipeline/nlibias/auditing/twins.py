"""A system on the matched twins: each bias as a paired difference, and each skill apart."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import pandas as pd

from nlibias.auditing.cells import cells_of
from nlibias.auditing.differences import PAIRED
from nlibias.auditing.findings import (
    BIAS,
    BIAS_LEVEL,
    BIAS_NAMES,
    RESULT,
    Finding,
    Recorded,
    change_text,
    is_below,
    not_checked,
)
from nlibias.core.labels import BINARY, CONTRADICTION, ENTAILMENT, NON_ENTAILMENT
from nlibias.core.twins import FACTS, RELATION, TESTED_SKILLS
from nlibias.reporting.style import percent
from nlibias.scoring import twins
from nlibias.scoring.answers import has_three_labels
from nlibias.scoring.estimates import MIN_ROWS, Key
from nlibias.scoring.marks import mark
from nlibias.scoring.scorer import score
from nlibias.scoring.sign_test import sign_test
from nlibias.scoring.slices import BINARY_ACCURACY, PART

# A system that errs more with both labels is just less sure, unless it clearly leans one way.
FURTHER_LEVEL = 0.05

_DESCRIPTIONS = {
    "overlap": "accepts {} of false claims made of the premise's words, against {} of the same "
    "claims in other words",
    "reverse": "rejects {} of true claims in other words, against {} of the same claims in the "
    "premise's words",
    "negation": "rejects {} of true claims with a word such as “not” or “never”, against {} of "
    "their twins without one",
}
_CUES = {"overlap": "high overlap", "reverse": "low overlap", "negation": "negation words"}
_ERRS = {ENTAILMENT: "of true claims it rejects", NON_ENTAILMENT: "of false claims it accepts"}


def twin_scores(frame: pd.DataFrame, answers: pd.DataFrame) -> dict[str, Any]:
    sides = {
        bias: (*twins.sides(frame, bias), *twins.sides(frame, bias, mirrored=True))
        for bias in twins.BIASES
    }
    wanted = [*chain(*sides.values()), *twins.skills(frame)]
    relations = frame[RELATION].to_numpy()
    [table] = score(frame, [answers], wanted, replace(PAIRED, unit=RELATION), relations)
    wrong = (~mark(frame, answers).correct_binary).astype(int)
    biases: dict[str, Any] = {}
    for bias, four in sides.items():
        scores = [table[Key(BINARY_ACCURACY, PART, side.name)] for side in four]
        own, mirrored = (
            dict(zip(twins.SIDES, (each.as_accuracy() for each in two), strict=True))
            for two in (scores[:2], scores[2:])
        )
        lost, lost_mirrored = (wrong * a.rows - wrong * b.rows for a, b in (four[:2], four[2:]))
        biases[bias] = {
            **own,
            "difference": scores[1].minus(scores[0]).as_difference(),
            "p": sign_test(lost, relations),
            "mirrored": {**mirrored, "p": sign_test(lost_mirrored, relations)},
            "p_lean": sign_test(lost - lost_mirrored, relations),
        }
    if has_three_labels(answers):
        called = (answers["prediction"] == CONTRADICTION).to_numpy()
        for side, piece in zip(twins.SIDES, sides["negation"], strict=False):
            if piece.rows.any():
                biases["negation"][side]["called_contradictions"] = float(called[piece.rows].mean())
    cells = cells_of(table, twins.SKILL)
    skill_of = dict(zip(frame["subcase"], frame["skill"], strict=True)) | {FACTS: FACTS}
    skills: dict[str, Any] = {}
    for name, found in cells.items():
        skills.setdefault(skill_of[name], {})[name] = found
    return {"biases": biases, "skills": skills}


def about_twins(scores: Recorded) -> Iterator[Finding]:
    for bias, found in scores["biases"].items():
        yield _bias(bias, found)
    facts = scores["skills"].get(FACTS, {}).get(FACTS)
    for skill in TESTED_SKILLS:
        if facts and all(facts[label]["n"] for label in BINARY) and skill in scores["skills"]:
            yield _skill(skill, scores["skills"][skill], facts)
        else:
            yield not_checked(skill.capitalize(), "it takes those twins, and the plain facts")


def _errors(cell: Recorded) -> str:
    return f"{percent(1 - cell['accuracy'], 0)}%"


def _bias(bias: str, found: Recorded) -> Finding:
    name, gap = BIAS_NAMES[bias], found["difference"]
    if gap["low"] is None:
        return Finding(
            RESULT, f"Too few twins to judge {name} ({gap['n']} of the {MIN_ROWS} facts needed)."
        )
    rates = [_errors(found[side]) for side in twins.SIDES]
    text = f"it {_DESCRIPTIONS[bias].format(*rates)}. "
    text += f"Over {gap['n']} facts that is {change_text(gap)}."
    if found["p"] > BIAS_LEVEL:
        verdict = "Too weak a sign to name" if gap["low"] > 0 else "No sign of"
        return Finding(RESULT, f"{verdict} a shortcut by {_CUES[bias]}: {text}")
    if found["mirrored"]["p"] <= FURTHER_LEVEL < found["p_lean"]:
        mirrored = (_errors(found["mirrored"][side]) for side in twins.SIDES)
        other = "With the other label it errs more too ({} against {})".format(*mirrored)
        verdict = f"Weaker with {_CUES[bias]}, but with no clear lean"
        return Finding(RESULT, f"{verdict}: {text} {other}.")
    called = [found[side].get("called_contradictions") for side in twins.SIDES]
    if called[0]:
        shares = (percent(share, 0) for share in called)
        text += " It calls {}% of them contradictions, against {}%.".format(*shares)
    return Finding(BIAS, f"{name.capitalize()}: {text}", bias)


def _skill(skill: str, subcases: Recorded, facts: Recorded) -> Finding:
    """Weak where it errs more than on plain facts with the same label and wordings."""
    weak = []
    for label in BINARY:
        rates = [
            f"{_errors(cells[label])} in {name}"
            for name, cells in subcases.items()
            if is_below(cells[label], facts[label])
        ]
        if rates:
            against = f"against {_errors(facts[label])} on plain facts"
            weak.append(f"{_ERRS[label]} {', '.join(rates)}, {against}")
    if weak:
        return Finding(RESULT, f"Weak skill, {skill}: {'; '.join(weak)}.", skill=skill)
    own, usual = _accuracy(subcases.values()), _accuracy([facts])
    text = f"it is right on {own}, against {usual} on plain facts. No subcase is clearly weaker."
    return Finding(RESULT, f"{skill.capitalize()}: {text}")


def _accuracy(subcases: Iterable[Recorded]) -> str:
    cells = [each[label] for each in subcases for label in BINARY if each[label]["n"]]
    right = sum(cell["n"] * cell["accuracy"] for cell in cells)
    return f"{percent(right / sum(cell['n'] for cell in cells), 0)}%"
