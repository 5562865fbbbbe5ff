import shlex
import sys

import numpy as np
import pandas as pd
import pytest

from nlibias.cli.main import main

WORDS = [f"w{number}" for number in range(60)]
LABELS = ["entailment", "neutral", "contradiction"]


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


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Run a command in the test's folder. Returns its exit code and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NLIBIAS_DEBUG", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line):
        monkeypatch.setattr(sys, "argv", ["nlibias", *shlex.split(line, comments=True)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run
