"""Premises about one event, and hypotheses that are built to have a given label.

As in SNLI, both sentences speak of the same scene. An event in it happens once, so the same
action on the same thing cannot also happen at another place or time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal, NamedTuple, TypeVar

from nlibias.core.labels import CONTRADICTION, ENTAILMENT
from nlibias.data.corpus import world
from nlibias.data.corpus.world import Entry

T = TypeVar("T")

_KINDS = tuple(world.THINGS)
_DENIALS = ("but the {} never {} {}", "but it is false that the {} {} {}")
_HEDGES = ("and perhaps the {} {} {}", "and some say that the {} {} {}")


class Event(NamedTuple):
    person: Entry
    action: Entry
    kind: str
    thing: Entry
    details: dict[str, Entry]


class Scene(NamedTuple):
    """A premise: an event that happened, and perhaps a second that is denied or left open."""

    text: str
    event: Event
    second: Event
    second_is: Literal["absent", "denied", "open"]
    thing_article: str


def draw_scene(rng: Random, second_share: float) -> Scene:
    people, actions = rng.sample(world.PEOPLE, 2), rng.sample(world.ACTIONS, 2)
    kinds = rng.sample(_KINDS, 2)
    stated = rng.sample(tuple(world.DETAILS), rng.choice((1, 2, 2, 3)))
    details = {name: rng.choice(all_) for name, all_ in world.DETAILS.items() if name in stated}
    event = Event(people[0], actions[0], kinds[0], rng.choice(world.THINGS[kinds[0]]), details)
    second = Event(people[1], actions[1], kinds[1], rng.choice(world.THINGS[kinds[1]]), {})

    articles = rng.choice(("the", "the", "a")), rng.choice(("the", "a", "a"))
    parts = [_noun(articles[0], event.person[0]), event.action[0]]
    parts += [_noun(articles[1], event.thing[0]), *(entry[0] for entry in details.values())]
    text = " ".join(parts)
    if rng.random() >= second_share:
        return Scene(_sentence(text), event, second, "absent", articles[1])
    denied = rng.random() < 0.6
    clause = rng.choice(_DENIALS if denied else _HEDGES).format(
        second.person[0], second.action[0], _noun("a", second.thing[0])
    )
    text = _sentence(f"{text}, {clause}")
    return Scene(text, event, second, "denied" if denied else "open", articles[1])


@dataclass
class Writer:
    """Writes hypotheses about a scene. `rewording` is the chance that a word is not copied."""

    rng: Random
    scene: Scene
    rewording: float

    def hypothesis(self, label: str, negated: bool) -> str:
        if label == ENTAILMENT:
            return _sentence(self._entailed(negated))
        if label == CONTRADICTION:
            return _sentence(self._contradicted(negated))
        return _sentence(self._left_open(negated))

    def _entailed(self, negated: bool) -> str:
        event = self.scene.event
        if not negated:
            return self._affirm(self._shortened(event), general=True)
        if self.scene.second_is == "denied":
            return self._deny(self.scene.second, general=False)
        return self._deny(self._displaced(event), general=False, same_thing=True)

    def _contradicted(self, negated: bool) -> str:
        event = self.scene.event
        if negated:
            return self._deny(self._shortened(event), general=True)
        if self.scene.second_is == "denied" and self.rng.random() < 0.5:
            return self._affirm(self.scene.second, general=False)
        return self._affirm(self._displaced(event), general=True, same_thing=True)

    def _left_open(self, negated: bool) -> str:
        say = self._deny if negated else self._affirm
        event, second = self._shortened(self.scene.event), self.scene.second
        way = self.rng.randrange(4)
        if way == 0 and self.scene.second_is == "open":
            return say(second, general=False)
        if way == 1:
            person = self._other(world.PEOPLE, event.person)
            return say(event._replace(person=person), general=False)
        if way == 2:
            action = self._other(world.ACTIONS, event.action, second.action)
            return say(event._replace(action=action), general=True)
        name = self._other(tuple(world.DETAILS), *self.scene.event.details)
        added = {**event.details, name: self.rng.choice(world.DETAILS[name])}
        return say(event._replace(details=added), general=True)

    def _shortened(self, event: Event) -> Event:
        kept = {name: entry for name, entry in event.details.items() if self.rng.random() < 0.5}
        return event._replace(details=kept)

    def _displaced(self, event: Event) -> Event:
        """Return the event with one detail changed to one that the true detail rules out."""
        name = self.rng.choice(tuple(event.details))
        rival = self._other(world.DETAILS[name], event.details[name])
        return event._replace(details={**self._shortened(event).details, name: rival})

    def _affirm(self, event: Event, *, general: bool, same_thing: bool = False) -> str:
        """Return a hypothesis that says the event happened.

        With `general`, its words may be more general.
        """
        if general and self._reword(0.5):
            person = self.rng.choice(world.ANYONE)
        else:
            person = self._person(event)
        thing = self._thing(event, general)
        if same_thing:
            thing = _noun(self._definite(), thing)
        elif general and self._reword(0.15):
            thing = "something"
        elif self._reword():
            thing = _noun(self.rng.choice(("a", "one")), thing)
        else:
            thing = _noun(self.scene.thing_article if general else "a", thing)
        return " ".join([person, self._word(event.action), thing, *self._details(event)])

    def _deny(self, event: Event, *, general: bool, same_thing: bool = False) -> str:
        """Return a hypothesis that denies the event.

        With `general`, it may deny it of everyone or everything.
        """
        person, action = self._person(event), self._word(event.action)
        thing, form = self._thing(event, general), self.rng.randrange(4)
        if same_thing:
            thing, form = _noun(self._definite(), thing), form % 2
        elif form == 2:
            thing = f"no {thing}"
        elif general and self._reword(0.3):
            thing = "anything"
        else:
            thing = _noun(self.rng.choice(("any", "a")), thing)

        if form == 3 and general:
            person = "no one"
        elif form == 1:
            action = f"did not {world.INFINITIVES[action]}"
        elif form != 2:
            action = f"never {action}"
        return " ".join([person, action, thing, *self._details(event)])

    def _person(self, event: Event) -> str:
        return _noun(self._definite(), self._word(event.person))

    def _thing(self, event: Event, general: bool) -> str:
        return event.kind if general and self._reword(0.5) else self._word(event.thing)

    def _details(self, event: Event) -> list[str]:
        return [self._word(event.details[name]) for name in world.DETAILS if name in event.details]

    def _definite(self) -> str:
        return self.rng.choice(("this", "that")) if self._reword(0.7) else "the"

    def _word(self, entry: Entry) -> str:
        return entry[-1] if self._reword() else entry[0]

    def _reword(self, scale: float = 1.0) -> bool:
        return self.rng.random() < self.rewording * scale

    def _other(self, options: Sequence[T], *taken: T) -> T:
        return self.rng.choice([option for option in options if option not in taken])


def _noun(article: str, noun: str) -> str:
    return f"{'an' if article == 'a' and noun[0] in 'aeiou' else article} {noun}"


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
