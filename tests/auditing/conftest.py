import numpy as np
import pandas as pd
import pytest

WORDS = [f"w{number}" for number in range(60)]
LABELS = ["entailment", "neutral", "contradiction"]


@pytest.fixture(autouse=True)
def _own_cache_and_key(monkeypatch, tmp_path):
    """No test reads the user's key, or writes among the user's answers."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "default-cache")


@pytest.fixture
def make_pairs():
    """Pairs whose overlap is `shared` tenths by construction, and says nothing of the label."""

    def make(rows=300, seed=0):
        rng = np.random.default_rng(seed)
        found = []
        for number in range(rows):
            order, shared = rng.permutation(WORDS), int(rng.integers(11))
            hypothesis = [*order[:shared], *order[20 : 30 - shared]]
            texts = " ".join(order[:12]), " ".join(hypothesis)
            found.append((f"r{number}", *texts, LABELS[rng.integers(3)], shared))
        return pd.DataFrame(found, columns=["id", "premise", "hypothesis", "label", "shared"])

    return make


@pytest.fixture
def make_probabilities():
    """A noisy model that adds `bias` × (overlap − 0.5) to its entailment logit."""

    def make(pairs, bias=0.0, seed=0):
        logits = np.random.default_rng(seed).normal(size=(len(pairs), 3))
        logits += 2 * (pairs["label"].to_numpy()[:, None] == np.array(LABELS))
        logits[:, 0] += bias * (pairs["shared"].to_numpy() / 10 - 0.5)
        powers = np.exp(logits)
        return pd.DataFrame(powers / powers.sum(axis=1, keepdims=True), columns=LABELS)

    return make
