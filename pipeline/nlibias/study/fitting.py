"""`fit` as the training stages call it: on the repository's files, and resuming if it can."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import torch

from nlibias.core.labels import LabelError
from nlibias.core.plan import Plan
from nlibias.models.base import PairModel
from nlibias.models.loading import open_model
from nlibias.models.revisions import weights_hash
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import key_of
from nlibias.training.checkpoints import Checkpoints
from nlibias.training.fit import fit
from nlibias.training.loop import Training


def _open(start: Path, plan: Plan) -> PairModel:
    architecture = plan.architecture.model_dump() if plan.architecture else None
    try:
        return open_model(start, architecture, prompt=plan.prompt)
    except LabelError as error:
        raise InputError(
            f"{error.cause} In {paths.PARAMS}, give transformers.{start.name} the `labels` of its "
            "outputs in order, such as [contradiction, entailment, neutral], or `new_head: true` "
            "to discard its trained head."
        ) from None


@contextmanager
def fitted(
    stage: str,
    name: str,
    plan_file: Path,
    start: Path,
    rows_file: Path,
    seed: int,
    draw: Callable[[pd.DataFrame, int], pd.DataFrame] = lambda rows, seed: rows,
) -> Iterator[Training]:
    """Train, and keep the checkpoint until the block has written the stage's outputs."""
    plan = Plan.model_validate_json(plan_file.read_bytes())
    key = key_of(seed, plan_file, start, rows_file, paths.code(stage))
    checkpoints = Checkpoints(paths.CHECKPOINTS / name, key)
    dev = pd.read_parquet(paths.pairs(paths.MISMATCHED)) if plan.schedule.select_every else None
    rows = draw(pd.read_parquet(rows_file), seed)
    torch.manual_seed(seed)
    model = _open(start, plan)
    if model.origin and plan.architecture:
        model.origin["weights"] = weights_hash(start)
    for note in model.notes:
        print(note, file=sys.stderr)
    yield fit(model, rows, plan, seed, dev=dev, checkpoints=checkpoints, description=name)
    checkpoints.clear()
