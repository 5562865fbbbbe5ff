"""Faults planted one at a time in a perfect model, and what a first audit says of them."""

import re
import shutil

import manual
import numpy as np
import pandas as pd
import pytest

from nlibias import InputError, audit, overlap
from nlibias.data.challenge.twins import twins_set

E, N, C = "entailment", "neutral", "contradiction"
TWINS = twins_set()
ROWS = {(row.premise, row.hypothesis): row for row in TWINS.itertuples()}
STORED = manual.ROOT / "tests/formats/1/first_audit"


def has_negation(row):
    return re.search(r"\b(no|not|never)\b|n't", row.hypothesis)


def share(row):
    return overlap(row.premise, row.hypothesis)


def wrong(row):
    return C if row.label == E else E


# A fault gives its answer, or nothing where it does not apply. Then the bias and skill to name.
FAULTS = {
    "none": (lambda row, rng: None, None, None),
    "accepts copies": (lambda row, rng: share(row) >= 0.8 and E, "overlap", None),
    "accepts more as overlap rises": (
        lambda r, g: g.random() < share(r) ** 2 and E,
        "overlap",
        None,
    ),
    "rejects rewordings": (lambda row, rng: share(row) < 0.4 and N, "reverse", None),
    "rejects more as overlap falls": (lambda r, g: g.random() > share(r) and C, "reverse", None),
    "negation means contradiction": (lambda row, rng: has_negation(row) and C, "negation", None),
    "fails numbers": (
        lambda row, rng: re.search(r"\d", row.premise) and wrong(row),
        None,
        "numbers",
    ),
    "fails unit conversion": (
        lambda row, rng: row.subcase == "number_unit" and row.wording == "reworded" and N,
        None,
        "numbers",
    ),
    "ignores roles": (lambda row, rng: row.skill == "roles" and E, None, "roles"),
    "accepts false passives": (lambda row, rng: " by " in row.premise and E, None, "roles"),
    "ignores negation": (lambda row, rng: has_negation(row) and E, None, None),
    "guesses at rewordings": (lambda r, g: share(r) < 0.4 and g.choice([E, N]), None, None),
    "guesses": (lambda row, rng: rng.choice([E, N, C]), None, None),
    "accepts everything": (lambda row, rng: E, None, None),
    "rejects everything": (lambda row, rng: C, None, None),
}


def planted(fault, how_often=1.0, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)

    def answer(row):
        if rng.random() < noise:
            return wrong(row)
        return (rng.random() < how_often and fault(row, rng)) or (E if row.label == E else C)

    return lambda pairs: [str(answer(ROWS[pair])) for pair in pairs]


def named(result, key):
    return [finding[key] for finding in result.record["findings"] if key in finding]


@pytest.mark.parametrize("name", FAULTS)
def test_exactly_the_planted_fault_is_named(name):
    fault, bias, skill = FAULTS[name]
    result = audit(planted(fault))
    assert named(result, "bias") == ([bias] if bias else [])
    assert named(result, "skill") == ([skill] if skill else [])
    assert all(("bias" in f) == (f["kind"] == "bias") for f in result.record["findings"])


@pytest.mark.parametrize(
    "name", ["accepts copies", "rejects rewordings", "negation means contradiction"]
)
def test_a_bias_that_acts_half_the_time_is_named_among_random_errors(name):
    fault, bias, _ = FAULTS[name]
    assert named(audit(planted(fault, how_often=0.5, noise=0.05)), "bias") == [bias]


@pytest.mark.parametrize("noise", [0.03, 0.15, 0.35])
def test_random_errors_are_neither_a_bias_nor_a_weak_skill(noise):
    for seed in range(4):
        result = audit(planted(FAULTS["none"][0], noise=noise, seed=seed))
        assert named(result, "bias") == named(result, "skill") == []


def test_a_bias_is_the_difference_between_twins_with_an_interval_over_facts():
    """All 40 true negated claims of the 20 facts with "never" are rejected, of 180 in 90."""
    result = audit(planted(lambda row, rng: "never" in row.hypothesis and C))
    found = result.datasets["first_audit"]["twins"]["biases"]["negation"]
    gap = found["difference"]
    assert (gap["n"], gap["value"], found["p"]) == (90, pytest.approx(2 / 9), 0.5**20)
    assert found["misleading"]["called_contradictions"] == pytest.approx(2 / 9)
    half = 1.96 * (2 / 9 * 7 / 9 / 90) ** 0.5  # over 180 rows it would be 0.061, not 0.086
    assert (gap["high"] - gap["low"]) / 2 == pytest.approx(half, abs=0.01)


def test_a_claim_whose_twin_has_no_answer_is_left_out():
    answers = TWINS.label.mask((TWINS.wording == "copied") & (TWINS.subcase != "not"))
    result = audit(data="twins", predictions=answers)
    found = result.datasets["twins"]["twins"]["biases"]["reverse"]
    assert found["misleading"]["n"] == found["control"]["n"] == 26
    few = audit(data="twins", predictions=TWINS.label.mask(TWINS.wording == "copied"))
    assert "Too few twins to judge reverse overlap bias" in str(few)


def test_the_exported_twins_get_the_same_verdict_however_they_come_back(cli):
    assert cli("export --data twins")[0] == 0
    rows = pd.read_csv("twins.csv").sample(frac=1, random_state=0)
    model = planted(FAULTS["negation means contradiction"][0])
    rows["prediction"] = model(list(zip(rows.premise, rows.hypothesis, strict=True)))
    rows[["id", "prediction"]].to_csv("answers.csv", index=False)
    rows[["premise", "hypothesis", "label", "prediction"]].to_csv("whole.csv", index=False)
    for line in ("--data twins --predictions answers.csv", "--data whole.csv"):
        code, output = cli(f"audit {line}")
        assert code == 0
        assert re.findall(r"^\* ([^:]*)", output, re.M) == ["Negation bias"]
        assert "rule-generated" in output
    assert "Did you mean 'twins'" in cli("export --data twin")[1]


def by_overlap(pairs):
    """The model of the stored audit."""
    return [E if overlap(*pair) > 0.3 else N for pair in pairs]


def test_a_first_audit_of_release_0_1_still_serves_as_a_baseline(tmp_path):
    """Its pairs were not the twins, so they are given as the data, as the changelog says."""
    shutil.copytree(STORED, tmp_path / "old")
    with pytest.raises(InputError, match="Audit the earlier model on this data first"):
        audit(by_overlap, no_worse_than=tmp_path / "old")
    gates = {"baseline": tmp_path / "old/audit.json", "no_worse_than": tmp_path / "old"}
    pairs = STORED / "predictions.parquet"
    result = audit(by_overlap, pairs, **gates)
    assert [gate["passed"] for gate in result.record["gates"]] == [True] * 3
    assert not audit(lambda pairs: [N] * len(pairs), pairs, no_worse_than=tmp_path / "old").passed
    (tmp_path / "old/predictions.parquet").unlink()
    assert audit(by_overlap, pairs, baseline=tmp_path / "old").passed
    assert not audit(lambda pairs: [N] * len(pairs), pairs, baseline=tmp_path / "old").passed


def test_the_predictions_of_either_first_audit_can_be_given_back(tmp_path):
    old = audit(data=STORED / "predictions.parquet", baseline=STORED)
    assert old.passed
    assert old.datasets["predictions"]["rows"] == 1192
    first = audit(by_overlap, out=tmp_path)
    again = audit(data="first_audit", predictions=tmp_path / "predictions.parquet")
    assert again.datasets["first_audit"]["twins"] == first.datasets["first_audit"]["twins"]
