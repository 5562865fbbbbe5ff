import random
import re
import unicodedata

import numpy as np
import pytest

from nlibias.core.labels import label_named
from nlibias.core.words import BINS, bin_index, count_shared, jaccard, overlap, words
from nlibias.data.stress import add_phrase


def test_words_follow_the_stated_rule():
    assert words("Don’t ＳＴＯＰ_me, 'tis o'clock: 3.5!") == [
        *("don't", "stop", "me", "tis", "o'clock", "3", "5")
    ]
    rng = random.Random(0)
    alphabet = [chr(code) for code in range(128)] + list("aB' ") * 20
    for length in range(300):
        text = "".join(rng.choices(alphabet + list("é’ﬁ") * (length % 2), k=length % 30))
        normal = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
        assert words(text) == re.findall(r"[^\W_]+(?:'[^\W_]+)*", normal)


@pytest.mark.parametrize(
    ("premise", "hypothesis", "expected"),
    [  # from Table 1 of Rajaee et al.
        (
            "A little kid in blue is sledding down a snowy hill.",
            "A little kid in blue sledding.",
            1,
        ),
        (
            "Two men in wheelchairs are reaching in the air for a basketball.",
            "Two women in wheelchairs are reaching in the air for a basketball.",
            11 / 12,
        ),
        (
            "Several young people sit at a table playing poker.",
            "Youthful Human beings are gathered around a flat surface to play a card game.",
            2 / 14,  # printed as 1/14, but "a" occurs twice
        ),
        ("A couple sits in the grass.", "People are outside.", 0),
        ("Anything.", "?!", None),
    ],
)
def test_overlap(premise, hypothesis, expected):
    assert overlap(premise, hypothesis) == expected


def test_lower_edges_of_bins_are_closed():
    shared, total = np.array([[0, 1, 1, 2, 3, 4, 99, 5], [5, 6, 5, 5, 5, 5, 100, 5]])
    expected = ["none", "0-20", "20-40", "40-60", "60-80", "80-100", "80-100", "full"]
    assert [BINS[index] for index in bin_index(shared, total)] == expected


def test_jaccard_counts_distinct_words():
    assert jaccard(["a", "a", "b", "c"], ["a", "d", "d"]) == 1 / 4


def test_a_document_is_measured_by_its_best_sentence():
    document = "Cats sleep. " + "Filler words go here. " * 50 + "Dogs bark loudly."
    assert count_shared([document], ["Cats bark loudly"])[0] == [3]
    assert count_shared([document], ["Cats bark loudly"], documents=True)[0] == [2]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It rains.", "It rains X."),
        ("  It rains  ", "It rains X"),
        ("It rains ?!", "It rains X?!"),
        ('He said "stop."', 'He said "stop X."'),
        ("Mr. Smith left", "Mr. Smith left X"),
        ('He said "stop"', 'He said "stop" X'),
    ],
)
def test_a_phrase_goes_before_the_closing_punctuation(text, expected):
    assert add_phrase(text, "X") == expected


def test_a_label_is_matched_by_its_whole_name():
    assert label_named("NOT_ENTAILMENT") == "non-entailment"
    assert label_named("Not Enough Info") == "neutral"
    assert label_named("LABEL_0") is None
