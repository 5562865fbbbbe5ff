"""A repair's files, and which of their pairs it trains on and which it holds out.

The held-out pairs choose the weights. The test sets are only scored, and the pairs to keep are
trained on so that their answers stay.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nlibias.auditing.test_sets import DataOptions, TestSet, load_test_sets
from nlibias.core.answers import is_entailed
from nlibias.core.labels import BINARY
from nlibias.core.words import words
from nlibias.data.matching import keys, without
from nlibias.data.row_kind import COLUMNS
from nlibias.data.sampling import at_most, shuffled
from nlibias.repairing.record import File
from nlibias.runtime.errors import InputError

FEWEST_ROWS = 200
_MOST_ROWS = 100_000  # to draw from; a repair trains on a few thousand
_FEWEST_TRAINED, _FEWEST_HELD = 30, 10  # of each label
_HELD_SHARE, _HELD_ROWS = 0.15, (80, 6000)
_RANDOM_ROWS, _CELL_ROWS = 1500, 100
_CHECKED_ROWS = 800  # of the pairs to keep


@dataclass(frozen=True)
class RepairInputs:
    data: list[TestSet]
    dev: list[TestSet]
    test: list[TestSet]
    keep: list[TestSet]

    def notes(self) -> list[str]:
        found = []
        for each in (*self.data, *self.dev, *self.test, *self.keep):
            dropped = (f"Rows left out ({why}): {n:,}." for why, n in each.pairs.dropped.items())
            assumed = each.pairs.notes if each.pairs.labelled else []
            found += [f"{each.name}: {note}" for note in (*assumed, *dropped)]
        return list(dict.fromkeys(found))


def files_of(test_sets: Sequence[TestSet]) -> list[File]:
    """Return what repair.json says of some files."""

    def digest(each: TestSet) -> str:
        labels = str(each.frame["label"].tolist()).encode()
        return hashlib.sha256(each.hashes.tobytes() + labels).hexdigest()

    return [File(name=t.name, rows=len(t.frame), pairs_sha256=digest(t)) for t in test_sets]


def _to_keep(source: Any, given: DataOptions) -> list[TestSet]:
    """Read pairs to keep, which often have no labels, or come with columns of their own."""
    for options in (given, DataOptions(given.premise, given.hypothesis)):
        with suppress(InputError):
            return load_test_sets([source], options)
    return load_test_sets([source])


def read_inputs(
    data: list, dev: list, test: list, keep: list, options: DataOptions
) -> RepairInputs:
    if not data:
        raise InputError("Give --data: a file of labelled pairs like those that the model sees.")
    labelled = [load_test_sets(sources, options) for sources in (data, dev, test)]
    for each in (each for sets in labelled for each in sets if not each.pairs.labelled):
        raise InputError(
            f"{each.pairs.table.origin} has no gold labels. Name their column with "
            "--label-column. Only --keep takes pairs without labels."
        )
    kept = [each for source in keep for each in _to_keep(source, options)]
    return RepairInputs(labelled[0], labelled[1], labelled[2], kept)


@dataclass(frozen=True)
class Split:
    train: pd.DataFrame
    # Those marked `random` stand for the data. The others fill up its small cells.
    held_out: pd.DataFrame
    notes: list[str]


def _joined(sets: Sequence[TestSet]) -> pd.DataFrame:
    return pd.concat([each.frame[COLUMNS] for each in sets], ignore_index=True)


def _origin_of(sets: Sequence[TestSet]) -> str:
    return " and ".join(each.pairs.table.origin for each in sets)


def _premises(rows: pd.DataFrame) -> pd.Series:
    return rows["premise"].map(lambda text: " ".join(words(text)))


def _require_both(rows: pd.DataFrame, fewest: int, what: str, remedy: str) -> None:
    entailed = int(is_entailed(rows).sum())
    for label, count in zip(BINARY, (entailed, len(rows) - entailed), strict=True):
        if count < fewest:
            raise InputError(
                f"{what} {count or 'no'} distinct pairs of {label}, and a repair needs at least "
                f"{fewest} of each label. {remedy}"
            )


def _distinct(sets: Sequence[TestSet], seed: int) -> pd.DataFrame:
    rows = at_most(_joined(sets), _MOST_ROWS, seed)
    return rows[~keys(rows).duplicated()]


def _by_premise(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Draw whole premises until there are enough rows, but none that has a third of them all."""
    wanted = np.clip(_HELD_SHARE * len(rows), *_HELD_ROWS)
    premises = _premises(rows)
    sizes = shuffled(premises.value_counts(sort=False).to_frame(), seed)["count"]
    sizes = sizes[sizes <= len(rows) / 3]
    return rows[premises.isin(sizes.index[sizes.cumsum() - sizes < wanted])]


def _to_score(held_out: pd.DataFrame, seed: int) -> pd.DataFrame:
    drawn = shuffled(held_out, seed)
    random = np.arange(len(drawn)) < _RANDOM_ROWS
    fills = drawn.groupby([drawn["bin"], is_entailed(drawn)]).cumcount() < _CELL_ROWS
    return drawn.assign(random=random)[random | fills].reset_index(drop=True)


def split(inputs: RepairInputs, seed: int) -> Split:
    """Divide the pairs so that no training row has a held-out premise, or is in a test set."""
    dev, tests = inputs.dev, inputs.test
    rows, origin, notes = _distinct(inputs.data, seed), _origin_of(inputs.data), []
    _require_both(rows, _FEWEST_TRAINED + _FEWEST_HELD, f"{origin} has", "Add labelled pairs.")
    if tests:
        apart = without(rows, _joined(tests))
        if shared := len(rows) - len(apart):
            notes.append(f"{shared:,} pairs of --data are also in --test, and were left out.")
        rows = apart
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"{origin} has {len(rows)} distinct labelled pairs{' outside --test' * bool(notes)}, "
            f"and a repair needs at least {FEWEST_ROWS}. Add more, or try `nlibias calibrate`."
        )
    held_out = _distinct(dev, seed) if dev else _by_premise(rows, seed)
    train = rows[~_premises(rows).isin(set(_premises(held_out)))]
    if dev and (shared := len(rows) - len(train)):
        notes.append(f"{shared:,} pairs of --data have a premise of --dev, and were left out.")
    if dev:
        held, remedy = f"{_origin_of(dev)} has", "Give a larger --dev file, with other premises."
    else:
        held = f"The premises held out of {origin} have"
        remedy = "Add pairs with other premises, or give a --dev file."
    _require_both(held_out, _FEWEST_HELD, held, remedy)
    _require_both(train, _FEWEST_TRAINED, f"Beside the held-out premises, {origin} has", remedy)
    return Split(train, _to_score(held_out, seed), notes)


def split_kept(inputs: RepairInputs, count: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return at most `count` of the pairs to keep to train on, and some to check on.

    The check takes other pairs as far as there are any, since it then speaks for them all.
    """
    rows = shuffled(_distinct(inputs.keep, seed), seed).reset_index(drop=True)
    return rows.head(count), rows.tail(_CHECKED_ROWS)
