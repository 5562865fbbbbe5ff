"""Put other words for those that a hypothesis shares with its premise. The label stays."""

import re
from pathlib import Path
from random import Random

from nlibias.core.labels import ENTAILMENT
from nlibias.core.words import words
from nlibias.data.edit import Edit, Material, Pair
from nlibias.data.statements import PLAIN_WORD, replacements, with_article


def synonyms() -> dict[str, list[str]]:
    return replacements(Path(__file__).with_name("synonyms.txt"))


class Reword(Edit):
    def apply(self, pair: Pair, material: Material, rng: Random) -> list[Pair]:
        known = set(words(pair.premise))
        shared = known.intersection(synonyms(), words(pair.hypothesis))
        # One word changes little, and it is the entailments that lean on shared words.
        if rng.random() > len(shared) ** 2 / (4 if pair.label == ENTAILMENT else 8):
            return []

        def other(found: re.Match[str]) -> str:
            article, word = found.groups()
            fresh = [new for new in synonyms()[word] if new not in known] if word in shared else []
            if not fresh:
                return found[0]
            return with_article(article, rng.choice(fresh))

        hypothesis = PLAIN_WORD.sub(other, pair.hypothesis)
        if hypothesis == pair.hypothesis:
            return []
        return [pair._replace(hypothesis=hypothesis, unedited=pair.hypothesis)]
