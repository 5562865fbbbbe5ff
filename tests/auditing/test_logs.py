"""Audits of pairs without labels."""

import json
from functools import cache
from itertools import count
from random import Random

import numpy as np
import pandas as pd
import pytest
from browser import check_page

from nlibias import InputError, audit
from nlibias.data.copy_edits import DRESSINGS, copy_edits

E, X = "entailment", "non-entailment"
NAMES = ["Okafor", "Lindqvist", "Takahashi", "Moravec", "Castellano", "Abernathy"]


@cache
def logs():
    """Every sentence has a number, two roles and a word to reword. The claims are all true."""
    rows = []
    for n in range(60):
        a, b = NAMES[n % 6], NAMES[(n + 1) % 6]
        told = [
            f"{a} praised {b} for the {20 * (3 * n + k) + 20} important repairs." for k in range(3)
        ]
        rows.append((f"r{n}", " ".join(told), told[1]))
    return pd.DataFrame(rows, columns=["id", "context", "response"])


def is_supported(source, claim):
    """Worked out from the texts, and not from the edits' labels."""
    core = claim.partition(".")[0].partition(",")[0].partition(" [")[0]
    return core.replace("crucial", "important").replace("*", "").removeprefix("- ") in source


FAULTS = {
    "copied": lambda source, claim: source.count(".") == 1 and is_supported(source, claim),
    "clause": lambda source, claim: "," not in claim and is_supported(source, claim),
    "reworded": lambda source, claim: "crucial" not in claim and is_supported(source, claim),
    "cited": lambda source, claim: "[" not in claim and is_supported(source, claim),
    "markdown": lambda source, claim: "*" not in claim and is_supported(source, claim),
    "offer": lambda source, claim: ". " not in claim and is_supported(source, claim),
    "negated": lambda source, claim: is_supported(source, claim.replace("never ", "")),
    "number": lambda source, claim: (
        claim.split()[-3][-1] in "23456789" or is_supported(source, claim)
    ),
    "role": lambda source, claim: (
        is_supported(source, claim)
        or is_supported(source, " ".join([*claim.split()[2::-1], *claim.split()[3:]]))
    ),
}


def system(decide):
    return lambda pairs: [0.9 if decide(*pair) else 0.1 for pair in pairs]


def faults(result):
    return [finding for finding in result.record["findings"] if finding["kind"] != "result"]


def test_a_perfect_system_has_no_fault_though_it_accepts_every_row():
    result = audit(system(is_supported), logs())
    edits = result.datasets["data"]["edits"]
    assert faults(result) == []
    assert {
        name: (each["right"]["n"], each["right"]["accuracy"]) for name, each in edits.items()
    } == dict.fromkeys([*FAULTS, "alone"], (40, 1))
    assert [edits[name]["flipped"]["accuracy"] for name in ("clause", "negated")] == [0, 1]


@pytest.mark.parametrize("name", FAULTS)
def test_each_planted_fault_is_named_and_no_other(name):
    [fault] = faults(audit(system(FAULTS[name]), logs()))
    assert (fault["edit"], fault.get("bias")) == (name, "reverse" if name == "reworded" else None)
    assert ("Try --evidence sentences" in fault["text"]) == (name == "copied")
    assert ("Try --claims sentences" in fault["text"]) == (name in DRESSINGS)


def test_the_option_that_is_named_mends_the_fault():
    assert faults(audit(system(FAULTS["copied"]), logs(), evidence="sentences")) == []
    for name in DRESSINGS:
        assert faults(audit(system(FAULTS[name]), logs(), claims="sentences")) == []


def test_a_system_that_errs_now_and_then_is_seldom_given_a_fault():
    def noisy(seed):
        return lambda *pair: is_supported(*pair) != (Random(repr((seed, pair))).random() < 0.05)

    assert sum(bool(faults(audit(system(noisy(seed)), logs()))) for seed in range(20)) <= 1


@pytest.mark.parametrize(
    ("text", "edit", "expected"),
    [
        ("The bridge was opened in spring.", "negated", "The bridge was not opened in spring."),
        ("The mayor has a plan for it.", "negated", None),
        ("Some bridges are closed in spring.", "negated", None),
        ("If the bridge is shut, we wait.", "negated", None),
        ("The bridge that was shut fell down.", "negated", None),
        ("The toll rose to about 30 pence.", "number", None),
        ("The toll rose by 2.5 in the A-4 zone.", "number", None),
        ("The dog chased the cat.", "role", "The cat chased the dog."),
        ("Okafor married Moravec in the spring.", "role", None),
        ("Okafor worked with Moravec, the painter.", "role", None),
        ("It was an important step.", "reworded", "It was a crucial step."),
        ("Die Brücke wurde im Mai eröffnet.", "clause", None),
        ("Die Brücke wurde im Mai eröffnet.", "copied", "Die Brücke wurde im Mai eröffnet."),
        ("Was the bridge opened in spring?", "copied", None),
        ("Sign Up For Our Newsletter.", "copied", None),
    ],
)
def test_a_rule_applies_only_where_its_label_follows(text, edit, expected):
    made = copy_edits(pd.DataFrame({"premise": [text]})).query("edit == @edit")
    assert made["hypothesis"].tolist() == ([expected] if expected else [])


def test_no_false_edit_is_true_by_another_sentence():
    made = copy_edits(
        pd.DataFrame({"premise": ["The dog chased the cat. The cat chased the dog."]})
    )
    assert "role" not in set(made["edit"])


def test_accept_rates_disagreements_and_rows_to_label(make_pairs, tmp_path):
    pairs = make_pairs(400).drop(columns="label")
    first = (pairs["shared"] / 10).clip(0.01, 0.99) + pairs.index / 1e6
    second = first.mask(pairs["shared"] == 10, 0.1)
    result = audit(data=pairs, predictions=[first, second], out=tmp_path)
    accepted = result.datasets["data"]["accepted"]
    assert accepted["all"]["accuracy"] == pytest.approx((pairs["shared"] >= 5).mean())
    middle = pairs["shared"][pairs["shared"].isin([4, 5])]
    assert accepted["overlap"]["40-60"]["accuracy"] == pytest.approx((middle == 5).mean())
    assert accepted["lengths"]["1-50"]["n"] == 400
    [other] = result.record["comparisons"].values()
    differing = other["datasets"]["data"]["disagreement"]
    assert (differing["only_first"], differing["only_second"]) == ((pairs["shared"] == 10).sum(), 0)
    assert differing["overlap"]["full"]["accuracy"] == 1

    ranked = result.predictions.dropna(subset="label_first").sort_values("label_first")
    assert set(ranked["shared"]) == {4, 5, 10}  # beside the threshold, or disputed
    listed = result.datasets["data"]["label_first"]
    assert [row["id"] for row in listed] == ranked["id"].head(20).tolist()
    assert (listed[0]["reason"], listed[0]["predictions"]) == ("the systems disagree", [E, X])
    page = (tmp_path / "report.html").read_text()
    assert all(text in page for text in ("Pairs accepted", "Label these first", listed[0]["id"]))


def test_labels_alone_are_enough(make_pairs):
    pairs = make_pairs(60).drop(columns="label")
    result = audit(data=pairs, predictions=np.array([X] * 60))
    assert "rejects nearly everything" in str(result)
    assert set(result.predictions.dropna(subset="label_first")["shared"]) == {8, 9, 10}


def test_the_edits_are_saved_and_replace_only_an_audits_own(tmp_path, make_pairs):
    audit(system(FAULTS["number"]), logs(), out=tmp_path)
    edits = pd.read_parquet(tmp_path / "edits.parquet")
    assert set(edits["edit"][edits["label"] != edits["prediction"]]) == {"number"}
    assert len(pd.read_parquet(tmp_path / "predictions.parquet")) == 60
    assert "Edits of these texts (rule-generated)" in (tmp_path / "report.html").read_text()
    with pytest.raises(InputError, match="would be lost"):
        audit(system(is_supported), tmp_path / "edits.parquet", out=tmp_path)
    audit(data=make_pairs(), out=tmp_path)
    assert not (tmp_path / "edits.parquet").exists()
    (tmp_path / "edits.parquet").write_text(json.dumps("mine"))
    with pytest.raises(InputError, match="would be lost"):
        audit(system(is_supported), logs(), out=tmp_path)


def test_a_system_with_no_answer_is_an_error_and_with_none_on_edits_is_not():
    with pytest.raises(InputError, match="no prediction for any row"):
        audit(data=logs(), predictions=np.full(60, np.nan))
    asked = count()
    result = audit(lambda pairs: [0.9 if next(asked) < 60 else None for _ in pairs], logs())
    assert "not tested on edits" in str(result)


def test_the_page_works_on_a_phone_and_users_text_stays_text(tmp_path):
    rows = logs().assign(response="<script>alert(1)</script> It is so.", id="<b>")
    rows["response"] += rows.index.astype(str)
    audit([system(FAULTS["number"]), system(is_supported)], rows, claims="sentences", out=tmp_path)
    assert "<script>alert(1)</script>" in check_page(tmp_path / "report.html")
