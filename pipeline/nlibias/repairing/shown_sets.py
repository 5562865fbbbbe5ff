"""The sets on which a repair is shown, and their part of its record."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from nlibias.auditing.cells import cells_of
from nlibias.auditing.test_sets import TestSet, unique_name
from nlibias.data.edit import Material, edited
from nlibias.data.row_kind import COLUMNS
from nlibias.repairing.before_after import (
    SYSTEMS,
    calibration_alone,
    compare,
    newly_accepted,
    shifted,
)
from nlibias.repairing.selection import worst_of
from nlibias.scoring import slices
from nlibias.scoring.scorer import Rules, score

HELD_OUT, EDITS = "Held-out pairs", "Edits of the held-out pairs"
_PER_EDIT = 80


class ShownSet(NamedTuple):
    name: str
    role: str  # held_out, edits or test
    pairs: pd.DataFrame
    generated: bool = False
    unit: str = "premise"


def further_sets(
    held_out: pd.DataFrame, edits: Iterable[str], tests: Sequence[TestSet], seed: int
) -> Iterator[ShownSet]:
    """Those that do not choose the weights."""
    for each in tests:
        pairs = each.frame[list(dict.fromkeys([*COLUMNS, each.unit]))].reset_index(drop=True)
        name = unique_name(each.name, [HELD_OUT, EDITS])
        yield ShownSet(name, "test", pairs, each.generated, each.unit)
    material = Material(held_out)
    parts = [part for name in edits if len(part := edited(material, name, _PER_EDIT, seed))]
    if parts:
        yield ShownSet(EDITS, "edits", pd.concat(parts, ignore_index=True), generated=True)


def shown_scores(
    sets: Sequence[ShownSet],
    before: Mapping[str, pd.DataFrame],
    after: Mapping[str, pd.DataFrame],
    budget: float,
) -> tuple[dict[str, Any], dict[str, list]]:
    """The record's scores, and each set's newly accepted false claims. The first is held out."""
    held_out = sets[0].pairs
    shift = calibration_alone(held_out, before[HELD_OUT], budget)
    alone = {each.name: shifted(each.pairs, before[each.name], shift) for each in sets}
    found, accepted = {}, {}
    for name, role, pairs, generated, unit in sets:
        parts = compare(pairs, [before[name], alone[name], after[name]], unit)
        found[name] = {"role": role, "generated": generated, "slices": parts}
        accepted[name] = newly_accepted(pairs, before[name], after[name])
    calibrated = alone[HELD_OUT]
    answers = [before[HELD_OUT], calibrated, after[HELD_OUT]]
    tables = score(held_out, answers, slices.bins(held_out), Rules())
    return {
        "calibration": {"shift": vars(shift), "worst_cell": worst_of(held_out, calibrated)},
        "cells": {s: cells_of(t, slices.BIN) for s, t in zip(SYSTEMS, tables, strict=True)},
        "sets": found,
    }, accepted
