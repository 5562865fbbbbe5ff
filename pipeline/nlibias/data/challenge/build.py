"""The built-in sets that are drawn from frames. They are the same on every machine."""

from collections.abc import Callable
from functools import cache

import pandas as pd

from nlibias.data.challenge.quantities import number_subcases
from nlibias.data.challenge.squares import draw_pairs
from nlibias.data.challenge.templates import FrameGroup, read_subcases

# Squares of four pairs for each subcase.
_REVERSE_SQUARES = 200
_SAMPLE_SQUARES = 11
_EXTRA_SQUARES = 18


def reverse_set() -> pd.DataFrame:
    """Balanced pairs under 40% overlap: `id`, `premise`, `hypothesis`, `label` and `subcase`."""
    return _reverse(_REVERSE_SQUARES).copy()


def unmatched_set() -> pd.DataFrame:
    """The first audit of release 0.1, which its stored baselines need pair for pair: a sample of
    the reverse set, with full-overlap and negation pairs."""
    parts = [
        _reverse(_SAMPLE_SQUARES),
        _table(read_subcases("full_overlap"), _EXTRA_SQUARES, lambda overlap: overlap == 1),
        _table(read_subcases("negation"), _EXTRA_SQUARES, lambda overlap: overlap < 1),
    ]
    return pd.concat(parts, ignore_index=True)


@cache
def _reverse(squares: int) -> pd.DataFrame:
    """Squares are drawn in a fixed order, so fewer of them are a sample of more."""
    subcases = read_subcases("reverse") | number_subcases()
    return _table(subcases, squares, lambda overlap: overlap < 0.4)


def _table(
    subcases: dict[str, list[FrameGroup]], squares: int, suits: Callable[[float], bool]
) -> pd.DataFrame:
    rows = [
        (f"{subcase}-{number:03}", *pair, subcase)
        for subcase, groups in subcases.items()
        for number, pair in enumerate(draw_pairs(subcase, groups, squares, suits))
    ]
    return pd.DataFrame(rows, columns=["id", "premise", "hypothesis", "label", "subcase"])
