"""What a helper sees, and the rows that come from its errors or from a file."""

import numpy as np
import pytest
import tiny

from nlibias.data.row_kind import Pools, find_row_kind, is_wrong
from nlibias.runtime.errors import InputError
from nlibias.training.helpers import viewed

E, N, C, X = "entailment", "neutral", "contradiction", "non-entailment"
TRAIN = tiny.measured([("a", "a", E), ("b", "b", N), ("c", "c", C), ("d", "d", X), ("e", "e", X)])
DEV, TEST = tiny.measured([("f", "g", E)]), tiny.measured([("h", "i", N)])


def choose(pools, kind, **settings):
    return find_row_kind(kind)(kind=kind, **settings).choose(pools, "m")


def said(*rows):
    return TRAIN.assign(weak=list(np.log(rows)))


@pytest.mark.parametrize(
    ("sees", "expected"),
    [
        ("hypothesis", [["", "the CAT sat"], ["", "Sat a cat"]]),
        ("premise", [["The cat sat down.", ""]] * 2),
        ("overlap", [["true", "true true true"], ["false", "true false true"]]),
    ],
)
def test_a_helper_sees_only_its_part(sees, expected):
    rows = tiny.measured([("The cat sat down.", h, E) for h in ("the CAT sat", "Sat a cat")])
    assert viewed(rows, sees)[["premise", "hypothesis"]].to_numpy().tolist() == expected


def test_errors_with_three_labels_and_with_two():
    first, second = [0.6, 0.3, 0.1], [0.1, 0.6, 0.3]
    three = said(first, second, second, second, first)
    assert list(is_wrong(three, "weak")) == [False, False, True, False, True]
    yes, no = [0.6, 0.2, 0.2], [0.4, 0.3, 0.3]  # the second is 0.4 against 0.6
    assert list(is_wrong(said(no, no, no, yes, no), "weak")) == [True, False, False, True, False]


def test_just_train_twice_repeats_each_error():
    train = said(*[[0.1, 0.6, 0.3]] * 5)
    chosen = choose(Pools(train, DEV, TEST), "errors", copies=4)
    assert chosen.rows["premise"].value_counts().to_dict() == {
        "a": 5,
        "b": 1,
        "c": 5,
        "d": 1,
        "e": 1,
    }
    assert chosen.counts == {"errors": 2, "added": 8}


def test_rows_from_a_file_leave_out_dev_and_test_pairs():
    mine = tiny.measured([("x", "y", E), ("F", "g!", N), ("h", "i", N)])
    pools = Pools(TRAIN, DEV, TEST, datasets={"mine": mine})
    chosen = choose(pools, "dataset", name="mine", copies=2)
    assert "".join(chosen.rows["premise"]) == "abcdexx"
    assert chosen.counts == {"added": 2, "in_dev_or_test": 2}
    assert list(choose(pools, "dataset", name="mine", alone=True).rows["premise"]) == ["x"]
    with pytest.raises(InputError, match=r"methods\.m\.rows\.name.*scored: false"):
        choose(pools, "dataset", name="hans")
