"""A repository that an earlier release finished, upgraded as the manual says."""

import re
import subprocess

import edits
import manual
import pytest
from costly import predicted, trained

pytestmark = pytest.mark.slow

# Each release's commit, and a folder of its source that today's lacks.
RELEASES = {
    "0.1": ("91294bd", "common"),
    "0.2": ("079510f", "reporting"),
    "0.3": ("089b1fa", "study/stages"),
}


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
    started = {name.partition("@")[0] for name in re.findall(r"started +(\S+)", output)}
    assert "evaluate" in started
    assert not trained(started) and not predicted(started)
    assert started.isdisjoint({"download", "pretrained"})
    assert "up to date" in repository.run("dvc status")
    assert "out of date" not in repository.run("nlibias report")

    after = repository.metrics()
    assert after["bert"].keys() == finished.metrics()["bert"].keys()
    for method, scores in before["bert"].items():
        now = {manual.with_real_names(key): score for key, score in after["bert"][method].items()}
        assert {manual.with_real_names(k): v for k, v in scores.items()}.items() <= now.items()
    assert "Unchanged: bert baseline" in repository.run("nlibias compare HEAD workspace")
    if release == "0.2":  # the changelog's way to the metrics that DVC used to show
        assert "toy_test" in repository.run("dvc metrics diff --targets reports/metrics.json")


def test_trust_is_not_given_to_a_model_that_is_missing_or_damaged(repository):
    edits.apply(repository.root / "pipeline/nlibias", *edits.ARITHMETIC)
    repository.run("rm models/bert/forgettables/1/model.safetensors")
    output = repository.run("nlibias run --trust tune")
    assert trained(re.findall(r"started +(\S+)", output)) == {"tune@bert-forgettables-1"}
    assert "train@bert-baseline-1" in re.findall(r"trusted +(\S+)", output)
