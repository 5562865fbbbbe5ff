"""Earlier audits, as the gates that look back read them. A bad one fails before any model runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from nlibias.auditing.folder import PREDICTIONS, RECORD
from nlibias.auditing.test_sets import TestSet, pair_hashes
from nlibias.core.labels import LABELS
from nlibias.runtime.errors import InputError
from nlibias.runtime.records import read_record

_REDO = "Audit the earlier model again to write it."


@dataclass
class Baseline:
    """The scores of an audit.json, for --max-drop."""

    path: Path
    by_pairs: dict[Any, dict[str, Any]]

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        path = path / RECORD if path.is_dir() else path
        entries = read_record(path, "audit", "datasets")["datasets"].values()
        return cls(path, {str(e.get("pairs_sha256")): e for e in entries if isinstance(e, dict)})

    def covers(self, test_set: TestSet) -> bool:
        return test_set.pairs_hash() in self.by_pairs

    def on(self, test_set: TestSet) -> dict[str, Any]:
        """Its scores on the same pairs and labels."""
        scores = self.by_pairs.get(test_set.pairs_hash())
        if scores is None or scores.get("balanced_accuracy", 0) is None:
            raise InputError(
                f"{self.path} has no scores on the pairs and labels of {test_set.name}, so a drop "
                "cannot be measured. Audit the earlier model on this data first."
            )
        worst = scores.get("worst_cell", {})
        needed = {"balanced_accuracy": scores.get("balanced_accuracy")}
        if worst is not None:
            needed["worst_cell"] = worst.get("accuracy") if isinstance(worst, dict) else None
        for key, value in needed.items():
            if not isinstance(value, int | float) or not 0 <= value <= 1:
                raise InputError(f"{self.path} lacks the {key} of {test_set.name}. {_REDO}")
        return scores


@dataclass
class EarlierAnswers:
    """The first system's predictions in an audit's folder, for --no-worse-than."""

    path: Path  # of its audit.json
    by_pair: pd.Series

    @classmethod
    def read(cls, folder: Path) -> "EarlierAnswers":
        folder = folder.parent if folder.name in (RECORD, PREDICTIONS) else folder
        read_record(folder / RECORD, "audit", "datasets")
        path = folder / PREDICTIONS
        try:
            rows = pd.read_parquet(path, columns=["premise", "hypothesis", "prediction"])
        except (OSError, pa.ArrowException):
            raise InputError(f"{path} is missing, or is not whole. {_REDO}") from None
        rows = rows[rows["prediction"].isin(LABELS)]
        by_pair = rows["prediction"].set_axis(pair_hashes(rows))
        return cls(folder / RECORD, by_pair[~by_pair.index.duplicated()])

    def covers(self, test_set: TestSet) -> bool:
        return bool(self.by_pair.index.isin(test_set.hashes).any())

    def on(self, test_set: TestSet) -> pd.Series:
        """Its prediction for the first row of each pair that it answered."""
        if not test_set.pairs.labelled:
            raise InputError(f"--no-worse-than needs gold labels, and {test_set.name} has none.")
        if not self.covers(test_set):
            raise InputError(
                f"{self.path.with_name(PREDICTIONS)} has no prediction for any pair of "
                f"{test_set.name}. Audit the earlier model on this data first."
            )
        found = self.by_pair.reindex(test_set.hashes)
        return found.set_axis(test_set.frame.index)[~found.index.duplicated()].dropna()
