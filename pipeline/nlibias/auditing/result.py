"""A finished audit, and its files."""

import os
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from nlibias.auditing.folder import (
    EDITS,
    PAGE,
    PREDICTIONS,
    RECORD,
    check_edits,
    check_folder,
    holds_edits,
    sparing,
)
from nlibias.auditing.page import audit_page
from nlibias.auditing.terminal import summary
from nlibias.reporting.page import framed
from nlibias.runtime.files import json_text, replacing


@dataclass(frozen=True)
class Audit:
    """What `audit` returns. `record` is audit.json, `predictions` is predictions.parquet, and
    `edits` is edits.parquet, if a model was audited on pairs without labels."""

    record: dict[str, Any] = field(repr=False)
    predictions: pd.DataFrame = field(repr=False)
    _mistakes: dict[str, Any] = field(repr=False)
    _baselines: tuple[Path, ...] = field(repr=False, default=())
    edits: pd.DataFrame | None = field(repr=False, default=None)

    @property
    def datasets(self) -> dict[str, Any]:
        """The first system's scores, by test set."""
        return self.record["datasets"]

    @property
    def passed(self) -> bool:
        """Whether every gate was met."""
        return self.record["passed"]

    def __str__(self) -> str:
        return summary(self.record)

    def _repr_html_(self) -> str:
        """For a notebook."""
        return framed(audit_page(self.record, self._mistakes))

    def _destination(self, folder: str | os.PathLike) -> Path:
        return Path(folder) if self.passed else sparing(Path(folder), self._baselines)

    def save(self, folder: str | os.PathLike) -> None:
        """Write the files. None takes an earlier one's place until all are written.

        A failed audit whose baseline is in `folder` goes to its subfolder `failed`.
        """
        folder = self._destination(folder)
        check_folder(folder)
        contents = {
            PAGE: audit_page(self.record, self._mistakes).encode(),
            PREDICTIONS: self.predictions.to_parquet(index=False),
            RECORD: json_text(self.record).encode(),
        }
        had_edits = holds_edits(folder)
        if self.edits is not None:
            check_edits(folder)
            contents[EDITS] = self.edits.to_parquet(index=False)
        with ExitStack() as stack:
            for name, content in contents.items():
                stack.enter_context(replacing(folder / name)).write_bytes(content)
        if had_edits and self.edits is None:
            (folder / EDITS).unlink(missing_ok=True)
