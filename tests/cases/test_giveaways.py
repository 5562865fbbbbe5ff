"""Findings about data alone: each planted fault is named, and none where rows only share texts."""

import numpy as np
import pandas as pd
import pytest

from nlibias import audit

E, X = "entailment", "non-entailment"
WORDS = np.array([f"w{number}" for number in range(300)])


def pairs(sharing, seed, planted=None, texts=40, each=15):
    """The rows of one premise or hypothesis have one label, one overlap and one topic word."""
    rng, rows = np.random.default_rng(seed), []
    if sharing == "nothing":
        texts, each = texts * each, 1
    for text in range(texts):
        is_high = rng.random() < 0.5
        entailed = rng.random() < (0.05 + 0.9 * is_high if planted == "overlap" else 0.5)
        clue = ["never"] if planted == "hypothesis" and not entailed else []
        order = rng.permutation(WORDS)
        for row in range(each):
            pool = order[1:20] if is_high else order[20:40]
            own = pool[:6] if sharing == "hypothesis" else rng.choice(pool, 6, replace=False)
            premise = [*order[:20], f"page{text}x{row}" if sharing == "hypothesis" else "end"]
            hypothesis = " ".join([order[0], *own, *clue])
            rows.append((" ".join(premise), hypothesis, E if entailed else X))
    return pd.DataFrame(rows, columns=["premise", "hypothesis", "label"])


def biases(data):
    return {f["bias"] for f in audit(data=data).record["findings"] if f["kind"] == "bias"}


@pytest.mark.parametrize("sharing", ["nothing", "premise", "hypothesis"])
def test_clean_data_is_seldom_called_biased(sharing):
    # Four tests, each at 5% or less.
    assert sum(bool(biases(pairs(sharing, seed))) for seed in range(20)) <= 2


@pytest.mark.parametrize("sharing", ["nothing", "premise", "hypothesis"])
@pytest.mark.parametrize("planted", ["overlap", "hypothesis"])
def test_a_planted_fault_is_named_alone(sharing, planted):
    assert biases(pairs(sharing, 0, planted, texts=100, each=6)) == {planted}


def test_a_stock_answer_that_links_all_premises_hides_nothing():
    data = pairs("premise", 0, "hypothesis", texts=100, each=6)
    stock = data.drop_duplicates("premise").assign(hypothesis="I do not know", label=X)
    probes = audit(data=pd.concat([data, stock])).datasets["data"]["probes"]
    assert probes["hypothesis_only"]["low"] > 0.5
    assert [entry["word"] for entry in probes["words"][X]] == ["never"]


def test_every_premise_with_every_hypothesis_gets_no_verdict():
    rows = [(f"text {p}", f"topic t{h}", E if h % 2 else X) for p in range(30) for h in range(30)]
    data = pd.DataFrame(rows, columns=["premise", "hypothesis", "label"])
    assert "hypothesis_only" not in audit(data=data).datasets["data"]["probes"]


@pytest.mark.parametrize(("cue", "found"), [("overlap", {"overlap"}), ("nothing", set())])
def test_overlap_is_judged_in_a_script_without_spaces(cue, found):
    data, texts = pairs("nothing", 0, cue), ["premise", "hypothesis"]

    def spelled(text):
        return "".join(chr(0x5E00 + 7 * int(word[1:])) for word in text.split() if word != "end")

    assert biases(data.assign(**data[texts].map(spelled))) == found
