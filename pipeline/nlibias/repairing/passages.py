"""How the repaired checker will read long texts, and the passages that it therefore trains on."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from nlibias.core.answers import is_entailed, ranking, support_of
from nlibias.core.words import measure, words
from nlibias.data.sampling import at_most
from nlibias.models.base import PairModel
from nlibias.models.encoded import windows
from nlibias.repairing.folder import Work
from nlibias.scoring.calibration import Scored, SegmentationTried
from nlibias.systems.network import NetworkSystem
from nlibias.systems.options import ModelOptions
from nlibias.systems.repaired import carried_by, refuse_carried_shift
from nlibias.systems.sentences import BySentences, segmentations_to_try

Segmentation = Mapping[str, str]  # how `claims` and `evidence` are cut, if not left whole

_CHOOSING_ROWS = 300
_CLEAR_GAIN = 0.01  # in AUC
_MOST_ROWS = 3000  # to take passages from; a repair trains on no more
_WINDOW_MARGIN = 0.9  # words differ in their number of tokens


def segmentation_given(model: str, options: ModelOptions) -> tuple[Segmentation, bool]:
    """Return how the original reads, and whether the user has left a repair free to change that.

    One that was repaired before reads as its folder says.
    """
    refuse_carried_shift(model, "repair")
    carried = carried_by(model)
    if options.claims or options.evidence:
        return options.setup(), False
    return (carried.setup if carried else {}), not (carried and carried.setup)


def checker(model: PairModel, segmentation: Segmentation, description: str) -> BySentences:
    """Return the model as it is shipped, with whatever weights it has when it is called."""
    whole = partial(NetworkSystem(model, in_windows=True), description=description)
    return BySentences(whole, segmentation)


def try_segmentations(model: PairModel, rows: pd.DataFrame, work: Work) -> list[SegmentationTried]:
    """Return the AUC of each segmentation that may suit some labelled rows; none for short texts.

    A repair gives it training rows, so that the choice takes nothing from the held-out ones.
    """
    rows, tried = at_most(rows, _CHOOSING_ROWS, seed=0).reset_index(drop=True), []
    others, entailed = segmentations_to_try(rows), is_entailed(rows)
    if not others or entailed.all() or not entailed.any():
        return []
    for number, segmentation in enumerate([{}, *others]):
        ask = partial(checker(model, segmentation, "Trying a way to read the texts"), rows)
        scored = Scored.read_by(rows, work.once(f"reading {number}", ask), segmentation)
        tried.append(SegmentationTried(setup=segmentation, auc=scored.auc))
    return tried


def best_segmentation(tried: Sequence[SegmentationTried]) -> Segmentation:
    """Return the segmentation with the highest AUC, if that is clearly above whole texts'.

    A model that reads them whole needs nothing but its weights in production.
    """
    best = max(reversed(tried), key=lambda each: each.auc, default=None)
    return best.setup if best and best.auc >= tried[0].auc + _CLEAR_GAIN else {}


def passages_of(
    model: PairModel, segmentation: Segmentation, rows: pd.DataFrame, seed: int
) -> pd.DataFrame:
    """Return the short pairs that decide these rows, when the model reads them by sentences.

    Every claim of a true answer is true. Of a false answer only the worst claim is taken, since
    the label does not say which others are false. Each comes with the model's best evidence for it.
    """
    if not segmentation:
        return rows
    rows = at_most(rows, _MOST_ROWS, seed).reset_index(drop=True)
    system = checker(model, segmentation, "Finding the passages that it will read")
    claims, counts = system.each_claim(rows)
    claims = claims.assign(row=rows.index.repeat(counts))
    is_worst = claims.index.isin(ranking(claims).groupby(claims["row"]).idxmin())
    claims = claims[is_worst | is_entailed(rows)[claims["row"]]]
    parts = {"premise": "best_evidence", "hypothesis": "worst_sentence"}
    found = rows.loc[claims["row"]].assign(
        **{side: claims[name].array for side, name in parts.items() if name in claims}
    )
    found = found[found["hypothesis"].map(words).astype(bool)].reset_index(drop=True)
    return found.assign(**measure(found["premise"], found["hypothesis"]))


def best_windows(model: PairModel, rows: pd.DataFrame) -> pd.DataFrame:
    """Cut each long premise to the part in which the model finds most support.

    That part decides the answer when the model is used. Keeping the start instead would teach it
    to accept claims whose evidence it has not read.
    """
    rows = rows.reset_index(drop=True)
    counts = np.array(model.encode_windows(list(rows["premise"]), list(rows["hypothesis"])).counts)
    if (counts == 1).all():
        return rows

    def parts(premise: str, count: int) -> list[str]:
        found = premise.split()
        size = max(1, int(_WINDOW_MARGIN * len(found) / (1 + 0.75 * (count - 1))))
        return [" ".join(part) for part in windows(found, size)]

    long = rows[counts > 1]
    long = long.assign(premise=list(map(parts, long["premise"], counts[counts > 1])))
    long = long[["premise", "hypothesis"]].explode("premise")
    answers = NetworkSystem(model, in_windows=False)(long, "Finding the evidence in long premises")
    best = long.assign(support=support_of(answers)).sort_values("support", kind="stable")
    rows.update(best["premise"].groupby(level=0).last())
    return rows
