"""After a kill, a rerun finishes with the results of an unbroken serial run."""

import shutil
import subprocess

import edits
import psutil
import pytest
from waiting import wait_until

pytestmark = pytest.mark.slow

WEIGHTS = "models/bert/baseline/1/model.safetensors"

# Python loads this into every process of a run. The baseline's freezes itself once, with its first
# checkpoint in place and its second not yet, so the kill lands there however busy the machine is.
FREEZE = """
import os, signal, sys
from pathlib import Path

def freeze(event, arguments):
    if event == "os.rename" and "bert-baseline-1" in str(arguments[1]):
        frozen = Path(__file__).with_name("frozen")
        if os.path.exists(arguments[1]) and not frozen.is_symlink():
            frozen.symlink_to(str(os.getpid()))
            signal.raise_signal(signal.SIGSTOP)

if sys.orig_argv[1:3] == ["pipeline", "train"]:
    sys.addaudithook(freeze)
"""


def start_and_freeze(command, repository, hooks):
    """The run, and its frozen training process."""
    hooks.mkdir()
    (hooks / "sitecustomize.py").write_text(FREEZE)
    settings = {"NLIBIAS_CHECKPOINT_SECONDS": "0", "PYTHONPATH": str(hooks)}
    process = subprocess.Popen(
        command.split(),
        cwd=repository.root,
        env=repository.environment | settings,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    frozen = hooks / "frozen"
    wait_until(lambda: frozen.is_symlink() or process.poll() is not None, 600)
    assert frozen.is_symlink(), "the run ended before it wrote two checkpoints"
    training = psutil.Process(int(frozen.readlink().name))
    wait_until(lambda: training.status() == psutil.STATUS_STOPPED)
    return process, training


@pytest.mark.parametrize(
    ("victim", "command"),
    [
        ("training", "dvc repro"),
        ("worker", "nlibias run --workers 2"),
        ("coordinator", "nlibias run --workers 2"),
    ],
)
def test_a_rerun_finishes_what_a_kill_broke_off(repository, finished, victim, command, tmp_path):
    reports = ("reports/runs/bert", "reports/tables", "data/evaluation")
    for made in ("models", "data/predictions", *reports, ".dvc/cache"):
        shutil.rmtree(repository.root / made)
    repository.run("dvc commit --force subsets --with-deps")

    process, training = start_and_freeze(command, repository, tmp_path / "hooks")
    worker = next((p for p in training.parents() if "spawn_main" in " ".join(p.cmdline())), None)
    {"training": training, "worker": worker, "coordinator": process}[victim].kill()
    if victim != "training":
        training.resume()
    assert (process.wait(timeout=900) == 0) == (victim == "worker")  # a lost worker is replaced

    if victim == "training":  # none of these may cost the checkpoint
        for edit in edits.HARMLESS.values():
            edits.apply(repository.root / "pipeline/nlibias", *edit)
    output = repository.run(command)
    if victim == "training":
        assert "bert-baseline-1: resuming after step" in output
    assert "up to date" in repository.run("dvc status")
    assert (repository.root / WEIGHTS).read_bytes() == (finished.root / WEIGHTS).read_bytes()
    assert repository.metrics() == finished.metrics()
    assert not list(repository.root.glob(".checkpoints/*"))
