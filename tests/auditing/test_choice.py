"""Several systems in one table, samples, and what predictions.parquet keeps."""

import pandas as pd
import pytest
import tiny
import transformers
from sklearn.metrics import roc_auc_score

from nlibias import audit
from nlibias.runtime import progress

E = "entailment"


def test_the_table_comes_first_and_names_each_systems_own_biases(
    make_pairs, make_probabilities, tmp_path
):
    pairs = make_pairs(3000)
    systems = {"fair": make_probabilities(pairs), "biased": make_probabilities(pairs, bias=5)}
    files = [tmp_path / f"{name}.csv" for name in systems]
    for file, probabilities in zip(files, systems.values(), strict=True):
        probabilities.to_csv(file, index=False)
    result = audit(data=pairs, predictions=files, out=tmp_path / "a", summary=tmp_path / "s.md")
    rows = result.record["choice"]["data"]
    for row, probabilities in zip(rows, systems.values(), strict=True):
        said, true = probabilities.idxmax(axis=1), pairs["label"] == E
        assert row["accuracy"] == pytest.approx((said == pairs["label"]).mean())
        assert row["auc"] == pytest.approx(roc_auc_score(true, probabilities[E]))
        low, high = (
            said[true & rows].eq(E).mean() for rows in (pairs["shared"] < 4, pairs["shared"] >= 8)
        )
        assert row["biases"]["reverse"]["value"] == pytest.approx(high - low)
        assert {bias["named"] for bias in row["biases"].values()} == {row["name"] == "biased"}
    lines = str(result).splitlines()
    table = lines[lines.index("Systems on data") :]
    assert [line.count("*") for line in table[3:5]] == [0, 2]
    page = (tmp_path / "a/report.html").read_text()
    assert page.index("Systems on data") < page.index("<h2>Findings")
    assert page.count("Worst mistakes: true claims rejected") == 2
    assert "| System | True accepted | False passed | Accuracy |" in (tmp_path / "s.md").read_text()


def test_size_is_the_networks_and_kept_answers_give_no_speed(tmp_path, pretrained):
    folder = tiny.save_fine_tuned(
        tmp_path / "m", pretrained("bert"), [E, "neutral", "contradiction"]
    )
    size = transformers.AutoModelForSequenceClassification.from_pretrained(folder).num_parameters()
    models, pairs = [folder, lambda pairs: [0.9] * len(pairs)], tiny.corpus().head(30)
    for is_kept in (False, True):
        rows = audit(models, pairs, cache=tmp_path).record["choice"]["data"]
        assert [row["parameters"] for row in rows] == [size, None]
        assert [row["pairs_per_second"] is None for row in rows] == [is_kept] * 2


def test_the_users_columns_are_kept_and_are_not_taken_for_answers(
    make_pairs, make_probabilities, tmp_path
):
    pairs = make_pairs(60).assign(prediction="theirs", dataset="d", logits=0.5, tags=[["a"]] * 60)
    other = make_pairs(40, seed=1).assign(logits="text", tags=[[1]] * 40)
    labels = [make_probabilities(each).idxmax(axis=1) for each in (pairs, other)]
    first = audit(data=[pairs, other], predictions=labels, out=tmp_path)
    saved = pd.read_parquet(tmp_path / "predictions.parquet")
    assert saved["shared"].tolist() == [*pairs["shared"], *other["shared"]]
    assert saved.loc[0, ["source_prediction", "source_dataset", "logits"]].tolist() == [
        "theirs",
        "d",
        "0.5",
    ]
    again = audit(data=[pairs, other], predictions=[tmp_path / "predictions.parquet"] * 2)
    assert again.datasets == first.datasets


def test_a_limit_takes_a_sample_that_a_larger_one_contains(
    make_pairs, make_probabilities, tmp_path
):
    pairs = make_pairs()
    whole, few, more = (
        audit(
            data=pairs,
            predictions=make_probabilities(pairs),
            limit=limit,
            out=tmp_path / str(limit),
        ).predictions
        for limit in (None, 30, 50)
    )
    assert (len(few), set(few["id"]) < set(more["id"])) == (30, True)
    pd.testing.assert_frame_equal(few, whole[whole["id"].isin(few["id"])].reset_index(drop=True))
    again = audit(data=pairs, predictions=tmp_path / "30/predictions.parquet", limit=30)
    assert again.predictions["prediction"].equals(few["prediction"])


def test_a_limit_keeps_twins_together():
    def judge(pairs):
        return [0.9] * len(pairs)

    whole, some = (
        audit(judge, limit=limit).predictions["relation"].value_counts() for limit in (None, 200)
    )
    assert 150 < some.sum() <= 200
    assert some.equals(whole[some.index])


def test_progress_has_a_unit(monkeypatch, capsys, make_pairs):
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0)
    audit(lambda pairs: [0.9] * len(pairs), make_pairs())
    assert "Predicting: 256/300 pairs" in capsys.readouterr().err
