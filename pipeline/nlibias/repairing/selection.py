"""Which weights a repair keeps, and the threshold that goes with them.

Each candidate gets the threshold that keeps to the aim, and the one that accepts most true claims
at an equal false-pass rate is chosen. Under a budget alone, the best worst cell decides instead.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import torch

from nlibias.core.answers import is_entailed, mark, probabilities_of
from nlibias.models.base import PairModel
from nlibias.repairing.folder import Work
from nlibias.repairing.passages import Segmentation, checker
from nlibias.repairing.record import Candidate, Kept
from nlibias.scoring import slices
from nlibias.scoring.calibration import (
    Aim,
    Effect,
    Scored,
    check_groups,
    cross_validated,
    most_passes,
)
from nlibias.scoring.cells import Cell, worst_cell
from nlibias.scoring.estimates import MIN_ROWS, SLACK
from nlibias.scoring.operating_point import RISK, acceptance_rates, true_accepted
from nlibias.scoring.scorer import Rules, score
from nlibias.scoring.shift import NO_SHIFT, Shift, worth_of_accepting
from nlibias.training.batches import CELLS
from nlibias.training.loop import Training

ORIGINAL = "original"
REREAD = "original with the new reading"
NO_BETTER = "no better"
CHECKS = 2  # times that the held-out rows are scored in training, at equal distances
SURE = 0.9  # the probability from which an answer to a --keep pair counts as sure
MOST_CHANGED = 0.02  # the share of the sure answers that may change
BLENDS = (0.85, 0.7, 0.6, 0.5, 0.25)  # of the way from the original's weights to the trained ones
_TIE = 1e-9  # far less than one row of a cell


def most_candidates(aim: Aim, has_kept: bool) -> int:
    """Return how many sets of weights the held-out rows may have to choose among."""
    return CHECKS + len(BLENDS) * (has_kept or aim.budget is not None)


def worst_of(pairs: pd.DataFrame, answers: pd.DataFrame) -> Cell:
    """Return the worst cell. With few rows, one of average size counts, and a label's largest."""
    sizes = pairs.groupby([is_entailed(pairs), "bin"]).size()
    smallest = min(MIN_ROWS, len(pairs) // CELLS, int(sizes.groupby(level=0).max().min()))
    [table] = score(pairs, [answers], slices.bins(pairs, (slices.BY_LABEL,)), Rules(smallest))
    worst = worst_cell(table)
    assert worst
    return worst


def _balanced(pairs: pd.DataFrame, answers: pd.DataFrame) -> float:
    true, false = acceptance_rates(pairs, answers)
    return (true - false + 1) / 2


def _best_balanced_passes(scored: Scored) -> int:
    """Return how many false claims pass at the threshold with the highest balanced accuracy."""
    entailed = is_entailed(scored.pairs)
    passes = np.arange((~entailed).sum() + 1)
    return int((true_accepted(scored.margin, entailed, passes) - passes / passes[-1]).argmax())


class Selection:
    """Scores candidates on the held-out rows, and on the pairs to keep. Their answers are kept
    in `work`, so that a repair which resumes still knows them all.

    The original read its texts by `given`, and the candidates read by `segmentation`.
    """

    def __init__(
        self,
        model: PairModel,
        held_out: pd.DataFrame,
        kept: pd.DataFrame | None,
        aim: Aim,
        given: Segmentation,
        segmentation: Segmentation,
        work: Work,
    ) -> None:
        self.model, self.held_out, self.kept = model, held_out, kept
        self.aim, self.given, self.segmentation, self.work = aim, given, segmentation, work
        self.choices = most_candidates(aim, kept is not None)
        self.asked = pd.concat([held_out, kept], ignore_index=True)
        self.random = held_out["random"].to_numpy()
        self.start = {k: v.to("cpu", copy=True) for k, v in model.state_dict().items()}
        self._scored: dict[str, Scored] = {}
        self.untrained = ORIGINAL if segmentation == given else REREAD  # what training has to beat
        self.originals = list(dict.fromkeys([ORIGINAL, self.untrained]))
        for name in self.originals:
            work.once(name, partial(self._answers, name))

    def segmentation_of(self, name: str) -> Segmentation:
        return self.given if name == ORIGINAL else self.segmentation

    def _answers(self, name: str) -> pd.DataFrame:
        return checker(self.model, self.segmentation_of(name), f"Scoring {name}")(self.asked)

    def scored(self, name: str) -> Scored:
        """Return some weights' probabilities for all the held-out rows, before any shift."""
        if name not in self._scored:
            answers = self.work.read(name)
            self._scored[name] = Scored.read_by(self.held_out, answers, self.segmentation_of(name))
        return self._scored[name]

    def check_promise(self, origin: str) -> None:
        """Refuse, before any training, a rate for which the rows are about too few documents."""
        check_groups(self.scored(self.untrained)[self.random], origin, self.aim, self.choices)

    def _passes(self, scored: Scored, original: Scored) -> int:
        """Return how many of the false claims may pass. Without a rate that is no more than the
        original passes, and fewer where more would cost balanced accuracy."""
        passes = most_passes(scored, original, self.aim, RISK / self.choices)
        if self.aim.max_false_pass is None:
            return min(passes, _best_balanced_passes(scored))
        return passes

    def _threshold(self, both: Sequence[Scored]) -> tuple[int, Shift] | None:
        """Fit the second one's threshold. The first is the original."""
        original, scored = both
        if self.aim.is_budget:
            return 1, NO_SHIFT
        if len(set(is_entailed(scored.pairs))) < 2:  # as in a fold of few groups
            return None
        passes = self._passes(scored, original)
        shift = scored.shift_passing(passes) if passes >= 0 else None
        return (1, shift) if shift else None

    def _beside_original(self, name: str) -> list[Scored]:
        return [self.scored(ORIGINAL)[self.random], self.scored(name)[self.random]]

    def shift_of(self, name: str) -> Shift | None:
        """Return the shift with which some weights keep to the aim, if there is one."""
        fitted = self._threshold(self._beside_original(name))
        return fitted[1] if fitted else None

    def effect_of(self, name: str) -> Effect:
        return cross_validated(self._beside_original(name), self._threshold)

    def _at_equal_rate(self, name: str) -> float:
        """Return the true claims accepted where as many false ones pass as the aim allows the
        untrained model.

        One threshold would hang on a single false claim, so it is the mean over those within two
        standard errors of that count.
        """
        original, untrained = self._beside_original(self.untrained)
        passes, scored = max(0, self._passes(untrained, original)), self.scored(name)[self.random]
        entailed, spread = is_entailed(scored.pairs), math.ceil(2 * math.sqrt(passes + 1))
        near = np.arange(max(0, passes - spread), min(passes + spread, (~entailed).sum()) + 1)
        worth = worth_of_accepting(scored.pairs)
        return float(true_accepted(scored.margin, entailed, near, worth).mean())

    def _kept(self, name: str, shift: Shift) -> Kept | None:
        if self.kept is None:
            return None
        pairs = self.asked.tail(len(self.kept))
        # The original's answers count as unchanged, even if the candidates read in another way.
        compared = self.untrained if name == ORIGINAL else name
        before = Scored.read_by(pairs, self.work.read(self.untrained), {}).answers()
        after = Scored.read_by(pairs, self.work.read(compared), {}).answers(shift)
        changed = before["prediction"].to_numpy() != after["prediction"].to_numpy()
        sure = probabilities_of(before)[0].max(axis=1) >= SURE
        known = pairs["label"].notna().to_numpy()
        accuracy = float(mark(pairs[known], after[known]).correct.mean()) if known.any() else None
        return Kept(
            n=len(pairs),
            changed=int(changed.sum()),
            sure=int(sure.sum()),
            sure_changed=int(changed[sure].sum()),
            accuracy=accuracy,
        )

    def candidate(self, name: str) -> Candidate:
        """Return the scores of weights that have been tried, and whether they can be chosen."""
        shift = NO_SHIFT if name == ORIGINAL else self.shift_of(name)
        before = self.scored(ORIGINAL).answers()
        after = self.scored(name).answers(shift or NO_SHIFT)
        was = mark(self.held_out, before).correct[self.random].mean()
        now = mark(self.held_out, after).correct[self.random].mean()
        result = Candidate(
            name=name,
            accuracy=float(now),
            worst_cell=worst_of(self.held_out, after),
            keep=self._kept(name, shift or NO_SHIFT),
            refused=None,
        )
        if self.aim.is_budget:
            is_better = result.worst_cell.right.value > worst_of(self.held_out, before).right.value
        else:
            pairs, before, after = (table[self.random] for table in (self.held_out, before, after))
            result.true_accepted, result.false_passed = acceptance_rates(pairs, after)
            result.intercept = shift.intercept if shift else None
            result.at_equal_rate = self._at_equal_rate(name)
            is_better = (result.at_equal_rate, _balanced(pairs, after)) > (
                self._at_equal_rate(self.untrained),
                _balanced(pairs, before),
            )
        kept, budget = result.keep, self.aim.budget
        faults = {
            "cannot keep to the rate": shift is None,
            "over the budget": budget is not None and was - now > budget + SLACK,
            "changes kept answers": kept and kept.sure_changed > MOST_CHANGED * kept.sure,
            NO_BETTER: not is_better,
        }
        if name not in (ORIGINAL, REREAD):
            result.refused = next((fault for fault, holds in faults.items() if holds), None)
        return result

    def _try(self, name: str) -> Candidate:
        self.work.write(name, self._answers(name))
        return self.candidate(name)

    def rate(self, step: int) -> float:
        """Rate the weights of this step for the training loop, which keeps the highest rating.

        Among equals, which few rows often give, and among refused steps, the later is higher.
        """
        tried = self._try(f"step {step}")
        merit = tried.worst_cell.right.value if tried.at_equal_rate is None else tried.at_equal_rate
        return (-1 if tried.refused else merit) - _TIE / step

    def choose(self, training: Training) -> tuple[list[Candidate], str | None]:
        """Return every candidate, and the name of the one whose weights the model is left with.

        If all the steps cost too much, the last is moved back towards the original's weights.
        """
        last, every = training.done, training.schedule.select_every
        assert every and training.best
        steps, best = [*range(every, last, every), last], training.best["step"]
        tried = list(map(self.candidate, [*self.originals, *(f"step {n}" for n in steps)]))
        if not self.candidate(f"step {best}").refused:
            return tried, f"step {best}"
        trained = {k: v.to("cpu", copy=True) for k, v in self.model.state_dict().items()}
        for share in BLENDS[: self.choices - CHECKS]:
            if tried[-1].refused == NO_BETTER:
                break
            self.model.load_state_dict(
                {
                    key: torch.lerp(start, trained[key], share)
                    if start.is_floating_point()
                    else start
                    for key, start in self.start.items()
                }
            )
            tried.append(self._try(f"{share:.0%} of step {best}"))
            if not tried[-1].refused:
                return tried, tried[-1].name
        return tried, None
