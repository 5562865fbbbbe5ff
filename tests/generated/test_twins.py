"""What makes the twins matched."""

import re

import pandas as pd
import pytest

from nlibias.core.words import measure, pair_key, words
from nlibias.data.challenge.twins import twins_set

NEGATION = r"(?i)\b(?:no|not|never|any|anything|nothing|nobody|none|without|neither|nor)\b|n't"
NUMBER = r"(?i)\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|dozen|half|twice|first)\b"


@pytest.fixture(scope="module")
def twins():
    table = twins_set()
    return table.assign(**measure(table.premise, table.hypothesis))


def test_pairs_are_distinct_whole_sentences(twins):
    assert (
        len(set(map(pair_key, twins.premise, twins.hypothesis))) == len(twins) == 90 * 12 + 120 * 4
    )
    assert twins.id.is_unique
    for text in {*twins.premise, *twins.hypothesis}:
        assert re.fullmatch(r"[A-Z][\w ,':$-]*[^ ]\.", text), text
        assert "  " not in text
    assert twins.groupby("subcase").relation.nunique().min() >= 20


def test_each_claim_is_true_once_and_false_once_with_the_same_words(twins):
    for _, both in twins.groupby("hypothesis"):
        assert sorted(both.label) == ["entailment", "non-entailment"]
        first, second = (words(premise) for premise in both.premise)
        assert first != second
        assert sorted(first) == sorted(second)


def test_copies_have_full_overlap_and_rewordings_under_40_percent(twins):
    assert (twins.query("wording == 'copied' and polarity == 'plain'").overlap == 1).all()
    assert (twins.query("wording == 'reworded'").overlap < 0.4).all()


def test_a_negated_claim_and_its_control_differ_in_one_word_and_not_in_overlap(twins):
    true = twins[twins.label == "entailment"].set_index(["relation", "wording"])
    negated, affirmed = (true[true.polarity == name] for name in ("negated", "affirmed"))
    assert negated.overlap.equals(affirmed.overlap)
    assert (negated.premise != affirmed.premise).all()
    for one, other in zip(negated.hypothesis, affirmed.hypothesis, strict=True):
        assert sum(a != b for a, b in zip(words(one), words(other), strict=True)) == 1


def test_negation_words_and_numbers_occur_only_where_they_are_tested(twins):
    assert twins.hypothesis.str.contains(NEGATION).equals(twins.polarity == "negated")
    assert not twins.premise.str.contains(NEGATION).any()
    has_number = (twins.premise + " " + twins.hypothesis).str.contains(NUMBER)
    assert has_number.equals(twins.skill == "numbers")


def test_which_person_comes_first_says_little_of_the_label(twins):
    facts = twins[twins.skill == "facts"]
    leads = facts.premise.str.split().str[0] == facts.hypothesis.str.split().str[0]
    shares = pd.crosstab([facts.polarity, leads], facts.label, normalize="index")["entailment"]
    assert shares.between(0.4, 0.6).all()


def test_the_labels_of_one_relation_are_as_worked_out():
    rows = twins_set().set_index("id")
    passed = "Priya passed the driving test, but Rachel failed it."
    failed = "Rachel passed the driving test, but Priya failed it."
    for name, premise, hypothesis in [
        ("copied-plain-true", failed, "Rachel passed the driving test."),
        ("copied-plain-false", passed, "Rachel passed the driving test."),
        ("copied-negated-true", passed, "Rachel didn't pass the driving test."),
        ("reworded-negated-false", failed, "Rachel didn't get through that exam successfully."),
    ]:
        row = rows.loc[f"contraction-00-{name}"]
        assert (row.premise, row.hypothesis) == (premise, hypothesis)
        assert (row.label == "entailment") == name.endswith("true")
