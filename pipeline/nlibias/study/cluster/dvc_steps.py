"""What DVC does before and after a stage's command, split so that the command can run elsewhere.

These follow `dvc.stage.Stage.run`, which also reloads the index and rewrites dvc.lock each time.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

from dvc.dependency import param
from dvc.stage import PipelineStage, Stage
from dvc.stage.cache import RunCacheNotFoundError, _can_hash
from dvc.stage.serialize import to_lockfile
from dvc.utils.serialize import dumps_yaml, parse_yaml_for_update
from fsspec.implementations.memory import MemoryFileSystem

from nlibias.runtime.errors import RunError
from nlibias.runtime.files import write_text

BATCH_SECONDS = 10
# A large dvc.lock takes seconds to write. The pause between writes is this many times as long.
PAUSE_PER_WRITE = 20


def restore(stage: Stage) -> bool:
    """Put back the outputs of an earlier run with the same inputs, if the run cache has one.

    Call it once at most, and before `prepare`: once the new hashes of the dependencies are in
    the stage, DVC takes its old outputs for their result.
    """
    for dep in stage.deps:
        if dep.fs_path and not dep.exists:
            raise dep.DoesNotExistError(dep)
    stage.remove_outs()
    try:
        stage.repo.stage_cache.restore(stage)
    except RunCacheNotFoundError:
        return False
    return True


def prepare(stage: Stage) -> None:
    """Clear the outputs, and hash the dependencies and params that the command will read."""
    stage.remove_outs()
    stage.save_deps()


def save(stage: Stage) -> bool:
    """Hash and cache the outputs. Return whether the run cache now remembers the stage."""
    changed = [str(dep) for dep in stage.deps if dep.changed()]
    if changed:
        raise RunError(
            f"{', '.join(changed)} changed while the stage ran, so its result was not recorded. "
            "Run it again."
        )
    stage.save_outs()
    stage.commit()
    if not all(out.use_cache or out.is_metric or out.is_plot for out in stage.outs):
        return False
    stage.repo.stage_cache.save(stage)
    return bool(_can_hash(stage))


def has_finished(stage: Stage) -> bool:
    """Return whether dvc.lock records outputs of the stage, and they are still as it says."""
    recorded = [out for out in stage.outs if out.hash_info]
    return bool(recorded) and not any(out.workspace_status() for out in recorded)


def record(stage: Stage) -> None:
    """Take the outputs for the result of today's dependencies, as `dvc commit --force` does."""
    for out in stage.outs:
        if not out.exists:  # Release 0.1 wrote no folder of records beside a model.
            Path(out.fs_path).mkdir(parents=True)
    stage.save_deps()
    save(stage)


class LockFiles:
    """Collects finished stages, and writes them to their dvc.lock in batches."""

    def __init__(self, order: Iterable[Stage]) -> None:
        self._order = [stage for stage in order if isinstance(stage, PipelineStage)]
        self._finished: set[Stage] = set()
        self._unwritten: set[Path] = set()
        self._originals: dict[Path, dict[str, Any]] = {}
        self._written_at = time.monotonic()
        self._write_seconds = 0.0
        self._seconds_at_risk = 0.0

    def add(self, stage: Stage, seconds_at_risk: float = 0.0) -> None:
        """`seconds_at_risk` is work that only dvc.lock can remember, not the run cache."""
        if not isinstance(stage, PipelineStage):
            stage.dump()  # Added or imported data has a small .dvc file of its own.
            return
        self._finished.add(stage)
        self._unwritten.add(_lock_of(stage))
        self._seconds_at_risk += seconds_at_risk

    def write_if_due(self) -> None:
        pause = max(BATCH_SECONDS, PAUSE_PER_WRITE * self._write_seconds)
        waited = time.monotonic() - self._written_at
        if waited > pause or self._seconds_at_risk > self._write_seconds:
            self.write()

    def write(self) -> None:
        if not self._unwritten:
            return
        start = time.monotonic()
        for path in self._unwritten:
            write_text(path, dumps_yaml(self._contents(path)))
            self._order[0].repo.scm_context.track_file(str(path))
        self._unwritten.clear()
        self._written_at = time.monotonic()
        self._write_seconds = self._written_at - start
        self._seconds_at_risk = 0.0

    def _contents(self, path: Path) -> dict[str, Any]:
        """Old entries keep their place, and new ones follow in the order of a serial run."""
        if path not in self._originals:
            text = path.read_text(encoding="utf-8") if path.exists() else ""
            self._originals[path] = parse_yaml_for_update(text, path) or {"schema": "2.0"}
        original = self._originals[path]
        entries = dict(original.get("stages", {}))
        for stage in self._order:
            if stage in self._finished and _lock_of(stage) == path:
                entries.update(to_lockfile(stage))
        return {**original, "stages": entries}


def _lock_of(stage: Stage) -> Path:
    return Path(stage.path).with_suffix(".lock")


@contextmanager
def parsing_params_once() -> Iterator[None]:
    """DVC parses a params file eight times for each stage. Parse it again only when it changes."""
    parse = param.load_path
    parsed: dict[tuple[str, bytes], Any] = {}

    def load(path: str, fs: Any) -> Any:
        key = path, fs.read_bytes(path)
        if key not in parsed:
            parsed[key] = parse(path, fs)
        return deepcopy(parsed[key])

    param.load_path = load
    try:
        yield
    finally:
        param.load_path = parse


def drop_scratch_files() -> None:
    """Each hash of a folder leaves a file in memory, and every later hash scans all of them."""
    MemoryFileSystem.store.clear()
