"""The Bal and Stress sets, the rows of each method, and the data's statistics."""

import json

import pandas as pd
import pytest
import tiny

from nlibias.data.bal import cwb_bal, cwb_candidates, jaccards, wob_bal
from nlibias.data.matching import keys, without
from nlibias.data.row_kind import Pools, find_row_kind
from nlibias.data.sampling import at_most_per_cell, draw_quotas
from nlibias.data.statistics import telling_words
from nlibias.data.stress import stress_set
from nlibias.runtime.errors import InputError

E, N, C, X = "entailment", "neutral", "contradiction", "non-entailment"


def test_cwb_candidates():
    rows = tiny.measured(
        [
            ("He ran.", "He never ran.", C),
            ("He didn’t run.", "He never ran.", E),  # the premise is negated
            ("No, he ran.", "He never ran.", C),
            ("He is tall.", "He is not tall.", C),  # Jaccard 3/4
            ("He is tall.", "The short man cannot be, and is not, tall.", N),  # 2/10
            ("He ran.", "Nobody knows.", N),
        ]
    )
    assert list(cwb_candidates(rows).index) == [0, 3]


def test_borrowed_pairs_leave_training_whatever_their_spelling():
    dev = tiny.measured([("A ran.", "A never ran.", C), ("B ran.", "B never ran.", C)])
    spare = [("C sat.", "C never ran.", N), ("c sat", "C NEVER ran!", N), ("D sat.", "No dog.", N)]
    train = tiny.measured([*spare, ("E ran.", "E never ran.", C), ("F ran.", "F moved.", E)])
    bal = cwb_bal(dev, train, per_side=2, seed=0)
    assert list(bal["borrowed"]) == [False, False, True, True]
    assert keys(bal).is_unique
    assert list(without(train, bal)["premise"]) == ["E ran.", "F ran."]
    with pytest.raises(InputError, match=r"3 non-contradictions .* there are 2.*bal\.per_side"):
        cwb_bal(dev, train, per_side=3, seed=0)


def test_wob_bal_takes_the_highest_jaccard_and_breaks_ties_by_row_order():
    rows = [("a b", "x", E), ("a b", "a", E), ("c d", "c", E), ("a", "a", N), ("a b", "b a", C)]
    bal = wob_bal(tiny.measured(rows), per_side=1)
    assert list(zip(bal["premise"], bal["label"], strict=True)) == [("a b", E), ("a", N)]
    assert list(bal["hypothesis"]) == ["a", "a"]


def test_real_bal_sets_match_the_expected_counts(shared_data):
    expected = json.loads((shared_data / "expected.json").read_text())["mnli_matched"]
    dev, train = (pd.read_parquet(shared_data / f"mnli_{n}.parquet") for n in ("matched", "train"))
    contradictions = cwb_candidates(dev)["label"] == C
    assert [contradictions.sum(), (~contradictions).sum()] == [*expected["cwb_candidates"].values()]
    bal = cwb_bal(dev, train, 550, seed=0)
    assert ((bal["label"] == C).sum(), len(bal), bal["borrowed"].sum()) == (550, 1100, 431)
    lowest = wob_bal(dev, 550).groupby(lambda row: row >= 550)["jaccard"].min().round(4)
    assert list(lowest) == list(expected["wob_lowest_jaccard"].values())


def test_stress_keeps_the_label_and_measures_the_new_pair():
    rows = tiny.measured([("It is true.", "It is.", E)])
    assert list(stress_set(rows, "cwb")["hypothesis"]) == [
        "It is and false is no true.",
        "It is and any true is true.",
        "It is and false is never true.",
        "It is and anything true is true.",
        "It is and false is not true.",
    ]
    (row,) = stress_set(rows, "wob").itertuples()
    assert (row.hypothesis, row.label) == ("It is and true is true.", E)
    assert (row.overlap, row.bin) == (5 / 6, "80-100")


def rows_of(kind, **settings):
    return find_row_kind(kind)(kind=kind, **settings)


def pools_of(train, dev=None, **more):
    dev = train.head(0) if dev is None else dev
    return Pools(train, dev, dev, **more)


def test_ablations_remove_closed_intervals_and_the_control_matches_the_largest():
    rows = pd.DataFrame({"label": [E, E, N, N, C, C], "overlap": [0, 1 / 5, 0.3, 4 / 5, 1, 0.1]})
    groups = {"low": (E, (0, 0.2)), "full": (X, (1, 1)), "high": (X, (0.8, 1))}
    kinds = {
        name: rows_of("forgettables", without={"label": label, "overlap": overlap})
        for name, (label, overlap) in groups.items()
    }
    pools = pools_of(rows.assign(forgettable=True), kinds=kinds)
    kept = {name: list(kind.choose(pools, name).rows.index) for name, kind in kinds.items()}
    assert kept == {"low": [2, 3, 4, 5], "high": [0, 1, 2, 5], "full": [0, 1, 2, 3, 5]}
    control = rows_of("forgettables", without_as_many_as=["full", "low"]).choose(pools, "m")
    assert (len(control.rows), control.counts) == (4, {"removed": 2})
    uneven = pools_of(rows.assign(forgettable=rows.index != 5))
    assert sorted(rows_of("forgettables").choose(uneven, "m").rows["label"]) == [C, E, N]


def test_a_sample_by_cell_keeps_every_row_of_the_small_cells():
    rows = tiny.measured([*[("a", "a", E)] * 9, *[("a", "b", N), ("a", "b", C)] * 4, ("a", "a", C)])
    sample = at_most_per_cell(rows, 3, seed=0)
    sizes = sample.groupby(["bin", sample["label"] == E]).size().to_dict()
    assert sizes == {("full", True): 3, ("none", False): 3, ("full", False): 1}


def test_balanced_shots_take_a_quarter_from_each_range_and_differ_by_seed():
    pools = pools_of(tiny.corpus())
    pool = rows_of("shots", per_label=8, balanced=True).choose(pools, "balanced_8").rows
    drawn = draw_quotas(pool, seed=1)
    ranges = pd.cut(drawn["overlap"], [-1, 1e-9, 0.5, 1, 2], right=False)
    assert pd.crosstab(drawn["label"], ranges).to_numpy().tolist() == [[2] * 4] * 3
    assert set(drawn.index) != set(draw_quotas(pool, seed=2).index)
    with pytest.raises(InputError, match=r"100 training rows of entailment at overlap .* for big"):
        rows_of("shots", per_label=400, balanced=True).choose(pools, "big")


@pytest.mark.parametrize("kind", ["origin", "synthetic"])
@pytest.mark.parametrize("bias", ["cwb", "wob"])
def test_added_rows_are_nested_and_hold_no_test_row(kind, bias):
    dev = tiny.corpus("mnli_matched")
    train = pd.concat([tiny.corpus(), dev], ignore_index=True)  # every dev pair has leaked
    pools = pools_of(train, dev)
    few, many = (rows_of(kind, bias=bias, count=n).added(pools, "m") for n in (52, 700))
    assert (len(few), len(many)) == (52, 700)
    assert list(keys(few)) == list(keys(many))[:52]
    assert not set(keys(many)) & {*keys(dev), *keys(stress_set(dev, bias))}
    if kind == "origin":
        assert (C if bias == "cwb" else E) not in set(many["label"])
        assert bias == "cwb" or jaccards(many).min() >= 0.43
        repeats = keys(many).value_counts()
        assert repeats.max() - repeats.min() <= 1


def test_telling_words_are_computed_from_the_rows():
    rows = pd.DataFrame(
        {
            "hypothesis": ["nope nope cat", "nope dog", "nope cat", "not cat", "not dog"],
            "label": [C, C, E, N, E],
        }
    )
    assert telling_words(rows) == [
        {"word": "nope", E: 1, N: 0, C: 2, "marks": C},
        {"word": "not", E: 1, N: 1, C: 0, "marks": C},  # a CWB word, so always listed
    ]
