"""What a helper model sees of a pair, as a pair of texts that any backbone can read."""

import pandas as pd

from nlibias.core.plan import View
from nlibias.core.words import words

_SAID = {True: "true", False: "false"}  # in every vocabulary, as words of the Stress phrases


def _overlap(premise: str, hypothesis: str) -> tuple[str, str]:
    """The first text says if the hypothesis is a run of the premise's words, and the second,
    for each of its words, if the premise has it."""
    first, second = words(premise), words(hypothesis)
    is_run = f" {' '.join(second)} " in f" {' '.join(first)} "
    known = set(first)
    return _SAID[is_run], " ".join(_SAID[word in known] for word in second)


def viewed(pairs: pd.DataFrame, sees: View) -> pd.DataFrame:
    if sees == "pair":
        return pairs
    if sees == "overlap":
        texts = list(map(_overlap, pairs["premise"], pairs["hypothesis"]))
        return pairs.assign(premise=[t[0] for t in texts], hypothesis=[t[1] for t in texts])
    return pairs.assign(**{"premise" if sees == "hypothesis" else "hypothesis": ""})
