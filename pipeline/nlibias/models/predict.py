"""The one predictor: it sorts pairs into batches, and on a CPU gives each thread its own."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from nlibias.models.base import PairModel
from nlibias.models.encoded import Encoded
from nlibias.models.hardware import choose_device, computing, to_device
from nlibias.runtime.progress import progress


def _compute_alone() -> None:
    torch.get_num_threads()  # a thread's first call takes on the process's number
    torch.set_num_threads(1)


@cache
def _pool(count: int) -> ThreadPoolExecutor:
    """Kept, since a new thread has to fault its memory in again."""
    return ThreadPoolExecutor(count, initializer=_compute_alone)


if hasattr(os, "register_at_fork"):  # a fork has none of the threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def on_every_thread(work: Callable[[], None], stop: Callable[[], None]) -> None:
    """Call `work` once for each of torch's threads. After an error or Ctrl-C, `stop` ends them."""
    count = torch.get_num_threads()

    def guarded() -> None:
        try:
            work()
        finally:
            stop()

    calls: list[Future[None]] = []
    try:
        calls += (_pool(count).submit(guarded) for _ in range(count))
        wait(calls)
    finally:
        stop()
        wait(calls)
        torch.set_num_threads(count)  # which new threads take on
    for call in calls:
        call.result()


# Enough to keep the matrix products efficient; on a CPU, little enough to stay in cache.
_CPU_TOKENS, _GPU_TOKENS = 2048, 32768
_FEWEST_TOKENS = 256  # for a thread to get a batch of its own
_MOST_AT_ONCE = 16  # batches, each with its own states in memory


def encode_pairs(model: PairModel, pairs: pd.DataFrame) -> Encoded:
    """Encode a table. Truncation spares the phrases in its `stress_phrase`, if it has one."""
    phrases = pairs["stress_phrase"].tolist() if "stress_phrase" in pairs else None
    return model.encode(pairs["premise"].tolist(), pairs["hypothesis"].tolist(), phrases)


def for_prediction(model: PairModel) -> PairModel:
    """Freeze a model that will only predict, on the device and in the precision that suit it."""
    device = choose_device()
    model.to(device).eval().freeze(model.precision_on(device))
    return model


def _padded_batches(lengths: NDArray[np.int64], budget: int) -> Iterator[slice]:
    """Yield slices of rows sorted longest first, each within the budget of tokens once padded."""
    start = 0
    while start < len(lengths):
        stop = start + max(1, budget // int(lengths[start]))
        yield slice(start, stop)
        start = stop


def _even_batches(lengths: NDArray[np.int64], threads: int) -> list[slice]:
    """Return slices with about as many tokens each, and as many slices for each thread."""
    ends = np.cumsum(lengths)
    count = threads * math.ceil(ends[-1] / _CPU_TOKENS / threads)
    batch_of_row = (ends - lengths // 2 - 1) * count // ends[-1]
    starts = np.unique(batch_of_row, return_index=True)[1].tolist()
    return [slice(*each) for each in pairwise([*starts, len(lengths)])]


def _schedule(model: PairModel, lengths: NDArray[np.int64]) -> tuple[list[slice], bool]:
    """Return the batches, and whether they run side by side.

    A thread with a batch of its own waits for no other, and keeps its states in its own cache.
    """
    is_cpu, threads = model.device.type == "cpu", torch.get_num_threads()
    if is_cpu and model.is_packed:
        is_enough = len(lengths) >= threads and lengths.sum() >= threads * _FEWEST_TOKENS
        side_by_side = bool(is_enough) and 1 < threads <= _MOST_AT_ONCE
        return _even_batches(lengths, threads if side_by_side else 1), side_by_side
    # A sentence model's cost is in steps more than in tokens.
    budget = (_CPU_TOKENS if is_cpu else _GPU_TOKENS) * (1 if model.width else 4)
    return list(_padded_batches(lengths, budget)), False


def predict_logits(
    model: PairModel,
    encoded: Encoded,
    description: str = "Predicting",
    instead: Callable[[Any], torch.Tensor] | None = None,
) -> NDArray[np.float32]:
    """Return the logits in the order of the rows. Repeated pairs are scored once.

    `instead` takes a batch, and gives another vector for each row in place of its logits.
    """
    if not len(encoded):
        return np.empty((0, len(model.labels)), dtype=np.float32)
    seen: dict[tuple[int, bytes], int] = {}
    keys = ((split, encoded.row(i).tobytes()) for i, split in enumerate(encoded.splits.tolist()))
    first_copy = np.array([seen.setdefault(key, i) for i, key in enumerate(keys)])
    rows = np.array(list(seen.values()))
    rows = rows[np.lexsort((encoded.splits[rows], -encoded.lengths[rows]))]
    lengths = encoded.lengths[rows]

    device = (model if model.frozen_in else model.to(choose_device())).device
    was_training, precision = model.training, model.precision_on(device)
    # Setting the mode visits every layer, which takes a tenth of the time of one short pair.
    is_ready = model.frozen_in and model.is_packed and not was_training
    if not is_ready:
        model.eval()
    batches, side_by_side = _schedule(model, lengths)
    waiting, parts = iter(batches), {}

    def work() -> None:
        # Not inference_mode: autocast converts the weights once only under no_grad.
        with torch.no_grad(), computing(device, precision):
            for batch in waiting:
                inputs = to_device(model.collate(encoded, rows[batch]), device)
                parts[batch.start] = instead(inputs) if instead else model(inputs).logits
                advance(int(lengths[batch].sum()))

    with progress(description, int(lengths.sum()), "tokens") as advance:
        if side_by_side:
            on_every_thread(work, stop=batches.clear)
        else:
            work()
    if not is_ready:
        model.train(was_training)

    found = torch.cat([parts[start] for start in sorted(parts)]).float().cpu().numpy()
    logits = np.empty((len(encoded), found.shape[1]), dtype=np.float32)
    logits[rows] = found
    return logits[first_copy]
