"""What each format's reader returns, and the rules on columns that they share."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.reading import limits
from nlibias.runtime.errors import InputError, suggest

Recognise = Callable[[Sequence[str]], bool]

# Rows are Python objects only this many at a time; the rest lie in compact columns.
BATCH_ROWS = 10_000
_SURROGATE = re.compile("[\ud800-\udfff]")
_NULLABLE = {"integer": "Int64", "boolean": "boolean"}


@dataclass
class Sheet:
    """The rows of one file. `numbers` holds the line, row or record on which each starts."""

    frame: pd.DataFrame
    origin: str
    unit: str
    numbers: NDArray[np.int64]
    class_names: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def column_of(values: Sequence[Any]) -> pd.Series:
    """Return a column with the type that its values share, or else of objects.

    No value is converted.
    """
    column = pd.Series(values, dtype=object)
    kind = pd.api.types.infer_dtype(column, skipna=True)
    try:
        if kind in _NULLABLE and column.hasnans:
            return column.astype(_NULLABLE[kind])
        return column.infer_objects()
    except UnicodeEncodeError:
        return column_of([v if pd.isna(v) else whole_characters(v) for v in values])
    except (OverflowError, TypeError):
        return column


def whole_characters(text: str) -> str:
    """Return the text with each half of a cut emoji replaced, since no file can store one."""
    return _SURROGATE.sub("\ufffd", text)


def stack(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Put frames one below the other. A column may be empty or absent in some of them."""
    frame = pd.concat(frames, ignore_index=True)
    for name in frame:
        if frame[name].dtype == object:
            frame[name] = column_of(frame[name].to_numpy())
    return frame


def check_names(names: Sequence[str], place: str) -> None:
    limits.check_columns(len(names), place)
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{place}: duplicate column {name!r}. Rename or remove one of them.")


def choose(names: Sequence[str], wanted: str | None, kind: str, origin: str) -> str:
    """Return the sheet, split or key that the user asked for, or the only one."""
    if wanted is None and len(names) == 1:
        return names[0]
    if wanted is None:
        example = f"{origin}:{names[-1] if names else 'NAME'}"
        raise InputError(
            f"{origin} has {len(names)} {kind}s: {', '.join(names)}. Choose one, as in {example}"
        )
    if wanted not in names:
        raise InputError(f"{origin} has no {kind} {wanted!r}. {suggest(wanted, names)}")
    return wanted
