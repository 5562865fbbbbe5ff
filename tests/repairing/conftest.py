"""A task that a tiny model learns in seconds: one word of the claim gives its label."""

import numpy as np
import pandas as pd
import pytest
import tiny
import torch

from nlibias.core.plan import Plan, Schedule
from nlibias.models.loading import open_model
from nlibias.models.predict import encode_pairs, predict_logits
from nlibias.training.fit import fit

CUES = {"yes": "entailment", "maybe": "neutral", "[": "contradiction", "?": "entailment"}


def _cued(cues, rows=900, seed=0):
    pairs = tiny.corpus().head(rows)[["premise", "hypothesis"]]
    drawn = np.random.default_rng(seed).choice(list(cues), len(pairs))
    hypotheses = [f"{text} {cue}" for cue, text in zip(drawn, pairs["hypothesis"], strict=True)]
    return pairs.assign(hypothesis=hypotheses, label=[cues[cue] for cue in drawn])


@pytest.fixture(scope="module", autouse=True)
def _high_rates():
    """So that a few dozen steps are enough."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nlibias.repairing.plan._TUNED_WIDTH", 4000)
        yield


@pytest.fixture(scope="session")
def cued():
    return lambda cues=CUES, **sample: _cued(cues, **sample)


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory, pretrained):
    """Plain checkpoints. `sound` knows the task; `faulty` rejects 70% of the true claims."""
    root = tmp_path_factory.mktemp("checkpoints")
    order = ["contradiction", "entailment", "neutral"]
    start = tiny.save_fine_tuned(root / "start", pretrained("bert"), order)
    plan = Plan(schedule=Schedule(steps=600, learning_rate=5e-3, batch_size=32, warmup_steps=50))
    torch.manual_seed(0)
    model, rows = open_model(start), _cued(CUES, seed=1)
    # Some tests set their pairs apart by these premises, whose words must not count as cues.
    apart = [_cued(CUES, 200, seed=4).assign(premise=p) for p in ("maybe , yes", "no , maybe")]
    fit(model, pd.concat([rows, *apart]), plan, 0)
    model.save(root / "sound")
    true = rows[rows["label"] == "entailment"]
    logits = predict_logits(model, encode_pairs(model, true))
    model.classifier.bias.data[1] -= np.quantile(logits[:, 1] - logits[:, [0, 2]].max(axis=1), 0.7)
    model.save(root / "faulty")
    for manifest in root.glob("*/nlibias.json"):
        manifest.unlink()
    return root


@pytest.fixture
def data(cued, tmp_path):
    cued().to_csv(tmp_path / "pairs.csv", index=False)
    return tmp_path / "pairs.csv"
