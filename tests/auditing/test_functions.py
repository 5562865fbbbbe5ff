import sys

import numpy as np
import pandas as pd
import pytest

from nlibias import InputError, audit, load_model

E, N, C, X = "entailment", "neutral", "contradiction", "non-entailment"
PAIRS = [("a b", "a"), ("a b", "c")]
BY_SCORE = [
    [{"label": "LABEL_1", "score": 0.9}, {"label": "LABEL_0", "score": 0.1}],
    [{"label": "LABEL_0", "score": 0.8}, {"label": "LABEL_1", "score": 0.2}],
]


@pytest.mark.parametrize(
    ("output", "labels", "expected"),
    [
        ([0.9, 0.2], None, [E, X]),
        ([1.0, 0.0], None, [E, X]),
        ([True, False], None, [E, X]),
        (np.array([[0.9], [0.2]]), None, [E, X]),
        ([0.9, 0.2], "hallucinated", [X, E]),
        (["Entailment", "neutral"], None, [E, N]),
        (np.array([[0.1, 0.7, 0.2], [0.6, 0.1, 0.3]]), [C, E, N], [E, C]),
        ([[-1, 2], [3, 0]], "unsupported,supported", [E, X]),
        ([{E: 0.7, N: 0.2, C: 0.1}, {C: 0.1, N: 0.8, E: 0.1}], None, [E, N]),
        ({E: [0.7, 0.1], X: [0.3, 0.9]}, None, [E, X]),
        ([{"label": E, "score": 0.6}, {"label": C, "score": 0.9}], None, [E, C]),
        (BY_SCORE, [X, E], [E, X]),
    ],
)
def test_what_a_function_may_return(output, labels, expected):
    model = load_model(lambda pairs: output, model_labels=labels)
    assert model.predict(PAIRS)["prediction"].tolist() == expected


def test_a_function_may_take_two_lists():
    def contains(premises, hypotheses):
        return [0.9 if h in p else 0.1 for p, h in zip(premises, hypotheses, strict=True)]

    assert load_model(contains)(PAIRS * 200)["prediction"].tolist() == [E, X] * 200


def test_a_judges_nan_is_a_missing_prediction():
    data = pd.DataFrame(PAIRS, columns=["premise", "hypothesis"]).assign(label=[E, N])
    for output in ([0.9, float("nan")], [E, None], [{E: 0.9, X: 0.1}, None]):
        assert audit(lambda pairs, output=output: output, data).datasets["data"]["missing"] == 1


def test_unnamed_outputs_are_refused_at_the_first_call():
    calls = []

    def model(pairs):
        calls.append(len(pairs))
        return [[0.2, 0.3, 0.5]] * len(pairs)

    with pytest.raises(InputError, match="--model-labels"):
        load_model(model).predict(PAIRS * 1000)
    assert len(calls) == 1


@pytest.mark.parametrize("pairs", [["ab", "cd"], [("a", None)], pd.DataFrame({"text": ["a"]})])
def test_predict_needs_pairs_of_text(pairs):
    with pytest.raises(InputError, match="premise, hypothesis"):
        load_model(lambda pairs: [0.5] * len(pairs)).predict(pairs)


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("my_judge:good", 0, "Accuracy is"),
        ("my_judge.py:good", 0, "Accuracy is"),
        ("my_judge:short", 2, "returned 1 answers for 30 pairs"),
        ("my_judge:broken", 3, "my_judge:broken failed: ZeroDivisionError"),
        ("my_judge:absent", 2, "has no function 'absent'"),
        ("no_such_judge:good", 2, "No module named"),
        ("d.csv", 2, "is a file, but a model is"),
        ("./no/such/folder", 2, "no such folder"),
    ],
)
def test_a_function_by_name(cli, tmp_path, make_pairs, name, code, message):
    make_pairs(30).to_csv("d.csv", index=False)
    (tmp_path / "my_judge.py").write_text(
        "SCORE = 0.7\n"
        "def good(pairs): return [SCORE] * len(pairs)\n"
        "def short(pairs): return [0.7]\n"
        "def broken(pairs): return 1 / 0\n"
    )
    found, printed = cli(f"audit {name} --data d.csv")
    assert found == code
    assert message in printed


@pytest.mark.parametrize("name", ["quits.py:judge", "quits:judge"])
@pytest.mark.parametrize(
    "source",
    [
        "def judge(pairs): sys.exit(0)",
        "def judge(pairs): yield sys.exit(1)",
        "def judge(pairs): return [0.5] * len(pairs)\nsys.exit()",
    ],
)
def test_a_functions_exit_is_a_failure(cli, tmp_path, make_pairs, name, source):
    make_pairs(30).to_csv("d.csv", index=False)
    (tmp_path / "quits.py").write_text(f"import sys\n{source}\n")
    code, printed = cli(f"audit {name} --data d.csv")
    sys.modules.pop("quits", None)
    assert (code, "called sys.exit" in printed) == (3, True)


@pytest.mark.parametrize(
    ("label", "scores", "labels", "expected"),
    [
        (C, (0.9, 0.4), None, [C, C]),
        ("LABEL_0", (0.9, 0.6), [X, E], [X, X]),
        ("LABEL_0", (0.9, 0.1), None, [E, X]),
        ("consistent", (0.9, 0.4), None, [E, X]),
    ],
)
def test_one_label_throughout_is_an_answer_or_a_lone_score(label, scores, labels, expected):
    output = [[{"label": label, "score": score}] for score in scores]
    model = load_model(lambda pairs: output, model_labels=labels)
    assert model.predict(PAIRS)["prediction"].tolist() == expected
