"""One try at a stage's commands, as a Dask worker runs it."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from distributed import Status, get_worker

from nlibias.study.cluster import guard

POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Job:
    commands: list[list[str]]
    folder: Path
    variables: dict[str, str]
    log: Path
    lease: Path


def execute(job: Job) -> int | None:
    """Run the commands and return their exit code. None means stopped, and worth another try."""
    try:
        log = job.log.open("xb")
    except FileExistsError:
        # Dask is repeating a lost task. Only the coordinator may, after it clears the outputs.
        return None
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    with (
        log,
        subprocess.Popen(
            [sys.executable, "-P", guard.__file__, job.lease, json.dumps(job.commands)],
            cwd=job.folder,
            env={"PYTHONUNBUFFERED": "1", **os.environ, **job.variables, "PATH": path},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        ) as process,
    ):
        while process.poll() is None and _is_wanted():
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
        code, _ = process.communicate()  # Closing the guard's input tells it to stop.
    if process.returncode:
        guard.stop_session(process.pid)
    return int(code) if code else None


def _is_wanted() -> bool:
    """Dask cannot interrupt a task. It marks it when the coordinator cancels it or disconnects."""
    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    is_open = worker.status not in (Status.closing, Status.closed, Status.failed)
    return is_open and task is not None and task.state == "executing"
