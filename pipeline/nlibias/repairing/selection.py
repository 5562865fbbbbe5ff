"""Which weights a repair keeps: those with the best worst cell, within the budget."""

import pandas as pd
import torch

from nlibias.core.answers import is_entailed, mark, probabilities_of
from nlibias.models.base import PairModel
from nlibias.repairing.folder import Work
from nlibias.repairing.record import Candidate, Kept
from nlibias.scoring import slices
from nlibias.scoring.cells import Cell, worst_cell
from nlibias.scoring.estimates import MIN_ROWS, SLACK
from nlibias.scoring.scorer import Rules, score
from nlibias.systems.network import NetworkSystem
from nlibias.training.batches import CELLS
from nlibias.training.loop import Training

ORIGINAL = "original"
SURE = 0.9  # the probability from which an answer to a --keep pair counts as sure
MOST_CHANGED = 0.02  # the share of the sure answers that may change
BLENDS = (0.85, 0.7, 0.6, 0.5, 0.25)  # of the way from the original's weights to the trained ones
_TIE = 1e-9  # far less than one row of a cell


def worst_of(pairs: pd.DataFrame, answers: pd.DataFrame) -> Cell:
    """Return the worst cell. With few rows, one of average size counts, and a label's largest."""
    sizes = pairs.groupby([is_entailed(pairs), "bin"]).size()
    smallest = min(MIN_ROWS, len(pairs) // CELLS, int(sizes.groupby(level=0).max().min()))
    [table] = score(pairs, [answers], slices.bins(pairs, (slices.BY_LABEL,)), Rules(smallest))
    worst = worst_cell(table)
    assert worst
    return worst


def _kept(pairs: pd.DataFrame, before: pd.DataFrame, after: pd.DataFrame) -> Kept:
    changed = before["prediction"].to_numpy() != after["prediction"].to_numpy()
    sure = probabilities_of(before)[0].max(axis=1) >= SURE
    known = pairs["label"].notna().to_numpy()
    return Kept(
        n=len(pairs),
        changed=int(changed.sum()),
        sure=int(sure.sum()),
        sure_changed=int(changed[sure].sum()),
        accuracy=float(mark(pairs[known], after[known]).correct.mean()) if known.any() else None,
    )


class Selection:
    """Scores candidates on the held-out rows, and on the pairs to keep. Their answers are kept
    in `work`, so that a repair which resumes still knows them all."""

    def __init__(
        self,
        model: PairModel,
        held_out: pd.DataFrame,
        kept: pd.DataFrame | None,
        budget: float,
        work: Work,
    ) -> None:
        self.model, self.held_out, self.kept = model, held_out, kept
        self.budget, self.work = budget, work
        self.asked = pd.concat([held_out, kept], ignore_index=True)
        self.start = {k: v.to("cpu", copy=True) for k, v in model.state_dict().items()}
        work.once(ORIGINAL, lambda: self._answers(ORIGINAL))

    def _answers(self, name: str) -> pd.DataFrame:
        return NetworkSystem(self.model, in_windows=True)(self.asked, f"Scoring {name}")

    def on_held_out(self, name: str) -> pd.DataFrame:
        return self.work.read(name).head(len(self.held_out))

    def candidate(self, name: str) -> Candidate:
        """Return the scores of weights that have been tried, and whether they can be chosen."""
        random = self.held_out["random"].to_numpy()
        before, after = (self.on_held_out(each) for each in (ORIGINAL, name))
        was, now = (mark(self.held_out, each).correct[random].mean() for each in (before, after))
        worst, kept = worst_of(self.held_out, after), None
        if self.kept is not None:
            answers = (self.work.read(each).tail(len(self.kept)) for each in (ORIGINAL, name))
            kept = _kept(self.kept, *answers)
        faults = {
            "over the budget": was - now > self.budget + SLACK,
            "changes kept answers": kept and kept.sure_changed > MOST_CHANGED * kept.sure,
            "no better": worst.right.value <= worst_of(self.held_out, before).right.value,
        }
        fault = next((fault for fault, found in faults.items() if found), None)
        refused = None if name == ORIGINAL else fault
        return Candidate(
            name=name, accuracy=float(now), worst_cell=worst, keep=kept, refused=refused
        )

    def _try(self, name: str) -> Candidate:
        self.work.write(name, self._answers(name))
        return self.candidate(name)

    def rate(self, step: int) -> float:
        """Rate the weights of this step for the training loop, which keeps the highest rating.

        Among equals, which small cells often give, and among refused steps, the later is higher.
        """
        found = self._try(f"step {step}")
        return (-1 if found.refused else found.worst_cell.right.value) - _TIE / step

    def choose(self, training: Training) -> tuple[list[Candidate], str | None]:
        """Return every candidate, and the name of the one whose weights the model is left with.

        If all the steps are refused, the last is moved back towards the original's weights.
        """
        last, every = training.done, training.schedule.select_every
        assert every and training.best
        steps, best = [*range(every, last, every), last], training.best["step"]
        tried = [self.candidate(name) for name in (ORIGINAL, *(f"step {n}" for n in steps))]
        if not self.candidate(f"step {best}").refused:
            return tried, f"step {best}"
        trained = {k: v.to("cpu", copy=True) for k, v in self.model.state_dict().items()}
        for share in BLENDS:
            if tried[-1].refused == "no better":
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
