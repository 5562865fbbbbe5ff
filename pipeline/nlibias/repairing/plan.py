"""The plan of one repair: its rows, its schedule, and how long it will take."""

import math
import time
from dataclasses import dataclass

import pandas as pd

from nlibias.core.labels import ENTAILMENT
from nlibias.core.plan import Plan
from nlibias.data.sampling import at_most
from nlibias.models.base import PairModel
from nlibias.models.hardware import device_text
from nlibias.models.predict import encode_pairs, predict_logits
from nlibias.repairing.folder import Work
from nlibias.repairing.inputs import RepairInputs, Split, split_kept
from nlibias.repairing.methods import choose_rows, repair_settings
from nlibias.repairing.passages import Segmentation, best_windows, passages_of
from nlibias.repairing.record import Trained
from nlibias.repairing.selection import CHECKS
from nlibias.rows.edited import Edited
from nlibias.runtime.errors import quantity
from nlibias.runtime.progress import say
from nlibias.training.batches import TEACHER
from nlibias.training.earlier import EARLIER, KEPT_SHARE

# What bounds the time and the memory when premises are documents.
_MOST_TOKENS, _FEWEST_ROWS, _BATCH_TOKENS = 400_000, 1000, 4096
_TUNED_WIDTH = 768  # a narrower network needs a rate that is larger in proportion
_SENTENCE_WIDTH = 64
_TRAINING_COST = 3.0  # of a token, in predictions of it


@dataclass(frozen=True)
class RepairPlan:
    plan: Plan
    rows: pd.DataFrame
    kept: pd.DataFrame | None  # the pairs to keep that it trains on
    checked: pd.DataFrame | None  # and those that it checks

    @property
    def edits(self) -> dict[str, int]:
        names = self.rows.get("edit", pd.Series())
        return names[names != ""].value_counts(sort=False).to_dict()

    @property
    def notes(self) -> list[str]:
        phrases = "This method trains on the Stress sets' phrases, so its scores there say little."
        return [phrases] if "stress_phrase" in self.rows else []

    def record(self) -> Trained:
        schedule = self.plan.schedule
        return Trained(
            rows=len(self.rows),
            edits=self.edits,
            steps=schedule.steps or 0,
            learning_rate=schedule.learning_rate,
            batch_size=schedule.batch_size,
        )


def plan_repair(
    name: str,
    plan: Plan,
    model: PairModel,
    inputs: RepairInputs,
    data: Split,
    segmentation: Segmentation,
    steps: int | None,
    seed: int,
    work: Work,
) -> RepairPlan:
    """Fit a method's plan to the model and data.

    Without `steps` it trains as long as the method says, up to a bound on the tokens.
    """
    tokens = tokens_in(model, data.train)
    batch = min(plan.schedule.batch_size, max(4, int(_BATCH_TOKENS / tokens)))
    most = steps * batch if steps else max(_FEWEST_ROWS, int(_MOST_TOKENS / tokens))
    kind = repair_settings().row_kind(name).model_copy(update={"seed": seed})
    if isinstance(kind, Edited):
        kind = kind.model_copy(update={"count": most if steps else min(most, kind.count)})
    rows = work.once(
        "rows", lambda: choose_rows(name, kind, plan, data, seed).reset_index(drop=True)
    )
    planned = plan.schedule.steps or (plan.schedule.epochs or 1) * math.ceil(len(rows) / batch)
    steps = steps or min(planned, math.ceil(most / batch))
    scale = _TUNED_WIDTH / (model.width or _SENTENCE_WIDTH)
    changes = {
        "epochs": None,
        "steps": steps,
        "batch_size": batch,
        "learning_rate": plan.schedule.learning_rate * scale,
        "warmup_steps": min(plan.schedule.warmup_steps, steps // 10),
        "select_every": math.ceil(steps / CHECKS),
    }
    schedule = plan.schedule.model_copy(update=changes)
    columns = (*plan.inputs, TEACHER) if TEACHER in rows else plan.inputs
    plan = plan.model_copy(update={"schedule": schedule, "inputs": columns})
    rows = work.once("windows", lambda: best_windows(model, at_most(rows, steps * batch, seed)))
    if not inputs.keep:
        return RepairPlan(plan, rows, None, None)
    count = math.ceil(KEPT_SHARE * steps * batch)
    whole, checked = split_kept(inputs, count, seed)
    whole = whole.assign(label=ENTAILMENT)  # so that all of an answer's claims are kept
    kept = work.once("passages to keep", lambda: passages_of(model, segmentation, whole, seed))
    return RepairPlan(plan, rows, at_most(kept, count, seed), checked)


def tokens_in(model: PairModel, pairs: pd.DataFrame) -> float:
    """Return about how many tokens the model reads for a pair."""
    return float(encode_pairs(model, at_most(pairs, 500, seed=0)).lengths.mean())


def announce(
    model: PairModel, planned: RepairPlan, held_out: pd.DataFrame, further: list[pd.DataFrame]
) -> None:
    """Say how long the repair will take, from a moment of prediction on this machine."""

    def scoring(pairs: pd.DataFrame) -> float:
        sample = at_most(pairs, 500, seed=0)
        windows = model.encode_windows(list(sample["premise"]), list(sample["hypothesis"]))
        return windows.encoded.lengths.sum() / len(sample) * len(pairs)

    rows, schedule = planned.rows, planned.plan.schedule
    read = (schedule.steps or 0) * schedule.batch_size
    noted = len(rows) if EARLIER in planned.plan.inputs else 0
    tokens = (_TRAINING_COST * read + noted) * tokens_in(model, rows)
    tokens += (1 + CHECKS) * scoring(held_out) + 2 * sum(map(scoring, further))
    if (kept := planned.kept) is not None and planned.checked is not None:
        tokens += (_TRAINING_COST * KEPT_SHARE * read + len(kept)) * tokens_in(model, kept)
        tokens += (1 + CHECKS) * scoring(planned.checked)
    minutes = math.ceil(tokens * _seconds_per_token(model, rows) / 60)
    say(
        f"Training for {schedule.steps:,} steps on {len(rows):,} rows, drawn or made from yours, "
        f"with {len(held_out):,} held out. "
        f"From here to the end that takes about {quantity(minutes, 'minute')} here, "
        f"on {device_text(model.device, model.precision_on(model.device))}. "
        "If it is stopped, the same command goes on from there."
    )


def _seconds_per_token(model: PairModel, pairs: pd.DataFrame) -> float:
    predict_logits(model, encode_pairs(model, pairs.head(2)))  # starts the device
    sample = encode_pairs(model, at_most(pairs, max(4, int(3000 / tokens_in(model, pairs))), 0))
    started = time.monotonic()
    predict_logits(model, sample)
    return (time.monotonic() - started) / sample.lengths.sum()
