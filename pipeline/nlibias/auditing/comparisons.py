"""Paired differences between two systems, on the rows that both answered."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.auditing.systems.answers import as_predictions
from nlibias.common.text.labels import BINARY
from nlibias.common.text.words import BINS
from nlibias.evaluation.bootstrap import PremiseBootstrap, interval
from nlibias.evaluation.scores import MIN_ROWS, is_entailed, mark

MAX_UNITS = 20_000


def resampler(frame: pd.DataFrame) -> PremiseBootstrap:
    """Past MAX_UNITS premises, bundles of premises are drawn.

    Bundles are as independent as premises, so the interval is the same, and its time and
    memory stay bounded.
    """
    premises, _ = pd.factorize(frame["premise"])
    return PremiseBootstrap(pd.Series(premises % MAX_UNITS))


def difference(means: NDArray[np.float64], n: int) -> dict[str, Any]:
    """The second system minus the first. A few rows give no interval worth showing."""
    value, low, high = interval(means[1] - means[0])
    if n < MIN_ROWS:
        return {"n": n, "value": value if n else None, "low": None, "high": None}
    return {"n": n, "value": value, "low": low, "high": high}


def compare(frame: pd.DataFrame, first: pd.DataFrame, second: pd.DataFrame) -> dict[str, Any]:
    """The second system's scores minus the first's; empty if they share no row."""
    both = first["prediction"].notna() & second["prediction"].notna()
    if not both.any():
        return {}
    frame = frame.loc[both, ["premise", "label", "bin"]]
    marks = [mark(frame, as_predictions(answers[both])) for answers in (first, second)]
    binary = np.stack([m.correct_binary for m in marks])
    three_way = all(m.three_way for m in marks)
    correct = np.stack([m.correct for m in marks]) if three_way else binary
    bootstrap = resampler(frame)
    entailed = is_entailed(frame)
    sides = dict(zip(BINARY, (entailed, ~entailed), strict=True))

    def on(rows: NDArray[np.bool_], values: NDArray = binary) -> dict[str, Any]:
        return difference(bootstrap.means(values, rows), int(rows.sum()))

    in_bin = {name: (frame["bin"] == name).to_numpy(dtype=bool) for name in BINS}
    balanced = np.mean([bootstrap.means(binary, side) for side in sides.values()], axis=0)
    return {
        "three_way": three_way,
        "accuracy": on(np.ones(len(frame), dtype=bool), correct),
        "balanced_accuracy": difference(balanced, int(min(map(np.sum, sides.values())))),
        "overlap": {
            name: {label: on(rows & side) for label, side in sides.items()}
            for name, rows in in_bin.items()
        },
    }
