"""The operating point in an audit, its gate, and the rate that a calibration promises."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import check_page
from scipy.special import expit, ndtr, ndtri
from scipy.stats import binom
from sklearn.metrics import roc_curve

from nlibias import InputError, audit, calibrate
from nlibias.data.related_rows import CLAIM, GROUP
from nlibias.scoring.calibration import Aim, Scored, fit_checker
from nlibias.scoring.operating_point import (
    RISK,
    false_claims_needed,
    passes_allowed,
    passes_no_more,
    true_accepted,
)

E, X = "entailment", "non-entailment"


def claims(true, false, documents=None):
    """Pairs that all have the same overlap. The true ones come first."""
    numbers = np.arange(true + false)
    return pd.DataFrame(
        {
            "premise": [f"report {n}" for n in numbers % (documents or len(numbers))],
            "hypothesis": [f"claim x{n}" for n in numbers],
            "label": np.where(numbers < true, E, X),
        }
    )


def scores(pairs, apart=2.0, offset=0.0, seed=0):
    noise = np.random.default_rng(seed).normal(size=len(pairs))
    return expit(noise + apart * ((pairs["label"] == E).to_numpy() - 0.5) + offset)


def texts(result, kind):
    return [each["text"] for each in result.record["findings"] if each["kind"] == kind]


@pytest.mark.parametrize(("rate", "needed"), [(0.05, 59), (0.1, 29), (0.01, 299)])
def test_the_false_claims_that_a_rate_needs(rate, needed):
    assert false_claims_needed(rate) == needed
    for count, allowed in ((needed - 1, -1), (needed, 0)):
        assert passes_allowed(np.zeros(count), np.arange(count), rate) == allowed


@pytest.mark.parametrize(("count", "rate"), [(100, 0.1), (250, 0.05), (6336, 0.05)])
def test_independent_claims_get_the_exact_binomial_bound(count, rate):
    allowed = passes_allowed(np.zeros(count), np.arange(count), rate)
    assert binom.cdf(allowed, count, rate) <= RISK < binom.cdf(allowed + 1, count, rate)


def test_claims_that_always_pass_with_their_document_count_as_one():
    documents = np.repeat(np.arange(100), 10)
    together = np.random.default_rng(0).normal(size=100)[documents]
    assert passes_allowed(together, documents, 0.1) // 10 == 4  # as 100 claims would allow
    assert passes_allowed(np.random.default_rng(0).normal(size=1000), documents, 0.1) > 70


def test_no_more_passes_than_before_leaves_a_standard_error():
    support = np.arange(1000.0)[::-1]
    assert passes_no_more(support, np.arange(1000) < 20) == 20  # the same claims
    assert passes_no_more(support, np.arange(1000) >= 980) == 14  # 14 + √34 ≤ 20 < 15 + √35


def test_the_curve_is_scikit_learns_even_with_ties():
    rng = np.random.default_rng(0)
    entailed = rng.random(300) < 0.5
    support = (rng.normal(size=300) + entailed).round(1)
    false_rates, true_rates, _ = roc_curve(entailed, support, drop_intermediate=False)
    passes = np.arange((~entailed).sum() + 1)
    expected = [true_rates[false_rates <= n / passes[-1] + 1e-9].max() for n in passes]
    assert true_accepted(support, entailed, passes) == pytest.approx(expected)


def test_an_audit_opens_with_both_rates_and_compares_at_an_equal_one(tmp_path):
    pairs = claims(40, 40)
    strict = np.r_[[0.9] * 20, [0.4] * 20, [0.6] * 4, [0.1] * 36]
    lenient = np.r_[[0.9] * 10, [0.6] * 30, [0.7] * 8, [0.1] * 32]
    result = audit(data=pairs, predictions=[strict, lenient], out=tmp_path)
    opening = result.record["findings"][0]["text"]
    assert re.fullmatch(r"It accepts 50.0% .* 40 true claims, and lets 10.0% .* pass\.", opening)
    [other] = result.record["comparisons"].values()
    point = other["datasets"]["data"]["operating_point"]
    assert [point[side]["accuracy"] for side in ("true_accepted", "false_passed")] == [1, 0.2]
    assert point["at_rate_of_first"] == 0.25
    assert result.datasets["data"]["operating_point"]["at_rates"] == {"0.05": 0.5, "0.1": 1}
    assert "it would accept 25.0%" in str(result)
    assert "True at 10%" in check_page(tmp_path / "report.html")
    assert "against false claims passed" in (tmp_path / "report.html").read_text()


def test_the_interval_is_wider_where_a_documents_claims_pass_together():
    pairs = claims(400, 400, documents=20)
    by_document = np.arange(800) % 20 < 5
    scattered = np.tile(np.random.default_rng(0).permutation(400) < 100, 2)
    wide, narrow = (
        audit(data=pairs, predictions=0.1 + 0.8 * each).datasets["data"]["operating_point"]
        for each in (by_document, scattered)
    )
    # Wilson's intervals for 5 of 20, and for 100 of 400.
    assert wide["false_passed"]["high"] == pytest.approx(0.469, abs=0.001)
    assert narrow["false_passed"]["high"] == pytest.approx(0.295, abs=0.015)


def test_passing_most_false_claims_is_named_and_passing_few_is_not():
    pairs = claims(200, 200)
    lenient, sound = (audit(data=pairs, predictions=scores(pairs, offset=n)) for n in (1.8, 0))
    assert any(text.startswith("Most false claims pass") for text in texts(lenient, "warning"))
    assert texts(sound, "warning") == []


@pytest.mark.parametrize(
    ("false", "passing", "code", "message"),
    [
        (100, 5, 0, "0.05 (5 of 100 false claims)"),
        (100, 6, 1, "0.06 (6 of 100 false claims)"),
        (59, 0, 0, "Gate passed: --max-false-pass"),
        (58, 0, 1, "58 distinct false claims, and it needs 59"),
    ],
)
def test_the_gate(cli, false, passing, code, message):
    pairs = claims(30, false)
    pairs.assign(prediction=np.where(pairs.index < 30 + passing, E, X)).to_csv("d.csv", index=False)
    found, output = cli("audit --data d.csv --max-false-pass 0.05")
    assert (found, message in output) == (code, True), output


def simulated_rates(documents, size, rate, together=0.0, bias=0.0, readings=1, fits=200):
    """Fit simulated checkers, and return the rate that each has on all new claims, by formula.

    `together` is the share of a logit's variance that a document's claims have in common.
    """
    rng, rows, found = np.random.default_rng(0), documents * size, []
    document, overlaps = np.repeat(np.arange(documents), size), np.linspace(0.005, 0.995, 100)
    for _ in range(fits):
        true, overlap = rng.random(rows) < 0.5, rng.random(rows)
        pairs = pd.DataFrame({GROUP: document, CLAIM: -1, "label": np.where(true, E, X)})
        pairs = pairs.assign(overlap=overlap, bin=(5 * overlap).astype(int))
        scored = []
        for _ in range(readings):
            noise = together**0.5 * rng.normal(size=documents)[document]
            noise += (1 - together) ** 0.5 * rng.normal(size=rows)
            logit = 2 * noise + 3 * true - 1 + bias * (overlap - 0.5)
            scored.append(Scored(pairs, expit(np.c_[logit, -logit]), (E, X), None))
        _, shift = fit_checker(scored, Aim(rate))
        found.append(ndtr((bias * (overlaps - 0.5) - 1 + shift.at(overlaps)) / 2).mean())
    return np.array(found)


@pytest.mark.parametrize(
    "case",
    [
        {"documents": 200, "size": 1, "rate": 0.1},
        {"documents": 2000, "size": 1, "rate": 0.05, "bias": 4},
        {"documents": 600, "size": 1, "rate": 0.1, "readings": 3},
        {"documents": 40, "size": 25, "rate": 0.1, "together": 0.3},
        {"documents": 40, "size": 25, "rate": 0.1, "together": 0.8, "bias": 2},
    ],
    ids=str,
)
def test_the_promise_holds_on_new_rows(case):
    rates = simulated_rates(**case)
    held = (rates <= case["rate"]).mean()
    print(f"{case}: held in {held:.1%} of fits; the mean rate is {rates.mean():.1%}")
    assert held >= 0.93
    assert rates.mean() > case["rate"] / 3  # so it does not hold by rejecting everything


def test_it_would_not_hold_if_a_documents_claims_counted_in_full(monkeypatch):
    monkeypatch.setattr(
        "nlibias.scoring.operating_point.independent_claims", lambda support, *_: len(support)
    )
    assert (simulated_rates(40, 25, 0.1, together=0.8, fits=60) <= 0.1).mean() < 0.85


def test_a_promised_rate_is_kept_and_low_overlap_claims_gain(cli, make_pairs, make_probabilities):
    for seed, name in enumerate(["dev", "test"]):
        pairs = make_pairs(3000, seed)
        pairs.to_parquet(f"{name}.parquet")
        make_probabilities(pairs, 5, seed).to_parquet(f"{name}_p.parquet")
    line = "calibrate --data dev.parquet --predictions dev_p.parquet --max-false-pass 0.05"
    code, printed = cli(line)
    assert (code, "at most 5% of new false claims" in printed) == (0, True)
    record = json.loads(Path("calibration.json").read_text())
    assert record["max_false_pass"] == 0.05
    assert record["shift"]["slope"] == pytest.approx(-5, abs=0.8)
    result = audit(None, "test.parquet", "test_p.parquet", calibration="calibration.json")
    point = result.datasets["test"]["operating_point"]
    plain = result.record["comparisons"]["test_p"]["datasets"]["test"]["operating_point"]
    assert 0.025 < point["false_passed"]["accuracy"] <= 0.05
    assert point["true_accepted"]["accuracy"] > plain["at_rate_of_first"] + 0.1
    assert result.datasets["test"]["overlap"]["none"][E]["accuracy"] > 0.4


@pytest.mark.parametrize("seed", range(4))
def test_by_default_no_more_false_claims_pass(make_pairs, make_probabilities, tmp_path, seed):
    pairs = make_pairs(600, seed)
    probabilities = make_probabilities(pairs, 2 * seed, seed)
    probabilities[E] *= 0.2  # a strict system, which a lower threshold would make more accurate
    probabilities = probabilities.div(probabilities.sum(axis=1), axis=0)
    calibrate(None, pairs, probabilities, out=tmp_path / "c.json")
    rows = audit(None, pairs, probabilities, calibration=tmp_path / "c.json").predictions
    now, before = (
        rows[name][rows["label"] != E].eq(E).sum() for name in ("prediction", "prediction_2")
    )
    assert now <= before


def test_a_threshold_that_is_only_too_high_is_lowered_at_no_cost(tmp_path):
    pairs = claims(50, 50)
    low = np.where(pairs["label"] == E, 0.3, 0.01)
    calibrate(None, pairs, low, out=tmp_path / "c.json")
    assert (
        audit(None, pairs, low, calibration=tmp_path / "c.json").datasets["data"]["accuracy"] == 1
    )
    said = str(calibrate(None, pairs, low * 3))
    assert "changes no answer" in said and "newly accepted" not in said


@pytest.mark.parametrize(
    ("pairs", "rate", "message"),
    [
        (claims(100, 58), 0.05, "has 58 distinct false claims.* needs at least 59"),
        (
            claims(300, 300, documents=6),
            0.1,
            "about 6 documents.*, so they count as 6.* at least 29",
        ),
        (claims(100, 100), 0, "Write 5% as 0.05"),
        (claims(100, 100), 5, "Write 5% as 0.05"),
    ],
)
def test_a_promise_that_the_rows_cannot_bear_is_refused(pairs, rate, message):
    with pytest.raises(InputError, match=message):
        calibrate(None, pairs, scores(pairs), max_false_pass=rate)


def test_just_enough_false_claims_must_all_be_rejected(tmp_path):
    pairs = claims(100, 59)
    calibrate(None, pairs, scores(pairs), max_false_pass=0.05, out=tmp_path / "c.json")
    result = audit(None, pairs, scores(pairs), calibration=tmp_path / "c.json")
    point = result.datasets["data"]["operating_point"]
    assert point["false_passed"]["accuracy"] == 0
    assert (
        point["true_accepted"]["accuracy"]
        == (scores(pairs)[:100] > scores(pairs)[100:].max()).mean()
    )


def test_false_claims_of_which_a_system_is_certain_are_no_kept_promise():
    pairs = claims(100, 100)
    certain = np.where(pairs.index % 4 == 0, 1.0, scores(pairs))
    with pytest.raises(InputError, match="probability of exactly 1"):
        calibrate(None, pairs, certain, max_false_pass=0.1)


def test_a_promise_on_few_rows_says_how_many_more_would_close_half_of_its_cost():
    def fitted(false, seed):
        pairs = claims(2000, false)
        return calibrate(None, pairs, scores(pairs, apart=1.5, seed=seed), max_false_pass=0.1)

    def accepted(result):
        return ndtr(0.75 + result.record["shift"]["intercept"])  # of all new true claims

    at_rate, few = ndtr(1.5 - ndtri(0.9)), [fitted(75, seed) for seed in range(12)]
    further = [result.record["shortfall"]["further_false_claims"] for result in few]
    assert re.search(r"would allow \d\d%.* About [\d,]+ more labelled false claims", str(few[0]))
    more = [fitted(75 + count, seed) for seed, count in enumerate(further, 100)]
    before, after = (at_rate - np.mean(list(map(accepted, fits))) for fits in (few, more))
    assert 0.3 < after / before < 0.6
    assert "more labelled" not in str(fitted(20_000, 0))
