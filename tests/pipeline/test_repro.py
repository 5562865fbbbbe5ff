"""One real `dvc repro`, and what it leaves."""

import hashlib
import json

import manual
import pandas as pd
import pytest
import surface
from browser import check_page

from nlibias.data.matching import keys


def test_a_second_repro_runs_no_stage(finished):
    assert finished.repro() == set()
    assert finished.run("git status --porcelain") == ""


def test_the_metrics_are_the_accuracy_of_the_stored_probabilities(finished):
    metrics = finished.metrics()
    assert (list(metrics), metrics["data"]) == (["data", "bert"], "generated")
    assert list(metrics["bert"]) == ["baseline", "forgettables"]
    gold = pd.read_parquet(finished.root / "data/pairs/mnli_matched.parquet")["label"]
    for method, scores in metrics["bert"].items():
        stored = pd.read_parquet(
            finished.root / f"data/predictions/bert/{method}/1/mnli_matched.parquet"
        )
        assert scores["toy_test"] == pytest.approx((stored.idxmax(axis=1) == gold).mean(), abs=1e-4)
        assert scores["toy_copies"] == pytest.approx(
            (scores["toy_copies_pos"] + scores["toy_copies_neg"]) / 2, abs=1e-4
        )
        assert scores["toy_transfer"] is None  # this study has no such set


def test_dvc_shows_the_metrics_as_one_narrow_row_for_each_method(finished):
    head, *rows = (line.split() for line in finished.run("dvc metrics show").strip().splitlines())
    assert len(head) <= 9
    shown = {row[0]: float(dict(zip(head, row, strict=True))["toy_test"]) for row in rows}
    assert shown == {
        f"reports/metrics/bert/{method}.json": scores["toy_test"]
        for method, scores in finished.metrics()["bert"].items()
    }


def test_no_bal_row_is_left_in_training(finished):
    cwb, wob, train = (
        pd.read_parquet(finished.root / f"data/bal/{name}.parquet")
        for name in ("cwb", "wob", "train")
    )
    assert (len(cwb), len(wob), len(train)) == (20, 20, 600 - cwb["borrowed"].sum())
    assert cwb["borrowed"].any()
    assert not set(keys(train)) & {*keys(cwb), *keys(wob)}


def test_the_page_opens_cleanly_and_says_that_its_data_is_generated(finished):
    page = finished.root / "reports/index.html"
    assert "This run used generated data" in page.read_text().partition("<h2>")[0]
    check_page(page)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p["bal"].update(per_sid=3), "Did you mean 'per_side'"),
        (lambda p: p["runs"]["train"]["methods"].append("balanced_512"), "128 training rows of"),
    ],
)
def test_bad_input_stops_before_any_training_and_loses_nothing(repository, change, message):
    with repository.params() as values:
        change(values)
        values["seeds"] = [1, 2]
    output = repository.run("dvc repro", succeeds=False)
    assert message in output
    assert "Traceback" not in output
    assert "pipeline train" not in output
    assert (repository.root / "models/bert/baseline/1/model.safetensors").exists()
    assert (repository.root / "reports/index.html").exists()


@pytest.mark.parametrize(
    "output", ["models/bert/baseline/1/model.safetensors", "data/weak.parquet"]
)
def test_outputs_are_linked_to_the_cache_and_not_stored_twice(finished, output):
    path = finished.root / output
    digest = hashlib.md5(path.read_bytes()).hexdigest()
    assert path.samefile(finished.root / ".dvc/cache/files/md5" / digest[:2] / digest[2:])


def test_every_released_output_is_still_written(finished):
    """The scores of generated sets have the names that the manual lists, and real ones theirs."""
    written = surface.study_outputs(finished.root)
    today = {manual.with_real_names(key): kind for key, kind in written.items()}
    for path in (manual.ROOT / "tests/releases").glob("*.json"):
        released = json.loads(path.read_text("utf-8"))["study_outputs"]
        assert released.items() - today.items() == set()
