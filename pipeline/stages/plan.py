"""Bookkeeping. Check params.yaml, and write the plan of every other stage to data/plans.

A plan shows the settings that its stage uses, and has a hash of its code. A stage depends on its
plan, and not on params.yaml or the source, so that an edit reruns only what it can change.
"""

import shutil
from pathlib import Path
from typing import Any

from nlibias.runtime import paths
from nlibias.runtime.files import write_json
from nlibias.study.bookkeeping.dropped import set_aside_dropped
from nlibias.study.bookkeeping.fingerprints import code_of, code_of_package
from nlibias.study.bookkeeping.local_files import check_named_files, write_links
from nlibias.study.bookkeeping.plans import ModelPlans
from nlibias.study.params.settings import Settings, load_settings
from nlibias.study.params.validation import as_written

# The key is a stage's command, less its seed. ("pairs", "snli") is data/plans/pairs/snli.json.
Plans = dict[tuple[str, ...], Any]
# These stages also run modules that params.yaml names, and that they do not import.
_FOUND_BY_NAME = {
    "subsets": ("nlibias.rows", "nlibias.data.edits", "nlibias.shortcuts"),
    "evaluate": ("nlibias.shortcuts",),
}


def _sections(settings: Settings, *names: str) -> dict[str, Any]:
    """Return these parts of params.yaml. The hash of a stage's code covers their defaults."""
    return settings.model_dump(mode="json", include=set(names), exclude_unset=True)


def _of_data(settings: Settings, models: ModelPlans) -> Plans:
    train = settings.datasets[settings.splits.train]
    selects_on_dev = {
        " ".join(command): bool(plan and plan.schedule.select_every)
        for command, plan in models.by_command().items()
    }
    plans: Plans = {
        ("generate",): dict(settings.generated),
        ("splits",): {
            "splits": dict(settings.splits),
            "task": dict(settings.task),
            "unscored": [name for name, dataset in settings.datasets.items() if not dataset.scored],
            "selects_on_dev": selects_on_dev,
        },
        ("bal",): dict(settings.bal) | {"sample": train.sample, "sample_seed": train.seed},
        ("stress",): dict(settings.stress),
        ("challenge",): dict(settings.challenge),
    }
    read = [Path(dataset.path) for dataset in settings.datasets.values()]
    read += [Path(encoder.vectors) for encoder in settings.encoders.values()]
    for name, files in settings.downloads.items():
        is_read = any(path.is_relative_to(paths.RAW / name) for path in read)
        plans["download", name] = [as_written(file) for file in files if is_read]
    for name, backbone in settings.transformers.items():
        pin = settings.pin_of(backbone.model)
        plans["pretrained", name] = {"model": backbone.model, "pin": pin and as_written(pin)}
    for name, dataset in settings.datasets.items():
        shared = {"is_training_set": name == settings.splits.train, "labels": settings.task.labels}
        plans["pairs", name] = as_written(dataset) | shared
    for name, encoder in settings.encoders.items():
        plans["vectors", name] = {"vectors": encoder.vectors}
    return plans


def _of_models(settings: Settings, models: ModelPlans) -> Plans:
    # One method's rows may refer to another's, even if that one is not run.
    rows = {name: settings.method(name).rows for name in settings.methods}
    subsets = {"methods": models.columns, "rows": rows} | _sections(settings, "bal", "shortcuts")
    plans: Plans = {command: p and as_written(p) for command, p in models.by_command().items()}
    return plans | {("subsets",): subsets}


def _of_results(settings: Settings) -> Plans:
    plans: Plans = {}
    test_sets = {name: path.as_posix() for name, path in settings.test_sets.items()}
    calibration = {"dev": settings.splits.dev, "budget": settings.runs.calibrate.budget}
    for name in settings.backbones:
        scored = {"test_sets": test_sets, "samples": settings.evaluation.samples.get(name, {})}
        plans["predict", name], plans["calibrate", name] = scored, scored | calibration
        for way, batches in settings.batch_scoring.items():
            plans["predict", name, way] = scored | {"batches": dict(batches)}
    study = _sections(settings, "runs", "single_runs", "batch_scoring", "datasets", "splits")
    study |= {"test_sets": test_sets}
    scoring = _sections(settings, "seeds", "challenge", "evaluation", "shortcuts")
    methods = {name: settings.method(name) for name in settings.methods}
    shortcuts = {name: method.shortcut for name, method in methods.items() if method.shortcut}
    return plans | {
        ("evaluate",): study | scoring | {"shortcut_of_method": shortcuts},
        ("explain",): {"hex": dict(settings.runs.hex)} | _sections(settings, "explain"),
        ("statistics",): study,
        ("report",): _sections(settings, *Settings.model_fields),
    }


def main() -> None:
    settings = load_settings()
    check_named_files(settings)
    models = ModelPlans(settings)
    plans = _of_data(settings, models) | _of_models(settings, models) | _of_results(settings)
    stages = {command[0] for command in plans}
    code = {stage: {f"stages.{stage}": code_of(f"stages.{stage}")} for stage in stages}
    code["download"] = {}  # No code dependency: SHA-256 pins the output.
    for stage, packages in _FOUND_BY_NAME.items():
        for package in packages:
            code[stage] |= code_of_package(package)

    shutil.rmtree(paths.PLANS, ignore_errors=True)
    for command, used in plans.items():
        write_json(paths.plan(*command), {"settings": used, "code": code[command[0]]})
    write_links(settings)
    set_aside_dropped(settings)
