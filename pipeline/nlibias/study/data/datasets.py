"""A study's data sets, read and sampled as params.yaml says, and the rows to train on."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from nlibias.core.labels import THREE_WAY
from nlibias.data.row_kind import COLUMNS, Pools
from nlibias.data.sampling import at_most, at_most_per_cell
from nlibias.data.statistics import bin_counts
from nlibias.reading.pairs import Pairs, load_pairs
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, suggest
from nlibias.study.data.stage_files import read_cues
from nlibias.study.params.settings import Settings


def _splits_of_hub_snli(settings: Settings, path: Path) -> set[str]:
    """Return the splits in the download at `path`, if that is the Hub's SNLI, and otherwise none.

    Its rows do not say which split they are of, and its integers may not say which label they are.
    """
    files = settings.downloads.get(path.name, ()) if path.parent == paths.RAW else ()
    if any(file.repository != "datasets/stanfordnlp/snli" for file in files):
        return set()
    return {Path(str(file.file)).name.partition("-")[0] for file in files}


def _leave_out(pairs: Pairs, values: Mapping[str, Sequence[str]], name: str) -> pd.DataFrame:
    rows = pairs.frame
    for column, unwanted in values.items():
        if column not in rows:
            raise InputError(
                f"{paths.PARAMS}: datasets.{name}.leave_out: {pairs.table.origin} has no column "
                f"{column!r}, so those rows cannot be told apart. Add the column, or remove "
                f"`leave_out` if it holds none of them. {suggest(column, map(str, rows.columns))}"
            )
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
    leave_out = dict(dataset.leave_out)
    if splits := _splits_of_hub_snli(settings, Path(dataset.path)):
        options["label_names"] = dataset.label_names or THREE_WAY
        if splits.isdisjoint(leave_out.get("split", ())):
            leave_out.pop("split", None)
    pairs = load_pairs(dataset.path if table is None else table, **options)
    if not pairs.labelled:
        raise InputError(
            f"{dataset.path} has no gold labels. Name their column in datasets.{name}.label."
        )
    rows, counts = _leave_out(pairs, leave_out, name), {}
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


def read_pools(settings: Settings, columns: Mapping[str, pd.Series]) -> Pools:
    """Return the tables that rows are chosen from, with more `columns` in the training set."""
    train, dev, test = (
        pd.read_parquet(path, columns=COLUMNS)
        for path in (paths.TRAINING_ROWS, paths.split("dev"), paths.split("test"))
    )
    unscored = {p.stem: pd.read_parquet(p, columns=COLUMNS) for p in paths.UNSCORED.glob("*")}
    train, jaccard = train.assign(**columns), settings.bal.not_jaccard
    return Pools(train, dev, test, jaccard, settings.row_kinds, unscored, read_cues())
