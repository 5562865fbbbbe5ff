"""The settings that decide a run, in a form that is the same on every machine.

A study takes a run only if this is what its own params.yaml would give. It has no hash of code, so
that a later release can add a seed: the run's record names its commit.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from nlibias.core.methods import Method, schedule_of
from nlibias.core.plan import BASELINE, CALIBRATED, ScheduleChanges
from nlibias.data.row_kind import find_row_kind
from nlibias.runtime.errors import InputError
from nlibias.runtime.paths import Run
from nlibias.study.folder.runs import RunRecord
from nlibias.study.params.backbones import (
    TUNED_FAMILIES,
    Backbone,
    BagOfWordsBackbone,
    BiLSTMBackbone,
    TransformerBackbone,
)
from nlibias.study.params.settings import BatchScoring, Settings
from nlibias.study.params.validation import as_written

BY_OTHER_CODE = {"made_by": "other code"}  # the plan of predictions that the pipeline did not make
_SCHEDULE = set(ScheduleChanges.model_fields)
_BACKBONES: dict[str, Any] = {
    "transformer": TransformerBackbone,
    "bow": BagOfWordsBackbone,
    "bilstm": BiLSTMBackbone,
}


def _network(backbone: Backbone) -> dict[str, Any]:
    """Each machine may keep a model or its vectors in another folder, so only the name counts."""
    values = {"kind": backbone.kind} | as_written(backbone, "training")
    return values | {key: Path(values[key]).name for key in ("model", "vectors") if key in values}


def plan_of(settings: Settings, run: Run, helpers: Iterable[str] = ()) -> dict[str, Any]:
    """Return as much of a run's plan as these settings define. The run reads the `helpers`."""
    plan: dict[str, Any] = {}
    backbone, trained = settings.backbones.get(run.backbone), settings.trained_as(run.method)
    if backbone:
        plan["backbone"] = _network(backbone)
    if trained in settings.methods:
        method, rows = settings.method(trained), settings.row_kinds[trained]
        plan["method"] = as_written(method, "like", *_SCHEDULE) | {"rows": as_written(rows)}
        if backbone:
            plan["schedule"] = as_written(schedule_of(backbone.training, method))
    for family, listed in settings.families():
        if listed[:2] == (run.backbone, trained):
            plan["from_baseline"] = family in TUNED_FAMILIES
    for name in helpers:
        if helper := settings.every_helper.get(name):
            network = settings.backbones[helper.backbone]
            plan[f"helper {name}"] = as_written(helper, "backbone", *_SCHEDULE) | {
                "backbone": _network(network),
                "schedule": as_written(schedule_of(network.training, helper)),
            }
    if run.method in settings.in_batches:
        plan["batches"] = {"of": trained} | as_written(settings.in_batches[run.method][1])
    if run.method == CALIBRATED:
        plan["budget"] = settings.runs.calibrate.budget
    return plan


def helpers_in(plan: Mapping[str, Any]) -> list[str]:
    return [key.removeprefix("helper ") for key in plan if key.startswith("helper ")]


def _method_of(plan: Mapping[str, Any]) -> Method:
    method = Method(**plan.get("method", {}))
    try:
        find_row_kind(method.rows["kind"])
    except InputError:  # its author's own, which makes it a method beyond the papers' anyway
        return method.model_copy(update={"rows": Method().rows})
    return method


def with_runs(
    settings: Settings, records: Iterable[RunRecord], samples: Mapping[str, Mapping[str, int]]
) -> Settings:
    """Return a study's settings, with the backbones and methods that only its runs define.

    `samples` has the number of rows of each test set that such a backbone is scored on.
    """
    transformers, encoders = dict(settings.transformers), dict(settings.encoders)
    methods, ways = dict(settings.methods), dict(settings.batch_scoring)
    with_hex = dict.fromkeys(settings.runs.hex.methods)
    for record in records:
        plan, method = record.plan, record.method
        if record.backbone not in {*transformers, *encoders}:
            network = plan.get("backbone", {"kind": "transformer", "model": "made by other code"})
            section: Any = transformers if network["kind"] == "transformer" else encoders
            section[record.backbone] = _BACKBONES[network["kind"]].model_construct(**network)
        if batches := dict(plan.get("batches", {})):
            method = batches.pop("of")
            ways.setdefault(record.method.removeprefix(f"{method}_"), BatchScoring(**batches))
            with_hex[method] = None
        methods.setdefault(BASELINE if method == CALIBRATED else method, _method_of(plan))
    family = settings.runs.hex.model_copy(update={"methods": tuple(with_hex)})
    sizes = {**samples, **settings.evaluation.samples}
    return Settings.model_construct(
        settings.model_fields_set,
        **{name: getattr(settings, name) for name in Settings.model_fields}
        | {"transformers": transformers, "encoders": encoders, "methods": methods}
        | {"batch_scoring": ways, "runs": settings.runs.model_copy(update={"hex": family})}
        | {"evaluation": settings.evaluation.model_copy(update={"samples": sizes})},
    )
