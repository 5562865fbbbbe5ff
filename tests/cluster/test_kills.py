"""Real processes: local workers, and what a signal to each part of a run leaves behind."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from waiting import wait_until

pytestmark = pytest.mark.slow

# Like training, it runs until SIGTERM, takes a while to save, and finishes when it is resumed.
TRAIN = """
import os, signal, sys, time
from pathlib import Path

def append(name, text):
    with open(name, "a") as file:
        file.write(text)

def save(*_):
    time.sleep(float(sys.argv[1]))
    append("out/train", "late ")
    append("ran", "saved\\n")
    Path("checkpoint").touch()
    sys.exit(143)

signal.signal(signal.SIGTERM, save)
append("out/train", "weights")
if not Path("checkpoint").exists():
    Path("pid.part").write_text(str(os.getpid()))
    Path("pid.part").rename("pid")
    time.sleep(120)
"""


def start_training(toy, *arguments, seconds_to_save=0.5):
    toy.write("train.py", TRAIN)
    toy.define(
        download={"cmd": "sleep 0.2; echo data > out/download", "outs": ["out/download"]},
        pairs={"cmd": "cp out/download out/pairs", "deps": ["out/download"], "outs": ["out/pairs"]},
        # With a second command the shell stays between the guard and Python, and dies first.
        train={
            "cmd": f"python train.py {seconds_to_save} && true",
            "deps": ["out/pairs"],
            "outs": ["out/train"],
        },
        report={"cmd": "cp out/train out/report", "deps": ["out/train"], "outs": ["out/report"]},
    )
    run = toy.start(*arguments)
    wait_until(lambda: toy.has("pid") or run.poll() is not None)
    assert run.poll() is None, run.stdout.read()
    return run, psutil.Process(int(toy.read("pid")))


def finish(run, code=0):
    output, _ = run.communicate(timeout=120)
    assert run.returncode == code, output
    assert "Traceback" not in output
    return output


def assert_resumed(toy):
    """Nothing finished ran twice, and the second try began only after the first had ended."""
    assert toy.ran() == ["download", "pairs", "train", "saved", "train", "report"]
    assert toy.read("out/report") == "weights"
    assert toy.status() == {}


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_local_workers_run_at_once_each_with_its_gpu_and_only_on_loopback(toy, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    command = (
        'echo "$CUDA_VISIBLE_DEVICES $OMP_NUM_THREADS $MALLOC_TRIM_THRESHOLD_" > out/${item}; '
        "until test -e go; do sleep 0.1; done"
    )
    toy.define(wait={"foreach": ["a", "b"], "do": {"cmd": command, "outs": ["out/${item}"]}})
    run = toy.start()
    wait_until(lambda: toy.has("out/a") and toy.has("out/b"))
    coordinator = psutil.Process(run.pid)
    addresses = set()
    for process in (coordinator, *coordinator.children()):
        with suppress(psutil.NoSuchProcess):  # a short-lived child may have ended
            addresses |= {connection.laddr.ip for connection in process.net_connections()}
    assert addresses == {"127.0.0.1"}
    toy.write("go", "")
    finish(run)
    assert {toy.read("out/a"), toy.read("out/b")} == {"4 3 \n", "6 3 \n"}


def test_a_killed_workers_stage_is_retried(toy):
    run, training = start_training(toy, "--workers", "2", seconds_to_save=2)
    next(parent for parent in training.parents() if parent.ppid() == run.pid).kill()
    assert "lost     train" in finish(run)
    assert_resumed(toy)


def test_a_killed_coordinator_loses_nothing_and_leaves_nothing_running(toy):
    run, _ = start_training(toy, "--workers", "1", seconds_to_save=6)
    family = psutil.Process(run.pid).children(recursive=True)
    run.kill()
    finish(toy.start("--workers", "1"))
    assert_resumed(toy)
    wait_until(lambda: all(is_gone(process) for process in family))


@pytest.mark.parametrize(
    ("send", "number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)]
)
def test_an_interrupted_run_saves_records_and_fails(toy, send, number):
    run, training = start_training(toy, "--workers", "1")
    send(run.pid, number)
    run.wait(timeout=120)
    assert is_gone(training)
    assert "2 ran, 2 left for the next run" in finish(run, code=3)
    assert toy.has("checkpoint")
    assert set(toy.status()) == {"train", "report"}


def test_a_clusters_stage_stops_when_its_coordinator_is_killed(toy):
    serve = (
        "from distributed import LocalCluster\n"
        "with LocalCluster(n_workers=1, processes=False, protocol='tcp', host='127.0.0.1',\n"
        "        dashboard_address='127.0.0.1:0', scheduler_kwargs={'dashboard': False}) as c:\n"
        "    print(c.scheduler_address, flush=True)\n"
        "    __import__('sys').stdin.read()\n"
    )
    with subprocess.Popen(
        [sys.executable, "-c", serve],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as cluster:
        address = cluster.stdout.readline().strip()
        run, _ = start_training(toy, "--scheduler", address)
        run.kill()
        wait_until(lambda: toy.has("checkpoint"))
        finish(toy.start("--scheduler", address))
    assert_resumed(toy)
