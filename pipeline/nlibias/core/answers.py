"""Answers: what one system said about each pair, as a table, and which of them are right.

Every system gives this kind of table. Its columns are `prediction`, which is null where the system
gave none, and a probability for each label or else one unbounded `score`, if those are known.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import ArrayLike, NDArray

from nlibias.core.labels import BINARY, CONTRADICTION, ENTAILMENT, LABELS, NEUTRAL, NON_ENTAILMENT
from nlibias.runtime.errors import InputError

# The key under which a file of answers says which model made it.
PROVENANCE = "nlibias"
# Columns that say how an answer came about: of a long pair, of one read by sentences, and the
# reply that could not be read.
DETAILS = ("windows", "cut", "worst_sentence", "best_evidence", "best_passage", "reply")
_PREDICTION = pd.CategoricalDtype(LABELS)
_LOWEST_SCORE = float(np.finfo(np.float32).min)
LOGIT = "entailment_logit"  # by which `transformers` ranks the classes of a text; not given out


def probability_column(label: str) -> str:
    return "p_" + label.replace("-", "_")


def from_labels(labels: NDArray) -> pd.DataFrame:
    return pd.DataFrame({"prediction": pd.Categorical(labels, categories=LABELS)})


def from_probabilities(
    probabilities: NDArray[np.floating],
    names: tuple[str, ...],
    threshold: float | None = None,
    **further: Any,
) -> pd.DataFrame:
    """Return the answers that some probabilities give: the likeliest label of each row, or, with a
    threshold, entailment wherever P(entailment) reaches it.

    The label is chosen before any merging: adding two probabilities first gives other labels.
    A row with a NaN has no prediction. A lone column is compared with 0.5 by default.
    `further` columns are added here, since each change to a table takes as long as making it.
    """
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(
            f"--threshold {threshold} is compared with a probability: give a value from 0 to 1."
        )
    if len(names) == 1:
        score = probabilities[:, 0]
        if names != (ENTAILMENT,):
            score, threshold = 1 - score, None if threshold is None else 1 - threshold
        probabilities, names = np.column_stack([score, 1 - score]), BINARY
    votes = probabilities
    if threshold is not None:
        votes, column = probabilities.copy(), names.index(ENTAILMENT)
        votes[:, column] = np.where(votes[:, column] >= threshold, np.inf, -np.inf)
    # Ties are common in bfloat16. They go by the order of LABELS, whatever that of the columns.
    known = np.array([LABELS.index(name) for name in names])
    codes = np.sort(known)[votes[:, known.argsort()].argmax(axis=1)]
    codes[np.isnan(probabilities).any(axis=1)] = -1
    columns = {"prediction": pd.Categorical.from_codes(codes, dtype=_PREDICTION, validate=False)}
    for label in filter(names.__contains__, LABELS):
        columns[probability_column(label)] = probabilities[:, names.index(label)].copy()
    answers = pd.DataFrame(columns | further, copy=False)
    answers.attrs = {"threshold": threshold, "labels": names}
    return answers


def softmax(logits: NDArray[np.floating]) -> NDArray[np.float64]:
    """Return a probability for each logit. A lone logit is set against 0."""
    outputs = logits.shape[1]
    logits = logits.astype(np.float64)
    if outputs == 1:
        logits = np.column_stack([logits, np.zeros(len(logits))])
    with np.errstate(invalid="ignore"):
        powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return (powers / powers.sum(axis=1, keepdims=True))[:, :outputs]


def from_logits(
    logits: NDArray[np.floating],
    names: tuple[str, ...],
    threshold: float | None = None,
    **further: Any,
) -> pd.DataFrame:
    return from_probabilities(softmax(logits), names, threshold, **further)


def from_score(score: NDArray[np.floating], name: str, threshold: float) -> pd.DataFrame:
    """Return the answers that a score gives.

    It may be on any scale, and rises with the label `name`.
    """
    sign = 1 if name == ENTAILMENT else -1
    labels = np.where(sign * score >= sign * threshold, *BINARY).astype(object)
    labels[np.isnan(score)] = None
    return from_labels(labels).assign(score=sign * score)


def probabilities_of(answers: pd.DataFrame) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    """Return the probabilities and their labels; no labels if the system gave no probabilities."""
    names = tuple(label for label in LABELS if probability_column(label) in answers)
    columns = [answers[probability_column(name)].to_numpy(dtype=float) for name in names]
    return np.column_stack(columns) if names else np.empty((len(answers), 0)), names


def support_of(answers: pd.DataFrame) -> NDArray[np.floating] | None:
    """Return each row's P(entailment) or score, or None unless every row has one."""
    support = answers.get(probability_column(ENTAILMENT), answers.get("score"))
    return None if support is None or support.isna().any() else support.to_numpy()


def contradiction_of(answers: pd.DataFrame) -> NDArray[np.floating] | None:
    """Return a score that rises with P(contradiction): with two labels, minus the support."""
    if (support := support_of(answers)) is None:
        return None
    column = probability_column(CONTRADICTION)
    return answers[column].to_numpy() if column in answers else -support


def ranking(answers: pd.DataFrame) -> pd.Series:
    """Return a number that orders the rows: rejected, unanswered, accepted, and then by support."""
    given = answers["prediction"]
    support = answers.get(probability_column(ENTAILMENT), answers.get("score"))
    within = (given != CONTRADICTION) if support is None else support.fillna(0)
    return 4 * (given == ENTAILMENT) + 2 * given.isna() + within.rank(pct=True)


def highest_of_each(values: ArrayLike, counts: Sequence[int]) -> NDArray[np.int64]:
    """Return the place of the highest value in each run of values. The first wins a tie.

    `counts` has the length of each run, and none is empty.
    """
    runs = np.repeat(np.arange(len(counts)), counts)
    return np.lexsort((-np.asarray(values), runs))[np.cumsum(counts) - counts]


def has_three_labels(answers: pd.DataFrame) -> bool:
    binary = "score" in answers or probability_column(NON_ENTAILMENT) in answers
    return not binary and not (answers["prediction"] == NON_ENTAILMENT).any()


def is_collapsed(answers: pd.DataFrame) -> bool:
    """Return whether it gives one label to every row."""
    return len(answers) > 1 and answers["prediction"].nunique() == 1


Mask = NDArray[np.bool_]


class Marks(NamedTuple):
    correct: Mask  # three-way when both sides have three labels, else binary
    correct_binary: Mask


def is_entailed(pairs: pd.DataFrame) -> Mask:
    return (pairs["label"] == ENTAILMENT).to_numpy(dtype=bool)


def rejecting(answers: pd.DataFrame, rows: Mask) -> pd.DataFrame:
    """Return the answers with these rows unsupported, whatever threshold or shift comes later."""
    if not rows.any():
        return answers
    answers, label = answers.copy(), NEUTRAL if has_three_labels(answers) else NON_ENTAILMENT
    answers.loc[rows, "prediction"] = label
    for name in probabilities_of(answers)[1]:
        answers.loc[rows, probability_column(name)] = float(name == label)
    for name in filter(answers.__contains__, ("score", LOGIT)):
        answers.loc[rows, name] = _LOWEST_SCORE
    return answers


def has_label(pairs: pd.DataFrame, label: str) -> Mask:
    """Return which rows have a gold label. With two labels, any but entailment is the other."""
    gold = pairs["label"].to_numpy()
    is_binary = label == NON_ENTAILMENT or (label != ENTAILMENT and NON_ENTAILMENT in gold)
    return gold != ENTAILMENT if is_binary else gold == label


def is_accepted(answers: pd.DataFrame) -> Mask:
    """Return which rows the system calls entailments."""
    return (answers["prediction"] == ENTAILMENT).to_numpy(dtype=bool)


def prediction_at(answers: pd.DataFrame, row: int) -> str | None:
    """Return the label given to one row, or None if it has no answer."""
    prediction = answers["prediction"][row]
    return None if pd.isna(prediction) else prediction


def _has_binary_gold(pairs: pd.DataFrame) -> bool:
    return bool((pairs["label"] == NON_ENTAILMENT).any())


def is_three_way(pairs: pd.DataFrame, answers: pd.DataFrame) -> bool:
    return has_three_labels(answers) and not _has_binary_gold(pairs)


def mark_each(pairs: pd.DataFrame, systems: Iterable[pd.DataFrame]) -> Iterator[Marks]:
    """Yield which rows each system has right. Every pair must have an answer, in the same order."""
    codes, entailment = _PREDICTION.categories.get_indexer, LABELS.index(ENTAILMENT)
    gold, has_three = codes(pairs["label"]), not _has_binary_gold(pairs)
    for answers in systems:
        given = codes(answers["prediction"])
        binary = (given == entailment) == (gold == entailment)
        yield Marks(given == gold if has_three and has_three_labels(answers) else binary, binary)


def mark(pairs: pd.DataFrame, answers: pd.DataFrame) -> Marks:
    return next(mark_each(pairs, [answers]))


def provenance_of(source: Any) -> dict[str, Any]:
    """Return what an audit or a study wrote into its predictions about the model that made them.

    That is nothing for predictions from anywhere else, or for a file that cannot be read.
    """
    if isinstance(source, pd.DataFrame):
        return source.attrs.get(PROVENANCE, {})
    if not isinstance(source, str | Path) or not str(source).endswith(".parquet"):
        return {}
    try:
        metadata = pq.read_schema(source).metadata or {}
    except (OSError, pa.ArrowInvalid):
        return {}
    return json.loads(metadata.get(b"PANDAS_ATTRS", "{}")).get(PROVENANCE, {})
