"""history.csv and run.json: how one model's training went, and on what."""

import platform
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from nlibias.core.plan import Plan
from nlibias.models.hardware import device_name, precision_name
from nlibias.runtime import paths
from nlibias.runtime.files import write_json, write_text
from nlibias.runtime.records import FORMAT
from nlibias.training.history import COLUMNS
from nlibias.training.loop import Training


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
    folder: Path, training: Training, plan: Plan, seed: int, inputs: dict[str, str]
) -> str:
    """Write both files, and return a line for the log."""
    history, best, seconds = training.history, training.best, training.seconds
    assert history
    final = history.lines[-1] if history.lines and not best else history.measure()
    lines = history.lines or [{"step": 0, "epoch": 0, **final}]
    table = pd.DataFrame(lines, columns=COLUMNS)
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
        "plan": plan.model_dump(mode="json", exclude_defaults=True),
        "inputs": inputs,
    }
    write_json(folder / paths.RUN, record)
    return _summary(training, record)
