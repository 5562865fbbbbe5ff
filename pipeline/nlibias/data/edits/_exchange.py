"""What the edits of numbers and of names share."""

import re

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT
from nlibias.data.edit import Pair
from nlibias.data.statements import is_negative


def exchanged(pair: Pair, old: str, new: str) -> list[Pair]:
    """Replace `old` with `new` in an entailment: in its hypothesis alone, and in both texts."""
    place = re.compile(rf"(?<![\w,.-]){re.escape(old)}(?![\w-]|[,.]\d)")
    if pair.label != ENTAILMENT or is_negative(pair.hypothesis):
        return []
    if new.lower() in f"{pair.premise} {pair.hypothesis}".lower():
        return []
    premise, hypothesis = (place.sub(new, text) for text in (pair.premise, pair.hypothesis))
    if premise == pair.premise or hypothesis == pair.hypothesis:
        return []
    return [Pair(premise, hypothesis, ENTAILMENT), Pair(pair.premise, hypothesis, NON_ENTAILMENT)]
