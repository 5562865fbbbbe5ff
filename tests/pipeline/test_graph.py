"""What dvc.yaml declares, without running it."""

import re
import subprocess
import sys
from pathlib import Path

import networkx
import pytest
from ruamel.yaml import YAML

from nlibias.study.profiles.params_text import profile_text

ROOT = Path(__file__).parents[2]
STAGES = {
    name: stage.get("do", stage)
    for name, stage in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].items()
}


@pytest.mark.parametrize("name", sorted(set(STAGES) - {"plan"}))
def test_a_stage_is_described_and_depends_on_one_plan_and_on_no_source(name):
    stage = STAGES[name]
    [plan] = [dep for dep in stage["deps"] if dep.startswith("data/plans")]
    assert re.match(rf"data/plans/{stage['cmd'].split()[2]}[./]", plan)
    assert stage["desc"] and "params" not in stage
    assert not [dep for dep in stage["deps"] if dep.startswith("pipeline")]


def test_each_stage_stands_under_the_step_that_its_module_names():
    _, *sections = re.split(r"(?m)^  # ---- (?=\d)", (ROOT / "dvc.yaml").read_text())
    assert [section[0] for section in sections] == list("1234567")
    for section in sections:
        for module in re.findall(r"cmd: python pipeline (\w+)", section):
            source = (ROOT / f"pipeline/stages/{module}.py").read_text()
            assert source.startswith(f'"""Step {section[0]}. ')


def test_the_paper_profile_resolves_with_readable_names(new_repository, tmp_path):
    repository = new_repository(tmp_path / "paper")
    (repository.root / "params.yaml").write_text(profile_text("paper"))
    dag = repository.run("dvc dag --dot")
    for before, after in [
        ("download@glove", "vectors@bilstm"),
        ("train@roberta-baseline-3", "tune@roberta-minus_random-3"),
        ("train@bert-poe-1", "predict@bert-poe-1"),
        ("lstm@bilstm2-baseline-5", "hex@bilstm2-hex-5"),
        ("predict_augment@bert-origin_wob_50000-1", "evaluate"),
    ]:
        assert f'"{before}" -> "{after}"' in dag


def test_training_and_prediction_need_neither_dvc_nor_datasets():
    code = (
        "import sys; sys.modules.update(dvc=None, datasets=None, distributed=None, seaborn=None);"
        "import stages.train, stages.predict"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT / "pipeline", check=True)


def test_no_shell_is_given_a_users_name_before_it_is_checked(new_repository, tmp_path):
    repository = new_repository(tmp_path / "study")
    (repository.root / "own.csv").write_text("premise,hypothesis,label\na,b,neutral\n")
    with repository.params() as values:
        values["datasets"] = {"a;touch X": {"path": "own.csv"}} | dict(values["datasets"])
    assert "a;touch X" in repository.run("dvc repro pairs", succeeds=False)
    assert not (repository.root / "X").exists()

    (repository.root / "params.yaml").write_text(profile_text("paper"))
    edges = re.findall(r'"(.+)" -> "(.+)"', repository.run("dvc dag --dot"))
    graph = networkx.DiGraph(edges)
    named = {stage for stage in graph if "@" in stage} | {"forgettables", "weak"}
    assert named <= networkx.descendants(graph, "plan")
