"""A stage that runs in a fork behaves as one that was started afresh."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from nlibias.runtime import warm_start

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or any(map(os.path.exists, warm_start._GPU_DRIVERS)),
    reason="stages start warm only on Linux without a GPU",
)

STAGE = """
import os, signal, sys, time
from nlibias.runtime import warm_start
from nlibias.runtime.errors import exit_on_error

def stage(arguments):
    import library
    library.calls += 1
    if arguments == ["wait"]:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
        print(os.getpid(), flush=True)
        time.sleep(60)
    if arguments == ["die"]:
        os.kill(os.getpid(), signal.SIGKILL)
    print(library.importer, library.calls, input(), *arguments)
    print("a warning", file=sys.stderr)
    sys.exit(2)

with exit_on_error():
    warm_start.hand_over(stage, sys.argv[1:], [] if "light" in sys.argv else ["library", "missing"])
stage(sys.argv[1:])
"""


@pytest.fixture
def start(tmp_path):
    """This process stands for DVC."""
    (tmp_path / "stage.py").write_text(STAGE)
    (tmp_path / "library.py").write_text("import os\nimporter, calls = os.getpid(), 0")

    def started(*arguments, **variables):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = os.environ | {"DVC_STAGE": str(arguments), "NLIBIAS_WARM_START": "1"}
        environment |= variables
        command = [sys.executable, "stage.py", *arguments]
        return subprocess.Popen(command, cwd=tmp_path, env=environment, text=True, **pipes)

    yield started
    for process in psutil.process_iter(["cwd"]):
        if process.info["cwd"] == str(tmp_path):
            process.kill()


def has_ended(number):
    try:
        process = psutil.Process(number)
        for _ in range(600):
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            psutil.wait_procs([process], timeout=0.05)
    except psutil.NoSuchProcess:
        return True
    return False


def test_stages_share_an_import_and_nothing_else(start):
    importers = []
    for word, variables in [
        ("a", {}),
        ("b", {}),
        ("c", {"X": "1"}),
        ("d", {warm_start.SWITCH: "0"}),
    ]:
        stage = start(word, "é", **variables)
        output, errors = stage.communicate("typed\n", timeout=60)
        importer, *rest = output.split()
        assert (rest, errors, stage.returncode) == (["1", "typed", word, "é"], "a warning\n", 2)
        importers.append(int(importer))
    assert importers[0] == importers[1] != importers[2]
    assert importers[3] == stage.pid


def test_a_light_stage_uses_the_process_but_starts_none(start):
    stages, importers = [], []
    for word in ("light", "heavy", "light"):
        stages.append(start(word))
        importers.append(int(stages[-1].communicate("typed\n", timeout=60)[0].split()[0]))
    assert stages[0].pid == importers[0] != importers[1] == importers[2]


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGTERM, 7), (signal.SIGINT, 130), (signal.SIGKILL, -9)]
)
def test_a_signal_to_the_command_reaches_the_fork(start, number, code):
    stage = start("wait")
    fork = int(stage.stdout.readline())
    stage.send_signal(number)
    assert stage.communicate(timeout=30) == ("", "")
    assert stage.returncode == code
    assert has_ended(fork)


def test_a_killed_fork_is_a_killed_command_and_the_next_one_runs(start):
    assert start("die").wait(60) == -signal.SIGKILL
    assert "typed" in start().communicate("typed\n", timeout=60)[0]


def test_a_fork_does_not_outlive_its_parent_and_the_next_stage_starts_another(start):
    stage = start("wait")
    fork = psutil.Process(int(stage.stdout.readline()))
    fork.parent().kill()
    assert "was stopped. Run again" in stage.communicate(timeout=30)[1]
    assert stage.returncode == 3
    assert has_ended(fork.pid)
    assert "typed" in start().communicate("typed\n", timeout=60)[0]


def test_nothing_outlives_dvc(start, tmp_path):
    script = f"echo typed | DVC_STAGE=s {sys.executable} stage.py; true"
    output = subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True, timeout=60)
    assert has_ended(int(output.split()[0]))
