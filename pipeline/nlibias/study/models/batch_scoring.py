"""Scoring a HEX model as Zhou and Bansal's code does, with the statistics of each test batch.

A row's answer then depends on the other rows of its batch. So only a study scores this way, and
no model that a user loads does.
"""

import numpy as np
import pandas as pd
import torch
from torch import nn

from nlibias.core.answers import from_logits
from nlibias.data.sampling import shuffled
from nlibias.models.encoded import Encoded
from nlibias.models.encoders import BiLSTM
from nlibias.models.predict import predict_logits
from nlibias.systems.network import NetworkSystem

_BATCHES_AT_ONCE = 1000  # whose features are in memory together


def answers_in_batches(
    system: NetworkSystem,
    encoded: Encoded,
    labels: pd.Series,
    description: str,
    size: int,
    by_label: bool,
    seed: int,
) -> pd.DataFrame:
    """Return the answers in the order of the rows, each given within a batch of `size` rows.

    The batches are cut from the shuffled rows, which `by_label` then sorts by their gold `labels`.
    A model that scales no features has no statistics, and answers as it does alone.
    """
    model = system.model
    if not isinstance(model, BiLSTM) or isinstance(model.norm, nn.Identity) or labels.empty:
        return system.answer(encoded, description)
    ordered = shuffled(labels.reset_index(drop=True).to_frame("label"), seed)
    if by_label:
        ordered = ordered.sort_values("label", kind="stable")
    logits = []
    for start in range(0, len(ordered), size * _BATCHES_AT_ONCE):
        part = encoded.take(ordered.index[start : start + size * _BATCHES_AT_ONCE].to_numpy())
        features = predict_logits(
            model, part, description, lambda tokens: model.unscaled_vector(model.read(tokens))
        )
        with torch.no_grad():
            for batch in torch.from_numpy(features).to(model.device).split(size):
                logits.append(model.from_vector(model.norm.over_batch(batch)).logits)
    answers = from_logits(torch.cat(logits).cpu().numpy()[np.argsort(ordered.index)], model.labels)
    answers.attrs["shortened"] = encoded.truncated
    return answers
