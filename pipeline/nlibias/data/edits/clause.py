"""Add a clause that is true whatever the premise says. The label stays.

An entailment may also get a false twin, whose added clause is about something else and could
be wrong. Without it a model would learn to skip whatever follows an "and".
"""

from random import Random

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT
from nlibias.data.edit import Edit, Material, Pair
from nlibias.data.statements import inside
from nlibias.data.stress import add_phrase

OPPOSITES = (
    "wet dry, up down, black white, odd even, big small, fast slow, day night, "
    "good bad, open shut, full empty, high low, right wrong, real fake, correct incorrect, "
    "more less, east west, sweet sour, alive dead, fact fiction, valid invalid, same different"
)
LOGIC = (
    "{x} is {x}",
    "{x} means {x}",
    "{x} is always {x}",
    "{x} things are {x}",
    "whatever is {x} is {x}",
    "everything {x} is {x}",
    "anything that is {x} stays {x} as long as it is {x}",
    "any {x} thing is {x}",
    "{x} differs from {y}",
    "{x} is not {y}",
    "{x} isn't {y}",
    "{x} is never {y}",
    "{x} never means {y}",
    "{x} does not mean {y}",
    "no {x} thing is {y}",
    "{x} is in no way {y}",
    "nothing {x} is {y}",
    "{x} cannot be {y}",
)
FACTS = (
    "a triangle has three sides",
    "two plus two is four",
    "a week has seven days",
    "grass is a plant",
    "cats are animals",
    "the sun is a star",
    "any square has corners",
    "anything round is round",
    "a circle has no corners",
    "snakes have no legs",
    "no square is round",
    "stones never breathe",
    "pigs never fly",
    "one is not two",
    "fish are not birds",
    "the moon is not a star",
    "nobody lives forever",
    "rocks don't eat anything",
)
JOINS = ("and", "and", "and", "and also", "and besides", "just as", "but")


def _truth(rng: Random) -> str:
    if rng.random() < 0.3:
        return rng.choice(FACTS)
    x, y = rng.sample(rng.choice(OPPOSITES.split(", ")).split(), 2)
    return rng.choice(LOGIC).format(x=x, y=y)


class Clause(Edit):
    def apply(self, pair: Pair, material: Material, rng: Random) -> list[Pair]:
        if pair.label != ENTAILMENT and rng.random() < 0.5:
            return []  # the entailments are what an added clause breaks
        join, place = rng.choice(JOINS), rng.random()
        if place < 0.05:
            return [pair._replace(premise=add_phrase(pair.premise, f"{join} {_truth(rng)}"))]

        def with_clause(clause: str) -> str:
            if place < 0.15:
                return f"{clause[0].upper()}{clause[1:]}, and {inside(pair.hypothesis)}"
            return add_phrase(pair.hypothesis, f"{join} {clause}")

        kept = pair._replace(hypothesis=with_clause(_truth(rng)), unedited=pair.hypothesis)
        wants_twin = pair.label == ENTAILMENT and rng.random() < 0.25
        if wants_twin and (other := material.unrelated(pair.premise, rng)):
            return [kept, Pair(pair.premise, with_clause(str(other)), NON_ENTAILMENT)]
        return [kept]
