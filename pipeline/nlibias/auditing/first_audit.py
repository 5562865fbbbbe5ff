"""Release 0.1's first audit had other pairs than the twins. What was stored of it still serves."""

from collections.abc import Callable, Sequence
from typing import Any

from nlibias.auditing.baselines import Baseline, Earlier
from nlibias.auditing.test_sets import FIRST_AUDIT, UNMATCHED, TestSet
from nlibias.systems.stored import read_predictions


def with_unmatched(
    test_sets: list[TestSet],
    looking_back: Sequence[Baseline],
    stored: Sequence[Any],
    load: Callable[[list[str]], list[TestSet]],
) -> list[TestSet]:
    """Stored predictions for those pairs are scored on them. A model with such a baseline is
    scored on them beside the twins, so that its own audit can be the next baseline."""
    first = test_sets[0]
    if not (first.twins and first.name == FIRST_AUDIT):
        return test_sets
    lacking = [earlier for earlier in looking_back if not earlier.covers(first)]
    if not stored and not lacking:
        return test_sets
    [unmatched] = load([UNMATCHED])
    if stored:
        if len(read_predictions(stored[0], FIRST_AUDIT).frame) != len(unmatched.frame):
            return test_sets
        unmatched.name = FIRST_AUDIT
        return [unmatched, *test_sets[1:]]
    if not all(earlier.covers(unmatched) for earlier in lacking):
        return test_sets
    unmatched.pairs.notes.append(
        "The baseline is a first audit of release 0.1, so its pairs were scored too. "
        "With this audit as the baseline, they are not needed."
    )
    return [*test_sets, unmatched]


def by_test_set(earlier: Baseline, test_sets: list[TestSet]) -> dict[str, Earlier]:
    """What an earlier audit has on each test set. It needs only one of the two first audits."""
    if any(each.name == UNMATCHED and each.generated for each in test_sets[1:]):
        spared = UNMATCHED if earlier.covers(test_sets[0]) else test_sets[0].name
        test_sets = [each for each in test_sets if each.name != spared]
    return {each.name: earlier.on(each) for each in test_sets}
