"""Exchange who acts and who is acted on. The true twin has the same words in another order.

Premise and hypotheses are wordings of one of the data's sentences, so only order tells them apart.
"""

from random import Random

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT
from nlibias.data.edit import Edit, Material, Pair
from nlibias.data.statements import MUTUAL, NounPhrase, Statement, sentence

WORDINGS = (
    "{a} {verb} {b} {rest}",
    "{a} {verb} {b} {rest}",
    "{b} {b_was} {verb} by {a} {rest}",
    "{b} {b_was} {verb} by {a} {rest}",
    "{a} {a_was} what {verb} {b} {rest}",
    "{b} {b_was} what {a} {verb} {rest}",
)
ALSO_PARTICIPLES = "made built found held sold told led sent bought caught hit shot kept taught"
_WHEN = ("last year", "one day", "that morning", "again", "at first", "on Monday")


def _worded(wording: str, said: Statement, a: NounPhrase, b: NounPhrase) -> str:
    a_was, b_was = ("were" if each.is_plural else "was" for each in (a, b))
    slots = {"a": a, "b": b, "a_was": a_was, "b_was": b_was, "verb": said.verb, "rest": said.rest}
    return sentence(wording.format(**slots))


class Roles(Edit):
    def apply(self, pair: Pair, material: Material, rng: Random) -> list[Pair]:
        said = material.statements.get(pair.hypothesis)
        if not said or not said.object or said.object.is_in(said.subject.text):
            return []
        has_passive = said.verb.endswith("ed") or said.verb in ALSO_PARTICIPLES.split()
        if not has_passive or said.verb in MUTUAL.split():
            return []
        parties = [said.subject, said.object]
        # A bare "the A verbed the B" would be a template of HANS.
        said = said._replace(rest=said.rest or rng.choice(_WHEN))
        # Either way round, so that the likelier sentence is not always the true one.
        a, b = rng.sample(parties, 2)
        premise, wording = _worded(rng.choice(WORDINGS), said, a, b), rng.choice(WORDINGS)
        return [
            Pair(premise, _worded(wording, said, a, b), ENTAILMENT),
            Pair(premise, _worded(wording, said, b, a), NON_ENTAILMENT),
        ]
