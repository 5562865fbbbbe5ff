import json
import math
from pathlib import Path

import manual
import numpy as np
import pandas as pd
import pytest

from nlibias import InputError, audit, load_model, overlap, read_pairs
from nlibias.core.answers import from_probabilities
from nlibias.scoring.shift import fit_shift, margins

E, N, C = NAMES = ("entailment", "neutral", "contradiction")
JUDGE = """
def judge(pairs):
    return [0.1 + 0.07 * len(set(p.split()) & set(h.split())) + 0.2 * ("w0" in h) for p, h in pairs]
def other(pairs):
    return judge(pairs)
"""


@pytest.fixture
def files(cli, make_pairs, make_probabilities):
    for seed, name in enumerate(["dev", "test"]):
        pairs = make_pairs(3000, seed)
        pairs.to_parquet(f"{name}.parquet")
        make_probabilities(pairs, 5, seed).to_parquet(f"{name}_p.parquet")


def test_the_fit_recovers_a_planted_slope(make_pairs, make_probabilities):
    pairs = make_pairs(6000)
    for bias in (0, 5):
        shift = fit_shift(read_pairs(pairs), make_probabilities(pairs, bias).to_numpy(), NAMES)
        assert shift.slope == pytest.approx(-bias, abs=0.5)


@pytest.mark.parametrize("budget", [0, 0.005, 0.01])
def test_the_budget_is_kept(make_pairs, make_probabilities, budget):
    # Here overlap does predict the label, so ignoring it costs accuracy.
    pairs = make_pairs(4000)
    pairs = pairs[(pairs["label"] == E) == (pairs["shared"] > 4)].combine_first(pairs[::8])
    probabilities, frame = make_probabilities(pairs, 4).to_numpy(), read_pairs(pairs)

    def cost(shift):
        logits = np.log(probabilities)
        before = np.array(NAMES)[logits.argmax(1)] == frame["label"]
        logits[:, 0] += shift.intercept + shift.slope * frame["overlap"]
        return before.mean() - (np.array(NAMES)[logits.argmax(1)] == frame["label"]).mean()

    assert cost(fit_shift(frame, probabilities, NAMES, budget=1)) > 0.01
    assert budget - 0.008 <= cost(fit_shift(frame, probabilities, NAMES, budget=budget)) <= budget


def test_a_tiny_cell_cannot_steer_the_fit(make_pairs, make_probabilities):
    pairs = make_pairs(4000)
    rare = (pairs["shared"] == 0) & (pairs["label"] == E)
    pairs = pairs[~rare | (rare.cumsum() <= 2)]
    probabilities, frame = make_probabilities(pairs).to_numpy().copy(), read_pairs(pairs)
    before = fit_shift(frame, probabilities, NAMES, budget=1)
    probabilities[rare[pairs.index]] = [0.001, 0.5, 0.499]
    after = fit_shift(frame, probabilities, NAMES, budget=1)
    assert after.intercept == pytest.approx(before.intercept, abs=0.15)


@pytest.mark.parametrize("threshold", [None, 0.2, 0.7])
def test_the_margin_is_positive_where_entailment_is_chosen(threshold):
    probabilities = np.random.default_rng(0).dirichlet([1, 1, 1], 500)
    chosen = from_probabilities(probabilities, (C, E, N), threshold)["prediction"] == E
    assert ((margins(probabilities, (C, E, N), threshold) > 0) == chosen).all()


def test_it_lifts_the_worst_cell_of_other_data_by_the_documented_formula(cli, files):
    code, printed = cli("calibrate --data dev.parquet --predictions dev_p.parquet --out c.json")
    assert code == 0
    assert "false claims" in printed
    assert Path("c.json").stat().st_size < 5000
    result = audit(data="test.parquet", predictions="test_p.parquet", calibration="c.json")
    plain = result.record["comparisons"]["test_p"]["datasets"]["test"]
    assert result.datasets["test"]["worst_cell"]["accuracy"] > 0.75
    assert plain["worst_cell"]["accuracy"] < 0.5
    assert "fitted on rows" not in str(result)

    shift = json.loads(Path("c.json").read_text())["shift"]
    pair, raw = pd.read_parquet("test.parquet").iloc[0], pd.read_parquet("test_p.parquet").iloc[0]
    lifted = raw[E] * math.exp(shift["intercept"] + shift["slope"] * pair["shared"] / 10)
    expected = lifted / (lifted + raw[N] + raw[C])
    assert result.predictions["p_entailment"][0] == pytest.approx(expected)


def test_the_reported_cost_is_that_of_using_it(cli, files):
    cli("calibrate --data dev.parquet --predictions dev_p.parquet --out c.json")
    reported = json.loads(Path("c.json").read_text())["cross_validated"]["wrong_claims"]
    rows = audit(data="dev.parquet", predictions="dev_p.parquet", calibration="c.json").predictions
    wrong = rows[rows["label"] != E]
    newly = ((wrong["prediction"] == E) & (wrong["prediction_2"] != E)).sum()
    assert reported["n"] == len(wrong)
    assert reported["newly_accepted"] == pytest.approx(newly, rel=0.1)


def test_it_warns_on_the_rows_that_it_was_fitted_on(cli, files):
    cli("calibrate --data dev.parquet --predictions dev_p.parquet --out c.json")
    part = pd.read_parquet("dev.parquet")[::-3]
    answers = pd.read_parquet("dev_p.parquet")[::-3]
    assert "fitted on rows" in str(audit(data=part, predictions=answers, calibration="c.json"))


def test_it_belongs_to_one_model(cli, make_pairs):
    Path("judges.py").write_text(JUDGE)
    pairs = make_pairs(600)
    pairs["label"] = np.where(pairs["hypothesis"].str.contains("w0"), E, N)
    pairs.to_csv("d.csv", index=False)
    assert cli("audit judges.py:judge --data d.csv --threshold 0.6 --out plain")[0] == 0
    stored = "--data d.csv --predictions plain/predictions.parquet"
    assert cli(f"calibrate {stored} --out c.json")[0] == 0
    record = json.loads(Path("c.json").read_text())
    assert (record["model"], record["threshold"]) == ("judges.py:judge", 0.6)
    assert cli("calibrate judges.py:judge --data d.csv --threshold 0.6 --out same.json")[0] == 0
    assert json.loads(Path("same.json").read_text()) == record

    pair = ("w1 w2", "w1 w3")
    logit = math.log(0.17 / 0.83) + record["shift"]["intercept"]
    logit += record["shift"]["slope"] * overlap(*pair)
    found = load_model("judges.py:judge", calibration="c.json").predict([pair])
    assert record["shift"]["slope"] < -1
    assert found["p_entailment"][0] == pytest.approx(1 / (1 + math.exp(-logit)))
    with pytest.raises(InputError, match=r"fitted for judges\.py:judge, not for"):
        load_model("judges.py:other", calibration="c.json")
    assert cli("audit judges.py:other --data d.csv --calibration c.json")[0] == 2
    moved = cli("audit judges.py:judge --data d.csv --calibration c.json --threshold 0.3")
    assert "not fitted with this --threshold" in moved[1]

    assert cli(f"audit {stored} --calibration c.json --out once")[0] == 0
    twice = "audit --data d.csv --predictions once/predictions.parquet --calibration c.json"
    assert "already hold a calibration" in cli(twice)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--data dev.parquet", "Calibrate one system"),
        ("--data dev.parquet --predictions labels.csv", "gives no probabilities"),
        ("--data dev.parquet --predictions both.csv", "Give the --threshold that it uses"),
        ("--data few.parquet --predictions dev_p.parquet", "too few labelled rows"),
        ("--data dev.parquet --predictions dev_p.parquet --budget 1", "Write 1 point as 0.01"),
        ("--data dev.parquet --predictions dev_p.parquet --out labels.csv", "not a calibration"),
    ],
)
def test_what_calibrate_refuses(cli, files, arguments, message):
    pairs = pd.read_parquet("dev.parquet")
    pairs.head(30).to_parquet("few.parquet")
    pairs["label"].to_csv("labels.csv", index=False)
    pd.read_parquet("dev_p.parquet").assign(prediction=E).to_csv("both.csv", index=False)
    code, printed = cli(f"calibrate {arguments}")
    assert code == 2
    assert message in printed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 3}', "Upgrade"),
        ("[1", "not a file that"),
        ('{"format": 1, "shift": {"intercept": "x"}}', "damaged"),
    ],
)
def test_a_bad_calibration_file(tmp_path, text, message):
    (tmp_path / "c.json").write_text(text)
    with pytest.raises(InputError, match=message):
        load_model(len, calibration=tmp_path / "c.json")


def test_the_serving_code_in_the_docs_gives_our_shift():
    [block] = manual.blocks("docs/repair.md", "The formula", "python")
    served = {}
    exec(block, served)
    pair = ("The ﬁrst cat didn’t sit_down.", "the first CAT didn't run, the end")
    assert served["entailment_shift"](*pair, 3, -4) == pytest.approx(3 - 4 * overlap(*pair))
    assert overlap(*pair) == 5 / 7


def test_a_budget_that_cross_validation_exceeds_is_warned_of(cli, make_pairs, make_probabilities):
    for seed, over in ((0, False), (5, True)):
        pairs = make_pairs(800, seed)
        pairs = pairs[(pairs["label"] == E) == (pairs["shared"] > 4)].combine_first(pairs[::8])
        pairs.to_csv("d.csv", index=False)
        make_probabilities(pairs, 3, seed).to_csv("p.csv", index=False)
        _, output = cli("calibrate --data d.csv --predictions p.csv --budget 0.005")
        effect = json.loads(Path("calibration.json").read_text())["cross_validated"]
        assert (effect["before"]["accuracy"] - effect["after"]["accuracy"] > 0.005) == over
        assert ("over the budget of 0.50" in output) == over
