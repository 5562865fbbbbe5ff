"""Pairs in the style of HANS: every word of the hypothesis is in the premise."""

from random import Random

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT
from nlibias.data.corpus import world

# heuristic, subcase, label, premise, hypothesis. Labels alternate, so any prefix is balanced.
TEMPLATES = (
    ("lexical_overlap", "le_passive", ENTAILMENT,
     "The {a} was {did} by the {b} {detail}.", "The {b} {did} the {a}."),
    ("lexical_overlap", "ln_passive", NON_ENTAILMENT,
     "The {a} was {did} by the {b} {detail}.", "The {a} {did} the {b}."),
    ("subsequence", "se_conjunction", ENTAILMENT,
     "The {a} and the {b} {did} the {c}.", "The {b} {did} the {c}."),
    ("subsequence", "sn_pp_on_subject", NON_ENTAILMENT,
     "The {a} near the {b} {did} the {c}.", "The {b} {did} the {c}."),
    ("constituent", "ce_adverb", ENTAILMENT,
     "Certainly the {a} {did} the {b} {detail}.", "The {a} {did} the {b}."),
    ("constituent", "cn_adverb", NON_ENTAILMENT,
     "Perhaps the {a} {did} the {b} {detail}.", "The {a} {did} the {b}."),
    ("lexical_overlap", "le_around_pp", ENTAILMENT,
     "The {a} near the {b} {did} the {c}.", "The {a} {did} the {c}."),
    ("lexical_overlap", "ln_subject_object_swap", NON_ENTAILMENT,
     "The {a} {did} the {b} {detail}.", "The {b} {did} the {a}."),
    ("subsequence", "se_pp_on_object", ENTAILMENT,
     "The {a} {did} the {b} near the {c}.", "The {a} {did} the {b}."),
    ("subsequence", "sn_clause_as_object", NON_ENTAILMENT,
     "The {a} believed the {b} {did} the {c}.", "The {a} believed the {b}."),
    ("constituent", "ce_under_because", ENTAILMENT,
     "Because the {a} {did} the {b}, the {c} left.", "The {a} {did} the {b}."),
    ("constituent", "cn_under_if", NON_ENTAILMENT,
     "If the {a} {did} the {b}, the {c} left.", "The {a} {did} the {b}."),
)  # fmt: skip

_DETAILS = [entry[0] for name in ("place", "time", "day") for entry in world.DETAILS[name]]


def draw_row(rng: Random, position: int) -> dict[str, str]:
    """Return a row from the template whose turn it is."""
    heuristic, subcase, label, premise, hypothesis = TEMPLATES[position % len(TEMPLATES)]
    a, b, c = (entry[0] for entry in rng.sample(world.PEOPLE, 3))
    slots = {"did": rng.choice(world.DEALINGS), "detail": rng.choice(_DETAILS)}
    return {
        "premise": premise.format(a=a, b=b, c=c, **slots),
        "hypothesis": hypothesis.format(a=a, b=b, c=c, **slots),
        "label": label,
        "heuristic": heuristic,
        "subcase": subcase,
    }
