"""Where an audit may write. It replaces only what an earlier audit wrote."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from nlibias.runtime.errors import InputError
from nlibias.runtime.files import check_writable
from nlibias.runtime.records import read_record

PAGE, PREDICTIONS, RECORD = FILES = ("report.html", "predictions.parquet", "audit.json")
EDITS = "edits.parquet"
FAILED = "failed"  # the subfolder for a failed audit that would replace its own baseline
SUMMARY_MARK = "<!-- nlibias audit -->"  # the first line of a summary


def check_folder(folder: Path, inputs: Iterable[Any] = ()) -> None:
    check_writable(folder)
    present = [folder / name for name in FILES if (folder / name).exists()]
    remedy = "Choose another folder for --out."
    for path in present:
        if path.is_dir() or not (folder / RECORD).is_file():
            raise InputError(f"{path} is not from an earlier audit, and would be lost. {remedy}")
        if _is_among(path, inputs):
            raise InputError(f"{path} is an input of this run, and would be lost. {remedy}")
    if present:
        try:
            read_record(folder / RECORD, "audit", "datasets")
        except InputError as error:
            raise InputError(f"{error} It would be lost. {remedy}") from None


def holds_edits(folder: Path) -> bool:
    """Whether the audit in it wrote EDITS. `check_folder` has passed."""
    if not (folder / RECORD).is_file():
        return False
    entries = read_record(folder / RECORD, "audit", "datasets")["datasets"].values()
    return any(isinstance(each, dict) and "edits" in each for each in entries)


def check_edits(folder: Path, inputs: Iterable[Any] = ()) -> None:
    """For an audit that will write or remove EDITS."""
    path = folder / EDITS
    if path.exists() and (not holds_edits(folder) or _is_among(path, inputs)):
        raise InputError(f"{path} would be lost. Choose another folder for --out.")


def check_summary(path: Path, out: Path | None) -> None:
    check_writable(path.parent, "--summary")
    if out is not None and _is_among(path, [out, *(out / name for name in FILES)]):
        raise InputError(f"--summary {path} is where the audit itself goes. Choose another file.")
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(SUMMARY_MARK)) in (b"", SUMMARY_MARK.encode()):
                return
    raise InputError(f"{path} is no audit's summary, and would be lost. Choose another --summary.")


def sparing(folder: Path, baselines: Sequence[Path]) -> Path:
    """The folder for a failed audit. If it replaced its baseline, a second try would pass."""
    while _is_among(folder / RECORD, baselines):
        folder /= FAILED
    return folder


def _is_among(path: Path, others: Iterable[Any]) -> bool:
    paths = (Path(other) for other in others if isinstance(other, str | os.PathLike))
    return any(other.resolve() == path.resolve() for other in paths)
