"""The reverse challenge set: true and false pairs with little overlap, drawn from templates.

A hypothesis has the same overlap with its true premise and its false one, so neither text nor the
overlap predicts the label. To check that by cross-validation, group the folds by hypothesis, or
else a test row's twin is in training with the other label. A subcase tests more than its name,
since the rest of each sentence is reworded too.
"""

from collections.abc import Iterator
from functools import cache
from itertools import cycle, islice
from random import Random

import pandas as pd

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT
from nlibias.core.words import overlap, pair_key
from nlibias.data.challenge.quantities import number_subcases
from nlibias.data.challenge.templates import (
    GENDERS,
    FrameGroup,
    Gender,
    Sides,
    parse_sides,
    read_subcases,
)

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
_SQUARES = 200  # for each subcase; a square is two premises, each with both their hypotheses
_MOST_OVERLAP = 0.4

LabelledPair = tuple[str, str, str]
Slots = dict[str, Sides]


def reverse_set() -> pd.DataFrame:
    """Return the pairs, with `id`, `premise`, `hypothesis`, `label` and `subcase`."""
    return _drawn().copy()


@cache
def _drawn() -> pd.DataFrame:
    rows = [
        (f"{subcase}-{number:03}", *pair, subcase)
        for subcase, groups in (read_subcases("reverse") | number_subcases()).items()
        for number, pair in enumerate(_draw_pairs(subcase, groups))
    ]
    return pd.DataFrame(rows, columns=["id", "premise", "hypothesis", "label", "subcase"])


def _draw_pairs(subcase: str, groups: list[FrameGroup]) -> list[LabelledPair]:
    """Return the premise, hypothesis and label of distinct pairs, square by square.

    Relations take turns, so each is used about equally often.
    """
    rng = Random(subcase)
    turns = [(group, relation) for group in groups for relation in group.relations]
    rng.shuffle(turns)
    rows: list[LabelledPair] = []
    seen: set[str] = set()
    for group, relation in islice(cycle(turns), _SQUARES):
        for square in islice(_squares(rng, group, relation), _TRIES):
            keys = {pair_key(premise, hypothesis) for premise, hypothesis, _ in square}
            if len(keys) == 4 and seen.isdisjoint(keys):
                break
        else:
            raise ValueError(f"{subcase}: no frame gives {relation} a new pair of that overlap")
        seen |= keys
        rows += square
    return rows


def _squares(rng: Random, group: FrameGroup, relation: Sides) -> Iterator[list[LabelledPair]]:
    """Yield endless attempts at a square. One with the wrong overlap is empty."""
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
            if share >= _MOST_OVERLAP or share != overlap(other.premise, own.hypothesis):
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
