"""Progress with time left: a bar on a terminal, an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from nlibias.runtime.errors import show

_LOG_SECONDS = 30
_is_shown = ContextVar("is_shown", default=False)


@contextmanager
def progress(
    description: str, total: int, unit: str, done: int = 0, *, alone: bool = False
) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work that has been finished.

    Within one that is `alone`, the progress of its parts is not shown.
    """
    if _is_shown.get():
        yield lambda amount: None
        return
    hiding_parts = without_progress() if alone else nullcontext()
    with hiding_parts, _shown(description, total, unit, done) as advance:
        yield advance


@contextmanager
def without_progress() -> Iterator[None]:
    """Show no progress of the work within, as for one request of a server."""
    token = _is_shown.set(True)
    try:
        yield
    finally:
        _is_shown.reset(token)


def say(text: str) -> None:
    """Print a line beside the progress, for whoever waits."""
    show(text, sys.stderr)


@contextmanager
def _shown(description: str, total: int, unit: str, done: int) -> Iterator[Callable[[int], None]]:
    console = Console(stderr=True)
    if console.is_terminal:
        label = TextColumn("{task.description}", markup=False)
        count = TextColumn(f"{{task.completed:,}}/{total:,} {unit}")
        columns = (label, BarColumn(), count, TimeRemainingColumn())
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
            console.out(f"{description}: {done:,}/{total:,} {unit}, {left} left", highlight=False)

    yield advance
