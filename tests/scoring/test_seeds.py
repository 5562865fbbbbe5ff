"""Intervals over seeds. `pytest -s` prints the coverage."""

import numpy as np
import pandas as pd
import pytest
import tiny
from scipy import special, stats

from nlibias.core.answers import from_probabilities
from nlibias.core.labels import THREE_WAY
from nlibias.runtime.paths import Run
from nlibias.scoring.estimates import Estimate
from nlibias.scoring.seeds import Covers, Seeded, combine
from nlibias.scoring.statistics import PremiseBootstrap
from nlibias.study.results import Arm, Results, tabulate
from nlibias.study.score_names import named_scores

PREMISES, TRIALS = 200, 1000
FIRST, SECOND = Arm("b", "first"), Arm("b", "second")


def simulate(seeds, luck):
    """Each trial draws its rows, three to a premise, and its models. A model's skill is normal.

    Returns the results, with a score for each trial, and each arm's true accuracy.
    """
    rng, skills = np.random.default_rng(0), (0.5, 0.2)
    runs = [Run(*arm, s) for arm, n in zip((FIRST, SECOND), seeds, strict=True) for s in range(n)]
    bootstrap = PremiseBootstrap(pd.Series(np.arange(3 * PREMISES) // 3), resamples=300)
    scores = {}
    for trial in range(TRIALS):
        ease = rng.normal(size=PREMISES).repeat(3)  # for every model
        suits = rng.normal(0, 0.7, (2, PREMISES)).repeat(3, axis=1).repeat(seeds, axis=0)
        skill = rng.normal(np.repeat(skills, seeds), np.repeat(luck, seeds))[:, None]
        right = skill + ease + suits + rng.normal(0, 0.3, suits.shape) > 0
        drawn = bootstrap.means(right, np.ones(3 * PREMISES, dtype=bool))
        scores[str(trial)] = [
            Estimate.of_count(own.sum(), len(own), each)
            for own, each in zip(right, drawn, strict=True)
        ]
    truth = special.ndtr(skills / np.sqrt(1 + 0.7**2 + 0.3**2 + np.square(luck)))
    return Results(*tabulate([("set", runs, scores)])), truth


def coverage(seeds, luck):
    results, truth = simulate(seeds, luck)
    found = [results.get(FIRST, str(t)).minus(results.get(SECOND, str(t))) for t in range(TRIALS)]
    covered = np.mean([each.low <= truth[0] - truth[1] <= each.high for each in found])
    print(f"{seeds} seeds, luck {luck}: {covered:.1%}")
    return covered, {each.covers for each in found}


# A luck of 0.1 is a deviation of 3 points, as much as the rows give; 0.5 is 15, as on HANS−.
@pytest.mark.parametrize(
    ("seeds", "luck"),
    [
        *((seeds, luck) for seeds in ((3, 3), (5, 5), (1, 5)) for luck in ((0.1, 0.1), (0.5, 0.5))),
        *((seeds, (0.1, 0.4)) for seeds in ((3, 3), (5, 5), (1, 5))),
        ((3, 3), (0.0, 0.0)),
    ],
    ids=str,
)
def test_the_interval_of_a_difference_covers_the_truth(seeds, luck):
    covered, marks = coverage(seeds, luck)
    assert covered >= 0.93
    assert marks == {Covers.BORROWED if 1 in seeds else Covers.SEEDS}
    if luck[0] == luck[1] and min(seeds) > 1:  # and not by being far too wide
        assert covered < 0.99


@pytest.mark.parametrize(
    ("seeds", "luck", "covers"),
    [((1, 5), (0.4, 0.2), Covers.BORROWED), ((1, 1), (0.5, 0.5), Covers.ROWS)],
)
def test_an_interval_that_one_seed_makes_too_narrow_is_marked(seeds, luck, covers):
    covered, marks = coverage(seeds, luck)
    assert covered < 0.9
    assert marks == {covers}


def test_the_interval_of_one_method_covers_the_truth():
    results, truth = simulate((3, 5), (0.5, 0.5))
    for arm, true in zip((FIRST, SECOND), truth, strict=True):
        found = [results.get(arm, str(trial)).interval for trial in range(TRIALS)]
        covered = np.mean([each.low <= true <= each.high for each in found])
        print(f"{results.seeds[arm]} seeds alone: {covered:.1%}")
        assert covered >= 0.93


def on_endless_rows(*values):
    return Seeded(10**12, np.array(values), np.full(101, np.mean(values)))


def test_without_noise_from_the_rows_it_is_welchs_interval():
    first, second = (0.56, 0.54, 0.575), (0.25, 0.34, 0.29, 0.31, 0.2)
    found = combine([(1, on_endless_rows(*first)), (-1, on_endless_rows(*second))])
    welch = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert (found.low, found.high) == pytest.approx(welch)


def test_one_seed_borrows_the_other_sides_variance():
    second = (0.25, 0.34, 0.29, 0.31, 0.2)
    found = combine([(1, on_endless_rows(0.5)), (-1, on_endless_rows(*second))])
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_ind([0.5], second).confidence_interval()
    )


def test_rows_that_all_agree_leave_some_doubt():
    same = Seeded(30, np.ones(1), np.ones(101))
    assert combine([(1, same), (-1, same)]) == (0, -0.1, 0.1, Covers.ROWS)


def answering(right):
    return from_probabilities(np.eye(3)[np.where(right, 0, 1)], THREE_WAY)


@pytest.mark.parametrize("name", ["cwb_stress", "cwb_stress_mismatched", "reverse", "twins"])
def test_five_variants_of_a_pair_count_as_one(name):
    pairs = tiny.measured([(f"p{i // 5}", "h", THREE_WAY[0]) for i in range(1000)])
    if name == "twins":
        design = dict.fromkeys(("skill", "subcase", "wording", "polarity"), "")
        pairs = pairs.assign(**design, relation=pairs["premise"], premise=np.arange(1000))
    answers = [answering(np.arange(1000) < right) for right in (500, 1000)]
    half, perfect = named_scores(name, pairs.assign(stress_phrase=""), answers, 2000)[name]
    expected = stats.binomtest(100, 200).proportion_ci(method="wilson")
    assert (half.n, half.value) == (1000, 0.5)
    assert (half.low, half.high) == pytest.approx(tuple(expected), abs=0.006)
    assert perfect.low == pytest.approx(stats.binomtest(200, 200).proportion_ci(0.95, "wilson").low)


def test_a_worst_cell_over_seeds_has_the_n_of_the_smallest_that_is_in_it():
    pairs = tiny.measured([(f"a {i}", "a" if i < 9 else "b", THREE_WAY[0]) for i in range(49)])
    answers = [answering(np.arange(49) < 39), answering(np.arange(49) >= 4)]
    scores = named_scores("x", pairs, answers, 100)
    table, replicates = tabulate([("x", [Run(*FIRST, 1), Run(*FIRST, 2)], scores)])
    worst = table[table["score"] == "x_worst_cell"]
    assert list(zip(worst["n"], worst["value"], strict=True)) == [(40, 30 / 40), (9, 5 / 9)]
    assert Results(table, replicates).get(FIRST, "x_worst_cell").n == 9


def test_an_interval_that_ends_at_zero_does_not_exclude_it_by_rounding():
    def stored(values):
        return Seeded(1000, np.round(values[:1], 6), np.array(values, np.float32).astype(float))

    for right in range(11, 20):
        before, after = np.full(101, right / 21), np.full(101, (right - 5) / 21)
        after[-10:] = before[-10:]  # in a tenth of the resamples the two are equal
        assert combine([(1, stored(after)), (-1, stored(before))]).high == 0
