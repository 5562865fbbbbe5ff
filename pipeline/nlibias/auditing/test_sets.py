"""The test sets of an audit: the user's files, and the built-in challenge set."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.reading.layouts import plain
from nlibias.reading.pairs import Pairs, load_pairs
from nlibias.runtime.errors import InputError, suggest
from nlibias.systems.columns import first_of

REVERSE = "reverse"
FIRST_AUDIT = "first_audit"
DEFAULT_GROUPS = ("heuristic", "subcase", "genre")
MAX_GROUPS = 200


@dataclass
class TestSet:
    name: str
    pairs: Pairs
    generated: bool
    hashes: NDArray[np.uint64]  # one for each pair, blind to case and spacing
    groups: list[str]

    @property
    def frame(self) -> pd.DataFrame:
        return self.pairs.frame

    def pairs_hash(self) -> str:
        """Equal for the same labelled pairs, whatever their order, format and other columns."""
        labels = pd.Categorical(self.frame["label"]).codes.astype("<u8")
        return hashlib.sha256(np.sort(self.hashes + labels).astype("<u8").tobytes()).hexdigest()


def built_in(name: str) -> pd.DataFrame:
    from nlibias.data.challenge import build  # its word lists are of no use to other audits

    return build.reverse_set() if name == REVERSE else build.first_audit_set()


def load_test_sets(sources: Sequence[Any], groups: Sequence[str], **columns: Any) -> list[TestSet]:
    """`columns` are the options of `load_pairs`. They do not apply to the built-in sets."""
    test_sets: list[TestSet] = []
    for source in sources:
        generated = isinstance(source, str) and source in (REVERSE, FIRST_AUDIT)
        if generated:
            pairs = load_pairs(built_in(source))
            pairs.table.name, pairs.table.origin = source, f"the built-in set {source}"
        else:
            pairs = load_pairs(source, documents=True, **columns)
        name = unique_name(pairs.table.name, [each.name for each in test_sets])
        found = _group_columns(pairs, groups)
        test_sets.append(TestSet(name, pairs, generated, _hashes(pairs.frame), found))
    available = [str(column) for each in test_sets for column in each.frame]
    for group in groups:
        if first_of([plain(group)], available) is None:
            raise InputError(f"--group {group}: no such column. {suggest(group, available)}")
    return test_sets


def unique_name(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name} ({number})" for number in range(2, len(taken) + 3))
    return name if name not in taken else next(n for n in numbered if n not in taken)


def group_values(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f":
        column = column.convert_dtypes()
    return column.astype("string").fillna("(empty)")


def _group_columns(pairs: Pairs, asked: Sequence[str]) -> list[str]:
    found = []
    for name in (*asked, *DEFAULT_GROUPS):
        column = first_of([plain(name)], pairs.frame.columns)
        if column is None or column in found:
            continue
        values = group_values(pairs.frame[column]).nunique()
        if values <= MAX_GROUPS:
            found.append(column)
        elif name in asked:
            raise InputError(
                f"{pairs.table.origin}: column {column!r} has {values:,} different values, and a "
                f"group may have {MAX_GROUPS}. Choose a column of categories."
            )
    return found


def _hashes(frame: pd.DataFrame) -> NDArray[np.uint64]:
    digests = bytearray()
    for premise, hypothesis in zip(frame["premise"], frame["hypothesis"], strict=True):
        text = " ".join([*premise.split(), "\t", *hypothesis.split()]).lower()
        digests += hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return np.frombuffer(digests, dtype="<u8")
