"""A premise that was given as a list of passages: one text, and a column that says where to cut."""

from collections.abc import Sequence
from itertools import accumulate

import pandas as pd

LENGTHS = "passage_lengths"  # in characters, as in "120 87"; empty for a premise of one passage
SEPARATOR = "\n"
COLUMNS_READ = ("premise", "hypothesis", LENGTHS)

Passages = tuple[str, ...]


def lengths_of(passages: Sequence[str]) -> str:
    return " ".join(str(len(passage)) for passage in passages) if len(passages) > 1 else ""


def texts_of(pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that a system reads."""
    return pairs.filter(COLUMNS_READ)


def passages_in(pairs: pd.DataFrame) -> list[Passages]:
    """Return the passages of each premise. One that its lengths do not fit is a single passage."""
    if LENGTHS not in pairs:
        return [(premise,) for premise in pairs["premise"]]
    return list(map(_cut, pairs["premise"], pairs[LENGTHS]))


def has_several_passages(pairs: pd.DataFrame) -> list[bool]:
    return [len(passages) > 1 for passages in passages_in(pairs)]


def _cut(premise: str, lengths: object) -> Passages:
    sizes = [int(size) for size in str(lengths).split() if size.isdecimal()]
    starts = list(accumulate((size + len(SEPARATOR) for size in sizes), initial=0))
    passages = tuple(premise[start : start + n] for start, n in zip(starts, sizes, strict=False))
    return passages if passages and SEPARATOR.join(passages) == premise else (premise,)
