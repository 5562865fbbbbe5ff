"""Turn a subcase's templates into pairs, four at a time.

A square is two premises and two hypotheses. Each premise entails one hypothesis and not the
other, and a hypothesis has the same overlap with both. So neither sentence alone, nor the
overlap, says anything about the label.
"""

from collections.abc import Callable, Iterator
from itertools import cycle, islice
from random import Random

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT
from nlibias.core.words import overlap, pair_key
from nlibias.data.challenge.people import GENDERS, Gender
from nlibias.data.challenge.templates import FrameGroup, Sides, parse_sides

_WHEN = [
    Sides("", ""),
    Sides(" yesterday", ""),
    Sides(" last month", ""),
    *parse_sides(
        " last week >  recently",
        " on Saturday >  over the weekend",
        " on Wednesday >  in the middle of the week",
        " in early January >  near the start of the year",
        " in late December >  toward the end of the year",
        " the day before yesterday >  two days ago",
    ),
]
_TRIES = 1000

LabelledPair = tuple[str, str, str]
Slots = dict[str, Sides]


def draw_pairs(
    subcase: str, groups: list[FrameGroup], squares: int, suits: Callable[[float], bool]
) -> list[LabelledPair]:
    """Premise, hypothesis and label of distinct pairs whose overlap `suits`, square by square.

    Relations take turns, so each is used about equally often.
    """
    rng = Random(subcase)
    turns = [(group, relation) for group in groups for relation in group.relations]
    rng.shuffle(turns)
    rows: list[LabelledPair] = []
    seen: set[str] = set()
    for group, relation in islice(cycle(turns), squares):
        for square in islice(_squares(rng, group, relation, suits), _TRIES):
            keys = {pair_key(premise, hypothesis) for premise, hypothesis, _ in square}
            if len(keys) == 4 and seen.isdisjoint(keys):
                break
        else:
            raise ValueError(f"{subcase}: no frame gives {relation} a new pair of that overlap")
        seen |= keys
        rows += square
    return rows


def _squares(
    rng: Random, group: FrameGroup, relation: Sides, suits: Callable[[float], bool]
) -> Iterator[list[LabelledPair]]:
    """Endless attempts at a square. One with the wrong overlap is empty."""
    rivals = [other for other in group.relations if other.hypothesis != relation.hypothesis]
    while True:
        frame, when = rng.choice(group.frames), rng.choice(_WHEN)
        a, b = (_person(rng, gender) for gender in rng.sample(GENDERS, 2))
        first = _fill(frame, relation, when, a, b)
        if group.has_two_people:
            second = _fill(frame, relation, when, b, a)
        else:
            second = _fill(frame, rng.choice(rivals), when, a, b)

        square = []
        for own, other in ((first, second), (second, first)):
            share = overlap(*own) or 0.0
            if not suits(share) or share != overlap(other.premise, own.hypothesis):
                break
            square += [(*own, ENTAILMENT), (other.premise, own.hypothesis, NON_ENTAILMENT)]
        yield square if len(square) == 4 else []


def _person(rng: Random, gender: Gender) -> Slots:
    """The premise names a person. The hypothesis repeats the name or uses a pronoun."""
    name, repeated = rng.choice(gender.names), rng.random() < 0.55
    return {
        "subject": Sides(name, name if repeated else gender.subject),
        "object": Sides(name, name if repeated else gender.object),
        "possessive": Sides(gender.possessive, gender.possessive),
    }


def _fill(frame: Sides, relation: Sides, when: Sides, a: Slots, b: Slots) -> Sides:
    slots = {
        "a": a["subject"],
        "b": b["subject"],
        "a_obj": a["object"],
        "b_obj": b["object"],
        "their": a["possessive"],
        "when": when,
    }
    filled = []
    for side in range(2):
        template = frame[side].replace("{x}", relation[side])
        text = template.format_map({name: forms[side] for name, forms in slots.items()})
        filled.append(text[0].upper() + text[1:])
    return Sides(*filled)
