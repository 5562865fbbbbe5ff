"""What a system is, and the cache that keeps its answers so that a second run asks for the rest."""

import json
import math
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd

from nlibias.runtime.errors import InputError, RunError
from nlibias.runtime.files import key_of
from nlibias.runtime.progress import say
from nlibias.runtime.records import refuse_newer

# From a table with `premise` and `hypothesis` to answers, in the same order.
System = Callable[[pd.DataFrame], pd.DataFrame]
Keep = Callable[[pd.DataFrame], None]
Outputs = dict[str, Any]  # of one pair

FILE, FORMAT = "answers.sqlite", 1
RECHECKED = 5  # kept answers that are asked for again before the rest are trusted
_WAIT_SECONDS = 60  # for another audit that is writing
_INSERT = "INSERT OR REPLACE INTO answers VALUES (?, ?)"


class CacheableSystem:
    """A system in two steps, so that its outputs can be kept before a threshold is applied."""

    may_change = True  # unseen, as the model behind an endpoint's name can
    noise = 0.01  # by how much a number may differ when it is asked for again

    def ask(self, pairs: pd.DataFrame, keep: Keep | None = None, kept: int = 0) -> pd.DataFrame:
        """Return its outputs, with the index of `pairs`.

        `keep` gets those that hold an answer as they come. `kept` counts the further pairs that
        were answered before.
        """
        raise NotImplementedError

    def read(self, outputs: pd.DataFrame) -> pd.DataFrame:
        raise NotImplementedError

    def is_answer(self, outputs: Mapping[str, Any]) -> bool:
        """Return whether one pair's outputs hold an answer, and nothing that must not be kept."""
        raise NotImplementedError

    def __call__(self, pairs: pd.DataFrame) -> pd.DataFrame:
        return self.read(self.ask(pairs).reset_index(drop=True))


def default_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("nlibias")


@dataclass
class Cached:
    """`identity` holds all that is known to decide the outputs. No pair's text is stored."""

    system: CacheableSystem
    folder: Path
    identity: str
    is_lasting: bool = True  # or else the answers serve only to finish an unfinished run
    reused: int = 0  # answers so far that came from the cache
    _of_this_run: set[str] = field(default_factory=set)  # keys
    _uses_earlier_runs: bool = True

    def begin(self, *, is_for_a_gate: bool) -> None:
        """Start a run. A gate trusts no earlier answer of a system that can change unseen, since
        asking again for a few would miss a change in the others."""
        self._uses_earlier_runs = not (is_for_a_gate and self.system.may_change)
        self._of_this_run.clear()

    def __call__(self, pairs: pd.DataFrame) -> pd.DataFrame:
        with self._opened() as store, self._resumable():
            keys, kept = self._kept(store, pairs)
            if self._has_changed(pairs.set_axis(keys), kept):
                say(f"The answers in {self.folder} no longer hold, so all pairs are asked again.")
                with store:
                    store.execute(_INSERT, [self.identity, uuid4().hex])
                keys, kept = self._kept(store, pairs)
            distinct = pairs.set_axis(keys)[~keys.duplicated()]
            parts = [pd.DataFrame(list(kept.values()), list(kept))] if kept else []
            self.reused += len(kept)
            if kept:
                say(f"{self.folder} has the answers to {len(kept):,} of {len(distinct):,} pairs.")
            if len(rest := distinct.drop(list(kept))):
                parts.append(self.system.ask(rest, self._keeper(store), len(kept)))
        self._of_this_run.update(keys)
        return self.system.read(pd.concat(parts).loc[keys].reset_index(drop=True))

    def finish(self) -> None:
        """End a run, which may have had several calls."""
        if not self.is_lasting:
            with self._opened() as store, store:
                store.executemany("DELETE FROM answers WHERE key = ?", zip(self._of_this_run))
        self.begin(is_for_a_gate=False)

    def _kept(
        self, store: sqlite3.Connection, pairs: pd.DataFrame
    ) -> tuple[pd.Index, dict[str, Outputs]]:
        """Return each pair's key, and the outputs that are kept whole."""

        def stored(key: str) -> Any:
            return store.execute("SELECT outputs FROM answers WHERE key = ?", [key]).fetchone()

        # Once a system has been seen to change, its own row gives all its pairs new keys.
        identity = key_of(self.identity, mark) if (mark := stored(self.identity)) else self.identity
        texts = zip(pairs["premise"], pairs["hypothesis"], strict=True)
        keys, kept = pd.Index([key_of(identity, *pair) for pair in texts]), {}
        for key in keys.unique():
            if not self._uses_earlier_runs and key not in self._of_this_run:
                continue
            try:
                outputs = json.loads(stored(key)[0])
            except (TypeError, ValueError):  # it is not there, or it is damaged
                continue
            if isinstance(outputs, dict) and self.system.is_answer(outputs):
                kept[key] = outputs
        return keys, kept

    def _has_changed(self, pairs: pd.DataFrame, kept: dict[str, Outputs]) -> bool:
        """Ask again for a few answers of earlier runs, spread over all that the system said."""
        earlier = sorted(kept.keys() - self._of_this_run, key=lambda key: (str(kept[key]), key))
        if not earlier or not self.system.may_change:
            return False
        chosen = {earlier[round(i)] for i in np.linspace(0, len(earlier) - 1, RECHECKED)}
        rows = pairs[pairs.index.isin(chosen) & ~pairs.index.duplicated()]
        again = dict(self._answers_in(self.system.ask(rows, None, len(kept))))
        return not again or not all(
            _is_alike(kept[key], json.loads(text), self.system.noise) for key, text in again.items()
        )

    def _answers_in(self, outputs: pd.DataFrame) -> Iterator[tuple[str, str]]:
        """Yield the key and the JSON of each row that holds an answer."""
        for key, row in outputs.to_dict("index").items():
            text = json.dumps(row, default=_plain)
            if self.system.is_answer(json.loads(text)):
                yield str(key), text

    def _keeper(self, store: sqlite3.Connection) -> Keep:
        writing = Lock()

        def keep(outputs: pd.DataFrame) -> None:
            with writing, store:
                store.executemany(_INSERT, self._answers_in(outputs))

        return keep

    @contextmanager
    def _resumable(self) -> Iterator[None]:
        text = f"The answers so far are kept in {self.folder}; the same command asks for the rest."
        if not self._uses_earlier_runs:
            text = "A gate uses no earlier answer, so the same command asks for all pairs again."
        try:
            yield
        except RunError as error:
            raise RunError(f"{error}\n{text}") from error.__cause__
        except KeyboardInterrupt:
            say(text)
            raise

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        path = self.folder / FILE
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if not self.is_lasting:  # it is the user's own folder, which no one else may read
                self.folder.chmod(0o700)
                path.touch()
                path.chmod(0o600)
        except OSError as error:
            raise InputError(f"{self.folder}: {error.strerror}. Choose another --cache.") from None
        try:
            with closing(sqlite3.connect(path, _WAIT_SECONDS, check_same_thread=False)) as store:
                store.text_factory = bytes  # so that a damaged row is no error
                [version] = store.execute("PRAGMA user_version").fetchone()
                refuse_newer(path, version, FORMAT)
                store.executescript(
                    "CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, outputs TEXT);"
                    f"PRAGMA user_version = {FORMAT};"
                )
                yield store
        except sqlite3.Error as error:
            raise InputError(
                f"{path} cannot hold the answers ({error}). Choose another --cache."
            ) from None


def _plain(value: Any) -> Any:
    """Return an array or a tensor as lists, and any other object as its text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _is_alike(first: Any, second: Any, noise: float) -> bool:
    if isinstance(first, list) and isinstance(second, list):
        first, second = dict(enumerate(first)), dict(enumerate(second))
    if isinstance(first, dict) and isinstance(second, dict):
        return all(_is_alike(first.get(key), second.get(key), noise) for key in first | second)
    first, second = (math.nan if value is None else value for value in (first, second))
    if isinstance(first, int | float) and isinstance(second, int | float):
        return bool(np.isclose(first, second, noise, noise, equal_nan=True))
    return bool(first == second)
