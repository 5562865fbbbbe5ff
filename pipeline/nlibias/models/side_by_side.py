"""Threads that each compute alone, in place of torch's, which share every operation."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache

import torch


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
