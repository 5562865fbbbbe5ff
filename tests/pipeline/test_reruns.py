"""A change reruns what uses it, and nothing else."""

import hashlib
import re
import shutil

import edits
import manual
import pandas as pd
import pytest
from costly import predicted, trained

pytestmark = pytest.mark.slow

[SMOOTHED], [SHORT] = (
    manual.blocks("docs/extending.md", title, "python") for title in ("A loss", "A choice of rows")
)


def test_a_new_seed_trains_alone_and_a_dropped_one_leaves_nothing_stale(repository, tmp_path):
    before = repository.metrics()
    with repository.params() as values:
        values["seeds"] = [1, 2]
    stages = repository.repro()
    assert trained(stages) == {"train@bert-baseline-2", "tune@bert-forgettables-2"}
    assert predicted(stages) == {"bert-baseline-2", "bert-forgettables-2"}
    assert repository.metrics() != before
    repository.run("git checkout params.yaml")
    assert not trained(repository.repro())
    assert repository.metrics() == before

    repository.run(f"dvc remote add -d shared {tmp_path}/remote && dvc push")
    repository.run(f"git commit -am Dropped && git clone . {tmp_path}/colleague")
    colleague = type(repository)(tmp_path / "colleague")
    colleague.run("dvc pull")
    assert colleague.repro() == {"plan"}  # which links to the model's folder
    assert colleague.run("git status --porcelain") == ""

    with repository.params() as values:
        values["seeds"] = [1, 2]
    stages = repository.repro()
    assert (trained(stages), predicted(stages)) == (set(), set())
    assert repository.metrics() != before

    repository.run("git checkout . && dvc repro")  # dropped again, this time with its dvc.lock
    assert repository.run("git status --porcelain") == ""


def test_harmless_edits_rerun_no_model_and_the_loops_arithmetic_does(repository):
    package = repository.root / "pipeline/nlibias"
    for name in ("a comment", "a docstring", "a message in runtime"):
        edits.apply(package, *edits.HARMLESS[name])
    assert repository.repro() == {"plan"}

    repository.run("git checkout pipeline")
    for edit in edits.HARMLESS.values():
        edits.apply(package, *edit)
    repository.append("pipeline/nlibias/objectives/smoothed.py", SMOOTHED)
    repository.append("pipeline/nlibias/rows/short.py", SHORT)
    stages = repository.repro()
    assert (trained(stages), predicted(stages)) == (set(), set())
    assert "pretrained@bert" not in stages

    edits.apply(package, *edits.ARITHMETIC)
    assert trained(repository.repro("tune")) == {
        *("forgettables", "weak", "train@bert-baseline-1", "tune@bert-forgettables-1"),
        "helper@overlap_only",  # which finds that nothing reads it
    }


def test_an_edit_under_encoders_or_datasets_downloads_nothing(repository):
    content = "claim,evidence,label\nIt is wet.,It rains.,SUPPORTS\n"
    source = {"url": "http://127.0.0.1:9/mine.csv"}
    source["sha256"] = hashlib.sha256(content.encode()).hexdigest()
    (repository.root / "downloads/mine").mkdir(parents=True)
    repository.append("downloads/mine/mine.csv", content)
    with repository.params() as values:
        values["downloads"]["mine"] = [source]
        values["datasets"]["mine"] = {"path": "data/raw/mine"}
    assert "download@mine" in repository.repro("download")

    shutil.rmtree(repository.root / "downloads")  # offline, another download would now fail
    with repository.params() as values:
        values["datasets"]["mine"]["sample"] = 1
        values["encoders"]["bow"]["hidden"] = 9
    assert repository.repro("download pretrained") == {"plan"}


def test_a_new_test_set_is_predicted_alone_and_its_edits_are_noticed(repository):
    repository.append("mine.csv", "claim,evidence,label\nIt is wet.,It rains.,SUPPORTS\n")
    with repository.params() as values:
        values["datasets"]["mine"] = {"path": "mine.csv"}
    output = repository.run("dvc repro")
    assert "pipeline train" not in output
    assert re.findall(r"-1: predicted (.*)", output) == ["mine", "mine"]
    assert "mine" in repository.metrics()["bert"]["baseline"]

    repository.append("mine.csv", "It is dry.,It rains.,REFUTES\n")
    stages = repository.repro("evaluate")
    assert {s for s in stages if not s.startswith("predict")} == {
        "pairs@mine",
        "splits",
        "evaluate",
    }
    scores = pd.read_csv(repository.root / "reports/scores.csv")
    assert set(scores.loc[scores["score"] == "mine", "n"]) == {2}

    repository.run("git checkout params.yaml && dvc repro evaluate")
    assert not list(repository.root.glob("data/p*/**/mine.*"))


def test_another_dev_set_trains_only_the_models_that_select_on_it(repository):
    with repository.params() as values:
        values["methods"]["long_tuning"] = {"epochs": 1, "select_every": 20}
        values["runs"]["train"]["methods"].append("long_tuning")
    repository.repro("train")
    with repository.params() as values:
        values["datasets"]["mnli_mismatched"]["sample"] = 150
    assert trained(repository.repro("train")) == {"train@bert-long_tuning-1"}


def test_an_edited_figure_reruns_only_the_report(repository):
    edits.apply(repository.root / "pipeline/nlibias", "study/report/figures.py", "0.38", "0.36")
    repository.environment["OMP_NUM_THREADS"] = "2"  # how a stage is run reruns nothing
    assert repository.repro() == {"plan", "report"}
