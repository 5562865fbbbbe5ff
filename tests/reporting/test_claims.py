"""Every claim is driven to each verdict, by scores that the test chooses."""

import numpy as np
import pytest

from nlibias.core.words import BINS
from nlibias.reporting.claims import claims, claims_table
from nlibias.reporting.verdicts import FAILS, HOLDS, MOOT, NOT_RUN, UNDECIDED, Part
from nlibias.scoring.seeds import Covers, Measured

MINORITIES = "Forgettables over-represent the minorities"
SYNTHETIC = "Synthetic data raises Acc_hr on its Stress set"


def as_published(method, score):
    """A world in which both papers are right."""
    debiased = method.startswith(("forgettables", "poe", "minus"))
    if score.startswith("snli"):
        return 0.5 if score in ("snli_none_pos", "snli_0-20_pos", "snli_full_neg") else 0.9
    if score in ("hans", "wanli"):
        return 0.7 if debiased else 0.6
    if score == "hans_neg":
        return {"zer": 0.7, "few": 0.1, "bal": 0.4}.get(method[:3], 0.6 if debiased else 0.5)
    if score.endswith("_hr"):
        helped = {"hex": "_", "syn": "stress", "ori": "bal"}.get(method[:3], "nothing") in score
        return 0.6 if helped else 0.4
    return 0.9 if score.endswith("_easy") else 0.7


# For each claim, the scores that differ in a world where it is wrong.
REFUTATIONS = {
    "The overlap bias exists": ("baseline", "snli_full_neg", 0.9),
    "The overlap bias appears only at full overlap": ("baseline", "snli_80-100_neg", 0.7),
    "The reverse bias exists": ("baseline", ("snli_none_pos", "snli_0-20_pos"), 0.9),
    "Debiasing raises HANS− and WANLI": (("poe", "forgettables"), "wanli", 0.6),
    "Debiasing leaves the reverse bias": ("poe", ("snli_none_pos", "snli_0-20_pos"), 0.8),
    "Removing the minorities changes little": (("minus_high", "minus_full"), "hans", 0.62),
    "The pretrained model is unbiased": ("zero_shot", "hans_neg", 0.5),
    "A few shots bias it": ("few_shot", "hans_neg", 0.7),
    "Balancing the shots helps": ("balanced", "hans_neg", 0.1),
    "The baseline has both lexical biases": ("baseline", ("wob_bal_easy", "wob_stress_easy"), 0.4),
    SYNTHETIC: ("synthetic_wob", "wob_stress_hr", 0.4),
    "Most of that gain does not carry over to Bal": ("synthetic_cwb", "cwb_bal_hr", 0.55),
    "Repeated original rows raise Acc_hr on Bal": ("origin", ("cwb_bal_hr", "wob_bal_hr"), 0.4),
    "Added data does not remove the bias": ("origin_cwb_50000", "cwb_bal_easy", 0.3),
    "Embedding debiasing helps little": ("emb_cond", "cwb_bal_hr", 0.9),
    "HEX raises Acc_hr": ("hex", "wob_bal_hr", 0.4),
    "HEX costs little accuracy": ("hex", "mnli", 0.6),
    "Added data adds little to HEX": ("hex_origin", "cwb_stress_hr", 0.9),
}
PRESUPPOSES = {
    "The overlap bias appears only at full overlap": "The overlap bias exists",
    "Debiasing leaves the reverse bias": "The reverse bias exists",
    "Balancing the shots helps": "A few shots bias it",
    "Most of that gain does not carry over to Bal": SYNTHETIC,
}


def refuting(*texts):
    def accuracy(method, score):
        for methods, scores, value in map(REFUTATIONS.get, texts):
            if method.startswith(methods) and score in np.atleast_1d(scores):
                return value
        return as_published(method, score)

    return accuracy


def cells(minority, scale):
    extremes = {"none": "entailment", "full": "non-entailment"}
    return {
        name: {
            label: scale * (minority if extremes.get(name) == label else 1)
            for label in ("entailment", "non-entailment")
        }
        for name in BINS
    }


def verdicts(study):
    found = {}
    for claim in claims(study):
        if claim.verdict != NOT_RUN:
            found.setdefault(claim.text, set()).add(claim.verdict)
    return found


def test_every_claim_holds_in_the_papers_world(simulate):
    statistics = {"training": cells(1, 1000), "forgettables": cells(2, 1000)}
    found = verdicts(simulate("paper", as_published, statistics=statistics))
    assert found == {text: {HOLDS} for text in (*REFUTATIONS, MINORITIES)}


def test_every_claim_fails_in_a_world_that_refutes_it(simulate):
    """One whose premise is refuted too does not apply."""
    statistics = {"training": cells(2, 1000), "forgettables": cells(1, 1000)}
    found = verdicts(simulate("paper", refuting(*REFUTATIONS), statistics=statistics))
    assert found == {t: {MOOT if t in PRESUPPOSES else FAILS} for t in (*REFUTATIONS, MINORITIES)}
    found = verdicts(simulate("paper", refuting(*PRESUPPOSES)))
    assert all(found[text] == {FAILS} for text in PRESUPPOSES), found


@pytest.mark.parametrize("scarcity", [{"noise": 3}, {"n": 19}])
def test_wide_intervals_and_small_cells_are_too_little_data(simulate, scarcity):
    statistics = {"training": cells(1, 4), "forgettables": cells(2, 4)}
    found = verdicts(simulate("paper", as_published, statistics=statistics, **scarcity))
    assert found == {text: {UNDECIDED} for text in (*REFUTATIONS, MINORITIES)}


def test_removals_are_not_judged_where_forgettables_gain_nothing(simulate):
    assert verdicts(simulate("quick"))["Removing the minorities changes little"] == {MOOT}


def test_forgettables_drawn_at_random_over_represent_nothing(simulate):
    statistics = {"training": cells(1, 5000), "forgettables": cells(1, 1000)}
    assert verdicts(simulate("strong", statistics=statistics))[MINORITIES] == {FAILS}


def test_a_method_that_was_not_run_is_not_run_and_one_seed_is_named(simulate):
    study = simulate("strong", as_published)
    found = {claim.text: claim.in_full for claim in claims(study)}
    assert {text for text in found if found[text] == NOT_RUN} == {
        *("The pretrained model is unbiased", "A few shots bias it", "Balancing the shots helps"),
        *(text for text in REFUTATIONS if text.startswith(("Synthetic", "Most", "Added data do"))),
    }
    assert found["The reverse bias exists"] == "holds (one seed: rows only)"
    lines = claims_table(study, claims(study)).for_csv
    assert {line["covers"] for line in lines if "low" in line} == {"rows only"}

    found = {(c.backbone, c.text): c.in_full for c in claims(simulate("paper", as_published))}
    assert found["bilstm", "HEX raises Acc_hr"] == "holds"
    assert found["bilstm", "Added data adds little to HEX"] == "holds (one seed: borrowed variance)"
    assert found["bert", "The pretrained model is unbiased"] == "holds"  # no seed could matter


@pytest.mark.parametrize(
    ("low", "high", "bounds", "verdict"),
    [
        (0.001, 0.3, None, HOLDS),
        (-0.01, 0.019, None, FAILS),
        (-0.01, 0.021, None, UNDECIDED),
        (-0.02, 0.02, (-0.03, 0.03), HOLDS),
        (-0.02, 0.04, (-0.03, 0.03), UNDECIDED),
        (-0.09, -0.04, (-0.03, 0.03), FAILS),
    ],
)
def test_the_rule(low, high, bounds, verdict):
    found = Measured((low + high) / 2, low, high, Covers.SEEDS)
    assert Part("x", found, bounds).verdict == verdict
