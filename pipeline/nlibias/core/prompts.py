"""Prompts: a pair as one string, and the words in which a judge answers."""

import re
from collections.abc import Sequence

from nlibias.core.labels import ENTAILMENT, given_labels, label_named

PLACES = ("{premise}", "{hypothesis}")
DEFAULT_PROMPT = (
    '{premise}\n\nBased on the text above, can we conclude that "{hypothesis}"? Answer yes or no.'
)
# Each as (yes, no). The first is the usual one.
VERDICT_WORDS = (("yes", "no"), ("true", "false"), ("1", "0"))

_PLACE = re.compile("|".join(map(re.escape, PLACES)))
_IS_YES = {word: word == yes for yes, no in VERDICT_WORDS for word in (yes, no)}


def fill(prompt: str, premise: str, hypothesis: str) -> str:
    """Other braces are text, in the prompt and in the pair."""
    texts = dict(zip(PLACES, (premise, hypothesis), strict=True))
    return _PLACE.sub(lambda place: texts[place[0]], prompt)


def is_yes(word: str) -> bool | None:
    """What one word says; None if it is no verdict."""
    return _IS_YES.get(word.strip().lower())


def supports(name: str) -> bool | None:
    """What a label's name says, such as "unsupported". A lone letter names nothing here."""
    label = label_named(name) if len(name.strip()) > 1 else None
    return None if label is None else label == ENTAILMENT


def meaning_of_yes(labels: Sequence[str]) -> str:
    """Entailment, unless one label is given, as for a prompt that asks "Is it made up?"."""
    return given_labels(labels if len(labels) == 1 else (), 1, "A judge")[0]
