"""A paired test that assumes nothing about the rows within a unit."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

_EXACT_WORK = 2e7  # past this many additions the normal curve is as good


def sign_test(changes: NDArray[np.integer], units: ArrayLike) -> float:
    """The chance of so large a sum, if each unit's changes could as well have gone the other way.

    `changes` is +1, −1 or 0 for each row. With one row in each unit, this is McNemar's exact
    test, one-sided.
    """
    changed = changes != 0
    codes, _ = pd.factorize(np.asarray(units)[changed])
    nets = np.bincount(codes, changes[changed]).astype(np.int64)
    sizes = np.abs(nets[nets != 0])
    if len(sizes) * sizes.sum() > _EXACT_WORK:
        return math.erfc((nets.sum() - 1) / math.sqrt(2 * (sizes**2).sum())) / 2
    chances = np.ones(1)  # of each sum of the sizes that come out positive
    for size in sizes:
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    return min(1.0, float(chances[nets[nets > 0].sum() :].sum()))
