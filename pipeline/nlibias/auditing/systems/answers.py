"""Answers: what one system said about each pair, as a table.

The columns are `prediction` (null where the system gave none) and, where they are known,
a probability for each label or else one unbounded `score`.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.common.errors import InputError
from nlibias.common.text.labels import BINARY, ENTAILMENT, NON_ENTAILMENT, THREE_WAY, label_named
from nlibias.evaluation.calibration import decide
from nlibias.evaluation.scores import Predictions

LABELS = (*THREE_WAY, NON_ENTAILMENT)
ASK_FOR_ORDER = (
    "Give the labels in the order of the outputs, as in --model-labels "
    "entailment,neutral,contradiction or --model-labels unsupported,supported."
)


def listed(names: str | Sequence[str] | None) -> list[str]:
    """Names from a list, or from one string with commas."""
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names or [])]


def probability_column(label: str) -> str:
    return "p_" + label.replace("-", "_")


def output_labels(spellings: Sequence[str]) -> tuple[str, ...] | None:
    """What a system's one, two or three outputs stand for; None if their names do not say."""
    names = [label_named(str(spelling)) for spelling in spellings]
    if len(names) == 3:
        return tuple(map(str, names)) if set(names) == set(THREE_WAY) else None
    if names.count(ENTAILMENT) == 1 if len(names) == 2 else len(names) == 1 and names[0]:
        return tuple(name if name == ENTAILMENT else NON_ENTAILMENT for name in names)
    return None


def given_labels(spellings: Sequence[str] | None, outputs: int, origin: str) -> tuple[str, ...]:
    """The labels of outputs that have no names. Only a lone score has a default meaning."""
    if not spellings:
        if outputs == 1:
            return (ENTAILMENT,)
        raise InputError(f"{origin} does not name its {outputs} labels. {ASK_FOR_ORDER}")
    names = output_labels(spellings)
    if names is None:
        raise InputError(f"--model-labels {','.join(spellings)} is not understood. {ASK_FOR_ORDER}")
    if outputs == 1 and len(names) == 2:
        return names[1:]  # one score is the probability of class 1
    if len(names) != outputs:
        raise InputError(
            f"{origin} has {outputs} outputs, but --model-labels names {len(names)}. "
            f"{ASK_FOR_ORDER}"
        )
    return names


def from_labels(labels: NDArray) -> pd.DataFrame:
    return pd.DataFrame({"prediction": pd.Categorical(labels, categories=LABELS)})


def from_probabilities(
    probabilities: NDArray[np.floating], names: tuple[str, ...], threshold: float | None
) -> pd.DataFrame:
    """A row with a NaN has no prediction. A lone column is compared with 0.5 by default."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(
            f"--threshold {threshold} is compared with a probability: give a value from 0 to 1."
        )
    if len(names) == 1:
        score = probabilities[:, 0]
        if names != (ENTAILMENT,):
            score, threshold = 1 - score, None if threshold is None else 1 - threshold
        probabilities, names = np.column_stack([score, 1 - score]), BINARY
    labels = decide(probabilities, names, threshold).labels
    labels[np.isnan(probabilities).any(axis=1)] = None
    answers = from_labels(labels)
    for label in filter(names.__contains__, LABELS):
        answers[probability_column(label)] = probabilities[:, names.index(label)]
    answers.attrs["threshold"] = threshold
    return answers


def from_logits(
    logits: NDArray[np.floating], names: tuple[str, ...], threshold: float | None
) -> pd.DataFrame:
    logits = logits.astype(np.float64)
    if len(names) == 1:
        logits = np.column_stack([logits, np.zeros(len(logits))])
    with np.errstate(invalid="ignore"):
        powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities = powers / powers.sum(axis=1, keepdims=True)
    return from_probabilities(probabilities[:, : len(names)], names, threshold)


def from_score(score: NDArray[np.floating], name: str, threshold: float) -> pd.DataFrame:
    """A score on any scale, which rises with the label `name`."""
    sign = 1 if name == ENTAILMENT else -1
    labels = np.where(sign * score >= sign * threshold, *BINARY).astype(object)
    labels[np.isnan(score)] = None
    return from_labels(labels).assign(score=sign * score)


def probabilities_of(answers: pd.DataFrame) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    """The probabilities and their labels; no labels if the system gave no probabilities."""
    names = tuple(label for label in LABELS if probability_column(label) in answers)
    return answers[[probability_column(name) for name in names]].to_numpy(dtype=float), names


def as_predictions(answers: pd.DataFrame) -> Predictions:
    """The answers as the scorer takes them. No prediction may be missing."""
    labels = answers["prediction"].to_numpy(dtype=object)
    support = answers.get(probability_column(ENTAILMENT), answers.get("score"))
    binary = "score" in answers or probability_column(NON_ENTAILMENT) in answers
    three_way = not binary and not (labels == NON_ENTAILMENT).any()
    if support is None or support.isna().any():
        return Predictions(labels, None, three_way)
    return Predictions(labels, support.to_numpy(dtype=float), three_way)
