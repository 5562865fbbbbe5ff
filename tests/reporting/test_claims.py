"""Every claim is driven to each verdict, by scores that the test chooses."""

import numpy as np
import pytest

from nlibias.core.words import BINS
from nlibias.scoring.seeds import Covers, Measured
from nlibias.study.report.claims import claims, claims_table, decided, summary_tables, tally
from nlibias.study.report.verdicts import FAILS, HOLDS, MOOT, NOT_RUN, UNDECIDED, Part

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
            # A further form of HEX has its name after a colon.
            found.setdefault(claim.text.partition(":")[0], set()).add(claim.verdict)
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


def changed(methods, **scores):
    """The papers' world, but for some scores of the methods whose names begin so."""
    return lambda method, score: (
        scores[score]
        if method.startswith(methods) and score in scores
        else as_published(method, score)
    )


def judged(study, text):
    [claim, *_] = [c for c in claims(study) if c.text == text and c.verdict != NOT_RUN]
    return claim


# Each of these claims holds in the papers' world, as the first test shows.
@pytest.mark.parametrize(
    ("text", "accuracy", "reason"),
    [
        (
            "A few shots bias it",
            changed("few_shot", mnli_pos=0.51, mnli_neg=0.5, hans_neg=0.7),
            "few_shot_16 is at or near chance on MNLI matched",
        ),
        (
            "Debiasing raises HANS− and WANLI",
            changed(("baseline", "poe", "forgettables"), hans_pos=1, hans_neg=0),
            "forgettables is at or near chance on HANS",
        ),
    ],
)
def test_a_model_at_chance_refutes_nothing(simulate, text, accuracy, reason):
    claim = judged(simulate("paper", accuracy), text)
    assert claim.verdict == MOOT
    assert claim.would_take == f"{reason}. It would take a stronger model."


def test_a_few_added_rows_say_nothing_about_what_many_would_do(simulate):
    text, rows = "Added data does not remove the bias", {"training_rows": {"used": 60_000}}
    claim = judged(simulate("small", as_published, statistics=rows), text)
    assert claim.verdict == MOOT
    assert claim.would_take == "at most 500 rows were added. It would take 3,000 or more."
    assert judged(simulate("reduced", as_published, statistics=rows), text).verdict == HOLDS


@pytest.mark.parametrize(
    ("learned", "verdict"),
    [((1, 0, 0), MOOT), ((0.34, 0.33, 0.33), MOOT), ((0.5, 0.4, 0.4), HOLDS)],
)
def test_the_forgettables_of_a_collapsed_model_are_not_judged(simulate, learned, verdict):
    statistics = {"training": cells(1, 1000), "forgettables": cells(2, 1000)}
    statistics["learned"] = dict(enumerate(learned))
    assert verdicts(simulate("strong", statistics=statistics))[MINORITIES] == {verdict}


def test_the_claims_about_hex_go_by_the_authors_recipe_and_scoring(simulate):
    def accuracy(method, score):
        is_helped = method in ("hex_released_shuffled", "hex_no_projection")
        return as_published("hex" if is_helped else "baseline", score)

    found = {claim.text: claim.verdict for claim in claims(simulate("reduced", accuracy))}
    assert {text: found[text] for text in found if text.startswith("HEX raises")} == {
        "HEX raises Acc_hr": HOLDS,
        "HEX raises Acc_hr: hex_released, each row alone": FAILS,
    }


def test_a_claims_published_number_is_worked_out_from_the_papers_table(simulate):
    study = simulate("paper", as_published)
    first, _ = summary_tables(study, claims(study))
    lines = {(line["backbone"], line.get("measured")): line for line in first.for_csv}
    line = lines["bert", "poe: gain on HANS−"]
    assert (line["published"], line["value"]) == pytest.approx((0.622 - 0.293, 0.6 - 0.5))


def test_every_claim_without_a_verdict_says_what_it_would_take(simulate):
    for study in (simulate("quick"), simulate("strong", as_published, noise=0.05)):
        for claim in claims(study):
            assert ("It would take" in claim.would_take) == (claim.verdict not in (HOLDS, FAILS))


def test_an_interval_twice_too_wide_takes_four_times_the_data():
    assert "up to 4 times" in Part("x", Measured(0.25, -0.25, 0.75, Covers.SEEDS)).obstacle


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
    assert found["bilstm", "Added data adds little to HEX"] == "holds (one seed: rows only)"
    assert found["bilstm", SYNTHETIC] == "holds (one seed: seed variance assumed)"
    assert found["bert", "The pretrained model is unbiased"] == "holds"  # no seed could matter


def test_a_gain_is_decided_however_much_the_baselines_differ(simulate):
    """Unpaired, these seeds would give each gain an interval of ± 11 points or more."""
    study = simulate("reduced", as_published, luck={1: -0.1, 2: 0.0, 3: 0.09, 4: -0.05, 5: 0.05})
    for text in ("Debiasing raises HANS− and WANLI", "HEX costs little accuracy", SYNTHETIC):
        assert judged(study, text).in_full == HOLDS
    removals = judged(study, "Removing the minorities changes little")
    assert removals.in_full == "holds (one seed: seed variance assumed)"
    assert [part.found.value for part in removals.shown] == pytest.approx([0.1, 0, 0])


def test_generated_data_gives_no_verdict_on_the_papers(simulate):
    found = claims(study := simulate("quick", as_published))
    assert HOLDS in {claim.verdict for claim in found}
    assert tally(found).startswith("This run decides none") and list(decided(found)) == []
    tables = [*summary_tables(study, found), claims_table(study, found)]
    said = [str(entry) for table in tables for row in table.rows for entry in row.entries]
    assert not [text for text in said if text.startswith((HOLDS, FAILS))]


def test_one_generated_test_set_takes_away_only_the_verdicts_that_rest_on_it(simulate):
    generated = {"wanli": {"path": "data/generated/wanli.parquet"}}
    found = claims(simulate("paper", as_published, datasets=generated))
    texts = {claim.text for claim in found if claim.is_generated}
    assert texts == {"Debiasing raises HANS− and WANLI"}
    assert tally(found).endswith("and none for 2 that rest on generated data.")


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
