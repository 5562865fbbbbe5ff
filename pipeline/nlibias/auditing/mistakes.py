"""The worst mistakes, with the words that the two texts share marked."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nlibias.core.labels import BINARY
from nlibias.core.words import rough_sentences, word_spans, words
from nlibias.scoring.answers import support_of
from nlibias.scoring.marks import is_entailed, mark

PER_LABEL = 6
SHOWN_CHARACTERS = 500


def worst_mistakes(frame: pd.DataFrame, answers: pd.DataFrame) -> dict[str, list[dict[str, Any]]]:
    """For each binary label: the surest mistakes, or else those of most misleading overlap."""
    marks, support = mark(frame, answers), support_of(answers)
    support = frame["overlap"].to_numpy() if support is None else support
    entailed = is_entailed(frame)
    found = {}
    for label, side, sign in zip(BINARY, (entailed, ~entailed), (1, -1), strict=True):
        wrong = np.flatnonzero(side & ~marks.correct_binary)
        worst = wrong[np.argsort(sign * support[wrong], kind="stable")[:PER_LABEL]]
        found[label] = [_shown(frame.iloc[row], answers.iloc[row]) for row in worst]
    return found


def _shown(pair: pd.Series, answer: pd.Series) -> dict[str, Any]:
    premise, hypothesis = pair["premise"], pair["hypothesis"]
    wanted, worst = set(words(hypothesis)), answer.get("worst_sentence", hypothesis)
    premise = answer.get("best_evidence", premise)
    if len(premise) > SHOWN_CHARACTERS:
        best = max(
            rough_sentences(premise), key=lambda sentence: len(wanted & set(words(sentence)))
        )
        premise = best if best == premise else f"… {best} …"
    shared = wanted & set(words(premise))
    return {
        "is_evidence": answer.get("best_evidence", pair["premise"]) != pair["premise"],
        "premise": list(_marked(premise, shared)),
        "hypothesis": list(_marked(hypothesis, shared)),
        "worst_sentence": None if worst == hypothesis else worst[:SHOWN_CHARACTERS],
        "label": pair["label"],
        "overlap": pair["overlap"],
        "prediction": answer["prediction"],
        "support": answer.get("p_entailment"),
    }


def _marked(text: str, shared: set[str]) -> Iterator[tuple[str, bool]]:
    """The text in pieces, each with whether it is a shared word."""
    if len(text) > SHOWN_CHARACTERS:
        text = f"{text[:SHOWN_CHARACTERS]} …"
    end = 0
    for start, stop in word_spans(text):
        if shared.issuperset(words(text[start:stop])):
            yield text[end:start], False
            yield text[start:stop], True
            end = stop
    yield text[end:], False
