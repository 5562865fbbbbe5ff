"""Matched twins: one claim, true and false, in the premise's words and in others.

Each file of `relations/<skill>/` is a subcase, and each of its lines a relation:

    premise | a claim in the premise's words | the same claim in other words

The premise speaks of two people, {a} and {b}, and entails both claims. Their false twins have the
same premise with the two people exchanged, so neither a claim nor its overlap tells the label.

A claim of `facts` holds `[plain/affirmed/negated]`. The negated form follows from the exchanged
premise. The affirmed form is its control: it has a word such as "indeed" in the place of the
negation word, and so the same length and overlap.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from random import Random

import pandas as pd

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT
from nlibias.data.challenge.templates import GENDERS, template_files

RELATION = "relation"  # the pairs of one are not independent
DESIGN = ("skill", "subcase", RELATION, "wording", "polarity")

# Biases are measured on FACTS alone, so that a weak skill cannot pass for one.
FACTS, *TESTED_SKILLS = SKILLS = ("facts", "roles", "numbers")
COPIED, REWORDED = WORDINGS = ("copied", "reworded")
PLAIN, AFFIRMED, NEGATED = POLARITIES = ("plain", "affirmed", "negated")


_FORMS = re.compile(r"\[(.*?)\]")


def twins_set() -> pd.DataFrame:
    """`id`, `premise`, `hypothesis`, `label`, and each pair's place in the design."""
    return _twins().copy()


@cache
def _twins() -> pd.DataFrame:
    rows = []
    for skill in SKILLS:
        for subcase, text in template_files(files(__package__) / "relations" / skill).items():
            for number, line in enumerate(text.splitlines()):
                relation = f"{subcase}-{number:02}"
                for *pair, wording, polarity in _pairs(line, Random(relation)):
                    truth = "true" if pair[2] == ENTAILMENT else "false"
                    name = f"{relation}-{wording}-{polarity}-{truth}"
                    rows.append((name, *pair, skill, subcase, relation, wording, polarity))
    return pd.DataFrame(rows, columns=["id", "premise", "hypothesis", "label", *DESIGN])


def _pairs(line: str, rng: Random) -> Iterator[tuple[str, str, str, str, str]]:
    premise, *claims = line.split(" | ")
    people = _people(line, rng)
    exchanged = people | {"a": people["b"], "b": people["a"]}
    premises = [premise.format_map(people), premise.format_map(exchanged)]
    for wording, claim in zip(WORDINGS, claims, strict=True):
        for polarity in POLARITIES if _FORMS.search(claim) else [PLAIN]:
            hypothesis = _form(claim, polarity).format_map(people)
            true, false = reversed(premises) if polarity == NEGATED else premises
            yield true, hypothesis, ENTAILMENT, wording, polarity
            yield false, hypothesis, NON_ENTAILMENT, wording, polarity


def _form(claim: str, polarity: str) -> str:
    chosen = _FORMS.sub(lambda forms: forms[1].split("/")[POLARITIES.index(polarity)], claim)
    return " ".join(chosen.split())


def _people(line: str, rng: Random) -> dict[str, str]:
    """{he} and {his} stand for {a}, and {him} and {other} for {b}, who is then of the other
    gender. Otherwise both are of one gender, so that a premise's pronouns fit either."""
    first, second = rng.sample(GENDERS, 2)
    if "{him}" not in line and "{other}" not in line:
        second = first
    a = rng.choice(first.names)
    b = rng.choice([name for name in second.names if name != a])
    own = {"he": first.subject, "his": first.possessive}
    return {"a": a, "b": b, **own, "him": second.object, "other": second.subject}
