"""Label names, and the spellings that data sets and models use for them."""

import re
import shlex
from collections.abc import Sequence

from nlibias.runtime.errors import RemediableError

ENTAILMENT = "entailment"
NEUTRAL = "neutral"
CONTRADICTION = "contradiction"
NON_ENTAILMENT = "non-entailment"

# A new head gives its outputs in this order. A trained one keeps its own.
THREE_WAY = (ENTAILMENT, NEUTRAL, CONTRADICTION)
BINARY = (ENTAILMENT, NON_ENTAILMENT)
LABELS = (*THREE_WAY, NON_ENTAILMENT)

ASK_FOR_ORDER = (
    "Give the labels in the order of the outputs, as in --model-labels "
    "entailment,neutral,contradiction or --model-labels unsupported,supported."
)

_SPELLINGS = {
    ENTAILMENT: "entailment entails entailed entail e supports supported support "
    "consistent faithful grounded attributable entailing factual",
    NEUTRAL: "neutral n notenoughinfo notenoughinformation nei notenoughevidence noinfo",
    CONTRADICTION: "contradiction contradicts contradicted contradictory contradict c "
    "refutes refuted refute",
    NON_ENTAILMENT: "unsupported inconsistent unfaithful ungrounded hallucinated hallucination "
    "hallucinations",
}
BY_SPELLING = {word: label for label, words in _SPELLINGS.items() for word in words.split()}
# Each of the two binary labels is also the other's denial, as in "Not Hallucination".
BY_SPELLING |= {
    denial + word: BINARY[label == ENTAILMENT]
    for word, label in BY_SPELLING.items()
    for denial in ("not", "no", "non")
    if label in BINARY and len(word) > 1
}
# How files and spreadsheets spell a label or a prediction that is not there.
MISSING = frozenset(
    ("", "-", "nan", "none", "null", "na", "n/a", "<na>", "#n/a", "#na", "#null!", "#value!")
)


def label_named(spelling: str) -> str | None:
    """Return the label that a whole name stands for, in any case; None if it is not known."""
    return BY_SPELLING.get(re.sub(r"[\W_]+", "", spelling.lower()))


def label_of_column(name: str) -> str | None:
    """Return what 1, true or yes means in a column with a name such as `is_hallucinated`."""
    return label_named(re.sub(r"^\W*(is|has|contains)", "", name.lower().rpartition(".")[2]))


def either_order(flag: str, first: str = "0", second: str = "1") -> str:
    """Return advice with both meanings of two values, since a user shown one would paste it."""
    keys = ("", "") if (first, second) == ("0", "1") else (f"{first}=", f"{second}=")
    one, other = (shlex.quote(f"{keys[0]}{a},{keys[1]}{b}") for a, b in (BINARY, reversed(BINARY)))
    return (
        f"If {first} means that the hypothesis follows, add {flag} {one}; "
        f"if {second} does, add {flag} {other}"
    )


def ask_for_order(outputs: int) -> str:
    """Return advice with examples for just so many outputs."""
    if outputs == 1:
        return (
            "Say what a high score means: --model-labels supported or --model-labels unsupported."
        )
    if outputs == 2:
        return either_order("--model-labels")
    return ASK_FOR_ORDER.replace("unsupported,supported", "contradiction,entailment,neutral")


class LabelError(RemediableError):
    """It is not known what some outputs stand for."""

    def __init__(self, cause: str, remedy: str = ASK_FOR_ORDER) -> None:
        super().__init__(cause, remedy)


def listed(names: str | Sequence[str] | None) -> list[str]:
    """Return names from a list, or from one string with commas."""
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names or [])]


def output_labels(spellings: Sequence[str]) -> tuple[str, ...] | None:
    """Return the labels of a system's one to three outputs, or None if their names are unclear."""
    names = [label_named(str(spelling)) for spelling in spellings]
    if len(names) == 3:
        return tuple(map(str, names)) if set(names) == set(THREE_WAY) else None
    if names.count(ENTAILMENT) == 1 if len(names) == 2 else len(names) == 1 and names[0]:
        return tuple(name if name == ENTAILMENT else NON_ENTAILMENT for name in names)
    return None


def given_labels(spellings: Sequence[str] | None, outputs: int, origin: str) -> tuple[str, ...]:
    """Return the labels of outputs that have no names. Only a lone score has a default meaning."""
    if not spellings:
        if outputs == 1:
            return (ENTAILMENT,)
        raise LabelError(f"{origin} does not name its {outputs} labels.", ask_for_order(outputs))
    names = output_labels(spellings)
    if names is None:
        raise LabelError(
            f"The order {','.join(spellings)} is not understood.", ask_for_order(outputs)
        )
    if outputs == 1 and len(names) == 2:
        return names[1:]  # one score is the probability of class 1
    if len(names) != outputs:
        raise LabelError(
            f"{origin} has {outputs} outputs, but {len(names)} labels were given.",
            ask_for_order(outputs),
        )
    return names
