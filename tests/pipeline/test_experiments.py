"""The commands of docs/pipeline.md for experiments, as it shows them."""

import json
import math
import re
from copy import deepcopy

import manual
import pandas as pd
import pytest
import torch
from costly import trained

pytestmark = pytest.mark.slow

PAGE = "docs/pipeline.md"
[TABLE] = manual.blocks(PAGE, "Name your own tables", "yaml")


def test_a_comparison_is_the_difference_of_the_metrics(repository):
    output = repository.run("set -e\n" + manual.blocks(PAGE, "Compare two methods or versions")[0])
    assert "Unchanged: bert baseline, bert forgettables." in output
    found = pd.read_csv(repository.root / "hans.csv").set_index("score").loc["toy_copies_neg"]
    first, second = (scores["toy_copies_neg"] for scores in repository.metrics()["bert"].values())
    assert found["difference"] == pytest.approx(second - first, abs=2e-4)
    assert found["paired"] and found["low"] < found["difference"] < found["high"]
    refused = repository.run("nlibias compare baseline forgetables", succeeds=False)
    assert "Did you mean 'forgettables'" in refused
    refused = repository.run("nlibias compare HEAD HEAD --out dvc.yaml", succeeds=False)
    assert "would be lost" in refused and repository.run("git diff") == ""


@pytest.mark.parametrize(
    "edit",
    [
        "sed -i 's/epochs: 2/epochs: 3/' params.yaml",
        "echo 'X = int()' >> pipeline/nlibias/training/loop.py",
    ],
)
def test_scores_that_are_out_of_date_are_not_compared(repository, edit):
    for command in (edit, "dvc repro plan"):
        repository.run(command)
        assert "out of date" in repository.run("nlibias compare HEAD workspace", succeeds=False)


def test_a_table_is_planned_and_run_without_the_other_models(repository):
    repository.configure(TABLE)
    with repository.params() as values:
        values["seeds"] = [1, 2]
        values["runs"]["train"]["methods"].append("long_tuning")
    dry, run = manual.blocks(PAGE, "Plan a long run")[0].splitlines()
    plan = repository.run(dry)
    assert "long_tuning" not in plan
    assert repository.run("git status --porcelain") == " M params.yaml\n"

    repository.run(run)
    records = repository.root.glob("reports/runs/bert/*/2/run.json")
    steps = sum(json.loads(path.read_text())["steps"] for path in records)
    assert steps > 2 * math.ceil(580 / 16)
    assert re.search(rf"In all: {steps} steps, .*B of disk, and about \d+ min", plan), plan
    assert not (repository.root / "models/bert/long_tuning").exists()
    tables = repository.root / "reports/partial/tables"
    assert re.search(r"\| BERT \| [\d.]+ ± ", (tables / "main.md").read_text())
    assert "long_tuning (gap: not trained)" in (tables / "ranking.md").read_text()


def test_a_report_leaves_out_what_failed_and_what_is_out_of_date(repository):
    before = repository.metrics()["bert"]["baseline"]
    with repository.params() as values:
        values["methods"]["forgettables"]["epochs"] = 3
        values["methods"]["broken"] = {"learning_rate": 1e30, "clip": None}
        values["runs"]["train"]["methods"].append("broken")
    assert "`nlibias report` reports" in repository.run("nlibias run train", succeeds=False)
    output = repository.run(*manual.blocks(PAGE, "Report on an unfinished run"))
    refused = repository.run("nlibias compare baseline forgettables", succeeds=False)
    assert "scores of forgettables are out of date" in refused
    assert "Not trained: bert-broken-1." in output and "Out of date: bert-forgettables-1." in output
    partial = json.loads((repository.root / "reports/partial/metrics.json").read_text())
    assert partial["bert"] == {"baseline": before}
    repository.append("reports/partial/tables/mine.tex", "mine")
    repository.run("nlibias report")
    assert (repository.root / "reports/partial/tables/mine.tex").read_text() == "mine"


def test_a_colleague_gets_the_report_and_a_new_table_with_no_model(repository, tmp_path):
    push, pull, rebuild = manual.blocks(PAGE, "Share through a DVC remote")
    repository.run(f"set -e\n{push}git clone . ../colleague")
    colleague = type(repository)(tmp_path / "colleague")
    colleague.run(f"set -e\n{pull}nlibias compare baseline forgettables")
    page = "reports/index.html"
    assert (colleague.root / page).read_bytes() == (repository.root / page).read_bytes()
    colleague.configure(TABLE)
    colleague.run(rebuild)
    assert "| + forgettables |" in (colleague.root / "reports/tables/main.md").read_text()
    assert not (colleague.root / "models/bert").exists()
    assert not (colleague.root / "data/predictions").exists()


def test_a_first_day_on_a_cluster_wastes_nothing(repository):
    with repository.params() as values:
        values["transformers"]["other"] = deepcopy(values["transformers"]["bert"])
        values["seeds"] = [1, 2]
    ran = re.findall(r"\] ran +(\S+)", repository.run("nlibias run fetch"))
    assert [stage for stage in ran if "@" in stage] == ["pretrained@other"]

    if not torch.cuda.is_available():
        on_a_gpu_node = "NLIBIAS_DEVICE= CUDA_VISIBLE_DEVICES=0 python pipeline"
        repository.run("rm data/predictions/bert/baseline/1/hans.parquet")
        for command in ("train bert baseline 2", "predict bert baseline 1"):
            output = repository.run(f"{on_a_gpu_node} {command}", succeeds=False)
            assert "GPU cannot be used" in output

    repository.configure("datasets: {mine: {path: mine.csv}}")
    assert "mine.csv does not exist" in repository.run("nlibias run --dry", succeeds=False)


def test_a_model_waits_only_for_the_helpers_that_it_reads(repository):
    with repository.params() as values:
        values["seeds"] = [1, 2]
        values["runs"]["train"]["methods"].append("poe")
        values["forgettables"] |= {"learning_rate": 1e30, "clip": None}
    output = repository.run("nlibias run --seed 2", succeeds=False)
    assert re.findall(r"\] failed +(\S+)", output) == ["forgettables"]
    ran = set(re.findall(r"\] ran +(\S+)", output))
    assert trained(ran) == {"train@bert-baseline-2", "train@bert-poe-2"}
    assert "Not trained: bert-forgettables-2, bert-poe-1" in repository.run("nlibias report")

    # `subsets` gives them the same rows.
    with repository.params() as values:
        del values["forgettables"]["learning_rate"]
    again = trained(repository.repro("train"))
    assert again == {"forgettables", "train@bert-poe-1"}
