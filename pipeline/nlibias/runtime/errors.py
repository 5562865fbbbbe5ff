"""Errors that a user can act on, and the exit codes that go with them."""

import difflib
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

GATE_NOT_MET = 1
BAD_INPUT = 2
FAILURE = 3

_SOURCE = Path(__file__).parent.parent
# Where users add modules of their own.
_OPEN_FOLDERS = (_SOURCE / "objectives", _SOURCE / "rows", _SOURCE / "data" / "edits")


class InputError(ValueError):
    """A file, setting or argument is wrong. The message gives the place, cause and remedy."""


class RemediableError(InputError):
    """Its `cause` is kept apart, so that a caller with other options can give another remedy."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause


class RunError(RuntimeError):
    """The input was fine, but the work could not be finished."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """Return a sentence that offers the nearest valid name, or else all of them."""
    names = list(valid)
    nearest = difflib.get_close_matches(name, names, n=1)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    return f"Valid names: {', '.join(names) or 'none'}."


def quantity(count: int, noun: str) -> str:
    """Return a text such as "1 seed" or "1,200 steps"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def source_line(file: str, line: int | None) -> str:
    path = Path(file)
    return (
        f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}, line {line}"
    )


def _own_code(error: BaseException) -> str:
    """Return the last line of an objective, row kind or edit that the error passed through."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if Path(frame.filename).parent in _OPEN_FOLDERS:
            return f"{source_line(frame.filename, frame.lineno)}: {frame.line}\n"
    return ""


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Turn an exception into a message and an exit code. NLIBIAS_DEBUG=1 keeps the traceback."""
    try:
        yield
    except Exception as error:
        if os.environ.get("NLIBIAS_DEBUG"):
            raise
        message = str(error)
        if not isinstance(error, InputError | RunError | OSError):
            message = f"{type(error).__name__}: {error} (NLIBIAS_DEBUG=1 shows the traceback)"
        if not isinstance(error, InputError | RunError):
            message = _own_code(error) + message
        show(f"Error: {message}", sys.stderr)
        raise SystemExit(BAD_INPUT if isinstance(error, InputError) else FAILURE) from None


def show(text: str, stream: TextIO | None = None) -> None:
    """Print a text with its control characters spelled out, by default to standard output."""
    print(printable(text), file=stream, flush=True)


def printable(text: str) -> str:
    """Return the text with control characters spelled out, so that it cannot drive a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
