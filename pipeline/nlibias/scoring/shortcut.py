"""What a shortcut is: a feature of a pair, its bins, and the label that it suggests.

To add one, put a module in `shortcuts/` with a subclass of `Shortcut`. `shortcuts/length.py` is a
short example.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from nlibias.core.answers import has_label
from nlibias.core.words import BINS
from nlibias.data.sampling import shuffled
from nlibias.runtime.errors import InputError
from nlibias.scoring import slices
from nlibias.scoring.slices import Slice

MOST_BINS = len(BINS)  # as many as overlap has, which is what the objectives have room for
BAL, BAL_HARD, OTHERS = "bal", "bal_hr", "bal_others"


class Shortcut:
    # The label that its last bin suggests. Without one, the data says which bin suggests which.
    suggests: str | None = None
    # The values at which a new bin begins. Without any, each of a few values is a bin, and many
    # numbers fall into quarters.
    edges: tuple[float, ...] = ()

    def feature(self, pairs: pd.DataFrame) -> Any:
        """Return a number, a truth value or a text for each row, in order."""
        raise NotImplementedError

    def applies(self, pairs: pd.DataFrame) -> bool:
        return True

    def bins(self, pairs: pd.DataFrame) -> pd.Categorical:
        """Return each row's bin, with the bins in order."""
        values = self.feature(pairs)
        if np.ndim(values) != 1 or len(values) != len(pairs):
            raise InputError(f"it must give one value for each of the {len(pairs):,} pairs")
        values = pd.Series(list(values))
        if not self.edges:
            named = slices.few_values(values, MOST_BINS)
            return pd.Categorical(named, slices.in_order(named))
        if len(self.edges) >= MOST_BINS or values.dtype.kind not in "iuf" or values.isna().any():
            raise InputError(
                f"with `edges` it must give a number for every pair, and have at most "
                f"{MOST_BINS - 1} edges"
            )
        edges = sorted(set(self.edges))
        between = (f"{low:g} to under {high:g}" for low, high in pairwise(edges))
        names = [f"under {edges[0]:g}", *between, f"{edges[-1]:g} or more"]
        return pd.Categorical.from_codes(np.searchsorted(edges, values, "right"), names)


@dataclass(frozen=True)
class Binned:
    """One shortcut on some labelled pairs: each row's bin, and the bin that suggests a label."""

    name: str
    pairs: pd.DataFrame
    bins: pd.Categorical
    bin: str
    label: str

    @classmethod
    def of(cls, name: str, shortcut: Shortcut, pairs: pd.DataFrame) -> Self:
        bins = bins_of(name, shortcut, pairs)
        if shortcut.suggests:
            return cls(name, pairs, bins, bins.categories[-1], shortcut.suggests)
        # The bin and label that go together most clearly, by their excess in standard errors.
        counts = pd.crosstab(np.asarray(bins), pairs["label"].to_numpy())
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(pairs)
        return cls(name, pairs, bins, *((counts - expected) / np.sqrt(expected)).stack().idxmax())

    @property
    def by(self) -> str:
        return f"shortcut {self.name}"

    def cells(self) -> Iterator[Slice]:
        """Yield a slice for each bin, which by label gives the cells."""
        for code, name in enumerate(self.bins.categories):
            yield Slice(self.by, name, self.bins.codes == code, (slices.BY_LABEL, slices.AUC))

    def bal(self) -> Iterator[Slice]:
        """Yield its Bal set, the half of that on which the shortcut is wrong, and the pairs that
        this half is compared with: those of the other bins that also lack the label.

        The set is of the suggesting bin, with as many pairs that have the label as lack it. It is
        empty if there is no other bin.
        """
        agrees, in_bin = has_label(self.pairs, self.label), self.bins == self.bin
        drawn = shuffled(pd.DataFrame({"agrees": agrees})[in_bin & ~in_bin.all()], seed=0)
        size = min(drawn["agrees"].sum(), (~drawn["agrees"]).sum())
        inside = np.isin(np.arange(len(agrees)), drawn.groupby("agrees").head(size).index)
        yield slices.part(f"{self.name}_{BAL}", inside)
        yield slices.part(f"{self.name}_{BAL_HARD}", inside & ~agrees)
        yield slices.part(f"{self.name}_{OTHERS}", ~in_bin & ~agrees)


def bins_of(name: str, shortcut: Shortcut, pairs: pd.DataFrame) -> pd.Categorical:
    try:
        return shortcut.bins(pairs)
    except InputError as error:
        raise InputError(f"The shortcut {name}: {error}.") from None
