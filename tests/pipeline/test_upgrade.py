"""A repository that release 0.1 finished, upgraded as the manual says."""

import subprocess

import manual
import pytest

pytestmark = pytest.mark.slow

RELEASE = "91294bd"
WEIGHTS = "models/bert/forgettables/1/model.safetensors"


def test_finished_runs_survive_and_equal_those_of_todays_code(new_repository, finished, tmp_path):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=manual.ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("release 0.1 is not in this repository's history")
    (tmp_path / "release").mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path / "release", check=True)
    repository = new_repository(tmp_path / "study", f"PYTHONPATH={tmp_path}/release/pipeline")
    assert (repository.root / "pipeline/nlibias/common").is_dir()
    repository.repro()
    repository.run("git add . && git commit -m Results")
    before = repository.metrics()

    steps = manual.blocks("docs/compatibility.md", "Upgrade a repository from release 0.1")
    output = repository.run("set -e\n" + "".join(steps))
    assert "pipeline evaluate" in output
    for costly in ("train", "predict", "forgettables", "weak", "pretrained", "download"):
        assert f"pipeline {costly}" not in output
    assert "up to date" in repository.run("dvc status")
    today = finished.metrics()
    for scores in today["bert"].values():
        del scores["twins"]  # which the older params.yaml does not ask for
    assert repository.metrics() == today
    for method, scores in before["bert"].items():
        now = {manual.with_real_names(key): score for key, score in today["bert"][method].items()}
        assert scores.items() <= now.items()
    assert "Unchanged: bert baseline" in repository.run("nlibias compare HEAD workspace")
    assert (repository.root / WEIGHTS).read_bytes() == (finished.root / WEIGHTS).read_bytes()
