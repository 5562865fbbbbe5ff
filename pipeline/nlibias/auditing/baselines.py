"""An earlier audit, as the gate that looks back reads it. A bad one fails before any model runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nlibias.auditing.folder import PREDICTIONS, RECORD
from nlibias.auditing.test_sets import TestSet, pair_hashes
from nlibias.core.labels import BINARY, LABELS
from nlibias.core.words import BINS
from nlibias.runtime.errors import InputError
from nlibias.runtime.records import read_record

_REDO = "Audit the earlier model again to write it."
_RANKING = ("p_entailment", "score", "wins")  # the columns that tell which class of a text won

# The earlier answers to a test set's rows; or, from an audit.json alone, its scores on that set.
Earlier: TypeAlias = pd.DataFrame | dict[str, Any]


@dataclass
class Baseline:
    """The first system of an earlier audit."""

    path: Path  # of its audit.json
    scores: dict[str, dict[str, Any]]  # by the hash of each test set's pairs and labels
    answers: pd.DataFrame | None  # by the hash of each pair

    @classmethod
    def read(cls, given: Path, *, needs_answers: bool) -> "Baseline":
        path = given.with_name(RECORD) if given.name == PREDICTIONS else given
        path = path if path.suffix == ".json" and not path.is_dir() else path / RECORD
        entries = read_record(path, "audit", "datasets")["datasets"].values()
        scores = {str(e.get("pairs_sha256")): e for e in entries if isinstance(e, dict)}
        file = path.with_name(PREDICTIONS)
        has_answers = needs_answers or (path.name == RECORD and file.exists())
        return cls(path, scores, _answers_in(file) if has_answers else None)

    def covers(self, test_set: TestSet) -> bool:
        if self.answers is None:
            return test_set.pairs_hash() in self.scores
        return bool(self.answers.index.isin(test_set.hashes).any())

    def on(self, test_set: TestSet) -> Earlier:
        """Return its answers to the first row of each pair that it answered, or else its scores."""
        if not test_set.pairs.labelled:
            raise InputError(f"A baseline needs gold labels, and {test_set.name} has none.")
        if not self.covers(test_set):
            lack = "scores on the pairs and labels"
            lack = lack if self.answers is None else "prediction for any pair"
            raise InputError(
                f"The audit {self.path} has no {lack} of {test_set.name}. Audit the earlier model "
                "on this data first."
            )
        if self.answers is None:
            return self._checked(self.scores[test_set.pairs_hash()], test_set.name)
        found = self.answers.reindex(test_set.hashes).set_axis(test_set.frame.index)
        return found[test_set.is_first].dropna(subset="prediction")

    def _checked(self, scores: dict[str, Any], name: str) -> dict[str, Any]:
        try:
            cells = [scores["overlap"][overlap][label] for overlap in BINS for label in BINARY]
            is_whole = all(cell["n"] == 0 or 0 <= cell["accuracy"] <= 1 for cell in cells)
        except (LookupError, TypeError):
            is_whole = False
        if not is_whole:
            raise InputError(f"{self.path} lacks the scores of {name}. {_REDO}")
        return scores


def _answers_in(path: Path) -> pd.DataFrame:
    try:
        more = [name for name in _RANKING if name in pq.read_schema(path).names]
        rows = pd.read_parquet(path, columns=["premise", "hypothesis", "prediction", *more])
    except (OSError, pa.ArrowException):
        raise InputError(f"{path} is missing, or is not whole. {_REDO}") from None
    rows = rows[rows["prediction"].isin(LABELS)]
    rows = rows[["prediction", *more]].set_axis(pair_hashes(rows))
    return rows[~rows.index.duplicated()]
