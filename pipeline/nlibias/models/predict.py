"""The one predictor."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from nlibias.models.base import Encoded, PairModel, to_device
from nlibias.models.hardware import autocast, choose_device
from nlibias.runtime.progress import progress

# Enough to keep the matrix products efficient; on a CPU, little enough to stay in cache.
_CPU_TOKENS, _GPU_TOKENS = 2048, 32768


def encode_pairs(model: PairModel, pairs: pd.DataFrame) -> Encoded:
    """Encode a table. Truncation spares the phrases in its `stress_phrase`, if it has one."""
    phrases = pairs["stress_phrase"].tolist() if "stress_phrase" in pairs else None
    return model.encode(pairs["premise"].tolist(), pairs["hypothesis"].tolist(), phrases)


def for_prediction(model: PairModel) -> PairModel:
    """Freeze a model that will only predict, on the device and in the precision that suit it."""
    device = choose_device()
    model.to(device).freeze(model.precision_on(device))
    return model


def _batches(lengths: NDArray[np.int64], budget: int) -> Iterator[slice]:
    """Slices of rows sorted longest first, each within the budget of tokens once padded."""
    start = 0
    while start < len(lengths):
        stop = start + max(1, budget // int(lengths[start]))
        yield slice(start, stop)
        start = stop


def predict_logits(
    model: PairModel, encoded: Encoded, description: str = "Predicting"
) -> NDArray[np.float32]:
    """Logits in the order of the rows. Repeated pairs are scored once."""
    if not len(encoded):
        return np.empty((0, len(model.labels)), dtype=np.float32)
    seen: dict[tuple[int, bytes], int] = {}
    keys = ((split, encoded.row(i).tobytes()) for i, split in enumerate(encoded.splits.tolist()))
    twin = np.array([seen.setdefault(key, i) for i, key in enumerate(keys)])
    rows = np.array(list(seen.values()))
    rows = rows[np.lexsort((encoded.splits[rows], -encoded.lengths[rows]))]
    lengths = encoded.lengths[rows]

    device = model.device if model.frozen_in else choose_device()
    budget = _CPU_TOKENS if device.type == "cpu" else _GPU_TOKENS
    if not model.width:  # a sentence model, whose cost is in steps more than in tokens
        budget *= 4
    was_training = model.training
    model.to(device).eval()
    parts = []
    # Not inference_mode: autocast converts the weights once only under no_grad.
    with (
        torch.no_grad(),
        autocast(device, model.precision_on(device)),
        progress(description, int(lengths.sum())) as advance,
    ):
        for batch in _batches(lengths, budget):
            parts.append(model(to_device(model.collate(encoded, rows[batch]), device)).logits)
            advance(int(lengths[batch].sum()))
    model.train(was_training)

    logits = np.empty((len(encoded), parts[0].shape[1]), dtype=np.float32)
    logits[rows] = torch.cat(parts).float().cpu().numpy()
    return logits[twin]
