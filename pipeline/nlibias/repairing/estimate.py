"""How long a repair will take, from a moment of prediction on this machine."""

import math
import sys
import time

import pandas as pd

from nlibias.data.sampling import at_most
from nlibias.models.base import PairModel
from nlibias.models.hardware import device_text
from nlibias.models.predict import encode_pairs, predict_logits
from nlibias.repairing.method import CHECKS, Course, tokens_in
from nlibias.training.earlier import EARLIER, KEPT_SHARE

_TRAINING_COST = 3.0  # of a token, in predictions of it


def _seconds_per_token(model: PairModel, pairs: pd.DataFrame) -> float:
    predict_logits(model, encode_pairs(model, pairs.head(2)))  # starts the device
    sample = encode_pairs(model, at_most(pairs, max(4, int(3000 / tokens_in(model, pairs))), 0))
    started = time.monotonic()
    predict_logits(model, sample)
    return (time.monotonic() - started) / sample.lengths.sum()


def announce(
    model: PairModel, course: Course, held_out: pd.DataFrame, further: list[pd.DataFrame]
) -> None:
    def scoring(pairs: pd.DataFrame) -> float:
        sample = at_most(pairs, 500, seed=0)
        windows = model.encode_windows(list(sample["premise"]), list(sample["hypothesis"]))
        return windows.encoded.lengths.sum() / len(sample) * len(pairs)

    rows, schedule = course.rows, course.plan.schedule
    read = (schedule.steps or 0) * schedule.batch_size
    noted = len(rows) if EARLIER in course.plan.inputs else 0
    tokens = (_TRAINING_COST * read + noted) * tokens_in(model, rows)
    tokens += (1 + CHECKS) * scoring(held_out) + 2 * sum(map(scoring, further))
    if (kept := course.kept) is not None and course.checked is not None:
        tokens += (_TRAINING_COST * KEPT_SHARE * read + len(kept)) * tokens_in(model, kept)
        tokens += (1 + CHECKS) * scoring(course.checked)
    minutes = math.ceil(tokens * _seconds_per_token(model, rows) / 60)
    print(
        f"Training for {schedule.steps:,} steps on {len(rows):,} rows, drawn or edited from yours, "
        f"with {len(held_out):,} held out. "
        f"From start to end that takes about {minutes:,} minute{'s' * (minutes > 1)} here, "
        f"on {device_text(model.device, model.precision_on(model.device))}. "
        "If it is stopped, the same command goes on from there.",
        file=sys.stderr,
    )
