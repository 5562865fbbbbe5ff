"""From a plan, a starting folder and rows to a trained model."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from nlibias.common import paths
from nlibias.common.files import sha256
from nlibias.common.recipes import Plan, ShotRows
from nlibias.models.base import PairModel
from nlibias.models.predict import encode_pairs, predict_logits
from nlibias.models.saved import load_pretrained, load_saved
from nlibias.training.batches import Batches, label_ids
from nlibias.training.checkpoints import Checkpoints
from nlibias.training.loop import Training
from nlibias.training.objective import Setup, find_objective

_SOURCES = ("common", "models", "training")


def draw_shots(pool: pd.DataFrame, shots: ShotRows, seed: int) -> pd.DataFrame:
    """The same number of rows from each stratum. Each seed draws its own sample."""
    each = shots.per_label // 4 if shots.balanced else shots.per_label
    order = np.random.default_rng(seed).permutation(len(pool))
    return pool.iloc[order].groupby("stratum").head(each)


def _accuracy_on(model: PairModel, dev: pd.DataFrame) -> Callable[[], float]:
    encoded, labels = encode_pairs(model, dev), label_ids(dev).numpy()
    return lambda: float((predict_logits(model, encoded, "Dev").argmax(axis=1) == labels).mean())


def prepare(
    plan: Plan, start: Path, rows: pd.DataFrame, seed: int, dev: pd.DataFrame | None = None
) -> Training:
    """Everything random, from new layers to the order of the rows, follows from `seed`."""
    torch.manual_seed(seed)
    if plan.from_baseline:
        model = load_saved(start)
    else:
        model = load_pretrained(start, plan.kind, **plan.architecture)
    if isinstance(plan.rows, ShotRows):
        rows = draw_shots(rows, plan.rows, seed)
    batches = Batches(model, rows, plan.inputs, plan.schedule, seed)
    kind = find_objective(plan.objective)
    setup = Setup(batches.labels, batches.columns, batches.steps)
    objective = kind(kind.Options(**plan.options), model, setup)
    score = None if dev is None else _accuracy_on(model, dev)
    return Training(model, objective, batches, plan.schedule, score)


def fit(name: str, plan: Path, start: Path, rows: Path, seed: int) -> tuple[Training, Checkpoints]:
    """Train from files, resuming if an earlier attempt had the same inputs and source.

    The caller clears the checkpoints once it has written its outputs.
    """
    settings = Plan.model_validate_json(plan.read_bytes())
    package = Path(__file__).parent.parent
    inputs = [plan, start, rows, *(package / source for source in _SOURCES)]
    key = hashlib.sha256(f"{seed} {[sha256(path) for path in inputs]}".encode()).hexdigest()
    checkpoints = Checkpoints(paths.CHECKPOINTS / name, key)
    dev = pd.read_parquet(paths.pairs(paths.MISMATCHED)) if settings.schedule.select_every else None
    training = prepare(settings, start, pd.read_parquet(rows), seed, dev)
    training.run(name, checkpoints)
    return training, checkpoints
