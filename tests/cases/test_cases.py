"""Model-written inputs in the shapes of public data sets and tools, as a user would audit them."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from nlibias import read_pairs

FILES = Path(__file__).parent / "files"
ORDER = "--label-names entailment,neutral,contradiction"
E, X = "entailment", "non-entailment"


@pytest.fixture
def case(cli, tmp_path):
    """Audit in a copy of a case's folder. Returns the test set's scores, and the whole record."""

    def run(folder, arguments, code=0):
        shutil.copytree(FILES / folder, tmp_path, dirs_exist_ok=True)
        found, printed = cli(f"audit {arguments}")
        assert found == code, printed
        if code:
            return printed
        record = json.loads((tmp_path / "audit/audit.json").read_text(encoding="utf-8"))
        [scores] = record["datasets"].values()
        return scores, record

    return run


def offered(message):
    return message.partition("add: ")[2]


def biases(record):
    return {finding["bias"] for finding in record["findings"] if finding["kind"] == "bias"}


def rows_by_label(scores):
    return [sum(cells[label]["n"] for cells in scores["overlap"].values()) for label in (E, X)]


def support(folder):
    return pd.read_parquet(folder / "audit/predictions.parquet")["p_entailment"].tolist()


@pytest.mark.parametrize(
    ("folder", "arguments"),
    [
        ("join-doc-id", "--predictions preds.jsonl"),
        ("join-custom-id", "--predictions preds.jsonl"),
        ("pipeline-top-k-1", "judge.py:judge"),
        ("pipeline-all-scores-json", "--predictions preds.json"),
        ("npy-scores", "--predictions scores.npy"),
        ("minicheck-binary-on-three-way", f"--predictions preds.csv {ORDER}"),
    ],
)
def test_a_perfect_system_scores_100(case, folder, arguments):
    scores, _ = case(folder, f"--data data.csv {arguments}")
    assert (scores["rows"], scores["accuracy"]) == (30, 1)
    assert scores["three_way"] == folder.startswith(("join", "pipeline"))


def test_minichecks_probability_is_used(case, tmp_path):
    case("minicheck-binary-on-three-way", f"--data data.csv --predictions preds.csv {ORDER}")
    assert support(tmp_path)[:3] == [0.9, 0.1, 0.1]


def test_the_label_order_is_typed_once(case, tmp_path):
    scores, _ = case("course-eval-predictions", f"--data eval_predictions.jsonl {ORDER}")
    assert scores["accuracy"] == 1
    # The softmax of 3, −1, −1.
    assert support(tmp_path)[:2] == pytest.approx([0.96466, 0.01767], abs=1e-5)


def test_nested_fields_are_offered_and_read(case):
    flags = offered(case("lm-eval-samples", "--data samples.jsonl", 2))
    assert flags.startswith("--premise-column doc.premise")
    scores, _ = case("lm-eval-samples", f"--data samples.jsonl {flags} {ORDER}")
    assert (scores["rows"], scores["accuracy"], scores["three_way"]) == (30, 1, True)


@pytest.mark.parametrize("name", ["percent_no_sign.csv", "float_ids.csv"])
def test_percentages_and_float_ids(case, tmp_path, name):
    scores, _ = case("numbers", f"--data data8.csv --predictions {name}")
    assert scores["accuracy"] == 5 / 8  # rows 103, 105 and 106 are wrong
    assert support(tmp_path) == pytest.approx([0.9, 0.02, 0.55, 0.95, 0.3, 0.7, 0.01, 0.8])


@pytest.mark.parametrize(
    ("folder", "name", "rows"),
    [
        ("document-many-sentence-summary", "data.jsonl", 10),
        ("ragas-csv-list-as-text", "data.csv", 6),
        ("ragas-csv-list-as-text", "data.jsonl", 6),
    ],
)
def test_copied_text_has_full_overlap(case, folder, name, rows):
    assert case(folder, f"--data {name}")[0]["bins"]["full"] == rows


def test_a_claim_repeated_over_chunks_is_no_shortcut(case):
    scores, record = case("claim-repeated-over-chunks", "--data data.jsonl")
    found = scores["probes"]["hypothesis_only"]
    assert found["low"] < 0.5 < found["high"]
    assert biases(record) == set()


def test_a_word_from_two_documents_gives_nothing_away(case):
    assert biases(case("giveaway-word-from-two-sources", "--data data.csv")[1]) == set()


def test_chinese_hypotheses_give_their_label_away_and_their_overlap_does_not(case):
    scores, record = case("chinese-hypothesis-only", "--data data.jsonl")
    assert scores["probes"]["hypothesis_only"]["accuracy"] == 1
    assert "没有" in [entry["word"] for entry in scores["probes"]["words"]["contradiction"]]
    assert scores["probes"]["overlap_only"]["accuracy"] == 0.5
    assert biases(record) == {"hypothesis"}


def test_both_orders_of_two_labels_are_offered(case):
    message = case("wnli-hint", "--data dev.tsv", 2)
    assert re.findall(r"[Ii]f (\d) .*?--label-names ([\w,-]+)", message) == [
        ("0", f"{E},{X}"),
        ("1", f"{X},{E}"),
    ]


def test_yes_under_hallucination_is_a_non_entailment(case):
    flags = offered(case("halueval-yes-no", "--data general.jsonl", 2))
    assert flags.endswith("--label-column hallucination\n")
    columns = {"premise": "user_query", "hypothesis": "chatgpt_response", "label": "hallucination"}
    assert read_pairs("general.jsonl", **columns)["label"].tolist()[:3] == [X, E, E]
    assert case("halueval-yes-no", f"--data general.jsonl {flags}")[0]["rows"] == 6


def test_each_answer_column_is_given_its_label(case):
    flags = offered(case("halueval-two-answers-a-row", "--data qa.jsonl", 2))
    assert f"right_answer={E},hallucinated_answer={X}" in flags
    scores, _ = case("halueval-two-answers-a-row", f"--data qa.jsonl {flags}")
    assert rows_by_label(scores) == [6, 6]
    assert scores["overlap"]["full"][E]["n"] == 6


def test_a_list_of_spans_is_a_label(case):
    assert rows_by_label(case("ragtruth-spans", "--data merged.jsonl")[0]) == [4, 4]
    pairs = read_pairs("merged.jsonl")
    assert pairs["label"].tolist()[:2] == [E, X]
    assert pairs["premise"][0] == "The baker keeps a kettle in the shed."


def test_summedits_needs_no_flag():
    pairs = read_pairs(FILES / "layout-summedits/data.json")
    assert pairs.iloc[:2, :3].to_numpy().tolist() == [
        ["The baker keeps a kettle.", "The baker keeps a goat.", X],
        ["The pilot keeps a ladder.", "The pilot keeps a ladder.", E],
    ]


@pytest.mark.parametrize(
    ("name", "premise"),
    [
        ("cp1250_pl.csv", "Mężczyzna gra na gitarze, a żółta łódź płynie."),
        ("mac_roman_fr.csv", "Le garçon a mangé une crème brûlée à l’école."),
    ],
)
def test_code_pages(name, premise):
    assert read_pairs(FILES / "encodings" / name)["premise"][0] == premise


def test_neutral_exchanged_with_contradiction_is_warned_of(case):
    folder, given = (
        "labels-neutral-contradiction-swapped",
        "--data data.csv --predictions preds.csv",
    )
    scores, record = case(folder, f"{given} {ORDER}")
    assert (scores["accuracy"], scores["accuracy_binary"]) == (pytest.approx(1 / 3), 1)
    remedy = "--model-labels entailment,contradiction,neutral"
    assert [f["kind"] for f in record["findings"] if remedy in f["text"]] == ["warning"]
    scores, record = case(folder, f"{given} {ORDER} {remedy}")
    assert scores["accuracy"] == 1
    assert "warning" not in [finding["kind"] for finding in record["findings"]]
