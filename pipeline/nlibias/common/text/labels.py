"""Label names, and the spellings that data sets and models use for them."""

import re

ENTAILMENT = "entailment"
NEUTRAL = "neutral"
CONTRADICTION = "contradiction"
NON_ENTAILMENT = "non-entailment"

# Models that the pipeline trains give their outputs in this order.
THREE_WAY = (ENTAILMENT, NEUTRAL, CONTRADICTION)
BINARY = (ENTAILMENT, NON_ENTAILMENT)

_SPELLINGS = {
    ENTAILMENT: "entailment entails entailed entail e supports supported support "
    "consistent faithful grounded attributable entailing factual",
    NEUTRAL: "neutral n notenoughinfo notenoughinformation nei notenoughevidence noinfo",
    CONTRADICTION: "contradiction contradicts contradicted contradictory contradict c "
    "refutes refuted refute",
    NON_ENTAILMENT: "nonentailment notentailment noentailment notentailed nonentailed notentails "
    "notentail unsupported notsupported inconsistent unfaithful ungrounded hallucinated "
    "hallucination notattributable nonentail notgrounded notfaithful nonfactual",
}
_BY_SPELLING = {word: label for label, words in _SPELLINGS.items() for word in words.split()}


def label_named(spelling: str) -> str | None:
    """The label that a whole name stands for, in any case; None if it is not known."""
    return _BY_SPELLING.get(re.sub(r"[\W_]+", "", spelling.lower()))
