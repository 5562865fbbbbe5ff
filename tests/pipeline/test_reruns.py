"""A change reruns what uses it, and nothing else."""

import manual
import pandas as pd
import pytest
from ruamel.yaml import YAML

pytestmark = pytest.mark.slow

[SMOOTHED], [METHOD] = (
    manual.blocks("docs/architecture.md", "Add a method", kind) for kind in ("python", "yaml")
)


def trained(stages):
    families = ("train", "tune", "weak", "forgettables")
    return {stage for stage in stages if stage.partition("@")[0] in families}


def predicted(stages):
    return {stage.partition("@")[2] for stage in stages if stage.startswith("predict")}


def test_a_new_seed_trains_that_alone_and_a_removed_one_leaves_the_report(repository):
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


def test_the_guides_new_objective_trains_alone_and_its_edits_rerun_it_alone(repository):
    module = "pipeline/nlibias/objectives/smoothed.py"
    repository.append(module, SMOOTHED)
    with repository.params() as values:
        values["methods"].update(YAML().load(METHOD)["methods"])
        values["runs"]["train"]["methods"].append("smoothed")
    stages = repository.repro()
    assert (trained(stages), predicted(stages)) == ({"train@bert-smoothed-1"}, {"bert-smoothed-1"})
    for table in ("rajaee_2", "remedies", "auc", "all_models", "cells"):
        assert "smoothed" in (repository.root / f"reports/tables/{table}.md").read_text()

    (repository.root / module).write_text(SMOOTHED.replace("options.amount", "options.amount / 2"))
    assert trained(repository.repro("train tune")) == {"train@bert-smoothed-1"}


def test_a_new_test_set_trains_nothing_and_its_edits_are_noticed(repository):
    repository.append("mine.csv", "claim,evidence,label\nIt is wet.,It rains.,SUPPORTS\n")
    with repository.params() as values:
        values["datasets"]["mine"] = {"path": "mine.csv"}
    stages = repository.repro()
    assert (trained(stages), len(predicted(stages))) == (set(), 2)
    assert "mine" in repository.metrics()["bert"]["baseline"]

    repository.append("mine.csv", "It is dry.,It rains.,REFUTES\n")
    stages = repository.repro("evaluate")
    assert {s for s in stages if not s.startswith("predict")} == {"pairs@mine", "evaluate"}
    scores = pd.read_csv(repository.root / "reports/scores.csv")
    assert set(scores.loc[scores["score"] == "mine", "n"]) == {2}


def test_an_edited_figure_reruns_only_the_report(repository):
    repository.append("pipeline/nlibias/reporting/figures.py", "\n# An edit.\n")
    repository.environment["OMP_NUM_THREADS"] = "2"  # how a stage is run reruns nothing
    assert repository.repro() == {"report"}
