"""Train a stage's model from the repository's files, and write its history.csv and run.json."""

import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from nlibias.core.labels import LabelError
from nlibias.core.plan import HelperPlan, Plan
from nlibias.data.row_kind import COLUMNS
from nlibias.models.base import PairModel
from nlibias.models.hardware import (
    choose_device,
    device_name,
    device_text,
    precision_name,
    refuse_unusable_gpu,
)
from nlibias.models.loading import open_model
from nlibias.models.revisions import weights_hash
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import key_of, write_json, write_text
from nlibias.runtime.git import commit
from nlibias.runtime.records import FORMAT
from nlibias.study.data.stage_files import RunInputs
from nlibias.study.params.validation import as_written
from nlibias.training.checkpoints import Checkpoints
from nlibias.training.fit import fit
from nlibias.training.helpers import log_probabilities, viewed
from nlibias.training.history import COLUMNS as HISTORY_COLUMNS
from nlibias.training.loop import Training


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
    plan_file: Path,
    name: str,
    plan: Plan,
    inputs: RunInputs,
    rows: pd.DataFrame,
    seed: int,
    record: Path,
) -> Iterator[Training]:
    """Train, and keep the checkpoint until the block has written the stage's outputs."""
    refuse_unusable_gpu()
    hashes = inputs.hashes()
    parent_weights = inputs.parent and weights_hash(inputs.parent)
    made_from = {"commit": commit(), "parent_weights": parent_weights, "inputs": hashes}
    key = key_of(seed, plan.model_dump_json(exclude_defaults=True), hashes, plan_file)
    checkpoints = Checkpoints(paths.CHECKPOINTS / name, key)
    dev = pd.read_parquet(paths.split("dev"), columns=COLUMNS)
    if isinstance(plan, HelperPlan):
        dev = viewed(dev, plan.sees)
    if inputs.teacher:
        rows = rows.assign(baseline=log_probabilities(open_model(inputs.teacher), rows))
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
    summary = write_record(record, training, plan, seed, made_from)
    print(f"{name}: {summary}")
    checkpoints.clear()


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:  # a node may run this folder's source without installing it
        return None


def _machine(training: Training) -> dict[str, Any]:
    return {
        "device": training.device.type,
        "device_name": device_name(training.device),
        "threads": torch.get_num_threads(),
        "precision": precision_name(training.precision),
        "versions": {"python": platform.python_version()}
        | {name: _version(name) for name in ("nlibias", "torch", "transformers")},
    }


def _summary(training: Training, record: dict[str, Any]) -> str:
    encoded, origin = training.batches.encoded, training.model.origin
    text = f"{training.done:,} steps on {len(encoded):,} rows, {encoded.truncated:,} shortened"
    if origin and not origin["steps"]:
        text = "the fine-tuned model as it came"
    elif origin:
        text += f"; it keeps its fine-tuned head ({', '.join(training.model.labels)})"
    if record["loss"] is not None:
        text += f"; last loss {record['loss']:.3f}; {record['rows_per_second']:,.0f} rows a second"
    if best := training.best:
        text += f"; kept step {best['step']:,} ({best['score']:.1%} on the dev set)"
    text += f"; {record['dev_accuracy']:.1%} of {record['dev_rows']:,} dev rows right"
    return text + ("; COLLAPSED: it gives them all one label" if record["collapsed"] else "")


def write_record(
    folder: Path, training: Training, plan: Plan, seed: int, made_from: dict[str, Any]
) -> str:
    """Write both files, and return a line for the log."""
    history, best, seconds = training.history, training.best, training.seconds
    assert history
    final = history.lines[-1] if history.lines and not best else history.measure()
    lines = history.lines or [{"step": 0, "epoch": 0, **final}]
    table = pd.DataFrame(lines, columns=HISTORY_COLUMNS)
    write_text(
        folder / paths.HISTORY, table.to_csv(index=False, float_format="%.6g", lineterminator="\n")
    )
    seen = training.batches.rows_by(training.done)
    record = {
        "format": FORMAT,
        "name": history.name,
        "seed": seed,
        **_machine(training),
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(seconds, 3),
        "rows": len(training.batches.encoded),
        "steps": training.done,
        "rows_per_second": round(seen / seconds, 1) if seconds else None,
        "kept_step": best["step"] if best else training.done,
        "loss": lines[-1].get("loss"),
        "dev_rows": len(history.gold),
        "dev_accuracy": final["dev_accuracy"],
        "collapsed": final["dev_commonest"] == 1,
        "plan": as_written(plan),
        **made_from,
    }
    write_json(folder / paths.RUN, record)
    return _summary(training, record)
