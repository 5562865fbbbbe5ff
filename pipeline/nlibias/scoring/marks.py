"""Which rows a system got right."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.core.labels import ENTAILMENT, LABELS, NON_ENTAILMENT
from nlibias.scoring.answers import has_three_labels

Mask = NDArray[np.bool_]


class Marks(NamedTuple):
    correct: Mask  # three-way when both sides have three labels, else binary
    correct_binary: Mask


def is_entailed(pairs: pd.DataFrame) -> Mask:
    return (pairs["label"] == ENTAILMENT).to_numpy(dtype=bool)


def is_three_way(pairs: pd.DataFrame, answers: pd.DataFrame) -> bool:
    return has_three_labels(answers) and not (pairs["label"] == NON_ENTAILMENT).any()


def mark(pairs: pd.DataFrame, answers: pd.DataFrame) -> Marks:
    """The answers are in the order of the pairs, and none is missing."""
    given = answers["prediction"]
    binary = (given == ENTAILMENT).to_numpy(dtype=bool) == is_entailed(pairs)
    if not is_three_way(pairs, answers):
        return Marks(binary, binary)
    codes = pd.Index(LABELS).get_indexer
    return Marks(codes(given) == codes(pairs["label"]), binary)


def changed_claims(was: Mask, now: Mask) -> dict[str, int]:
    """From which of some claims two systems accept."""
    return {
        "n": len(was),
        "newly_accepted": int((now & ~was).sum()),
        "newly_rejected": int((was & ~now).sum()),
    }
