"""`fit` as the training stages call it: on the repository's files, and resuming if it can."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import torch

from nlibias.core.labels import LabelError
from nlibias.core.plan import HelperPlan, Plan
from nlibias.data.row_kind import COLUMNS
from nlibias.data.sampling import at_most
from nlibias.data.views import viewed
from nlibias.models.base import PairModel
from nlibias.models.hardware import choose_device, device_text
from nlibias.models.loading import open_model
from nlibias.models.revisions import weights_hash
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import key_of
from nlibias.study.run_inputs import RunInputs
from nlibias.study.run_records import write_record
from nlibias.training.checkpoints import Checkpoints
from nlibias.training.fit import fit
from nlibias.training.loop import Training
from nlibias.training.opinions import opinions


def open_start(start: Path, plan: Plan) -> PairModel:
    architecture = plan.architecture.model_dump() if plan.architecture else None
    if architecture and plan.binary:
        architecture["binary"] = True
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
    plan: Plan,
    inputs: RunInputs,
    rows: pd.DataFrame,
    seed: int,
    record: Path,
) -> Iterator[Training]:
    """Train, and keep the checkpoint until the block has written the stage's outputs."""
    hashes = inputs.hashes()
    key = key_of(seed, plan.model_dump_json(exclude_defaults=True), hashes, paths.code(stage))
    checkpoints = Checkpoints(paths.CHECKPOINTS / name, key)
    dev = pd.read_parquet(paths.split("dev"), columns=COLUMNS)
    if isinstance(plan, HelperPlan):
        dev = viewed(dev, plan.sees)
    if inputs.teacher:
        rows = rows.assign(baseline=opinions(open_model(inputs.teacher), rows))
    torch.manual_seed(seed)
    model = open_start(inputs.start, plan)
    if model.origin and plan.architecture:
        model.origin["weights"] = weights_hash(inputs.start)
    for note in model.notes:
        print(note, file=sys.stderr)
    device = choose_device()
    print(f"{name}: training on {device_text(device, model.precision_on(device))}", flush=True)
    chooser = dev if plan.schedule.select_every else None
    training = fit(
        model, rows, plan, seed, dev=chooser, watch=dev, checkpoints=checkpoints, description=name
    )
    yield training
    summary = write_record(record, training, plan, seed, hashes)
    print(f"{name}: {summary}")
    checkpoints.clear()


@contextmanager
def fitted_helper(
    stage: str, name: str, plan_file: Path, backbone: str
) -> Iterator[tuple[Training, pd.DataFrame]]:
    """The same for a helper model, with all the training rows as it sees them."""
    plan = HelperPlan.model_validate_json(plan_file.read_bytes())
    inputs = RunInputs(paths.TRAINING_ROWS, paths.PRETRAINED / backbone)
    seen = viewed(pd.read_parquet(inputs.rows), plan.sees)
    rows, record = at_most(seen, plan.rows, plan.seed), paths.helper_record(name)
    with fitted(stage, name, plan, inputs, rows, plan.seed, record) as training:
        yield training, seen


def write_opinions(stage: str, name: str, plan_file: Path, backbone: str, target: Path) -> None:
    """Train a helper, and store its log-probabilities on the training rows."""
    with fitted_helper(stage, name, plan_file, backbone) as (training, rows):
        pd.DataFrame({name: opinions(training.model, rows)}).to_parquet(target, index=False)
