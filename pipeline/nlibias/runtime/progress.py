"""Progress with time left: a bar on a terminal, an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

_LOG_SECONDS = 30


@contextmanager
def progress(description: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work that has been finished."""
    console = Console(stderr=True)
    if console.is_terminal:
        label = TextColumn("{task.description}", markup=False)
        columns = (label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
        with Progress(*columns, console=console, transient=True) as bar:
            task = bar.add_task(description, total=total, completed=done)
            yield lambda amount: bar.advance(task, amount)
        return

    first = done
    started = logged = time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, logged
        done += amount
        if time.monotonic() - logged >= _LOG_SECONDS:
            logged = time.monotonic()
            left = timedelta(seconds=round((logged - started) * (total - done) / (done - first)))
            console.out(f"{description}: {done}/{total}, {left} left", highlight=False)

    yield advance
