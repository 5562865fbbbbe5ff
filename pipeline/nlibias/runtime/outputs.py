"""The one guard on what a command writes.

It replaces only what the same command wrote before, one run at a time, and a folder as a whole.
"""

import ctypes
import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from nlibias.runtime.errors import InputError
from nlibias.runtime.files import full_disk_named
from nlibias.runtime.records import FORMAT, NewerFormatError, read_record

IsOurs = Callable[[Path], bool]  # whether the command wrote that file
_HERE, _EXCHANGE = -100, 2  # Linux's AT_FDCWD and RENAME_EXCHANGE


def is_among(path: Path, others: Iterable[Any]) -> bool:
    paths = (Path(other) for other in others if isinstance(other, str | os.PathLike))
    return any(other.resolve() == path.resolve() for other in paths)


def begins_with(mark: str) -> IsOurs:
    """Return a test that passes a file which begins so, or which is empty."""

    def is_ours(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(len(mark.encode())) in (b"", mark.encode())

    return is_ours


def is_record(command: str, key: str, newest: int = FORMAT) -> IsOurs:
    """Return a test that passes the record of a command. One of a newer format is an error."""

    def is_ours(path: Path) -> bool:
        try:
            return bool(read_record(path, command, key, newest))
        except NewerFormatError:
            raise
        except InputError:
            return False

    return is_ours


def check_replaceable(
    path: Path, is_ours: IsOurs, what: str, option: str | None = "--out", inputs: Iterable[Any] = ()
) -> None:
    """Refuse a path at which anything lies but an earlier output, which `what` describes."""
    if not path.exists():
        return
    lost = "would be lost. " + (f"Choose another {option}." if option else "Move it away.")
    if is_among(path, inputs):
        raise InputError(f"{path} is an input of this run, and {lost}")
    if not path.is_file() or not is_ours(path):
        raise InputError(f"{path} is not {what}, and {lost}")


def check_writable(folder: Path, option: str | None = "--out") -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        remedy = f" Choose another {option}." if option else ""
        raise InputError(f"{nearest} is not a folder that can be written.{remedy}")


def can_be_swapped(folder: Path) -> bool:
    """Return whether another folder can take the place of this one, which is resolved."""
    is_fixed = Path.cwd().is_relative_to(folder) or os.path.ismount(folder)
    return not is_fixed and (not folder.exists() or os.access(folder.parent, os.W_OK))


@dataclass(frozen=True)
class Claim:
    """The right to write one file or folder. `work` is a hidden folder on the same disk."""

    path: Path
    work: Path

    @contextmanager
    def new_folder(self, owned: Collection[str]) -> Iterator[Path]:
        """Yield a folder to fill, whose files then take the place of those that are `owned`.

        Those are the paths within the folder that the earlier run wrote. Any other file stays.
        """
        shutil.rmtree(new := self.work / "new", ignore_errors=True)
        new.mkdir()
        try:
            with full_disk_named(self.path):
                yield new
            for name in files_in(new):
                with suppress(FileNotFoundError):
                    shutil.copymode(self.path / name, new / name)
            if self.work.parent != self.path and all(f in owned for f in files_in(self.path)):
                self._swap(new)
            else:
                # A record leaves first and arrives last, so it never stands beside other files.
                new.rename(self.work / "ready")
                for name in sorted(owned, key=_is_record, reverse=True):
                    (self.path / name).unlink(missing_ok=True)
        finally:
            self.recover()

    def _swap(self, new: Path) -> None:
        if self.path.exists():
            shutil.copymode(self.path, new)
            if _exchange(new, self.path):
                return
            self.path.rename(self.work / "earlier")
        new.rename(self.path)

    def recover(self) -> None:
        """Finish or undo a delivery, also one that was killed half-way."""
        ready, earlier = self.work / "ready", self.work / "earlier"
        if earlier.is_dir() and not self.path.exists():
            earlier.rename(self.path)
        for name in sorted(files_in(ready), key=_is_record):
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(ready / name, self.path / name)
        for folder in (self.work / "new", ready, earlier):
            shutil.rmtree(folder, ignore_errors=True)


def files_in(folder: Path) -> Iterator[str]:
    """Yield the path of each file within a folder, at any depth."""
    return (path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def _is_record(name: str) -> bool:
    return name.endswith(".json")


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, and return whether this system and disk could."""
    rename = sys.platform == "linux" and getattr(ctypes.CDLL(None), "renameat2", None)
    return bool(rename and not rename(_HERE, bytes(first), _HERE, bytes(second), _EXCHANGE))


@contextmanager
def claimed(
    given: Path, option: str | None = "--out", *, is_folder: bool = False
) -> Iterator[Claim]:
    """Lock a file or folder for the length of a run. A second run is refused at once.

    `option` is the one with which a user can choose another place, if there is one.
    """
    from filelock import FileLock, Timeout  # slow to import

    path = given.resolve()
    check_writable(given if is_folder else given.parent, option)
    is_within = is_folder and not can_be_swapped(path)
    work = path / ".nlibias" if is_within else path.with_name(f".{path.name}.nlibias")
    made = [work, *takewhile(lambda parent: not parent.exists(), work.parents)]
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        other = f", or choose another {option}" if option else ""
        raise InputError(f"Another run is writing {given}. Wait until it ends{other}.") from None
    try:
        (claim := Claim(path, work)).recover()
        yield claim
    finally:
        with suppress(OSError):
            (work / "lock").unlink()
        lock.release()
        with suppress(OSError):  # a folder that is not empty stays
            for folder in made:
                folder.rmdir()
