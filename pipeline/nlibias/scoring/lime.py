"""LIME (Ribeiro et al. 2016) for pairs: which words make a model give a label.

Each word position of each sentence is a feature, so the same word in the premise and in the
hypothesis counts apart. The `lime` package knows only single texts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from nlibias.core.answers import probabilities_of
from nlibias.core.words import word_spans
from nlibias.runtime.errors import InputError

_TEXTS = ("premise", "hypothesis")
_KERNEL_WIDTH = 0.25  # of cosine distance, as in the `lime` package


@dataclass(frozen=True)
class Feature:
    sentence: str
    position: int  # from 1
    word: str
    weight: float  # what the word's presence adds to the label's probability


@dataclass(frozen=True)
class Explanation:
    label: str
    probabilities: dict[str, float]
    features: list[Feature]  # the strongest first
    r2: float  # how much of the model's behaviour near this pair the features account for


def _keeping(text: str, spans: Sequence[tuple[int, int]], kept: Sequence[bool]) -> str:
    ends = [end for span, keep in zip(spans, kept, strict=True) if not keep for end in span]
    rest = (
        text[start:stop] for start, stop in zip([0, *ends[1::2]], [*ends[::2], None], strict=True)
    )
    return " ".join("".join(rest).split())


def by_label(answers: pd.DataFrame) -> pd.DataFrame:
    """Return a column of probabilities for each label.

    A system that gives only labels is sure of them.
    """
    probabilities, names = probabilities_of(answers)
    if names:
        return pd.DataFrame(probabilities, columns=names)
    return pd.get_dummies(answers["prediction"], dtype=float)


def explain(
    system: Callable[[pd.DataFrame], pd.DataFrame],
    premise: str,
    hypothesis: str,
    label: str | None = None,
    samples: int = 5000,
    features: int = 6,
    seed: int = 0,
) -> Explanation:
    """Explain the probability of `label`, by default the one that the model predicts."""
    spans, places = [word_spans(premise), word_spans(hypothesis)], []
    for sentence, text, text_spans in zip(_TEXTS, (premise, hypothesis), spans, strict=True):
        if not text_spans:
            raise InputError(f"The {sentence} has no words, so there is nothing to explain.")
        for position, (start, end) in enumerate(text_spans, start=1):
            places.append((sentence, position, text[start:end]))
    split, size = len(spans[0]), len(places)

    # Each sample drops a uniform number of random words. The first is the pair itself.
    rng = np.random.default_rng(seed)
    dropped = np.append(0, rng.integers(1, size, samples - 1))
    kept = rng.permuted(np.arange(size) >= dropped[:, None], axis=1)
    premises = [premise] + [_keeping(premise, spans[0], row[:split]) for row in kept[1:]]
    hypotheses = [hypothesis] + [_keeping(hypothesis, spans[1], row[split:]) for row in kept[1:]]
    answers = by_label(system(pd.DataFrame({"premise": premises, "hypothesis": hypotheses})))
    probabilities, labels = answers.to_numpy(), list(answers.columns)
    if not np.isfinite(probabilities).all():
        raise InputError("The model gave no probability for some pairs with words left out.")
    label = label or labels[int(probabilities[0].argmax())]
    target = probabilities[:, labels.index(label)]

    distance = 1 - np.sqrt(kept.mean(axis=1))
    closeness = np.exp(-((distance / _KERNEL_WIDTH) ** 2) / 2)
    presence = kept.astype(float)
    everything = Ridge(alpha=0.01).fit(presence, target, sample_weight=closeness)
    top = np.argsort(-np.abs(everything.coef_), kind="stable")[:features]
    fit = Ridge(alpha=1).fit(presence[:, top], target, sample_weight=closeness)

    chosen = [
        Feature(*places[int(i)], float(weight)) for i, weight in zip(top, fit.coef_, strict=True)
    ]
    return Explanation(
        label=label,
        probabilities=dict(zip(labels, probabilities[0].tolist(), strict=True)),
        features=sorted(chosen, key=lambda feature: -abs(feature.weight)),
        r2=float(fit.score(presence[:, top], target, sample_weight=closeness)),
    )
