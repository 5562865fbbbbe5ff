"""What a data set gives away with no model: the shortcuts that training on it would teach."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.auditing.shared_texts import SharedTexts
from nlibias.core.words import words
from nlibias.scoring.estimates import MIN_ROWS, MIN_UNITS, Accuracy, balanced
from nlibias.scoring.formulas import wilson
from nlibias.scoring.marks import Mask, is_entailed
from nlibias.scoring.slices import HIGH_BINS, LOW_BINS

SAMPLE = 20_000
MIN_ROWS_PER_LABEL = 50
MIN_WORD_ROWS = 20
TOP_WORDS = 8
_FALSE_ALARMS = 0.05  # over all words together
# Each row both trains and tests, which doubles the variance of an accuracy at chance.
_CROSS_VALIDATED = 2


def duplicates(frame: pd.DataFrame, hashes: NDArray[np.uint64]) -> dict[str, Any]:
    """Rows that repeat an earlier pair, and pairs that have more than one label."""
    rows = pd.DataFrame({"pair": hashes, "label": pd.Categorical(frame["label"]).codes})
    distinct = rows.drop_duplicates()
    conflicts = distinct.loc[distinct["pair"].duplicated(), "pair"].unique()
    examples = []
    for pair in conflicts[:5]:
        same = frame[hashes == pair]
        texts = {key: same[key].iloc[0][:300] for key in ("premise", "hypothesis")}
        examples.append({**texts, "labels": sorted(set(same["label"]))})
    repeated = int(rows["pair"].duplicated().sum())
    return {"repeated_rows": repeated, "conflicting_pairs": len(conflicts), "examples": examples}


def giveaways(frame: pd.DataFrame) -> dict[str, Any]:
    """Fitted on a seeded sample, so that the cost does not grow with the data."""
    sample = frame.sample(min(len(frame), SAMPLE), random_state=0)
    found = [words(hypothesis) for hypothesis in sample["hypothesis"]]
    texts = SharedTexts.of(sample["premise"], pd.Series([" ".join(each) for each in found]))
    predictors = {
        "overlap_only": _overlap_only(sample, texts),
        "hypothesis_only": _hypothesis_only(sample, found, texts),
    }
    return {
        "rows": len(sample),
        "words": giveaway_words(found, sample["label"].tolist(), texts),
        "entailed": _entailed_by_overlap(frame),
        **{name: scored for name, scored in predictors.items() if scored},
    }


def _entailed_by_overlap(frame: pd.DataFrame) -> dict[str, Accuracy | None]:
    """The share of entailments at low overlap and at high."""
    texts = SharedTexts.of(frame["premise"], frame["hypothesis"])
    entailed = is_entailed(frame)
    result = {}
    for name, bins in (("low", LOW_BINS), ("high", HIGH_BINS)):
        rows = frame["bin"].isin(bins).to_numpy()
        found = texts[rows].share(entailed[rows])
        result[name] = found.as_accuracy() if found and found.n >= MIN_ROWS else None
    return result


def giveaway_words(
    hypotheses: list[list[str]], labels: list[str], texts: SharedTexts
) -> dict[str, list[Any]]:
    """For each label, the hypothesis words that make it likelier than chance can explain."""
    rows = defaultdict(list)
    for row, found in enumerate(hypotheses):
        for word in set(found):
            rows[word].append(row)
    common = {word: np.array(own) for word, own in rows.items() if len(own) >= MIN_WORD_ROWS}
    names = sorted(set(labels))
    result = {}
    for label in names:
        has_label = np.array(labels) == label
        entries: list[dict[str, Any]] = []
        base, chance_of = float(has_label.mean()), texts.chance_test(has_label)
        for word, own in common.items():
            value = float(has_label[own].mean())
            if value > base and chance_of(own) * len(names) * len(common) < _FALSE_ALARMS:
                sources = texts[own].count()
                low, high = wilson(value * sources, sources)
                entry = {"word": word, "n": len(own), "share": value, "low": low, "high": high}
                entries.append({**entry, "base": base})
        result[label] = sorted(entries, key=lambda e: (-e["low"], e["word"]))[:TOP_WORDS]
    return result


def _overlap_only(sample: pd.DataFrame, texts: SharedTexts) -> Accuracy | None:
    return _held_out(sample[["overlap"]].to_numpy(dtype=float), is_entailed(sample), texts)


def _hypothesis_only(
    sample: pd.DataFrame, hypotheses: list[list[str]], texts: SharedTexts
) -> Accuracy | None:
    from sklearn.feature_extraction.text import CountVectorizer

    features = CountVectorizer(analyzer=list, binary=True).fit_transform(hypotheses)
    return _held_out(features, is_entailed(sample), texts)


def _held_out(features: Any, entailed: Mask, texts: SharedTexts) -> Accuracy | None:
    """Accuracy on entailment against the rest, with both labels weighted equally."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    sides = (entailed, ~entailed)
    if any(side.sum() < MIN_ROWS_PER_LABEL or texts[side].count() < MIN_UNITS for side in sides):
        return None
    folds = texts.folds(entailed)
    if any(len(set(entailed[fitted])) < 2 for fitted, _ in folds):
        return None
    classifier = LogisticRegression(class_weight="balanced", solver="liblinear", random_state=0)
    correct = cross_val_predict(classifier, features, entailed, cv=folds) == entailed
    shares = [texts[side].share(correct[side], _CROSS_VALIDATED) for side in sides]
    return balanced(*filter(None, shares)).as_accuracy()
