"""A finished audit, and its files."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from nlibias.auditing.folder import (
    EDITS,
    PAGE,
    PREDICTIONS,
    RECORD,
    replaceable_files,
    sparing,
)
from nlibias.auditing.page import audit_page
from nlibias.auditing.terminal import summary
from nlibias.reporting.page import framed
from nlibias.runtime.files import json_text
from nlibias.runtime.outputs import Claim, claimed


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
        return sparing(Path(folder), self._baselines, passed=self.passed)

    def save(self, folder: str | os.PathLike) -> None:
        """Write the files, which take the place of an earlier audit's all at once.

        If its own baseline is in `folder`, it goes to the subfolder `passed` or `failed`.
        """
        with claimed(self._destination(folder), is_folder=True) as claim:
            self._write(claim)

    def _write(self, claim: Claim) -> None:
        earlier = replaceable_files(claim.path, has_edits=self.edits is not None)
        with claim.new_folder(earlier) as new:
            (new / PAGE).write_bytes(audit_page(self.record, self._mistakes).encode())
            (new / PREDICTIONS).write_bytes(self.predictions.to_parquet(index=False))
            (new / RECORD).write_bytes(json_text(self.record).encode())
            if self.edits is not None:
                (new / EDITS).write_bytes(self.edits.to_parquet(index=False))
