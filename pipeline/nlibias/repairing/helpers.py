"""The bags of words that some methods consult, trained on a user's pairs."""

from itertools import chain
from typing import Any

import pandas as pd
import torch

from nlibias.data.vectors import GLOVE_SCALE, vocabulary_of
from nlibias.models.predict import predict_logits
from nlibias.models.sentences import BagOfWords
from nlibias.study.plans import helper_plan
from nlibias.study.settings import Settings
from nlibias.training.batches import weak_of
from nlibias.training.fit import fit

_DIMENSIONS = 128


def helper_column(column: str, rows: pd.DataFrame, settings: Settings) -> list:
    """Word vectors start at random, so that nothing is downloaded for them."""
    name, helper = (
        ("weak", settings.weak) if column == "weak" else ("forgettables", settings.forgettables)
    )
    plan, seed = helper_plan(name, helper, settings.backbones[helper.backbone]), helper.seed
    assert plan.architecture
    vocabulary = vocabulary_of(chain(rows["premise"], rows["hypothesis"]))
    torch.manual_seed(seed)
    vectors = GLOVE_SCALE * torch.randn(len(vocabulary) + 1, _DIMENSIONS)
    vectors[0] = 0
    model = BagOfWords(vocabulary, vectors, **plan.architecture.model_dump(exclude={"kind"}))
    training: Any = fit(model, rows, plan, seed, description="Training a bag of words")
    if column != "weak":
        return training.objective.forgettable().tolist()
    logits = torch.from_numpy(predict_logits(model, training.batches.encoded))
    return list(weak_of(logits, model.labels).numpy())
