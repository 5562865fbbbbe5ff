"""Zero-shot classifiers."""

import inspect
import json

import pandas as pd
import pytest
import tiny
import transformers

from nlibias import InputError, audit

CLASSES = ["billing", "lost parcel", "refund"]
CUES = ["invoice", "courier", "money"]


def tickets():
    """One in five also names the next class."""
    texts = [
        f"Ticket {n} on the {CUES[n % 3]}" + f", not a {CLASSES[(n + 1) % 3]} matter" * (n % 5 == 0)
        for n in range(60)
    ]
    return pd.DataFrame({"text": texts, "label": [CLASSES[n % 3] for n in range(60)]})


def perfect(pairs):
    cues = list(zip(CLASSES, CUES, strict=True))
    return [
        0.7 if any(c in claim and cue in text for c, cue in cues) else 0.1 for text, claim in pairs
    ]


def literal(pairs):
    named = (any(name in text and name in claim for name in CLASSES) for text, claim in pairs)
    return [0.9 if each else score for each, score in zip(named, perfect(pairs), strict=True)]


def test_a_name_in_the_text_that_wins_is_a_bias():
    result = audit([literal, perfect], tickets(), classes=CLASSES)
    scores = result.datasets["data"]["classes"]
    assert (scores["top_1"]["n"], scores["top_1"]["accuracy"]) == (60, 0.8)
    assert [
        (side["n"], side["accuracy"])
        for side in map(scores["wrong_wins"].get, ("named", "unnamed"))
    ] == [(12, 1), (108, 0)]
    assert [f["bias"] for f in result.record["findings"] if f["kind"] == "bias"] == ["overlap"]
    assert "gets 80.0%, which is clearly worse" in str(result)
    assert "whose name is in the text" in result._repr_html_()
    sound = audit(perfect, tickets(), classes=CLASSES)
    assert sound.datasets["data"]["classes"]["top_1"]["accuracy"] == 1
    assert {finding["kind"] for finding in sound.record["findings"]} == {"result"}


def test_a_tie_is_no_win_and_a_text_with_a_missing_answer_is_left_out():
    def judge(pairs):
        return [
            None if "Ticket 0 " in text and "refund" in claim else "yes" for text, claim in pairs
        ]

    scores = audit(judge, tickets(), classes=CLASSES).datasets["data"]["classes"]
    assert (scores["top_1"]["n"], scores["top_1"]["accuracy"], scores["ties"]) == (59, 0, 59)


def test_templates_are_compared(cli, tmp_path):
    tickets().to_csv("t.csv", index=False)
    (tmp_path / "j.py").write_text(
        f"CLASSES, CUES = {CLASSES}, {CUES}\n{inspect.getsource(perfect)}\n"
        "def judge(pairs): return perfect([(p, h * ('about' in h)) for p, h in pairs])\n"
    )
    line = "audit j.py:judge --data t.csv --classes 'billing,lost parcel,refund' --limit 30"
    code, printed = cli(f"{line} --template 'A {{}}.' --template 'It is about {{}}.'")
    assert code == 0
    assert (
        "best template here is “It is about {}.”, with 100.0%. “A {}.” gets 0.0%, which is clearly"
        in printed
    )
    scores = json.loads((tmp_path / "audit/audit.json").read_text())["datasets"]
    assert [(each["rows"], each["classes"]["top_1"]["n"]) for each in scores.values()] == [
        (90, 30)
    ] * 2


def test_the_winner_is_that_of_the_zero_shot_pipeline(tmp_path, pretrained):
    labels = ["contradiction", "neutral", "entailment"]
    folder = tiny.save_fine_tuned(tmp_path, pretrained("bert"), labels)
    texts, classes = tiny.corpus()["premise"].unique()[:40].tolist(), ["yes", "no", "maybe"]
    pipeline = transformers.pipeline("zero-shot-classification", str(folder))
    winners = [each["labels"][0] for each in pipeline(texts, classes)]
    assert len(set(winners)) > 1
    result = audit(folder, pd.DataFrame({"text": texts, "label": winners}), classes=classes)
    assert result.datasets["data"]["classes"]["top_1"]["accuracy"] == 1
    assert "entailment_logit" not in result.predictions


@pytest.mark.parametrize(
    ("change", "classes"),
    [
        (lambda t: t.rename(columns={"text": "Ticket", "label": "Category"}), CLASSES),
        (lambda t: t.assign(label=t["label"].str.upper().str.replace(" ", "_")), CLASSES),
        (
            lambda t: t.assign(label=t["label"].map(CLASSES.index)),
            "0=billing,1=lost parcel,2=refund",
        ),
        (
            lambda t: pd.concat(
                [t, pd.DataFrame({"text": ["No class", None], "label": [None, "refund"]})]
            ),
            CLASSES,
        ),
        (lambda t: t.assign(premise="other", hypothesis="columns"), CLASSES),
    ],
)
def test_other_forms_of_the_file_give_the_same(change, classes):
    top = audit(literal, change(tickets()), classes=classes).datasets["data"]["classes"]["top_1"]
    assert (top["n"], top["accuracy"]) == (60, 0.8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"classes": "billing,refund"},
            r"t.csv, line 3: the class 'lost parcel' is not in --classes",
        ),
        ({"classes": "billing"}, "two or more"),
        ({"classes": CLASSES, "template": "No place"}, "needs one {}"),
        ({"template": "A {}."}, "needs --classes"),
        ({"classes": CLASSES, "label": "kind"}, "no column 'kind'"),
        ({"classes": CLASSES, "premise": "empty"}, "t.csv: no row has a text"),
    ],
)
def test_bad_input(tmp_path, options, message):
    tickets().assign(empty="").to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=message):
        audit(perfect, tmp_path / "t.csv", **options)
