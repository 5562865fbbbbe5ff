"""Predictions that other code made, as runs of a study."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import ValidationError

from nlibias.core.answers import probabilities_of
from nlibias.reading.conversion import text_column
from nlibias.reading.predictions.columns import number_columns
from nlibias.reading.predictions.stored import read_predictions
from nlibias.reading.predictions.values import OutputReader
from nlibias.reading.tables import Table
from nlibias.runtime.errors import InputError, suggest
from nlibias.runtime.files import key_of
from nlibias.study.folder.contents import StudyFolder
from nlibias.study.folder.plans import BY_OTHER_CODE
from nlibias.study.folder.publishing import Probabilities
from nlibias.study.folder.runs import FORMAT, RunRecord
from nlibias.study.folder.test_sets import pair_hashes, rows_hash

LAYOUT = "BACKBONE/METHOD/SEED/TEST_SET.csv"


def _places(table: Table, test_set: pd.DataFrame, rows: pd.DataFrame, name: str) -> np.ndarray:
    """Return each row's place in a file: by its pair if the file has the texts, else by order."""
    if not {"premise", "hypothesis"} <= set(table.frame):
        if len(table.frame) != len(test_set):
            raise InputError(
                f"{table.origin} has {len(table.frame):,} rows, and the study's {name} has "
                f"{len(test_set):,}. Add the columns premise and hypothesis to match them by."
            )
        return rows.index.to_numpy()
    texts = (text_column(table, side) for side in ("premise", "hypothesis"))
    hashes = pd.Index(pair_hashes(*texts))
    is_first = ~hashes.duplicated()
    places = hashes[is_first].get_indexer(rows["hash"])
    if missing := int((places < 0).sum()):
        raise InputError(
            f"{table.origin} lacks {missing:,} of the {len(rows):,} pairs of the study's {name}. "
            f"Predict every row of data/pairs/{name}.parquet, and leave its texts as they are."
        )
    return np.flatnonzero(is_first)[places]


def _probabilities(file: Path, study: StudyFolder, backbone: str, notes: list[str]) -> pd.DataFrame:
    name = file.name.partition(".")[0]
    table, rows = read_predictions(file, name), study.sample(backbone, name)
    outputs = table.frame.iloc[_places(table, study.test_sets[name], rows, name)]
    columns = number_columns(list(outputs))
    reader = OutputReader(table.origin, table.place, notes=[])
    values, labels = probabilities_of(reader.read(outputs[columns])) if columns else (None, ())
    for note in reader.notes:  # one line serves all the files that it is true of
        said = note.removeprefix(table.origin)
        if not any(earlier.endswith(said) for earlier in notes):
            notes.append(f"{table.origin}, and any file like it{said}")
    if values is None or not labels:
        raise InputError(
            f"{table.origin} has no probabilities or logits, which a study needs for its AUCs. "
            "Give it a column for each label: entailment, neutral and contradiction."
        )
    if (is_empty := np.isnan(values).any(axis=1)).any():
        raise InputError(
            f"{table.place(outputs.index[is_empty.argmax()])}: there is no prediction. A study "
            "needs one for every row."
        )
    return pd.DataFrame(values.astype(np.float32), rows.index, labels)


def runs_of_other_code(
    folder: Path, study: StudyFolder, notes: list[str]
) -> Iterator[tuple[RunRecord, Probabilities]]:
    """Yield the runs in a folder laid out as `LAYOUT`. `notes` gets what had to be assumed."""
    files = [path for path in sorted(folder.glob("*/*/*/[!.]*")) if path.name != "shortened.json"]
    if not files:
        raise InputError(f"--predictions: {folder} has no file named like {LAYOUT}.")
    for run in dict.fromkeys(file.parent for file in files):
        backbone, method, seed = run.parts[-3:]
        tables: Probabilities = {}
        for file in (file for file in files if file.parent == run):
            if (name := file.name.partition(".")[0]) not in study.test_sets:
                advice = suggest(name, study.test_sets)
                raise InputError(f"{file}: the study has no test set {name!r}. {advice}")
            if name in tables:
                raise InputError(f"{run} has two files for {name}. Keep one.")
            if study.planned.sample_size(backbone, name) != 0:
                tables[name] = _probabilities(file, study, backbone, notes)
        if (test := study.planned.splits.test) not in tables:
            raise InputError(f"{run} has no file for {test}, which every run is scored on. Add it.")
        if len({tuple(table.columns) for table in tables.values()}) > 1:
            raise InputError(f"The files of {run} have different labels. Give all the same ones.")
        try:
            record = RunRecord(
                format=FORMAT,
                backbone=backbone,
                method=method,
                seed=int(seed) if seed.isdecimal() else -1,
                weights=key_of(*(table.to_numpy().tobytes() for table in tables.values())),
                plan=BY_OTHER_CODE,
                test_sets={name: rows_hash(study.sample(backbone, name)) for name in tables},
            )
        except ValidationError:
            raise InputError(
                f"{run} is not named like BACKBONE/METHOD/SEED. Give the first two letters, digits "
                "and _ alone, with a letter first, and the seed as a number."
            ) from None
        yield record, tables
