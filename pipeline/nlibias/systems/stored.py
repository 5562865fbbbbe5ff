"""Predictions that already exist: in a file, in memory, or in a column of the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nlibias.reading.layouts import LABEL_COLUMNS, plain
from nlibias.reading.pairs import Pairs
from nlibias.reading.tables import Table, read_table
from nlibias.runtime.errors import InputError
from nlibias.systems import columns as known
from nlibias.systems.joining import id_columns, match_rows
from nlibias.systems.provenance import provenance_of
from nlibias.systems.values import OutputReader

# Beside a predicted label, these often hold the confidence in that label, whichever it is.
_MAYBE_CONFIDENCE = ("score", "probability", "prob")


@dataclass(frozen=True)
class PredictionOptions:
    """What the user said about how predictions are to be read."""

    columns: Sequence[str] = ()
    id_column: str | None = None
    model_labels: Sequence[str] | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None and not np.isfinite(self.threshold):
            raise InputError(f"--threshold {self.threshold} is not a number to compare with.")


@dataclass
class StoredSystem:
    """The predictions that a table holds for the pairs of one file."""

    table: Table
    pairs: Pairs
    asked: str  # the columns to read; if it is empty, they are recognised
    options: PredictionOptions
    notes: list[str]

    def __call__(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` has rows of `pairs.frame`, with their index."""
        table, pairs, options = self.table, self.pairs, self.options
        is_data = table.sha256 == pairs.table.sha256
        ids = None if is_data else id_columns(pairs.table, table, options.id_column)
        rows = pairs.frame.index if is_data else match_rows(pairs, table, ids)
        outputs = table.frame.iloc[rows].drop(columns=[ids[1]] if ids else [])
        reader = OutputReader(
            table.origin,
            table.place,
            options.model_labels,
            options.threshold,
            table.class_names,
            _gold_codes(pairs),
            self.notes,
        )
        if self.asked:
            names = [self.asked] if self.asked in outputs else self.asked.split(",")
            found = [known.named(name.strip(), list(outputs), table.origin) for name in names]
            answers = reader.read(outputs[found])
        else:
            answers = _recognised(outputs, pairs, reader, is_data)
        return answers.set_axis(pairs.frame.index).reindex(frame.index)


def table_of(values: Any) -> pd.DataFrame:
    """A list, array or Series as a table with a row for each pair."""
    if isinstance(values, pd.DataFrame):
        return values.reset_index(drop=True).rename(columns=str)
    if hasattr(values, "detach"):  # a torch tensor, without importing torch
        values = values.detach().cpu().float().numpy()
    if isinstance(values, np.ndarray) and values.ndim == 2 and values.shape[1] > 1:
        return pd.DataFrame(values).rename(columns=str)
    values = list(values)
    are_records = values and all(isinstance(value, dict) for value in values)
    if are_records and known.first_of((*known.IDS, *known.DECISIONS), map(str, values[0])):
        return pd.DataFrame(values)
    return pd.DataFrame({"prediction": pd.Series(values, dtype=object)})


def read_predictions(source: Any, test_set: str) -> Table:
    """Of an audit's own predictions, only the rows of that test set are read."""
    if isinstance(source, list | tuple | np.ndarray | pd.Series) or hasattr(source, "detach"):
        source = table_of(source)
    table = read_table(source, recognise=known.is_header)
    if not isinstance(source, str | Path):
        table.name, table.origin = "predictions", "`predictions`"
    if "dataset" in table.frame and provenance_of(source):
        rows = table.frame["dataset"] == test_set
        if rows.any():
            table.frame = table.frame[rows]
    return table


def _recognised(
    outputs: pd.DataFrame, pairs: Pairs, reader: OutputReader, is_data: bool
) -> pd.DataFrame:
    columns = [column for column in outputs if plain(column) not in known.IDS]
    numbers = known.number_columns(columns)
    decision = known.first_of(known.DECISIONS, columns)
    if decision is None and not is_data:
        decision = known.first_of(known.LABEL_LIKE, columns)
        if decision and numbers and _is_copy(outputs[decision], pairs):
            decision = None
    if decision and numbers and reader.threshold is None:
        answers = reader.read(outputs[[decision]])
        return answers if answers.shape[1] > 1 else _with_numbers(answers, outputs[numbers], reader)
    chosen = numbers or ([decision] if decision else columns if len(columns) == 1 else [])
    if not chosen:
        raise InputError(
            f"{reader.origin}: none of the columns {', '.join(map(str, outputs))} is known to hold "
            "predictions. Name it with --prediction-column."
        )
    return reader.read(outputs[chosen])


def _with_numbers(
    labels: pd.DataFrame, outputs: pd.DataFrame, reader: OutputReader
) -> pd.DataFrame:
    """The labels stand. Numbers beside them add the AUC, if it is clear what they mean."""
    if plain(outputs.columns[0]) in _MAYBE_CONFIDENCE:
        accepted = labels["prediction"] == "entailment"
        score = pd.to_numeric(outputs.iloc[:, 0], errors="coerce")
        if not score[accepted].min() >= score[~accepted].max():
            reader.notes.append(
                f"{reader.origin}: {outputs.columns[0]!r} was not used, because it seems to be the "
                "confidence in each row's own label, not a score for entailment."
            )
            return labels
        if not score.between(0, 1).all():
            return labels.assign(score=score)
    try:
        return reader.read(outputs).assign(prediction=labels["prediction"])
    except InputError as error:
        reader.notes.append(f"Only the predicted labels were used. {error}")
        return labels


def _is_copy(column: pd.Series, pairs: Pairs) -> bool:
    """Whether the data has the same column, which makes it the gold labels."""
    own = pairs.table.frame.get(column.name)
    return own is not None and (
        own[pairs.frame.index].astype(str).tolist() == column.astype(str).tolist()
    )


def _gold_codes(pairs: Pairs) -> dict[int, str]:
    """The number of each label, if the data gives its labels as numbers."""
    table = pairs.table.frame
    column = known.first_of(map(plain, LABEL_COLUMNS), table.columns)
    if column is None or not pairs.labelled:
        return {}
    first = pairs.frame["label"].drop_duplicates()
    codes = pd.to_numeric(table[column][first.index], errors="coerce")
    return {} if codes.isna().any() else dict(zip(codes.astype(int), first, strict=True))
