"""Predictions that already exist: in a file, in memory, or in a column of the data."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from nlibias.auditing.datasets import Dataset
from nlibias.auditing.systems import columns as known
from nlibias.auditing.systems.joining import id_columns, match_rows
from nlibias.auditing.systems.system import PROVENANCE, System
from nlibias.auditing.systems.values import Reader
from nlibias.common.errors import InputError
from nlibias.data.reading.layouts import LABEL_COLUMNS, plain
from nlibias.data.reading.pairs import Pairs
from nlibias.data.reading.tables import Table, read_table

# Beside a predicted label, these often hold the confidence in that label, whichever it is.
_MAYBE_CONFIDENCE = ("score", "probability", "prob")


@dataclass(frozen=True)
class Reading:
    """What the user said about how predictions are to be read."""

    columns: Sequence[str] = ()
    id_column: str | None = None
    model_labels: Sequence[str] | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None and not np.isfinite(self.threshold):
            raise InputError(f"--threshold {self.threshold} is not a number to compare with.")


def from_files(sources: Sequence[Any], datasets: list[Dataset], reading: Reading) -> list[System]:
    """Each system has one source for each test set, in the order of the test sets."""
    if len(sources) % len(datasets):
        raise InputError(
            f"There are {len(datasets)} test sets but {len(sources)} files of predictions. "
            "Give each system one --predictions for each --data, in the same order."
        )
    systems = []
    for start in range(0, len(sources), len(datasets)):
        parts = list(zip(sources[start:], datasets, strict=False))
        tables = [_table(source, dataset) for source, dataset in parts]
        # Named columns may hold another system's answers than the first one's.
        made_by = {} if reading.columns else _provenance(sources[start])
        for asked in reading.columns or [""]:
            name = asked if asked and len(reading.columns) > 1 else tables[0].name
            system = System(made_by.get("name", name), notes=list(tables[0].notes))
            system.model, system.revision, system.calibration = map(
                made_by.get, ("model", "revision", "calibration")
            )
            for table, dataset in zip(tables, datasets, strict=True):
                _add(system, dataset, table, asked, reading)
                if reading.threshold is None and made_by:
                    system.answers[dataset.name].attrs["threshold"] = made_by.get("threshold")
            systems.append(system)
    return systems


def from_columns(datasets: list[Dataset], reading: Reading) -> list[System]:
    """The columns that the user named; or else a column such as `prediction`, if there is one."""
    filled = [[name for name, cells in d.frame.items() if cells.count()] for d in datasets]
    usual = [known.first_of(known.DECISIONS, columns) for columns in filled]
    systems = []
    for asked in reading.columns or ([""] if all(usual) else []):
        system = System(f"column {asked or usual[0]}")
        for dataset in datasets:
            _add(system, dataset, dataset.pairs.table, asked, reading)
        systems.append(system)
    return systems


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


def _table(source: Any, dataset: Dataset) -> Table:
    if isinstance(source, list | tuple | np.ndarray | pd.Series) or hasattr(source, "detach"):
        source = table_of(source)
    table = read_table(source, recognise=known.is_header)
    if not isinstance(source, str | Path):
        table.name, table.origin = "predictions", "`predictions`"
    if "dataset" in table.frame and _provenance(source):
        rows = table.frame["dataset"] == dataset.name
        if rows.any():
            table.frame = table.frame[rows]
    return table


def _provenance(source: Any) -> dict[str, Any]:
    """What an earlier audit wrote into its predictions about the model that made them."""
    if isinstance(source, pd.DataFrame):
        return source.attrs.get(PROVENANCE, {})
    if isinstance(source, str | Path) and str(source).endswith(".parquet"):
        metadata = pq.read_schema(source).metadata if Path(source).is_file() else None
        return json.loads((metadata or {}).get(b"PANDAS_ATTRS", "{}")).get(PROVENANCE, {})
    return {}


def _add(system: System, dataset: Dataset, table: Table, asked: str, reading: Reading) -> None:
    """`asked` names the columns to read; if it is empty, they are recognised."""
    pairs = dataset.pairs
    is_data = table.sha256 == pairs.table.sha256
    ids = None if is_data else id_columns(pairs.table, table, reading.id_column)
    rows = pairs.frame.index if is_data else match_rows(pairs, table, ids)
    cells = table.frame.iloc[rows].drop(columns=[ids[1]] if ids else [])
    reader = Reader(
        table.origin,
        table.place,
        reading.model_labels,
        reading.threshold,
        table.class_names,
        _gold_codes(pairs),
        system.notes,
    )
    if asked:
        names = [asked] if asked in cells else asked.split(",")
        found = [known.named(name.strip(), list(cells), table.origin) for name in names]
        answers = reader.read(cells[found])
    else:
        answers = _recognised(cells, pairs, reader, is_data)
    system.answers[dataset.name] = answers.set_axis(pairs.frame.index)


def _recognised(cells: pd.DataFrame, pairs: Pairs, reader: Reader, is_data: bool) -> pd.DataFrame:
    columns = [column for column in cells if plain(column) not in known.IDS]
    numbers = known.number_columns(columns)
    decision = known.first_of(known.DECISIONS, columns)
    if decision is None and not is_data:
        decision = known.first_of(known.LABEL_LIKE, columns)
        if decision and numbers and _is_copy(cells[decision], pairs):
            decision = None
    if decision and numbers and reader.threshold is None:
        answers = reader.read(cells[[decision]])
        return answers if answers.shape[1] > 1 else _with_numbers(answers, cells[numbers], reader)
    chosen = numbers or ([decision] if decision else columns if len(columns) == 1 else [])
    if not chosen:
        raise InputError(
            f"{reader.origin}: none of the columns {', '.join(map(str, cells))} is known to hold "
            "predictions. Name it with --prediction-column."
        )
    return reader.read(cells[chosen])


def _with_numbers(labels: pd.DataFrame, cells: pd.DataFrame, reader: Reader) -> pd.DataFrame:
    """The labels stand. Numbers beside them add the AUC, if it is clear what they mean."""
    if plain(cells.columns[0]) in _MAYBE_CONFIDENCE:
        accepted = labels["prediction"] == "entailment"
        score = pd.to_numeric(cells.iloc[:, 0], errors="coerce")
        if not score[accepted].min() >= score[~accepted].max():
            reader.notes.append(
                f"{reader.origin}: {cells.columns[0]!r} was not used, because it seems to be the "
                "confidence in each row's own label, not a score for entailment."
            )
            return labels
        if not score.between(0, 1).all():
            return labels.assign(score=score)
    try:
        return reader.read(cells).assign(prediction=labels["prediction"])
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
