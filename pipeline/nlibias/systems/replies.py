"""What a chat model's reply says: its verdict, and how sure its tokens were of it."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from nlibias.core.prompts import is_yes, supports

_THOUGHT = re.compile(r"\A.*</think>|<think>.*", re.DOTALL)
_KEY = r"(?:final )?(?:answer|verdict|label|score|result)[\W_]*?(?:[:=>]| is)"
# The verdict opens the reply, follows its name or ends the reply. "0.7" and "1. First" hold none.
_WORDS = r"(?P<verdict>(?:not?|non)[ _-][a-z]+(?: info)?|[a-z]+|[01](?![\w%/]|[.,]\s*\w|\)))"
_PLACES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\A[\W_]*{_WORDS}",
        rf"{_KEY}[\W_]*{_WORDS}",
        rf"(?:\n|[.!] )[\W_]*{_WORDS}[\W_]*\Z",
    )
]
# Before these, a word that looks like a verdict starts something else: "yes or no", "no doubt".
_CHOICE = re.compile(r"[ \t]*(?:/|or\b|and\b)|-\w", re.IGNORECASE)
_RUNS_ON = re.compile(r" (?!(?:because|since|as|by|it|the|this)\b)[a-z]", re.IGNORECASE)


class Verdict(NamedTuple):
    is_yes: bool  # or a name for support
    place: int  # in the reply
    is_name: bool  # such as "supported", whose meaning does not depend on the question


def verdict_of(text: str, is_cut: bool = False) -> Verdict | None:
    text = _THOUGHT.sub(lambda thought: " " * len(thought[0]), text)
    for pattern in _PLACES[: -1 if is_cut else None]:
        for found in reversed(list(pattern.finditer(text))):
            start, phrase = found.start("verdict"), found["verdict"]
            for word in (phrase, phrase.split()[0]):
                end = start + len(word)
                if _CHOICE.match(text, end) or (
                    word.lower() != "yes" and _RUNS_ON.match(text, end)
                ):
                    continue
                if (said := meaning(word)) is not None:
                    return Verdict(said, start, is_yes(word) is None)
    return None


def meaning(word: str) -> bool | None:
    return supports(word) if is_yes(word) is None else is_yes(word)


def chance_of_yes(tokens: Sequence[Any], place: int, verdict: bool) -> float | None:
    """From the likeliest tokens at that place of the text; None if they do not show the verdict.

    A side that is not among them has at most what they leave over, and the least of them.
    """
    end = 0
    for token in tokens:
        if (end := end + len(token.token)) > place:
            break
    else:
        return None
    listed = [(each.token, math.exp(each.logprob)) for each in token.top_logprobs or ()]
    if token.token not in dict(listed):
        listed.append((token.token, math.exp(token.logprob)))
    sides = {True: 0.0, False: 0.0}
    for spelling, chance in listed:
        if (said := meaning(re.sub(r"^[\W_Ġ]+|[\W_]+$", "", spelling))) is not None:
            sides[said] += chance
    if not sides[verdict]:
        return None
    chances = [chance for _, chance in listed]
    sides[not verdict] = sides[not verdict] or max(0.0, min(1 - sum(chances), *chances))
    return sides[True] / sum(sides.values())
