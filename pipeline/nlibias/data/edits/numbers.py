"""Change a number in a true hypothesis. The true twin has it changed in the premise too."""

import re
from random import Random

from nlibias.data.edit import Edit, Material, Pair
from nlibias.data.edits._exchange import exchanged
from nlibias.data.statements import is_vague

SPELLED = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "twelve")
_NUMBER = re.compile(rf"\b([1-9]\d*|{'|'.join(SPELLED)})\b")


class Numbers(Edit):
    def apply(self, pair: Pair, material: Material, rng: Random) -> list[Pair]:
        found = _NUMBER.findall(pair.hypothesis)
        if not found or is_vague(pair.hypothesis):
            return []
        old = rng.choice(found)
        if old in SPELLED:  # a larger one, since whoever has three also has two
            larger = SPELLED[SPELLED.index(old) + 1 :]
            return exchanged(pair, old, rng.choice(larger)) if larger else []
        return exchanged(pair, old, str(int(old) + rng.randint(1, 30 if len(old) > 1 else 7)))
