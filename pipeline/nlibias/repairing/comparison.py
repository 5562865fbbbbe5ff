"""A model before and after its repair, beside two controls that cannot rank pairs any better.

Calibration alone is the original as `nlibias calibrate` fits it to the same aim. The threshold
alone is the original, made to accept as many false claims of a slice as the repaired model does.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from nlibias.auditing.test_sets import TestSet, unique_name
from nlibias.core.answers import Mask, is_accepted, is_entailed, support_of
from nlibias.core.labels import BINARY
from nlibias.core.passages import LENGTHS
from nlibias.core.words import BINS
from nlibias.data.edit import Material, edited
from nlibias.data.related_rows import CLAIM, GROUP, with_groups
from nlibias.data.row_kind import COLUMNS
from nlibias.repairing.passages import Segmentation
from nlibias.repairing.record import CalibrationAlone, Measures, Role, SetScores, SliceScores
from nlibias.repairing.selection import worst_of
from nlibias.scoring import slices
from nlibias.scoring.calibration import Aim, ChangedClaims, Scored, fit_checker
from nlibias.scoring.cells import RankedCells, ranked_cells_of
from nlibias.scoring.estimates import Difference, Estimate, Key, Scores
from nlibias.scoring.operating_point import true_accepted
from nlibias.scoring.scorer import Rules, score
from nlibias.scoring.shift import NO_SHIFT
from nlibias.scoring.statistics import RESAMPLES

HELD_OUT, EDITS = "Held-out pairs", "Edits of the held-out pairs"
SYSTEMS = ("before", "calibration", "after")
ALL_PAIRS = "all pairs"
RANGES = {
    "under 40% overlap": slices.LOW_BINS,
    "40 to 80% overlap": BINS[3:5],
    "80% overlap or more": slices.HIGH_BINS,
}
BETTER, WORSE = "ranks better", "ranks worse"
THRESHOLD, UNCLEAR = "only a moved threshold", "may be only a threshold"
SAME, FEW = "no clear change", "too few rows"
SAME_AUC = 0.02  # a threshold is the whole story if the AUC surely changed by less
_MOVED_LEVEL = 0.005  # for each label, so that with the AUC's 5% few equal models seem to differ
_MEASURES = (slices.ACCURACY, slices.BY_LABEL, slices.BALANCED, slices.AUC)
_PER_EDIT = 80


class ShownSet(NamedTuple):
    """Pairs on which a repair is shown."""

    name: str
    role: Role
    pairs: pd.DataFrame
    generated: bool = False
    model_labelled: bool = False


class Answered(NamedTuple):
    """One model's answers to each set, and how it read long texts to give them."""

    segmentation: Segmentation
    by_set: Mapping[str, pd.DataFrame]

    def scored(self, shown: ShownSet) -> Scored:
        return Scored.read_by(shown.pairs, self.by_set[shown.name], self.segmentation)


class NewlyAccepted(NamedTuple):
    """A false claim that only the repaired model accepts, with each model's P(entailment)."""

    premise: str
    hypothesis: str
    label: str
    before: float
    after: float


class Compared(NamedTuple):
    calibration: CalibrationAlone
    cells: dict[str, dict[str, RankedCells]]  # of the held-out pairs, by system and bin
    sets: dict[str, SetScores]
    newly_accepted: dict[str, list[NewlyAccepted]]  # by set


def further_sets(
    held_out: pd.DataFrame, edits: Iterable[str], tests: Sequence[TestSet], seed: int
) -> Iterator[ShownSet]:
    """Yield the sets that do not choose the weights: each test set, and edits of held-out pairs."""
    for test_set in tests:
        pairs = test_set.frame.filter([*COLUMNS, LENGTHS, GROUP, CLAIM]).reset_index(drop=True)
        name = unique_name(test_set.name, [HELD_OUT, EDITS])
        yield ShownSet(name, "test", pairs, test_set.generated)
    material = Material(held_out)
    parts = [part for name in edits if len(part := edited(material, name, _PER_EDIT, seed))]
    if parts:
        pairs = with_groups(pd.concat(parts, ignore_index=True))
        yield ShownSet(EDITS, "edits", pairs, generated=True)


def compare_on(
    sets: Sequence[ShownSet],
    originals: Sequence[Answered],
    after: Mapping[str, pd.DataFrame],
    aim: Aim,
) -> Compared:
    """Compare the two models' answers, which are by set.

    The first set is the held-out one, and the first of the `originals` reads as it was given. Like
    the repaired model's threshold, the calibration is fitted on the held-out rows and scored on
    them too. A shift for each fold would mix scales, and make the control's AUC look too low.
    """
    held_out = sets[0].pairs
    random = held_out["random"].to_numpy()
    candidates = [original.scored(sets[0])[random] for original in originals]
    best, shift = fit_checker(candidates, aim) or (0, NO_SHIFT)
    answers, scores, accepted = {}, {}, {}
    for shown in sets:
        name, before = shown.name, originals[0].by_set[shown.name]
        answers[name] = [before, originals[best].scored(shown).answers(shift), after[name]]
        scores[name] = SetScores(
            role=shown.role,
            generated=shown.generated,
            slices=compare(shown.pairs, answers[name]),
            model_labelled=shown.model_labelled,
        )
        accepted[name] = newly_accepted(shown.pairs, before, after[name])
    tables = score(held_out, answers[HELD_OUT], slices.bins(held_out), Rules())
    worst = worst_of(held_out, answers[HELD_OUT][1])
    return Compared(
        CalibrationAlone(shift=shift, worst_cell=worst, setup=dict(originals[best].segmentation)),
        {s: ranked_cells_of(t, slices.BIN) for s, t in zip(SYSTEMS, tables, strict=True)},
        scores,
        accepted,
    )


def compare(pairs: pd.DataFrame, answers: list[pd.DataFrame]) -> dict[str, SliceScores]:
    """Return each slice's scores and verdict, from the answers of the SYSTEMS.

    Intervals are paired, over resamples of the groups of related rows.
    """
    parts, entailed = dict(_parts(pairs)), is_entailed(pairs)
    wanted = [slices.Slice(slices.PART, name, rows, _MEASURES) for name, rows in parts.items()]
    tables = score(pairs, answers, wanted, Rules(resamples=RESAMPLES, unit=GROUP, bundles=5000))
    was, calibrated, now = map(is_accepted, answers)
    support, changed, by_slice = support_of(answers[0]), tables[-1].minus(tables[0]), {}
    assert support is not None
    for name, rows in parts.items():
        before, calibration, after = (
            Measures[float | None](**{key: e.value for key, e in _estimates(table, name).items()})
            for table in tables
        )
        changes, true, false = _estimates(changed, name), rows & entailed, rows & ~entailed
        by_threshold = None
        if true.any() and false.any():
            by_threshold = float(true_accepted(support[rows], entailed[rows], now[false].sum()))
        by_slice[name] = SliceScores(
            n=int(rows.sum()),
            before=before,
            calibration=calibration,
            after=after,
            entailment_by_threshold=by_threshold,
            change=Measures[Difference | None](**{k: _recorded(c) for k, c in changes.items()}),
            true_claims=ChangedClaims.between(was[true], now[true]),
            wrong_claims=ChangedClaims.between(was[false], now[false]),
            wrong_claims_by_calibration=ChangedClaims.between(was[false], calibrated[false]),
            verdict=_verdict(changes),
        )
    return by_slice


def newly_accepted(
    pairs: pd.DataFrame, before: pd.DataFrame, after: pd.DataFrame
) -> list[NewlyAccepted]:
    """Return the false claims that only the repaired model accepts, the surest first."""
    rows = pairs[["premise", "hypothesis", "label"]]
    rows = rows.assign(before=support_of(before), after=support_of(after))
    is_new = is_accepted(after) & ~is_accepted(before)
    rows = rows[dict(_parts(pairs))[ALL_PAIRS] & ~is_entailed(pairs) & is_new]
    rows = rows.sort_values("after", ascending=False, kind="stable")
    return [NewlyAccepted(*row) for row in rows.itertuples(index=False)]


def _recorded(change: Estimate) -> Difference | None:
    if change.value is None:
        return None
    difference = change.as_difference()
    if difference.low is None:  # too few rows or groups rule nothing out
        difference.low, difference.high = -1.0, 1.0
    return difference


def _verdict(changes: dict[str, Estimate]) -> str:
    area = changes[slices.AUC]
    if area.low is None or area.high is None:
        return FEW
    if area.sign:
        return BETTER if area.sign > 0 else WORSE
    if all(changes[label].p > _MOVED_LEVEL for label in BINARY):
        return SAME
    return THRESHOLD if max(-area.low, area.high) <= SAME_AUC else UNCLEAR


def _parts(pairs: pd.DataFrame) -> Iterator[tuple[str, Mask]]:
    """Yield each slice's rows, without those that only fill small cells and would bend a mean."""
    rows = pairs["random"].to_numpy() if "random" in pairs else np.ones(len(pairs), dtype=bool)
    yield ALL_PAIRS, rows
    if "edit" in pairs:
        parts = {name: pairs["edit"] == name for name in pairs["edit"].unique()}
    else:
        parts = {name: pairs["bin"].isin(bins) for name, bins in RANGES.items()}
    for name, part in parts.items():
        if 0 < (inside := rows & part.to_numpy(dtype=bool)).sum() < rows.sum():
            yield name, inside


def _estimates(table: Scores, name: str) -> dict[str, Estimate]:
    sides = {label: table[Key(slices.BY_LABEL, slices.PART, name, label)] for label in BINARY}
    others = (slices.ACCURACY, slices.BALANCED, slices.AUC)
    return sides | {measure: table[Key(measure, slices.PART, name)] for measure in others}
