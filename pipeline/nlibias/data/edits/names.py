"""Change a name in a true hypothesis. The true twin has it changed in the premise too."""

from random import Random

from nlibias.core.labels import ENTAILMENT
from nlibias.data.edit import Edit, Material, Pair
from nlibias.data.edits._exchange import exchanged
from nlibias.data.statements import names_in


class Names(Edit):
    def apply(self, pair: Pair, material: Material, rng: Random) -> list[Pair]:
        if pair.label != ENTAILMENT or not (found := names_in(pair.hypothesis)):
            return []
        return exchanged(pair, rng.choice(found), rng.choice(material.names))
