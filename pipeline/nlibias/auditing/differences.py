"""Paired differences between two systems, on the rows that both answered."""

from dataclasses import replace
from typing import Any

import pandas as pd

from nlibias.auditing.test_sets import TestSet
from nlibias.core.labels import BINARY
from nlibias.core.words import BINS
from nlibias.scoring import slices
from nlibias.scoring.bootstrap import RESAMPLES, interval
from nlibias.scoring.formulas import MIN_ROWS
from nlibias.scoring.marks import is_three_way
from nlibias.scoring.scorer import Key, Rules, Score, score
from nlibias.scoring.slices import ACCURACY, BALANCED, BIN, BINARY_ACCURACY, BY_LABEL

# Bundles of premises are as independent as premises, and bound the time and memory.
PAIRED = Rules(resamples=RESAMPLES, bundles=20_000)


def difference(first: Score, second: Score, n: int) -> dict[str, Any]:
    """The second system minus the first. Fewer than MIN_ROWS give no interval worth showing."""
    if first.replicates is None or second.replicates is None:
        return {"n": n, "value": None, "low": None, "high": None}
    found = interval(second.replicates - first.replicates)._asdict()
    return {"n": n, **found} | ({"low": None, "high": None} if n < MIN_ROWS else {})


def compare(test_set: TestSet, first: pd.DataFrame, second: pd.DataFrame) -> dict[str, Any]:
    """The second system's scores minus the first's; empty if they share no row."""
    both = first["prediction"].notna() & second["prediction"].notna()
    if not both.any():
        return {}
    frame = test_set.frame.loc[both, [test_set.unit, "label", "bin"]]
    answers = [first[both], second[both]]
    three_way = all(is_three_way(frame, each) for each in answers)
    overall = ACCURACY if three_way else BINARY_ACCURACY
    wanted = [slices.whole(frame, overall, BY_LABEL, BALANCED), *slices.bins(frame, (BY_LABEL,))]
    rules = replace(PAIRED, unit=test_set.unit)
    before, after = score(frame, answers, wanted, rules, test_set.repeats(frame))

    def change(key: Key, n: int | None = None) -> dict[str, Any]:
        return difference(before[key], after[key], before[key].counted if n is None else n)

    rarer = min(before[Key(BY_LABEL, label=label)].counted for label in BINARY)
    return {
        "three_way": three_way,
        "accuracy": change(Key(overall)),
        "balanced_accuracy": change(Key(BALANCED), rarer),
        "overlap": {
            name: {label: change(Key(BY_LABEL, BIN, name, label)) for label in BINARY}
            for name in BINS
        },
    }
