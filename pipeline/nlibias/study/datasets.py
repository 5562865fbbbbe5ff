"""A study's data sets, read and sampled as params.yaml says, and the rows to train on."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from nlibias.data.row_kind import COLUMNS, Pools
from nlibias.data.sampling import at_most, at_most_per_cell
from nlibias.data.statistics import bin_counts
from nlibias.reading.pairs import Pairs, load_pairs
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, suggest
from nlibias.study.settings import Settings
from nlibias.study.stage_files import read_cues


def _leave_out(pairs: Pairs, values: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    rows = pairs.frame
    for column, unwanted in values.items():
        if column not in rows:
            pairs.notes.append(f"It has no column {column!r}, so `leave_out` left no row out.")
            continue
        out = rows[column].astype("string").isin(unwanted)
        pairs.dropped[f"{column} {' or '.join(unwanted)}"] = int(out.sum())
        rows = rows[~out]
    if rows.empty:
        raise InputError(f"`leave_out` leaves no row of {pairs.table.origin}. Change that setting.")
    return rows


def read_dataset(
    settings: Settings, name: str, table: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return a data set's rows, and what became of the others. A `table` stands in for its file."""
    dataset = settings.datasets[name]
    options = dataset.model_dump(include={"premise", "hypothesis", "label", "label_names"})
    if dataset.label_names is None and settings.task.labels and name not in paths.STANDARD:
        options["label_names"] = settings.task.labels
    pairs = load_pairs(dataset.path if table is None else table, **options)
    if not pairs.labelled:
        raise InputError(
            f"{dataset.path} has no gold labels. Name their column in datasets.{name}.label."
        )
    rows, counts = _leave_out(pairs, dataset.leave_out), {}
    for column in dataset.slices:
        if column not in rows:
            raise InputError(
                f"{paths.PARAMS}: datasets.{name}.slices: {dataset.path} has no column "
                f"{column!r}. {suggest(column, map(str, rows.columns))}"
            )
    if name != settings.splits.train:  # that one is sampled after CWB Bal has borrowed from it
        rows = at_most(rows, dataset.sample, dataset.seed)
    if dataset.per_cell:
        counts["unsampled_cells"] = bin_counts(rows)
        pairs.notes.append(
            f"Each cell is sampled down to {dataset.per_cell:,} rows, so a score over several "
            "cells is not that of the whole set."
        )
        rows = at_most_per_cell(rows, dataset.per_cell, dataset.seed)
    return rows, {"rows": len(rows), "dropped": pairs.dropped, "notes": pairs.notes} | counts


def read_pools(settings: Settings, **helpers: pd.Series) -> Pools:
    train, dev, test = (
        pd.read_parquet(path, columns=COLUMNS)
        for path in (paths.TRAINING_ROWS, paths.split("dev"), paths.split("test"))
    )
    own = {path.stem: pd.read_parquet(path, columns=COLUMNS) for path in paths.UNSCORED.glob("*")}
    jaccard = settings.bal.not_jaccard
    return Pools(train.assign(**helpers), dev, test, jaccard, settings.row_kinds, own, read_cues())
