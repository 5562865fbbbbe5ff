"""Pairs as token ids, and how a text that is too long is cut or read in windows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


@dataclass(frozen=True)
class Encoded:
    """Token ids of many pairs, end to end with no padding."""

    ids: NDArray[np.int32]
    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]
    splits: NDArray[np.int64]  # where the premise's part of each pair ends
    truncated: int = 0

    @classmethod
    def of(cls, pairs: Iterable[tuple[list[int], list[int], bool]]) -> "Encoded":
        """Build it from each pair's first part, its second part, and whether it was cut."""
        shapes = []

        def parts() -> Iterator[list[int]]:
            for first, second, cut in pairs:
                shapes.append((len(first), len(second), cut))
                yield first + second

        ids = np.fromiter(chain.from_iterable(parts()), dtype=np.int32)
        first, second, cut = np.array(shapes, dtype=np.int64).reshape(-1, 3).T
        lengths = first + second
        return cls(ids, np.cumsum(lengths) - lengths, lengths, first, int(cut.sum()))

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, rows: NDArray[np.int64]) -> "Encoded":
        """Return these rows, in this order, without copying ids or counting the cut pairs."""
        return Encoded(self.ids, self.starts[rows], self.lengths[rows], self.splits[rows])

    def row(self, index: int) -> NDArray[np.int32]:
        return self.ids[self.starts[index] : self.starts[index] + self.lengths[index]]


class Windows(NamedTuple):
    encoded: Encoded  # a row per window
    counts: list[int]  # each pair's number of windows
    cut: list[bool]  # whether each pair's hypothesis had to be cut even so


def shorten(ids: list[int], length: int, keep: int = 0) -> list[int]:
    """Cut a text's ids to a length, sparing the last `keep` of them."""
    if len(ids) <= length:
        return ids
    keep = min(keep, length)
    return ids[: length - keep] + ids[len(ids) - keep :]


def windows(items: list[T], size: int) -> list[list[T]]:
    """Cut a text into windows that overlap by a quarter, so that any span of that length is whole
    in one of them.
    """
    last = max(0, len(items) - size)
    return [items[start : start + size] for start in (*range(0, last, size - size // 4), last)]
