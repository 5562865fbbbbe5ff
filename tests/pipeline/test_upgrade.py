"""A repository that an earlier release finished, upgraded as the manual says."""

import subprocess

import manual
import pytest

pytestmark = pytest.mark.slow

# Each release's commit, and a folder of its source that today's lacks.
RELEASES = {"0.1": ("91294bd", "common"), "0.2": ("079510f", "reporting")}


@pytest.mark.parametrize("release", RELEASES)
def test_finished_runs_survive_without_training(new_repository, finished, tmp_path, release):
    commit, folder = RELEASES[release]
    archive = subprocess.run(["git", "archive", commit], cwd=manual.ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"release {release} is not in this repository's history")
    (tmp_path / "release").mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path / "release", check=True)
    repository = new_repository(tmp_path / "study", f"PYTHONPATH={tmp_path}/release/pipeline")
    assert (repository.root / "pipeline/nlibias" / folder).is_dir()
    repository.repro()
    repository.run("git add . && git commit -m Results")
    before = repository.metrics()

    steps = manual.blocks("CHANGELOG.md", "Upgrade a repository")
    output = repository.run("set -e\n" + "".join(steps))
    assert "pipeline evaluate" in output
    for costly in ("train", "predict", "forgettables", "weak", "helper", "pretrained", "download"):
        assert f"pipeline {costly}" not in output
    assert "up to date" in repository.run("dvc status")
    assert "out of date" not in repository.run("nlibias report")

    after = repository.metrics()
    assert after["bert"].keys() == finished.metrics()["bert"].keys()
    for method, scores in before["bert"].items():
        now = {manual.with_real_names(key): score for key, score in after["bert"][method].items()}
        assert scores.items() <= now.items()
    assert "Unchanged: bert baseline" in repository.run("nlibias compare HEAD workspace")
    if release == "0.2":  # the changelog's way to the metrics that DVC used to show
        assert "toy_test" in repository.run("dvc metrics diff --targets reports/metrics.json")
