"""Put a sentence inside a frame that asserts it, and inside a like one that does not.

The hypothesis is the bare sentence, so both twins copy it from their premises.
"""

from random import Random

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT
from nlibias.data.edit import Edit, Material, Pair
from nlibias.data.statements import sentence

ADVERBS = (
    "undoubtedly, indeed, in fact, unfortunately, luckily, naturally, sadly, undeniably, "
    "unquestionably, plainly",
    "possibly, allegedly, presumably, conceivably, arguably, purportedly, most likely, "
    "with luck, in theory, it may be that",
)
VERBS = (
    "discovered, realized, regretted, proved, revealed, noticed, confirmed, recalled, found out, "
    "understood",
    "suspected, imagined, guessed, dreamed, feared, pretended, alleged, speculated, reckoned, "
    "presumed, suggested, expected",
)
LINKS = (
    "now that, seeing that, given that, even as, whereas, despite the fact that, just as",
    "provided that, supposing, as long as, on condition that, in the event that, providing",
)
# The frames, and the words that make each assert its sentence or not.
FRAMES = (
    ("{word} {said}", ADVERBS),
    ("{word}, {said}", ADVERBS),
    ("{someone} {word} that {said}", VERBS),
    ("{someone} {word} {said}", VERBS),
    ("{word} {said}, {other}", LINKS),
    ("{word} {other}, {said}", LINKS),
    ("{other} {word} {said}", LINKS),
)


class Hedge(Edit):
    def apply(self, pair: Pair, material: Material, rng: Random) -> list[Pair]:
        said = material.statements.get(pair.hypothesis)
        other = material.unrelated(pair.hypothesis, rng) if said else None
        if not said or not other:
            return []
        frame, lists = rng.choice(FRAMES)
        slots = {"said": said, "other": other, "someone": other.subject}
        premises = (frame.format(word=rng.choice(each.split(", ")), **slots) for each in lists)
        return [
            Pair(sentence(premise.replace("that, ", "that ")), sentence(str(said)), label)
            for premise, label in zip(premises, (ENTAILMENT, NON_ENTAILMENT), strict=True)
        ]
