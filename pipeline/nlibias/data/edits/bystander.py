"""Bring a second party into a sentence. What was said of the first does not hold of the second.

Both twins use the premise's words alone.
"""

from random import Random

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT
from nlibias.data.edit import Edit, Material, Pair
from nlibias.data.statements import sentence

PLACES = "beside, opposite, beyond, across from, facing, linked to, close to, far from, outside"
VERBS = (
    "approached escorted shadowed challenged inspired replaced watched consulted guided outranked "
    "criticized defended influenced noticed described examined surprised affected selected"
)
# `a` is the one of whom the predicate holds.
FRAMES = (
    "{a} {place} {b} {predicate}",
    "{a} {place} {b} {predicate}",
    "{a} {place} {b} {predicate}",
    "{a}, rather than {b}, {predicate}",
    "{b} {other}, and {a} {predicate}",
    "{a} {predicate}, and {b} {other}",
)
# These also say that one of them acted on the other.
A_ACTS = (
    "{a} {that} once {verb} {b} {predicate}",
    "{a} {that} had {verb} {b} {predicate}",
    "{a}, having {verb} {b}, {predicate}",
)
B_ACTS = (
    "{a} {that} {b} had {verb} {predicate}",
    "{a} once {verb} by {b} {predicate}",
    "{b} once {verb} {a}, {which} {predicate}",
)
BOTH = ("{b}, like {a}, {predicate}", "{b}, as well as {a}, {predicate}")


class Bystander(Edit):
    def apply(self, pair: Pair, material: Material, rng: Random) -> list[Pair]:
        said = material.statements.get(pair.hypothesis)
        other = material.unrelated(pair.hypothesis, rng) if said else None
        if not said or not other or other.subject.is_plural != said.subject.is_plural:
            return []
        if said.subject.is_in(str(other)) or said.predicate == other.predicate:
            return []
        a, b = rng.sample([said.subject, other.subject], 2)
        is_name, verb = a.text[0].isupper(), rng.choice(VERBS.split())
        frame = rng.choice([*FRAMES, *A_ACTS, *B_ACTS, *A_ACTS, *B_ACTS, rng.choice(BOTH)])
        premise = frame.format(
            a=a,
            b=b,
            predicate=said.predicate,
            other=other.predicate,
            place=rng.choice(PLACES.split(", ")),
            verb=verb,
            that="who" if is_name else "that",
            which="who" if is_name else "which",
        )
        claims = [f"{a} {said.predicate}", f"{b} {said.predicate}"]
        if frame in BOTH:
            claims[1] = f"{a} {verb} {b}"
        elif frame in A_ACTS + B_ACTS and rng.random() < 0.4:
            claims = [f"{a} {verb} {b}", f"{b} {verb} {a}"][:: 1 if frame in A_ACTS else -1]
        labelled = zip(claims, (ENTAILMENT, NON_ENTAILMENT), strict=True)
        return [Pair(sentence(premise), sentence(claim), label) for claim, label in labelled]
