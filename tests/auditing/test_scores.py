import json
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from nlibias import InputError, audit, read_pairs
from nlibias.auditing.checks import comparison

E, N, C, X = "entailment", "neutral", "contradiction", "non-entailment"


def biases(result):
    return [f["text"] for f in result.record["findings"] if f["kind"] == "bias"]


def test_scores_agree_with_the_libraries(make_pairs, make_probabilities):
    pairs = make_pairs(600)
    probabilities = make_probabilities(pairs, bias=3)
    scores = audit(data=pairs, predictions=probabilities, groups="Shared").datasets["data"]
    predicted, gold = probabilities.idxmax(axis=1), pairs["label"] == E
    assert scores["accuracy"] == (predicted == pairs["label"]).mean()
    assert scores["accuracy_binary"] == ((predicted == E) == gold).mean()
    balanced = balanced_accuracy_score(gold, predicted == E)
    assert scores["balanced_accuracy"] == pytest.approx(balanced)

    rows = pairs["shared"].isin([6, 7])
    found, accepted = scores["overlap"]["60-80"], predicted[rows & gold] == E
    ends = binomtest(int(accepted.sum()), len(accepted)).proportion_ci(method="wilson")
    expected = {"n": len(accepted), "accuracy": accepted.mean(), "low": ends[0], "high": ends[1]}
    assert found[E] == pytest.approx(expected)
    assert found["auc"] == pytest.approx(roc_auc_score(gold[rows], probabilities[E][rows]))
    group = predicted[(pairs["shared"] == 3) & ~gold] != E
    assert scores["groups"]["shared"]["3"][X]["accuracy"] == group.mean()


def test_the_hans_predictions_give_the_expected_scores(shared_data):
    expected = json.loads((shared_data / "expected.json").read_text())["hans"]
    expected = expected["hans_bert_predictions"]
    predictions = shared_data / "formats" / "hans_bert_predictions.txt"
    scores = audit(data=shared_data / "hans.parquet", predictions=predictions).datasets["hans"]
    assert scores["accuracy"] == pytest.approx(expected["accuracy"], abs=5e-4)
    for heuristic, cells in expected["heuristic"].items():
        found = scores["groups"]["heuristic"][heuristic]
        assert {label: found[label]["accuracy"] for label in cells} == pytest.approx(cells)


def test_a_bias_is_named_only_when_the_intervals_support_it(make_pairs, make_probabilities):
    pairs = make_pairs(900)
    found = biases(audit(data=pairs, predictions=make_probabilities(pairs, bias=6)))
    assert [text.split(":")[0] for text in found] == ["Word-overlap bias", "Reverse overlap bias"]
    low = (pairs["shared"] < 4) & (pairs["label"] == E)
    rejected = (make_probabilities(pairs, bias=6).idxmax(axis=1)[low] != E).mean()
    assert f"rejects {rejected:.0%} of true claims" in found[1]
    for rows, bias in ((pairs, 0), (pairs.head(40), 6)):
        result = audit(data=rows, predictions=make_probabilities(rows, bias))
        assert "bias" not in json.dumps(result.record["findings"])


def test_collapse_and_a_wrong_label_order_are_flagged(make_pairs, make_probabilities):
    pairs = make_pairs()
    assert "same label to every pair" in str(audit(data=pairs, predictions=[N] * len(pairs)))
    swapped = make_probabilities(pairs).set_axis([C, E, N], axis=1)
    assert "its entailment as neutral" in str(audit(data=pairs, predictions=swapped))
    contrary = np.where(pairs["label"] == E, np.where(pairs.index % 2, N, C), E)
    assert "worse than guessing" in str(audit(data=pairs, predictions=contrary))


@pytest.mark.parametrize("units", [20_000, 200])
def test_a_comparison_is_paired_and_resampled_by_premise(make_pairs, monkeypatch, units):
    monkeypatch.setattr(comparison, "PAIRED", replace(comparison.PAIRED, bundles=units))
    single = make_pairs(600)
    rng = np.random.default_rng(0)
    single["a"] = single["label"].mask(rng.random(600) < 0.4, N)
    single["b"] = single["a"].mask(rng.random(600) < 0.3, single["label"])
    gain = (single["b"] == single["label"]).astype(int) - (single["a"] == single["label"])
    # Four copies of each row add no evidence, so the interval must be that of the 600.
    record = audit(data=pd.concat([single] * 4), prediction_column=["a", "b"]).record
    found = record["comparisons"]["column b"]["datasets"]["data"]["difference"]["accuracy"]
    assert found["value"] == pytest.approx(gain.mean())
    assert found["high"] - found["low"] == pytest.approx(2 * 1.96 * gain.sem(), rel=0.2)
    assert "column b is more accurate than column a" in json.dumps(record["findings"])


def test_data_alone_finds_what_was_planted(make_pairs):
    pairs = make_pairs(900)
    clean = audit(data=pairs)
    assert biases(clean) == []
    scores = clean.datasets["data"]
    assert scores["accuracy"] is None
    count = ((pairs["shared"] == 10) & (pairs["label"] == E)).sum()
    assert scores["overlap"]["full"][E] == {"n": count, "accuracy": None, "low": None, "high": None}

    pairs.loc[pairs["shared"] > 7, "label"] = E
    pairs.loc[pairs["label"] == C, "hypothesis"] += " never"
    twin = pairs[pairs["label"] == E].head(2).assign(label=[E, N])
    twin["premise"] = twin["premise"].str.upper()
    result = audit(data=pd.concat([pairs, twin]))
    scores = result.datasets["data"]
    assert [word["word"] for word in scores["probes"]["words"][C]] == ["never"]
    assert scores["probes"]["overlap_only"]["low"] > 0.6
    assert scores["probes"]["hypothesis_only"]["low"] > 0.6
    assert scores["duplicates"]["repeated_rows"] == 2
    assert scores["duplicates"]["conflicting_pairs"] == 1
    assert biases(result)[0].startswith("Overlap bias in the labels")


def test_bal_and_stress_sets_catch_a_model_that_fears_negation(make_pairs):
    pairs = make_pairs(1200)
    pairs.loc[:299, "hypothesis"] += " never"
    pairs["premise"] += " and the"  # so that it counts as English
    gold, seen = dict(zip(pairs["premise"], pairs["label"], strict=True)), []

    def model(batch):
        seen.extend(batch)
        return [C if {"never", "not"} & set(h.split()) else gold[p] for p, h in batch]

    result = audit(model, pairs)
    sets = result.datasets["data"]["sets"]
    assert sets["cwb_bal"]["all"]["accuracy"] == 0.5
    assert sets["cwb_bal"]["hard"]["accuracy"] == 0
    # Two of the five phrases hold one of the feared words.
    stress = sets["cwb_stress"]
    assert stress["hard"]["accuracy"] == pytest.approx(0.6 * stress["reference"]["accuracy"])
    assert sets["wob_stress"]["difference"]["value"] == 0
    assert any(text.startswith("Negation bias") for text in biases(result))
    assert len(seen) <= 1.3 * len(pairs)
    assert audit(model, pairs.head(100)).datasets["data"]["sets"] == {}


def test_a_document_is_measured_by_its_best_sentence():
    premise = "The red kettle boiled. " + "A blue door opened. " * 60
    data = pd.DataFrame({"doc": [premise], "claim": ["The blue kettle opened"], "label": [E]})
    result = audit(data=data, predictions=[N])
    assert result.predictions["overlap"].tolist() == [0.5]
    assert result.datasets["data"]["documents"]["rows"] == 1


def test_unlabelled_pairs_are_counted_and_pass_no_gate(make_pairs, tmp_path):
    pairs = make_pairs(50).drop(columns="label")
    assert audit(data=pairs, out=tmp_path).datasets["data"]["rows"] == 50
    result = audit(data=pairs, predictions=[E] * 50, min_worst_cell=0, out=tmp_path)
    assert result.datasets["data"]["accuracy"] is None
    assert not result.passed


def test_groups_must_exist_and_be_few(make_pairs):
    with pytest.raises(InputError, match="Did you mean 'shared'"):
        audit(data=make_pairs(), groups="shaerd")
    with pytest.raises(InputError, match="300 different values"):
        audit(data=make_pairs(), groups="id")


def test_the_built_in_sets_say_that_they_are_generated():
    result = audit(lambda pairs: [0.9] * len(pairs))
    assert "rule-generated" in result.record["findings"][0]["text"]
    scores = result.datasets["first_audit"]
    assert scores["balanced_accuracy"] == 0.5
    assert len(scores["groups"]["subcase"]) >= 10


@pytest.mark.parametrize("order", list(permutations(range(3)))[1:])
def test_the_order_of_labels_that_fits_is_named(make_pairs, make_probabilities, order):
    pairs = make_pairs()
    named = make_probabilities(pairs)
    right = ",".join(named.columns[list(order)])
    given = {"data": pairs, "predictions": named.to_numpy()[:, order]}
    assert f"--model-labels {right}." in str(audit(**given, model_labels=list(named.columns)))
    assert "another order" not in str(audit(**given, model_labels=right))


@pytest.mark.parametrize("chances", [(1 / 3, 1 / 3, 1 / 3), (0.9, 0.05, 0.05), (0.3, 0, 0.7)])
def test_a_guesser_has_no_order_that_fits(make_pairs, chances):
    pairs = make_pairs(1500)
    pairs = pairs[(pairs["label"] == "neutral") | (pairs.index % 4 == 0)]
    labels = ["entailment", "neutral", "contradiction"]
    guesses = np.random.default_rng(0).choice(labels, len(pairs), p=chances)
    assert "another order" not in str(audit(data=pairs, predictions=guesses))


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize("fault", ["negation", "reverse", "unspaced"])
def test_one_fault_does_not_pass_for_another_that_goes_with_it(make_pairs, fault, labels):
    """Negation words, and sentences in Chinese, are much commoner at low overlap."""
    pairs = make_pairs(4000)
    chance = np.where(pairs["shared"] < 4, 0.4, 0.03)
    marked = np.random.default_rng(0).random(len(pairs)) < chance
    word = " 我们今天没有吃饭" if fault == "unspaced" else " never"
    pairs["hypothesis"] += np.where(marked, word, "")
    wrong = read_pairs(pairs)["overlap"] < 0.4 if fault == "reverse" else marked
    answers = pairs["label"].mask(wrong, C)
    if labels == 2:
        pairs["label"] = pairs["label"].where(pairs["label"] == E, "non-entailment")
    findings = audit(data=pairs, predictions=answers).record["findings"]
    assert [f["bias"] for f in findings if "bias" in f] == [fault] * (fault != "unspaced")


def test_two_of_three_labels_get_the_flag_that_makes_them_binary(cli, make_pairs, tmp_path):
    answers = ["entailment", "contradiction", "neutral", "entailment"] * 10
    rows = make_pairs(40).assign(label=["SUPPORTS", "REFUTES", "REFUTES", "REFUTES"] * 10)
    rows.assign(prediction=answers).to_csv(tmp_path / "d.csv", index=False)
    _, said = cli("audit --data d.csv")
    flag = "--label-names SUPPORTS=entailment,REFUTES=non-entailment"
    assert "Accuracy is 50.0%" in said and f"add {flag}\n" in said
    _, said = cli(f"audit --data d.csv {flag}")
    assert "Accuracy is 75.0%" in said and "No gold label is" not in said
    make_pairs(40).to_csv(tmp_path / "d.csv", index=False)
    assert "No gold label is" not in cli("audit --data d.csv")[1]
