"""From a repair's files to the pairs that it trains on.

It holds some out, chooses how long texts are read, has the teacher label what has no label, and
cuts the rest into the passages that the checker will read.
"""

from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from nlibias.core.answers import is_entailed
from nlibias.data.matching import without
from nlibias.data.recombined import recombined
from nlibias.data.related_rows import is_related
from nlibias.data.sampling import at_most
from nlibias.models.base import PairModel
from nlibias.repairing.folder import Work
from nlibias.repairing.inputs import RepairInputs, Split, distinct, split
from nlibias.repairing.passages import (
    Segmentation,
    best_segmentation,
    passages_of,
    try_segmentations,
)
from nlibias.repairing.record import Teacher
from nlibias.repairing.selection import most_candidates
from nlibias.repairing.teacher import MOST_PAIRS, taught
from nlibias.runtime.errors import InputError
from nlibias.scoring.calibration import Aim, SegmentationTried, check_promise
from nlibias.scoring.operating_point import RISK, false_claims_needed
from nlibias.systems.model import Model
from nlibias.systems.sentences import segmentations_to_try


@dataclass(frozen=True)
class Prepared:
    parts: Split  # whose training rows are passages
    segmentation: Segmentation
    readings: list[SegmentationTried]
    teacher: Teacher | None
    whole_pairs: pd.DataFrame  # the training rows as the user gave them


def prepare(
    model: PairModel,
    inputs: RepairInputs,
    aim: Aim,
    given: Segmentation,
    is_open: bool,
    teacher: Model | None,
    seed: int,
    work: Work,
) -> Prepared:
    """Return the pairs to train on and to hold out, and how the repaired model reads long texts.

    `given` is how the original reads them. Another way is chosen only if `is_open`.
    """
    _check_gold(inputs, aim)
    is_open, segmentation, readings = is_open and not aim.is_budget, given, []
    parts = _split(inputs, aim, seed) if inputs.labelled else None
    if is_open and parts:
        readings = try_segmentations(model, parts.train, work)
        segmentation = best_segmentation(readings)
    elif is_open:  # there are no labels to choose by, so it takes the usual one
        segmentation = [given, *segmentations_to_try(distinct(inputs.logs, seed))][-1]

    labelled = 0
    if teacher and inputs.logs:
        logs = _apart(distinct(inputs.logs, seed), inputs, parts)
        ask = partial(
            taught, teacher, segmentation, at_most(logs, MOST_PAIRS, seed), "unlabelled pairs"
        )
        labelled = len(logs := work.once("taught", ask))
        parts = _with_rows(parts, logs) if parts else _split(inputs, aim, seed, logs)
    assert parts
    whole_pairs = parts.train
    if segmentation:
        train = work.once("passages", partial(passages_of, model, segmentation, parts.train, seed))
        parts = replace(parts, train=train)
    if teacher is None:
        return Prepared(parts, segmentation, readings, None, whole_pairs)

    further = _apart(
        recombined(parts.train, min(len(parts.train), MOST_PAIRS), seed), inputs, parts
    )
    further = work.once("recombined", partial(taught, teacher, {}, further, "further pairs"))
    about = Teacher(
        name=teacher.name, revision=teacher.revision, labelled=labelled, recombined=len(further)
    )
    return Prepared(_with_rows(parts, further), segmentation, readings, about, whole_pairs)


def _check_gold(inputs: RepairInputs, aim: Aim) -> None:
    if aim.max_false_pass is not None and not (inputs.labelled or inputs.dev):
        raise InputError(
            "--max-false-pass is a promise about claims that are false, which a teacher's labels "
            "cannot show. Give --dev a file with gold labels, or leave the option out."
        )


def _split(inputs: RepairInputs, aim: Aim, seed: int, logs: pd.DataFrame | None = None) -> Split:
    """Hold out enough false claims for the aim, or say how many that takes."""
    choices, rate = most_candidates(aim, bool(inputs.keep)), aim.max_false_pass
    needed = 0 if rate is None else false_claims_needed(rate, RISK / choices)
    parts = split(inputs, seed, None if aim.is_budget else needed, logs)
    false = int((~is_entailed(parts.held_out) & parts.held_out["random"]).sum())
    count_text = f"There are {false:,} distinct false claims in {parts.held_from}"
    check_promise(false, count_text, aim, choices)
    return parts


def _apart(rows: pd.DataFrame, inputs: RepairInputs, parts: Split | None) -> pd.DataFrame:
    """Return the rows that are in no file with gold labels, and unrelated to held-out rows."""
    rows = without(rows, *(each.frame for each in (*inputs.labelled, *inputs.test)))
    for held_out in [parts.held_out] if parts else [each.frame for each in inputs.dev]:
        rows = rows[~is_related(rows, held_out)]
    return rows


def _with_rows(parts: Split, rows: pd.DataFrame) -> Split:
    return replace(parts, train=pd.concat([parts.train, rows], ignore_index=True))
