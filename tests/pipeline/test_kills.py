"""After a kill, a rerun finishes with the results of an unbroken serial run."""

import shutil
import subprocess
import time

import psutil
import pytest

pytestmark = pytest.mark.slow

WEIGHTS = "models/bert/baseline/1/model.safetensors"


def training_process(process, repository):
    """The baseline's process, frozen once it has written a checkpoint."""
    while not list(repository.root.glob(".checkpoints/bert-baseline-1/*.pt")):
        assert process.poll() is None, "the run ended before it wrote a checkpoint"
        time.sleep(0.005)
    children = psutil.Process(process.pid).children(recursive=True)
    (training,) = (child for child in children if child.cmdline()[1:3] == ["pipeline", "train"])
    training.suspend()
    return training


@pytest.mark.parametrize(
    ("victim", "command"),
    [
        ("training", "dvc repro"),
        ("worker", "nlibias run --workers 2"),
        ("coordinator", "nlibias run --workers 2"),
    ],
)
def test_a_rerun_finishes_what_a_kill_broke_off(repository, finished, victim, command):
    for made in ("models", "data/predictions", "reports", ".dvc/cache"):
        shutil.rmtree(repository.root / made)
    repository.run("dvc commit --force subsets --with-deps")
    environment = repository.environment | {"NLIBIAS_CHECKPOINT_SECONDS": "0"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command.split(), cwd=repository.root, env=environment, **quiet)

    training = training_process(process, repository)
    worker = next((p for p in training.parents() if "spawn_main" in " ".join(p.cmdline())), None)
    {"training": training, "worker": worker, "coordinator": process}[victim].kill()
    if victim != "training":
        training.resume()
    assert (process.wait(timeout=900) == 0) == (victim == "worker")  # a lost worker is replaced

    output = repository.run(command)
    if victim == "training":
        assert "bert-baseline-1: resuming after step" in output
    assert "up to date" in repository.run("dvc status")
    assert (repository.root / WEIGHTS).read_bytes() == (finished.root / WEIGHTS).read_bytes()
    assert repository.metrics() == finished.metrics()
    assert not list(repository.root.glob(".checkpoints/*"))
