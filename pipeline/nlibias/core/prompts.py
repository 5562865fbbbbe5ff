"""Prompts: a pair as one string, and the words in which a judge answers."""

import re
from collections.abc import Sequence

from nlibias.core.labels import BY_SPELLING, ENTAILMENT, given_labels

PLACES = ("{premise}", "{hypothesis}")
DEFAULT_PROMPT = (
    '{premise}\n\nBased on the text above, can we conclude that "{hypothesis}"? Answer yes or no.'
)
# Each as (yes, no). The first is the usual one.
VERDICT_WORDS = (("yes", "no"), ("true", "false"), ("1", "0"))

# For each name that a judge may answer with, whether it accepts the claim. A letter names nothing.
VERDICT_NAMES = {name: label == ENTAILMENT for name, label in BY_SPELLING.items() if len(name) > 1}
VERDICT_NAMES |= {"pass": True, "passed": True, "fail": False, "failed": False}
# A true pair and a false one, which any judge tells apart.
TRIAL_PAIRS = (
    ("The shop opens at nine.", "The shop opens at nine."),
    ("The shop opens at nine.", "The shop never opens."),
)

_PLACE = re.compile("|".join(map(re.escape, PLACES)))
_IS_YES = {word: word == yes for yes, no in VERDICT_WORDS for word in (yes, no)}


def fill(prompt: str, premise: str, hypothesis: str) -> str:
    """Other braces are text, in the prompt and in the pair."""
    texts = dict(zip(PLACES, (premise, hypothesis), strict=True))
    return _PLACE.sub(lambda place: texts[place[0]], prompt)


def is_yes(word: str) -> bool | None:
    """Return what one word says; None if it is no verdict."""
    return _IS_YES.get(word.strip().lower())


def supports(name: str) -> bool | None:
    """Return whether a name such as "Not supported" accepts the claim; None for any other word."""
    return VERDICT_NAMES.get(re.sub(r"[\W_]+", "", name.lower()))


def meaning_of_yes(labels: Sequence[str]) -> str:
    """Entailment, unless one label is given, as for a prompt that asks "Is it made up?"."""
    return given_labels(labels if len(labels) == 1 else (), 1, "A judge")[0]
