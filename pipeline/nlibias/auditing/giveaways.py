"""What a data set gives away with no model: the shortcuts that training on it would teach."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.core.words import words
from nlibias.scoring.formulas import wilson
from nlibias.scoring.marks import is_entailed
from nlibias.scoring.scorer import balanced, share

SAMPLE = 20_000
MIN_ROWS_PER_LABEL = 50
MIN_WORD_ROWS = 20
TOP_WORDS = 8
_FALSE_ALARMS = 0.05  # over all words together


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
    entailed = is_entailed(sample)
    enough = min(entailed.sum(), (~entailed).sum()) >= MIN_ROWS_PER_LABEL
    return {
        "rows": len(sample),
        "words": telling_words(found, sample["label"].tolist()),
        **(_classifiers(sample, found) if enough else {}),
    }


def telling_words(hypotheses: list[list[str]], labels: list[str]) -> dict[str, list[Any]]:
    """For each label, the hypothesis words that make it likelier than chance can explain."""
    from scipy.special import bdtrc

    pairs = zip(hypotheses, labels, strict=True)
    together = Counter((word, label) for found, label in pairs for word in set(found))
    rows = Counter(word for found in hypotheses for word in set(found))
    shares = {label: count / len(labels) for label, count in sorted(Counter(labels).items())}
    tests = len(shares) * sum(n >= MIN_WORD_ROWS for n in rows.values())
    result: dict[str, list[Any]] = {label: [] for label in shares}
    for (word, label), count in together.items():
        n, base = rows[word], shares[label]
        if n >= MIN_WORD_ROWS and bdtrc(count - 1, n, base) * tests < _FALSE_ALARMS:
            low, high = wilson(count, n)
            entry = {"word": word, "n": n, "share": count / n, "low": low, "high": high}
            result[label].append({**entry, "base": base})
    return {
        label: sorted(entries, key=lambda entry: (-entry["low"], entry["word"]))[:TOP_WORDS]
        for label, entries in result.items()
    }


def _classifiers(sample: pd.DataFrame, hypotheses: list[list[str]]) -> dict[str, Any]:
    """Held-out accuracy on entailment against the rest, with both labels weighted equally."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

    entailed = is_entailed(sample)
    # Rows with one premise stay together, or a twin with the other label would mislead the fit.
    premises, distinct = pd.factorize(sample["premise"])
    groups = premises % 200 if len(distinct) >= 20 else np.arange(len(sample)) % 200
    folds = list(StratifiedGroupKFold(3).split(entailed, entailed, groups))
    if any(len(set(entailed[fitted])) < 2 for fitted, _ in folds):
        return {}
    features = {
        "overlap_only": sample[["overlap"]].to_numpy(dtype=float),
        "hypothesis_only": CountVectorizer(analyzer=list, binary=True).fit_transform(hypotheses),
    }
    result = {}
    for name, values in features.items():
        classifier = LogisticRegression(class_weight="balanced", solver="liblinear", random_state=0)
        correct = cross_val_predict(classifier, values, entailed, cv=folds) == entailed
        sides = (share(int(correct[side].sum()), int(side.sum())) for side in (entailed, ~entailed))
        result[name] = balanced(*sides).as_accuracy()
    return result
