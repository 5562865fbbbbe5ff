"""What a model says of the training rows, stored so that a model with other labels can read it."""

import math

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from nlibias.core.labels import LABELS, NON_ENTAILMENT, THREE_WAY
from nlibias.models.base import PairModel
from nlibias.models.predict import encode_pairs, predict_logits


def weak_of(logits: Tensor, labels: tuple[str, ...]) -> Tensor:
    """The `weak` column: log-probabilities in the order of THREE_WAY, whatever the model's.

    A non-entailment's probability is halved between neutral and contradiction.
    """
    names = [name if name in labels else NON_ENTAILMENT for name in THREE_WAY]
    halved = torch.tensor([name == NON_ENTAILMENT for name in names]) * math.log(2)
    return logits.log_softmax(dim=1)[:, [labels.index(name) for name in names]] - halved


def opinions(model: PairModel, rows: pd.DataFrame) -> list[np.ndarray]:
    """That column for these rows."""
    logits = predict_logits(model, encode_pairs(model, rows), "Answering the training rows")
    return list(weak_of(torch.from_numpy(logits), model.labels).numpy())


def weak_for(log_probabilities: Tensor, labels: tuple[str, ...]) -> Tensor:
    """The `weak` column as a model's own outputs."""
    merged = log_probabilities[:, 1:].logsumexp(dim=1, keepdim=True)
    return torch.cat([log_probabilities, merged], dim=1)[:, [LABELS.index(name) for name in labels]]
