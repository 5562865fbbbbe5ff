import os
import re
import subprocess
import sys
from itertools import pairwise
from typing import NamedTuple

import pandas as pd
import pytest

from nlibias.core.words import bin_index, count_shared, jaccard, pair_key, words
from nlibias.data.corpus import world
from nlibias.data.corpus.generate import generate_corpus
from nlibias.runtime.errors import InputError

SIZES = {
    "mnli_train": 12000,
    "mnli_matched": 2000,
    "mnli_mismatched": 1000,
    "snli": 2000,
    "hans": 600,
    "wanli": 500,
}
TINY = dict.fromkeys(SIZES, 150) | {"mnli_train": 600}
THREE_WAY_SETS = [name for name in SIZES if name != "hans"]


def measured(table):
    shared, total, _ = count_shared(table.premise, table.hypothesis)
    return table.assign(
        overlap=shared / total, bin=bin_index(shared, total), entailed=table.label == "entailment"
    )


@pytest.fixture(scope="module")
def corpus():
    return {name: measured(table) for name, table in generate_corpus(SIZES, 1).items()}


class Clause(NamedTuple):
    person: str | None
    action: str
    thing: str | None
    definite: bool
    details: dict
    denied: bool


def plain_words(entries):
    return {word: entry[0] for entry in entries for word in entry}


PEOPLE = plain_words(world.PEOPLE)
ACTIONS = plain_words(world.ACTIONS)
ACTIONS |= {plain: ACTIONS[past] for past, plain in world.INFINITIVES.items()}
KINDS = {entry[0]: kind for kind, entries in world.THINGS.items() for entry in entries}
THINGS = plain_words([*sum(world.THINGS.values(), ()), *zip(world.THINGS)])


def read_clause(text):
    """What a clause says, found from its text alone."""
    found = re.findall(r"\w+", text)
    person, action, thing = (
        next((table[word] for word in found if word in table), None)
        for table in (PEOPLE, ACTIONS, THINGS)
    )
    details = {
        name: plain
        for name, entries in world.DETAILS.items()
        for phrase, plain in plain_words(entries).items()
        if phrase in text
    }
    definite = any(
        word in THINGS and before in ("the", "this", "that") for before, word in pairwise(found)
    )
    denied = bool({"no", "No", "not", "never", "false"} & set(found))
    return Clause(person, action, thing, definite, details, denied)


def implies(fact, claim):
    return (
        claim.person in (None, fact.person)
        and claim.action == fact.action
        and claim.thing in (None, fact.thing, KINDS.get(fact.thing))
        and claim.details.items() <= fact.details.items()
    )


def read_label(premise, hypothesis):
    fact, *others = map(read_clause, premise.split(", "))
    claim = read_clause(hypothesis)
    same_event = claim.definite and implies(fact, claim._replace(details={}))
    clash = any(fact.details.get(name, value) != value for name, value in claim.details.items())
    if implies(fact, claim):
        return "contradiction" if claim.denied else "entailment"
    if (same_event and clash) or any(other.denied and implies(claim, other) for other in others):
        return "entailment" if claim.denied else "contradiction"
    return "neutral"


@pytest.mark.parametrize(
    ("hypothesis", "label"),
    [
        ("Someone purchased a seat.", "entailment"),
        ("The aviator did not repair any piano.", "entailment"),
        ("The doctor bought the couch in Rome.", "contradiction"),
        ("No one bought anything.", "contradiction"),
        ("The doctor bought a sofa on Monday.", "neutral"),
        ("The doctor never hid a sofa.", "neutral"),
    ],
)
def test_the_reader_agrees_with_worked_examples(hypothesis, label):
    premise = "The doctor bought a sofa in Paris, but the pilot never fixed a piano."
    assert read_label(premise, hypothesis) == label


@pytest.mark.parametrize("name", THREE_WAY_SETS)
def test_labels_agree_with_a_reading_of_the_text(corpus, name):
    rows = corpus[name].itertuples()
    assert [row for row in rows if read_label(row.premise, row.hypothesis) != row.label] == []


def asserted_dealing(premise):
    """Who did what to whom, for each such fact that the premise asserts."""
    if premise.startswith(("If", "Perhaps")) or "believed" in premise:
        return set()
    found = [word for word in words(premise) if word in (*PEOPLE, *world.DEALINGS)]
    at = next(index for index, word in enumerate(found) if word in world.DEALINGS)
    if " by " in premise:
        return {(found[2], found[1], found[0])}
    subjects = found[:at] if " and " in premise else found[:1]
    return {(subject, found[at], found[at + 1]) for subject in subjects}


def test_hans_is_balanced_at_full_overlap_and_rightly_labelled(corpus):
    hans = corpus["hans"]
    assert (hans.overlap == 1).all()
    assert hans.groupby(["heuristic", "label"]).size().tolist() == [100] * 6
    assert set(hans.label) == {"entailment", "non-entailment"}
    for row in hans.itertuples():
        claim = tuple(word for word in words(row.hypothesis) if word != "the")
        assert (claim in asserted_dealing(row.premise)) == row.entailed, row


def test_sets_have_their_sizes_and_share_no_pair(corpus):
    assert {name: len(table) for name, table in corpus.items()} == SIZES
    rows = pd.concat(corpus.values())
    assert len(set(map(pair_key, rows.premise, rows.hypothesis))) == len(rows)


@pytest.mark.parametrize("name", THREE_WAY_SETS)
def test_labels_are_in_thirds_and_every_cell_is_filled(corpus, name):
    table = corpus[name]
    assert table.label.value_counts(normalize=True).tolist() == pytest.approx([1 / 3] * 3, abs=0.01)
    assert pd.crosstab(table.bin, table.entailed).ge(5).sum().tolist() == [7, 7]
    assert 2.5 < len(table) / table.premise.nunique() < 3.2


@pytest.mark.parametrize("seed", range(3))
def test_tiny_sets_fill_every_cell_too(seed):
    tiny = generate_corpus(TINY, seed)
    for name in THREE_WAY_SETS:
        assert measured(tiny[name]).groupby(["bin", "entailed"]).ngroups == 14


def test_overlap_biases_are_planted_and_weaker_in_wanli(corpus):
    train, wanli = corpus["mnli_train"], corpus["wanli"]
    assert train.entailed[train.overlap == 1].mean() > 0.8
    assert train.entailed[train.overlap < 0.4].mean() < 0.2
    assert wanli.entailed[wanli.overlap == 1].mean() < 0.55
    assert wanli.entailed[wanli.overlap < 0.4].mean() > 0.25


def word_measures(table):
    """Each row's Jaccard, and whether it is a candidate for the contradiction-word set."""
    marks = {"no", "any", "never", "anything"}
    rows = []
    for premise, hypothesis in zip(table.premise, table.hypothesis, strict=True):
        first, second = set(words(premise)), set(words(hypothesis))
        shared = jaccard(first, second)
        marked = bool(second & marks) or ("not" in second and shared >= 0.35)
        rows.append((shared, marked and not first & {*marks, "not"}))
    return pd.DataFrame(rows, columns=["jaccard", "candidate"])


def test_contradiction_word_bias_is_planted_with_counterexamples(corpus):
    train, wanli = corpus["mnli_train"], corpus["wanli"]
    measures = word_measures(train)
    contradiction = train.label == "contradiction"
    assert contradiction[measures.candidate].mean() > 0.75
    assert (measures.candidate & contradiction).mean() >= 0.06
    assert (measures.candidate & ~contradiction).mean() >= 0.015
    assert ((measures.jaccard >= 0.43) & ~train.entailed).mean() >= 0.05
    assert (wanli.label == "contradiction")[word_measures(wanli).candidate].mean() < 0.55


def test_every_few_shot_stratum_has_rows(corpus):
    train = corpus["mnli_train"]
    stratum = (train.overlap > 0).astype(int) + (train.overlap >= 0.5) + (train.overlap == 1)
    shares = pd.crosstab(train.label, stratum, normalize=True)
    assert shares.shape == (3, 4)
    assert shares.min(axis=None) >= 0.004


def test_training_rows_depend_on_the_seed_and_not_on_the_test_sets():
    train = generate_corpus(TINY, 1)["mnli_train"]
    assert train.equals(generate_corpus({"snli": 400, "mnli_train": 600}, 1)["mnli_train"])
    assert not train.equals(generate_corpus(TINY, 2)["mnli_train"])


def test_rows_do_not_depend_on_hash_order():
    script = (
        "from nlibias.data.challenge.reverse import reverse_set\n"
        "from nlibias.data.corpus.generate import generate_corpus\n"
        f"for table in (reverse_set(), *generate_corpus({TINY}, 1).values()):\n"
        "    print(table.to_csv())"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=environment | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"hans": 10**7}, "cannot give 10,000,000 distinct pairs for hans"),
        ({"snli": 0}, "Ask for 1 to"),
        ({"wanly": 10}, "Did you mean 'wanli'"),
    ],
)
def test_a_wrong_name_or_size_is_refused(sizes, message):
    with pytest.raises(InputError, match=message):
        generate_corpus(sizes, 1)
