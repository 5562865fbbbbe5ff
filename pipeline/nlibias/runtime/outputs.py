"""The one guard on what a command writes.

It replaces only what the same command wrote before, one run at a time, and all files at once.
"""

import errno
import os
import shutil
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
# How a disk says that it has no locks. The last is Linux's ENOTSUPP, for which Python has no name.
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, 524)
_DELIVERY = ".nlibias-delivery"  # a folder within the one whose files are being replaced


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
class OutputLock:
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
            if self.path.exists():
                _begin_delivery(self.path, new, owned)
            else:
                new.rename(self.path)
        finally:
            self.recover()

    def recover(self) -> None:
        """Finish or undo a delivery, also one that was killed half-way."""
        _end_delivery(self.path)
        shutil.rmtree(self.work / "new", ignore_errors=True)


def _begin_delivery(folder: Path, new: Path, owned: Collection[str]) -> None:
    """Make a folder show the new files in place of the old, all in one step.

    Each name becomes a link through `current`, which leads first to the old files and then to the
    new. The folder itself never moves, so whatever else it holds is not touched.
    """
    delivery, new_names = folder / _DELIVERY, set(files_in(new))
    delivery.mkdir()
    shutil.move(new, delivery / "new")  # a bind mount cannot be renamed into
    names = sorted({*owned, *new_names})
    try:
        (delivery / "next").symlink_to("new")
        for name in names:
            if (folder / name).exists():
                _with_parent(delivery / "old" / name).hardlink_to((folder / name).resolve())
    except OSError:  # On a disk without links, the new files can only arrive one by one.
        for name in set(owned) - new_names:
            _with_parent(delivery / "to-remove" / name).touch()
        (delivery / "new").rename(delivery / "current")
        return
    (delivery / "current").symlink_to("old")
    for name in names:
        (delivery / "link").symlink_to(_link_through_current(folder, name))
        (delivery / "link").replace(_with_parent(folder / name))
    (delivery / "next").replace(delivery / "current")


def _end_delivery(folder: Path) -> None:
    """Put the files that `current` leads to, be they the old or the new, in place of the links."""
    delivery = folder / _DELIVERY
    current = delivery / "current"
    if current.resolve().parent != delivery:  # a link that leads elsewhere is none of ours
        return
    if current.is_dir() and not current.is_symlink():  # without links, the record arrives last
        for name in files_in(delivery / "to-remove"):
            (folder / name).unlink(missing_ok=True)
        for name in sorted(files_in(current), key=lambda name: name.endswith(".json")):
            (current / name).replace(_with_parent(folder / name))
    for name in {*files_in(delivery / "old"), *files_in(delivery / "new")}:
        path = folder / name
        if not path.is_symlink() or path.readlink() != _link_through_current(folder, name):
            continue
        if path.exists():
            (current / name).replace(path)
        else:
            path.unlink()
            with suppress(OSError):  # a folder that is not empty stays
                os.removedirs(path.parent)
    shutil.rmtree(delivery, ignore_errors=True)


def _link_through_current(folder: Path, name: str) -> Path:
    target = folder / _DELIVERY / "current" / name
    return Path(os.path.relpath(target, (folder / name).parent.resolve()))


def _with_parent(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def files_in(folder: Path) -> Iterator[str]:
    """Yield the path of each file within a folder, at any depth."""
    return (path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


@contextmanager
def locked_output(
    given: Path, option: str | None = "--out", *, is_folder: bool = False
) -> Iterator[OutputLock]:
    """Lock a file or folder for the length of a run. A second run is refused at once.

    `option` is the one with which a user can choose another place, if there is one.
    """
    path = given.resolve()
    check_writable(given if is_folder else given.parent, option)
    is_within = is_folder and not can_be_swapped(path)
    work = path / ".nlibias" if is_within else path.with_name(f".{path.name}.nlibias")
    made = [work, *takewhile(lambda parent: not parent.exists(), work.parents)]
    try:
        with _locked(work / "lock", given, option):
            (lock := OutputLock(path, work)).recover()
            yield lock
    finally:
        with suppress(OSError):  # a folder that is not empty stays
            for folder in made:
                folder.rmdir()


@contextmanager
def _locked(file: Path, given: Path, option: str | None) -> Iterator[None]:
    from filelock import FileLock, Timeout  # slow to import

    try:
        with full_disk_named(given):
            (lock := FileLock(_with_parent(file), blocking=False)).acquire()
    except Timeout:
        other = f", or choose another {option}" if option else ""
        raise InputError(f"Another run is writing {given}. Wait until it ends{other}.") from None
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        file.unlink(missing_ok=True)
        raise InputError(
            f"{given} is on a disk that gives no file locks ({error.strerror}), so two runs could "
            f"write it at once. Choose {option or 'a folder'} on a local disk, or have this one "
            "mounted with locks: `local_lock=flock` on NFS, `flock` on Lustre."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()
        lock.release()
