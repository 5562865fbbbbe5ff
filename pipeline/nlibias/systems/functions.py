"""Any Python function as a system."""

import importlib
import inspect
import runpy
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd

from nlibias.runtime.errors import InputError, RunError
from nlibias.systems.stored import table_of
from nlibias.systems.values import OutputReader

CHUNK = 256  # pairs in each call


def import_function(name: str) -> Callable[..., Any]:
    """`module:function`, from the current folder too, or `path/to/file.py:function`."""
    module, _, attribute = name.rpartition(":")
    is_file = module.endswith(".py")
    if is_file and not Path(module).is_file():
        raise InputError(f"{name}: there is no file {module}.")
    folder = str(Path(module).parent.resolve() if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        loaded = (
            SimpleNamespace(**runpy.run_path(module))
            if is_file
            else importlib.import_module(module)
        )
    except ImportError as error:
        raise InputError(f"{name}: {error}. Run in the module's folder, or install it.") from None
    except SystemExit as error:
        raise _exited(f"Importing {module}", error) from error
    try:
        function = attrgetter(attribute)(loaded)
    except AttributeError:
        function = None
    if not callable(function):
        raise InputError(f"{name}: {module} has no function {attribute!r}.")
    return function


def _exited(what: str, error: SystemExit) -> RunError:
    """Its exit code must not pass for the audit's."""
    return RunError(
        f"{what} called sys.exit({error.code!r}) before the pairs were answered. Remove that call, "
        'or put a script\'s own work under `if __name__ == "__main__":`.'
    )


def name_of(function: Callable[..., Any]) -> str:
    named: Any = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


@dataclass
class FunctionSystem:
    """Calls `function(pairs)`, or `function(premises, hypotheses)` if it needs two arguments."""

    function: Callable[..., Any]
    name: str
    model_labels: Sequence[str] | None
    threshold: float | None
    notes: list[str] = field(default_factory=list)

    def __call__(self, pairs: pd.DataFrame) -> pd.DataFrame:
        def place(row: int) -> str:
            return f"{self.name}, pair {row + 1}"

        def read(outputs: pd.DataFrame) -> pd.DataFrame:
            # 1.0 is a probability, where 1 is the number of a class.
            if pd.api.types.infer_dtype(outputs.get("prediction", [])) == "floating":
                outputs = outputs.rename(columns={"prediction": "score"})
            reader = OutputReader(self.name, place, self.model_labels, self.threshold)
            answers = reader.read(outputs)
            self.notes[:] = reader.notes
            return answers

        parts = [self._call(pairs.iloc[:CHUNK])]
        first = read(parts[0])  # so that unnamed labels are refused before the long run, not after
        parts += [self._call(pairs.iloc[i : i + CHUNK]) for i in range(CHUNK, len(pairs), CHUNK)]
        return read(pd.concat(parts, ignore_index=True)) if parts[1:] else first

    def _call(self, pairs: pd.DataFrame) -> pd.DataFrame:
        premises, hypotheses = pairs["premise"].tolist(), pairs["hypothesis"].tolist()
        try:
            if _required_arguments(self.function) == 2:
                result = self.function(premises, hypotheses)
            else:
                result = self.function(list(zip(premises, hypotheses, strict=True)))
            if isinstance(result, Iterator):  # its work is done only now
                result = list(result)
        except SystemExit as error:
            raise _exited(self.name, error) from error
        except Exception as error:
            raise RunError(f"{self.name} failed: {type(error).__name__}: {error}") from error
        if isinstance(result, dict):
            result = pd.DataFrame(result)
        table = table_of(result if isinstance(result, Iterable) else [])
        if len(table) != len(pairs):
            raise InputError(
                f"{self.name} returned {len(table)} answers for {len(pairs)} pairs. It must take "
                "a list of (premise, hypothesis) pairs and return one answer for each."
            )
        return table


def _required_arguments(function: Callable[..., Any]) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some built-in functions have no signature
        return 1
    return sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)
