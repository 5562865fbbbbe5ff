"""Facts about the data that need no model."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from nlibias.core.labels import BINARY, CONTRADICTION, ENTAILMENT, THREE_WAY
from nlibias.core.words import BINS, count_shared, words
from nlibias.data.stress import CWB_PHRASES


def bin_counts(pairs: pd.DataFrame) -> dict[str, dict[str, int]]:
    """Return the size of each of the 14 cells."""
    counts = Counter(zip(pairs["bin"], pairs["label"] == ENTAILMENT, strict=True))
    return {name: {label: counts[name, label == ENTAILMENT] for label in BINARY} for name in BINS}


def examples(pairs: pd.DataFrame) -> list[dict[str, str | int]]:
    """Return a short pair of each label from the two highest and two lowest bins of overlap."""
    readable = pairs[pairs["premise"].str.len().between(30, 100)]
    readable = readable if len(readable) else pairs
    chosen = []
    for name, highest_first in (("full", True), ("80-100", True), ("0-20", False), ("none", False)):
        in_bin = readable[readable["bin"] == name].sample(frac=1, random_state=0)
        ranked = in_bin.sort_values("overlap", ascending=not highest_first, kind="stable")
        for entailed in (True, False):
            chosen.append(ranked[(ranked["label"] == ENTAILMENT) == entailed].head(1))
    rows = pd.concat(chosen)[["premise", "hypothesis", "label"]]
    shared, total, _ = count_shared(rows["premise"], rows["hypothesis"])
    return rows.assign(shared=shared, words=total).to_dict("records")


def word_label_counts(hypotheses: Iterable[str], labels: Iterable[str]) -> pd.DataFrame:
    """Count the hypotheses of each label that contain each word. Frequent words come first."""
    counts: dict[str, Counter[str]] = {label: Counter() for label in THREE_WAY}
    for hypothesis, label in zip(hypotheses, labels, strict=True):
        counts[label].update(set(words(hypothesis)))
    table = pd.DataFrame(counts).fillna(0).astype(int).sort_index()
    return table.loc[table.sum(axis=1).sort_values(ascending=False, kind="stable").index]


def telling_words(train: pd.DataFrame, per_label: int = 8) -> list[dict[str, str | int]]:
    """Return for each label, the most frequent words whose hypotheses have it more than half the
    time.

    The five words of the CWB sets are listed even if they fall short. It needs three labels.
    """
    if not train["label"].isin(THREE_WAY).all():
        return []
    table = word_label_counts(train["hypothesis"], train["label"])
    total, parts = table.sum(axis=1), []
    for label in reversed(THREE_WAY):
        marked = list(table.index[table[label] * 2 > total][:per_label])
        listed = table.index.isin([*marked, *(CWB_PHRASES if label == CONTRADICTION else ())])
        parts.append(table[listed].assign(marks=label))
    return pd.concat(parts).rename_axis("word").reset_index().to_dict("records")
