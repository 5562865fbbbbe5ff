"""Paired differences between two systems, on the rows that both answered."""

from dataclasses import replace
from typing import Any

import pandas as pd

from nlibias.auditing.test_sets import TestSet
from nlibias.core.labels import BINARY
from nlibias.core.words import BINS
from nlibias.scoring import slices
from nlibias.scoring.bootstrap import RESAMPLES
from nlibias.scoring.estimates import Key
from nlibias.scoring.marks import is_three_way
from nlibias.scoring.scorer import Rules, score
from nlibias.scoring.slices import ACCURACY, BALANCED, BIN, BINARY_ACCURACY, BY_LABEL

# Bundles of premises are as independent as premises, and bound the time and memory.
PAIRED = Rules(resamples=RESAMPLES, bundles=20_000)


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

    changes = after.minus(before)
    return {
        "three_way": three_way,
        "accuracy": changes[Key(overall)].as_difference(),
        "balanced_accuracy": changes[Key(BALANCED)].as_difference(),
        "overlap": {
            name: {
                label: changes[Key(BY_LABEL, BIN, name, label)].as_difference() for label in BINARY
            }
            for name in BINS
        },
    }
