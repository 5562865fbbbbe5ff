"""Every claim is driven to each of the three verdicts."""

import numpy as np
import pytest

from nlibias.core.words import BINS
from nlibias.reporting.claims import claims
from nlibias.reporting.verdicts import FAILS, HOLDS, UNKNOWN, Part


def as_published(method, score):
    """A world in which both papers are right."""
    if score.startswith("snli"):
        return 0.5 if score in ("snli_none_pos", "snli_0-20_pos", "snli_full_neg") else 0.9
    if score == "hans":
        return 0.6 if method == "baseline" else 0.7
    if score == "hans_neg":
        return {"zer": 0.7, "few": 0.1, "bal": 0.4}.get(method[:3], 0.5)
    if score.endswith("_hr"):
        helped = method.startswith("hex") or (method.startswith("synthetic") and "stress" in score)
        return 0.6 if helped else 0.4
    return 0.7


# For each claim, the scores that differ in a world where it is wrong.
REFUTATIONS = {
    "The overlap bias exists": ("baseline", "snli_full_neg", 0.9),
    "The reverse bias exists": ("baseline", "snli_none_pos", 0.95),
    "Debiasing leaves the reverse bias": ("poe", "snli_0-20_pos", 0.85),
    "Removing the minorities changes little": ("minus_high_nent", "hans", 0.6),
    "The pretrained model is unbiased": ("zero_shot", "hans_neg", 0.9),
    "A few shots bias it": ("few_shot", "hans_neg", 0.7),
    "Balancing the shots helps": ("balanced", "hans_neg", 0.1),
    "The baseline has both lexical biases": ("baseline", "wob_bal", 0.4),
    "Synthetic data raises Acc_hr on its Stress set": ("synthetic_wob", "wob_stress_hr", 0.4),
    "That gain does not carry over to Bal": ("synthetic_cwb", "cwb_bal_hr", 0.5),
    "Added data does not remove the bias": ("origin_cwb_50000", "cwb_bal_hr", 0.7),
    "Embedding debiasing helps little": ("emb_cond", "cwb_bal_hr", 0.9),
    "HEX raises Acc_hr": ("hex", "wob_bal_hr", 0.4),
    "HEX costs little accuracy": ("hex", "mnli", 0.6),
    "Added data adds little to HEX": ("hex_origin", "cwb_stress_hr", 0.9),
}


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
        if claim.parts:
            found.setdefault(claim.text, set()).add(claim.verdict)
    return found


def test_every_claim_holds_in_the_papers_world(simulate):
    statistics = {"training": cells(1, 1000), "forgettables": cells(2, 1000)}
    found = verdicts(simulate("paper", as_published, statistics=statistics))
    assert set(found) == {*REFUTATIONS, "Forgettables over-represent the minorities"}
    assert all(verdict == {HOLDS} for verdict in found.values()), found


def test_every_claim_fails_in_a_world_that_refutes_it(simulate):
    def refuting(method, score):
        changed = [v for m, s, v in REFUTATIONS.values() if method.startswith(m) and score == s]
        return changed[0] if changed else as_published(method, score)

    statistics = {"training": cells(2, 1000), "forgettables": cells(1, 1000)}
    found = verdicts(simulate("paper", refuting, statistics=statistics))
    assert all(verdict == {FAILS} for verdict in found.values()), found


@pytest.mark.parametrize("scarcity", [{"noise": 3}, {"n": 19}])
def test_wide_intervals_and_small_cells_are_too_little_data(simulate, scarcity):
    statistics = {"training": cells(1, 4), "forgettables": cells(2, 4)}
    found = verdicts(simulate("paper", as_published, statistics=statistics, **scarcity))
    assert all(verdict == {UNKNOWN} for verdict in found.values()), found


def test_removals_are_not_judged_where_forgettables_gain_nothing(simulate):
    found = verdicts(simulate("quick"))
    assert found["Removing the minorities changes little"] == {UNKNOWN}
    assert found["The reverse bias exists"] == {FAILS}


@pytest.mark.parametrize(
    ("low", "high", "bounds", "verdict"),
    [
        (0.001, 0.3, None, HOLDS),
        (-0.01, 0.019, None, FAILS),
        (-0.01, 0.021, None, UNKNOWN),
        (-0.02, 0.02, (-0.03, 0.03), HOLDS),
        (-0.02, 0.04, (-0.03, 0.03), UNKNOWN),
        (-0.09, -0.04, (-0.03, 0.03), FAILS),
    ],
)
def test_the_rule(low, high, bounds, verdict):
    assert Part("x", np.repeat([low, high], 50), bounds).verdict == verdict
