"""Answers that are kept as they come, so that a second run asks only for the rest."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

import pandas as pd

from nlibias.runtime.errors import InputError, RunError
from nlibias.runtime.files import key_of
from nlibias.runtime.progress import say
from nlibias.runtime.records import refuse_newer
from nlibias.systems.system import Respondent

FILE, FORMAT = "answers.sqlite", 1
_WAIT_SECONDS = 60  # for another audit that is writing


def default_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("nlibias")


@dataclass
class Cached:
    """`identity` holds all that decides the respondent's outputs. No pair's text is stored."""

    respondent: Respondent
    folder: Path
    identity: str
    reused: int = 0  # answers so far that were not asked for

    def __call__(self, pairs: pd.DataFrame) -> pd.DataFrame:
        texts = zip(pairs["premise"], pairs["hypothesis"], strict=True)
        keys = pd.Index([key_of(self.identity, *pair) for pair in texts])
        distinct = pairs.set_axis(keys)[~keys.duplicated()]
        with self._opened() as store:
            query = "SELECT outputs FROM answers WHERE key = ?"
            found = ((key, store.execute(query, [key]).fetchone()) for key in distinct.index)
            kept = {key: json.loads(row[0]) for key, row in found if row}
            parts = [pd.DataFrame(list(kept.values()), list(kept))] if kept else []
            self.reused += len(kept)
            if kept:
                say(f"{self.folder} has the answers to {len(kept):,} of {len(distinct):,} pairs.")
            writing = Lock()

            def keep(outputs: pd.DataFrame) -> None:
                rows = outputs.to_dict("index").items()
                texts = [(key, json.dumps(row, default=_plain)) for key, row in rows]
                with writing, store:
                    store.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", texts)

            if len(rest := distinct.drop(list(kept))):
                try:
                    parts.append(self.respondent.ask(rest, keep, len(kept)))
                except RunError as error:
                    raise RunError(f"{error}\n{self._resume}") from error.__cause__
                except KeyboardInterrupt:
                    say(self._resume)
                    raise
        return self.respondent.read(pd.concat(parts).loc[keys].reset_index(drop=True))

    @property
    def _resume(self) -> str:
        return f"The answers so far are kept in {self.folder}; the same command asks for the rest."

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        path = self.folder / FILE
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self.folder}: {error.strerror}. Choose another --cache.") from None
        try:
            with closing(sqlite3.connect(path, _WAIT_SECONDS, check_same_thread=False)) as store:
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
    """An array or a tensor as lists, and any other object as its text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
