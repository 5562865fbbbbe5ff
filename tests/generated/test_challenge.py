import hashlib
import re
from itertools import chain

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from nlibias.core.words import BINS, bin_index, count_shared, pair_key, words
from nlibias.data.challenge.reverse import _draw_pairs, reverse_set
from nlibias.data.challenge.templates import FrameGroup, parse_sides, read_subcases
from nlibias.data.corpus import world

LEXICAL = read_subcases("reverse")


def measured(table):
    shared, total, _ = count_shared(table.premise, table.hypothesis)
    return table.assign(overlap=shared / total, bin=np.array(BINS)[bin_index(shared, total)])


@pytest.fixture(scope="module")
def reverse():
    return measured(reverse_set())


def test_pairs_are_distinct_balanced_sentences():
    table = reverse_set()
    assert list(table) == ["id", "premise", "hypothesis", "label", "subcase"]
    assert len(set(map(pair_key, table.premise, table.hypothesis))) == len(table) >= 10_000
    assert table.id.is_unique
    counts = pd.crosstab(table.subcase, table.label)
    assert len(counts) >= 10
    assert counts["entailment"].equals(counts["non-entailment"])
    text = pd.concat([table.premise, table.hypothesis])
    assert text.str.fullmatch(r"[A-Z][\w ,:'-]+\w\.").all()
    slips = (
        r"  | ,|\b[Aa] [aeio]|\ban [^aeiou]|\b(?:by|from|to|of|than) s?he\b|^H(?:im|er) (?:is|was)"
    )
    assert text[text.str.contains(slips)].tolist() == []


def test_every_subcase_fills_the_three_lowest_bins_and_no_other(reverse):
    counts = pd.crosstab(reverse.subcase, reverse.bin)
    assert set(counts) == {"none", "0-20", "20-40"}
    assert counts.min(axis=None) >= 30


@pytest.mark.parametrize("keys", [["hypothesis", "overlap"], ["premise"]])
def test_each_sentence_has_both_labels_equally_often(reverse, keys):
    entailed = reverse.label.eq("entailment").groupby([reverse[key] for key in keys]).mean()
    assert (entailed == 0.5).all()


@pytest.mark.parametrize("column", ["hypothesis", "overlap"])
def test_neither_hypothesis_nor_overlap_predicts_the_label(reverse, column):
    """Folds keep a hypothesis together, or its twin in training would push accuracy below 50%."""
    if column == "overlap":
        model, features = DecisionTreeClassifier(random_state=0), reverse[[column]]
    else:
        model = make_pipeline(CountVectorizer(ngram_range=(1, 2)), LogisticRegression())
        features = reverse[column]
    scores = cross_val_score(
        model, features, reverse.label, groups=reverse.hypothesis, cv=GroupKFold(5)
    )
    assert 0.45 <= scores.mean() <= 0.55


@pytest.mark.parametrize("subcase", LEXICAL)
def test_a_lexical_subcase_uses_fifty_relations(reverse, subcase):
    rows = reverse[(reverse.subcase == subcase) & (reverse.label == "entailment")]
    text = "\n".join(rows.premise + "\t" + rows.hypothesis)
    relations = {relation for group in LEXICAL[subcase] for relation in group.relations}
    assert len(relations) >= 50
    for relation in relations:
        left, right = (re.sub(r"\{\w+\}", r"\\w+", side) for side in relation)
        assert re.search(rf"\b{left}\b.*\t.*\b{right}\b", text), relation


def test_no_relation_is_about_a_word_of_the_training_corpus():
    entries = [*world.PEOPLE, *world.ACTIONS, *chain(*world.THINGS.values())]
    taught = {*chain(*entries), *world.THINGS, *world.DEALINGS}
    relations = [r for groups in LEXICAL.values() for group in groups for r in group.relations]
    terms = {re.sub(r"^(an?|some) ", "", side) for side in chain(*relations)}
    assert terms & taught == set()


NUMBERS = dict(
    zip(
        words(
            "one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
            "fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy "
            "eighty ninety"
        ),
        [*range(1, 20), *range(20, 100, 10)],
        strict=True,
    )
)
SIZES = {"hours": 3600, "minutes": 60, "weeks": 7, "kilometers": 1000, "dozen": 12, "years": 12}


def amount(sentence):
    found = words(sentence.replace(" two days ago", "").replace(",", ""))
    return sum(int(word) if word.isdigit() else NUMBERS.get(word, 0) for word in found)


def in_smallest_units(sentence):
    return amount(sentence) * np.prod([SIZES.get(word, 1) for word in words(sentence)])


def within_bound(premise, hypothesis):
    if "more than" in hypothesis:
        return amount(premise) > amount(hypothesis)
    return amount(premise) < amount(hypothesis)


def same_time(premise, hypothesis):
    hour, minute, half = re.search(r"(\d+):(\d+) (\w)M", premise).groups()
    offset, said = re.search(r"at (.*?) ?(\w+)(?: o'clock)? in the", hypothesis).groups()
    offsets = {"": 0, "ten past": 10, "a quarter past": 15, "half past": 30, "a quarter to": -15}
    same_half = (half == "A") == ("morning" in hypothesis)
    return same_half and int(hour) * 60 + int(minute) == NUMBERS[said] * 60 + offsets[offset]


@pytest.mark.parametrize(
    ("subcase", "follows"),
    [
        ("number_word", lambda premise, hypothesis: amount(premise) == amount(hypothesis)),
        ("number_unit", lambda p, h: in_smallest_units(p) == in_smallest_units(h)),
        ("number_bound", within_bound),
        ("number_clock", same_time),
    ],
)
def test_number_labels_agree_with_arithmetic(reverse, subcase, follows):
    rows = reverse[reverse.subcase == subcase]
    assert len(rows) > 0
    for row in rows.itertuples():
        assert follows(row.premise, row.hypothesis) == (row.label == "entailment"), row


def test_a_passive_is_entailed_when_its_agent_is_the_premises_subject(reverse):
    named = 0
    for row in reverse[reverse.subcase == "passive_reworded"].itertuples():
        if agent := re.search(r" by ([A-Z]\w+)", row.hypothesis):
            subject = re.match(r"(?:To .*?, |We later learned that )?(\w+)", row.premise)
            assert (agent[1] == subject[1]) == (row.label == "entailment"), row
            named += 1
    assert named > 100


def test_the_reverse_set_keeps_the_pairs_and_ids_of_release_0_1():
    digest = hashlib.sha256(reverse_set().to_csv(index=False, lineterminator="\n").encode())
    assert digest.hexdigest() == "eee8440f73cbf00e52d112395ee41627d708a56965096197bb7e9fb9f6912d66"


def test_a_caller_cannot_change_the_cached_set():
    table = reverse_set()
    table["label"] = "changed"
    assert "changed" not in set(reverse_set().label)


def test_a_relation_that_no_frame_suits_is_named():
    group = FrameGroup(parse_sides("{a} ate {x}."), parse_sides("figs", "plums"))
    with pytest.raises(ValueError, match=r"fruit: no frame gives .*(figs|plums)"):
        _draw_pairs("fruit", [group])
