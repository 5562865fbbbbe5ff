"""Hand stale stages to idle workers as their parents finish, and record what comes back."""

import os
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import networkx as nx
from distributed import Client, Future, KilledWorker
from dvc.exceptions import DvcException
from dvc.lock import LockError
from dvc.stage import Stage
from dvc.stage.run import _enforce_cmd_list, _make_cmd, get_executable

from nlibias.runtime import warm_start
from nlibias.runtime.errors import BAD_INPUT, FAILURE, RunError
from nlibias.study.cluster import dvc_steps, guard
from nlibias.study.cluster.early_rows import add_early_rows
from nlibias.study.cluster.graph import command_of, error_text, remaining_path
from nlibias.study.cluster.job import Job, execute
from nlibias.study.cluster.progress import Progress

TRIES = 3
POLL_SECONDS = 0.5
_COSTLY = ("download", "pretrained", "forgettables", "weak", "helper", "train", "predict")


@dataclass(frozen=True)
class Attempt:
    future: Future
    worker: str
    started: float


class Coordinator:
    """A stage moves from `_waiting` to `_ready` and, if it is stale, to `_queued` and `_running`.

    `connect` is first called when a stage needs a worker, and gives the same client each time.
    With `trust`, a stale download, model or prediction is recorded as it is, if it has finished.
    """

    def __init__(
        self, graph: nx.DiGraph, connect: Callable[[], Client], trust: bool = False
    ) -> None:
        self._trust = trust
        self._graph = graph
        self._connect = connect
        self._priority = remaining_path(graph)
        self._locks = dvc_steps.LockFiles(graph)
        self._progress = Progress(graph)
        self._done: set[Stage] = set()
        self._waiting = {stage for stage, count in graph.in_degree if count}
        self._ready = deque(stage for stage in graph if stage not in self._waiting)
        self._queued: list[Stage] = []
        self._running: dict[Stage, Attempt] = {}
        self._tries: Counter[Stage] = Counter()
        self._exit_codes: set[int] = set()
        self._interrupted = False
        self._wake = threading.Event()

    def run(self) -> int:
        """Bring every stage up to date, and return the exit code for the whole run."""
        with ExitStack() as afterwards:
            for number in (signal.SIGINT, signal.SIGTERM):
                afterwards.callback(signal.signal, number, signal.signal(number, self._interrupt))
            afterwards.callback(self._wind_down)
            while not self._interrupted and (self._ready or self._queued or self._running):
                self._step()
        self._progress.summarise()
        if self._interrupted:
            return FAILURE
        return max(self._exit_codes, default=0)

    def _step(self) -> None:
        self._wake.clear()
        self._collect()
        while self._ready and not self._interrupted:
            self._check(self._ready.popleft())
        if self._queued or self._running:
            self._dispatch()
        self._locks.write_if_due()
        if not self._ready and (self._queued or self._running):
            self._wake.wait(POLL_SECONDS)

    def _check(self, stage: Stage) -> None:
        with self._failing_alone(stage):
            if not guard.is_held(_lease(stage)) and not stage.changed():
                self._release(stage, "up to date")
            elif self._trust and command_of(stage)[0] in _COSTLY and dvc_steps.has_finished(stage):
                dvc_steps.record(stage)
                self._locks.add(stage)
                self._release(stage, "trusted")
            elif stage.cmd and not stage.frozen:
                self._queued.append(stage)
            else:
                stage.run()  # DVC runs no command here: it records the outputs as they are.
                self._locks.add(stage)
                self._release(stage, "recorded")

    def _dispatch(self) -> None:
        """Give each idle worker one stage. Dask's own queue would start stages unprepared."""
        workers = self._live_workers()
        for stage, attempt in list(self._running.items()):
            if attempt.worker not in workers and not attempt.future.done():
                self._running.pop(stage).future.cancel()
                self._retry(stage)
        if not workers:
            self._progress.note_once("Waiting for a worker to join.")
        busy = {attempt.worker for attempt in self._running.values()}
        idle = [worker for worker in workers if worker not in busy]
        for stage in sorted(self._queued, key=lambda stage: -self._priority[stage]):
            # The children of a stage that was just restored may be more urgent than the rest.
            if not idle or self._ready or self._interrupted:
                break
            if guard.is_held(_lease(stage)):
                self._progress.note_once(
                    f"Waiting for an earlier process of {stage.addressing} to end."
                )
                continue
            self._queued.remove(stage)
            with self._failing_alone(stage):
                if not self._tries[stage] and dvc_steps.restore(stage):
                    dvc_steps.save(stage)
                    self._locks.add(stage)
                    self._release(stage, "restored")
                    self._wake.set()
                else:
                    self._start(stage, idle.pop())

    def _live_workers(self) -> list[str]:
        client = self._connect()
        try:
            if client.status == "running":
                return list(client.nthreads())
        except OSError:
            pass
        raise RunError("Lost the Dask scheduler. Finished stages are recorded; run again to go on.")

    def _start(self, stage: Stage, worker: str) -> None:
        dvc_steps.prepare(stage)
        job = Job(
            commands=[_make_cmd(get_executable(), line) for line in _enforce_cmd_list(stage.cmd)],
            folder=Path(stage.wdir),
            variables={
                "DVC_ROOT": os.environ.get("DVC_ROOT", stage.repo.root_dir),
                "DVC_STAGE": stage.addressing,
                warm_start.SWITCH: "0",  # a stage's guard leaves none of its processes behind
            },
            log=_log(stage),
            lease=_lease(stage),
        )
        for path in (job.log, job.lease):
            path.parent.mkdir(exist_ok=True)
            path.unlink(missing_ok=True)
        self._progress.forget(job.log)
        future = self._connect().submit(execute, job, workers=[worker], pure=False)
        future.add_done_callback(lambda _: self._wake.set())
        self._tries[stage] += 1
        self._running[stage] = Attempt(future, worker, time.monotonic())
        self._progress.event("started", stage.addressing)

    def _collect(self) -> None:
        for stage, attempt in list(self._running.items()):
            is_done = attempt.future.done()  # asked first, so that its last lines are read
            self._progress.pass_on_warnings(_log(stage))
            if is_done:
                del self._running[stage]
                with self._failing_alone(stage):
                    self._finish(stage, _exit_code(attempt), time.monotonic() - attempt.started)

    def _finish(self, stage: Stage, code: int | None, seconds: float) -> None:
        if code is None:
            self._retry(stage)
        elif code:
            cause = f"exit code {code}" if code > 0 else f"killed by signal {-code}"
            self._fail(stage, cause, BAD_INPUT if code == BAD_INPUT else FAILURE)
        else:
            in_run_cache = dvc_steps.save(stage)
            self._locks.add(stage, seconds_at_risk=0 if in_run_cache else seconds)
            self._release(stage, "ran", f"{seconds:.0f} s")

    def _retry(self, stage: Stage) -> None:
        if self._tries[stage] >= TRIES:
            self._fail(stage, f"its worker was lost {TRIES} times")
        else:
            self._progress.event("lost", stage.addressing, "its worker went away; queued again")
            self._queued.append(stage)

    def _release(self, stage: Stage, outcome: str, detail: str = "") -> None:
        dvc_steps.drop_scratch_files()
        self._done.add(stage)
        if command_of(stage)[0] == "plan":
            self._waiting.update(add_early_rows(self._graph))
            self._priority = remaining_path(self._graph)
        self._progress.settle(outcome, stage.addressing, detail)
        for child in self._graph[stage]:
            if child in self._waiting and self._done.issuperset(self._graph.pred[child]):
                self._waiting.remove(child)
                self._ready.append(child)

    def _fail(self, stage: Stage, cause: str, exit_code: int = FAILURE) -> None:
        self._exit_codes.add(exit_code)
        blocked = nx.descendants(self._graph, stage) & self._waiting
        self._waiting -= blocked
        log = _log(stage) if self._tries[stage] else None
        self._progress.fail(stage.addressing, cause, log, len(blocked))

    def _wind_down(self) -> None:
        """Record what has finished, stop the rest, and wait until their processes have ended."""
        try:
            self._collect()
            for stage, attempt in self._running.items():
                self._progress.event("stopping", stage.addressing)
                attempt.future.cancel()
        finally:
            self._locks.write()
        deadline = time.monotonic() + 2 * guard.GRACE_SECONDS
        for stage in self._running:
            while guard.is_held(_lease(stage)) and time.monotonic() < deadline:
                time.sleep(guard.POLL_SECONDS)

    @contextmanager
    def _failing_alone(self, stage: Stage) -> Iterator[None]:
        try:
            yield
        except LockError:
            raise  # Another DVC command is at work, which is no fault of this stage.
        except (DvcException, RunError, OSError) as error:
            self._fail(stage, error_text(error))

    def _interrupt(self, *_: object) -> None:
        """Only note SIGTERM or Ctrl-C for the loop, so that neither cuts a record short."""
        self._interrupted = True


def _exit_code(attempt: Attempt) -> int | None:
    if attempt.future.cancelled():
        return None
    try:
        return attempt.future.result(timeout=guard.GRACE_SECONDS)
    except (KilledWorker, TimeoutError):
        return None
    except Exception as error:
        raise RunError(
            f"the worker at {attempt.worker} could not start it ({error_text(error)}). "
            "Workers need nlibias installed, and this repository at the same path."
        ) from None


def _file_name(stage: Stage) -> str:
    """Return the stage's name, wherever the run began, with characters such as / escaped."""
    folder = Path(stage.path_in_repo).parent
    return quote((folder / getattr(stage, "name", "")).as_posix(), safe="@")


def _log(stage: Stage) -> Path:
    return Path(stage.repo.root_dir, ".logs", f"{_file_name(stage)}.log")


def _lease(stage: Stage) -> Path:
    return Path(stage.repo.tmp_dir, "running", f"{_file_name(stage)}.lease")
