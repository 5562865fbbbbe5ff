"""What dvc.yaml declares, without running it."""

import subprocess
import sys
from pathlib import Path

import grimp
import pytest
from ruamel.yaml import YAML

from nlibias.profiles.render import render

ROOT = Path(__file__).parents[2]
STAGES = {
    name: stage.get("do", stage)
    for name, stage in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].items()
}


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph("nlibias", cache_dir=None)


@pytest.mark.parametrize("name", STAGES)
def test_a_few_sources_cover_all_that_a_stage_imports(imports, name):
    stage = STAGES[name]
    sources = [Path(dep) for dep in stage["deps"] if dep.startswith("pipeline/")]
    assert len(sources) <= 5
    assert all((ROOT / source).exists() for source in sources)
    module = f"nlibias.stages.{stage['cmd'].split()[2]}"
    for used in {module} | imports.find_upstream_modules(module):
        path = Path("pipeline", *used.split("."))
        assert {path.with_suffix(".py"), path, *path.parents} & set(sources), used


def test_the_paper_profile_resolves_with_readable_names(new_repository, tmp_path):
    repository = new_repository(tmp_path / "paper")
    (repository.root / "params.yaml").write_text(render("paper"))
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
        "import nlibias.stages.train, nlibias.stages.predict"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT / "pipeline", check=True)
