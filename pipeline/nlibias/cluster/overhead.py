"""Two costs inside DVC that would keep workers waiting in a run of hundreds of stages."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from dvc.dependency import param
from fsspec.implementations.memory import MemoryFileSystem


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
