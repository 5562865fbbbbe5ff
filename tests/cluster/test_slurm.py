"""The batch script's signal handling, with stand-ins for `scontrol` and `nlibias`."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "slurm.sbatch"
PROGRAMS = {
    "scontrol": 'echo "scontrol $*"',
    "nlibias": """
        trap 'sleep 0.3; echo saved; exit 3' TERM
        [ "$2" = broken ] && exit 2
        sleep 0.2
        echo "nlibias $*"
        for _ in $(seq 600); do sleep 0.1; done
    """,
}


@pytest.fixture
def submit(tmp_path):
    for name, body in PROGRAMS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SLURM_JOB_ID": "42"}
    return lambda target: subprocess.Popen(
        ["bash", SCRIPT, target], env=env, stdout=subprocess.PIPE, text=True
    )


def test_the_time_warning_requeues_once_the_run_has_saved(submit):
    with submit("train") as job:
        assert job.stdout.readline() == "nlibias run train\n"
        job.send_signal(signal.SIGUSR1)
        first, *_, last = job.stdout.read().splitlines()
    assert (first, last, job.returncode) == ("saved", "scontrol requeue 42", 0)


def test_a_cancelled_job_saves_and_is_not_requeued(submit):
    with submit("train") as job:
        job.stdout.readline()
        job.terminate()
        assert job.stdout.read() == "saved\n"
    assert job.returncode == 3


def test_a_failed_run_is_not_requeued(submit):
    with submit("broken") as job:
        assert job.stdout.read() == ""
    assert job.returncode == 2
