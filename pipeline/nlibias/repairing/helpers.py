"""The bags of words that some methods consult, trained on a user's pairs."""

from itertools import chain
from typing import Any

import pandas as pd
import torch

from nlibias.data.sampling import at_most
from nlibias.data.vectors import GLOVE_SCALE, vocabulary_of
from nlibias.data.views import viewed
from nlibias.models.encoders import BagOfWords
from nlibias.study.plans import helper_plan
from nlibias.study.settings import Settings
from nlibias.training.fit import fit
from nlibias.training.opinions import opinions

_DIMENSIONS = 128


def helper_column(name: str, rows: pd.DataFrame, settings: Settings) -> list:
    """Word vectors start at random, so that nothing is downloaded for them."""
    helper = settings.every_helper[name]
    plan = helper_plan(name, helper, settings.backbones[helper.backbone])
    assert plan.architecture
    seen = viewed(rows, plan.sees)
    vocabulary = vocabulary_of(chain(seen["premise"], seen["hypothesis"]))
    torch.manual_seed(plan.seed)
    vectors = GLOVE_SCALE * torch.randn(len(vocabulary) + 1, _DIMENSIONS)
    vectors[0] = 0
    model = BagOfWords(vocabulary, vectors, **plan.architecture.model_dump(exclude={"kind"}))
    sample = at_most(seen, plan.rows, plan.seed)
    training: Any = fit(model, sample, plan, plan.seed, description="Training a bag of words")
    if name == "forgettables":
        return training.objective.forgettable().tolist()
    return opinions(model, seen)
