"""Any Python function as a system."""

import importlib
import inspect
import json
import re
import runpy
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd

from nlibias.core.labels import MISSING
from nlibias.reading.layouts import first_of, plain
from nlibias.reading.predictions.columns import DECISIONS
from nlibias.reading.predictions.nested_outputs import as_label_if_spans
from nlibias.reading.predictions.stored import table_of
from nlibias.reading.predictions.values import OutputReader, is_odd, is_odd_text
from nlibias.runtime.errors import InputError, RunError
from nlibias.runtime.progress import progress
from nlibias.systems.system import CacheableSystem, Keep

CHUNK, KEPT_CHUNK = 256, 16  # pairs in each call: without a cache, and with one
_FEW_ODD = 0.1  # more texts that are no answer point to a spelling that the user should change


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
    """Return the error for a call of sys.exit, whose code must not pass for the audit's."""
    return RunError(
        f"{what} called sys.exit({error.code!r}) before the pairs were answered. Remove that call, "
        'or put a script\'s own work under `if __name__ == "__main__":`.'
    )


@dataclass
class FunctionSystem(CacheableSystem):
    """Calls `function(pairs)`, or `function(premises, hypotheses)` if it needs two arguments."""

    function: Callable[..., Any]
    name: str
    model_labels: Sequence[str] | None
    threshold: float | None
    notes: list[str] = field(default_factory=list)

    def ask(self, pairs: pd.DataFrame, keep: Keep | None = None, kept: int = 0) -> pd.DataFrame:
        size, parts = KEPT_CHUNK if keep else CHUNK, []
        with progress("Predicting", kept + len(pairs), "pairs", kept, alone=True) as advance:
            for start in range(0, len(pairs), size):
                rows = pairs.iloc[start : start + size]
                parts.append(outputs := self._call(rows).set_axis(rows.index))
                if keep:
                    keep(outputs)
                if start + size == CHUNK and not kept:  # refuse unnamed labels before the long run
                    self.read(pd.concat(parts, ignore_index=True))
                advance(len(rows))
        return pd.concat(parts)

    def read(self, outputs: pd.DataFrame) -> pd.DataFrame:
        odd, replies = is_odd(outputs), {}
        if 0 < odd.sum() <= _FEW_ODD * len(odd):
            replies = {"reply": outputs.iloc[:, 0].where(odd).astype("string")}
            outputs = outputs.mask(odd, axis=0)
        # 1.0 is a probability, where 1 is the number of a class.
        if pd.api.types.infer_dtype(outputs.get("prediction", [])) == "floating":
            outputs = outputs.rename(columns={"prediction": "score"})
        reader = OutputReader(
            self.name, lambda row: f"{self.name}, pair {row + 1}", self.model_labels, self.threshold
        )
        answers = reader.read(outputs)
        self.notes[:] = reader.notes
        return answers.assign(**replies)

    def is_answer(self, outputs: Mapping[str, Any]) -> bool:
        values = list(_leaves(outputs))
        is_filled = any(not pd.isna(v) and str(v).strip().lower() not in MISSING for v in values)
        return is_filled and not any(map(_is_prose, values))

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
        if isinstance(result, list | tuple):
            result = list(map(_without_reasons, result))
        table = table_of(result if isinstance(result, Iterable) else [])
        if first_of(DECISIONS, table.columns):
            reasons = (name for name in table if table[name].map(_is_prose).any())
            table = table.drop(columns=[name for name in reasons if plain(name) not in DECISIONS])
        if len(table) != len(pairs):
            raise InputError(
                f"{self.name} returned {len(table)} answers for {len(pairs)} pairs. It must take "
                "a list of (premise, hypothesis) pairs and return one answer for each."
            )
        return table


def _leaves(value: Any) -> Iterator[Any]:
    """Yield every plain value in some lists and mappings."""
    if isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(part)
    else:
        yield value


def _is_prose(value: Any) -> bool:
    """Return whether it is a text with more in it than labels and numbers."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        parts = re.findall(r"""[^][{}"',:\s]+""", value)
        return any(is_odd_text(part) and part not in ("label", "score") for part in parts)
    return is_odd_text(value)


def _without_reasons(value: Any) -> Any:
    """Return one pair's output without any text beside its answer, which may quote the pair."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            value = json.loads(value)
    if not isinstance(value, dict):
        return as_label_if_spans(value)
    return {
        key: part
        for key, part in value.items()
        if plain(str(key)) in ("label", *DECISIONS) or not any(map(_is_prose, _leaves(part)))
    }


def _required_arguments(function: Callable[..., Any]) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some built-in functions have no signature
        return 1
    return sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)
