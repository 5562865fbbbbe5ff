"""What must hold between the sections of params.yaml. pydantic reports each ValueError."""

import re
from typing import TYPE_CHECKING

from nlibias.core.methods import catalogue
from nlibias.core.plan import BASELINE, CALIBRATED
from nlibias.data.row_kind import COLUMNS, HELPER_COLUMNS
from nlibias.runtime.errors import suggest
from nlibias.runtime.paths import Run
from nlibias.study.params.backbones import SINGLE, TUNED_FAMILIES

if TYPE_CHECKING:
    from nlibias.study.params.settings import Settings

_OUR_TABLES = re.compile(
    r"(rajaee|zhou|slices|shortcut)_.*|all|all_models|auc|cells|claims|datasets|other_methods|other_scores"
    r"|paper_items|ranking|remedies|runs|set_up|threshold|twins|hex_(arms|auc|effects)"
)
_OTHER_INPUTS = (BASELINE, "cell", "earlier", "forgettables")


def check_consistency(settings: "Settings") -> None:
    _names_exist(settings)
    _names_are_free(settings)
    _runs_can_start(settings)


def _names_exist(settings: "Settings") -> None:
    def known(place: str, names: tuple[str, ...], kind: str, valid: dict) -> None:
        for name in names:
            if name not in valid:
                raise ValueError(f"{place}: there is no {kind} {name!r}. {suggest(name, valid)}")

    methods = catalogue() | settings.methods
    for name, family in settings.runs:
        known(f"runs.{name}.backbones", family.backbones, "backbone", settings.backbones)
        known(f"runs.{name}.methods", getattr(family, "methods", ()), "method", methods)
    known("single_runs", tuple(settings.single_runs), "method", methods)
    for name, single in settings.single_runs.items():
        known(f"single_runs.{name}.backbone", (single.backbone,), "backbone", settings.backbones)
    for name, helper in settings.every_helper.items():
        place = f"helpers.{name}" if name in settings.helpers else name
        known(f"{place}.backbone", (helper.backbone,), "backbone", settings.backbones)
    for name, table in settings.tables.items():
        scored = {**methods, **settings.in_batches, CALIBRATED: None}
        known(f"tables.{name}.methods", tuple(table.methods), "method", scored)
        known(f"tables.{name}.backbones", tuple(table.backbones), "backbone", settings.backbones)
    known("evaluation.samples", tuple(settings.evaluation.samples), "backbone", settings.backbones)
    for backbone, sizes in settings.evaluation.samples.items():
        place = f"evaluation.samples.{backbone}"
        known(place, tuple(sizes), "test set", settings.test_sets)
        for name in (settings.splits.dev, settings.splits.test, settings.overlap_set):
            if sizes.get(name) == 0:
                raise ValueError(f"{place}.{name}: the report needs this set. Give it some rows.")
    for name, method in settings.methods.items():
        if method.helper:
            known(f"methods.{name}.helper", (method.helper,), "helper", settings.helpers)
        if method.shortcut:
            known(f"methods.{name}.shortcut", (method.shortcut,), "shortcut", settings.shortcuts)
        chain = [name]
        while (like := settings.methods[chain[-1]].like) is not None:
            known(f"methods.{chain[-1]}.like", (like,), "method", methods)
            if like in chain:
                raise ValueError(f"methods.{name}.like: {' → '.join([*chain, like])} is a loop.")
            chain.append(like)


def _names_are_free(settings: "Settings") -> None:
    for part, name in settings.splits:
        if name not in settings.datasets:
            raise ValueError(
                f"datasets.{name} is missing. Point it at a file of pairs, or name another "
                f"data set in splits.{part}."
            )
        if part != "train" and name not in settings.test_sets:
            raise ValueError(f"splits.{part}: {name} is for training. Name a set that is scored.")
    if settings.splits.dev == settings.splits.test:
        raise ValueError("splits: dev and test are the same set. Methods are tuned on dev.")
    for section, taken in (
        ("datasets", {*settings.built_test_sets, "mnli", "worst_cell"}),
        ("methods", {CALIBRATED, *settings.in_batches}),
        ("tables", {name for name in settings.tables if _OUR_TABLES.fullmatch(name)}),
        ("helpers", {*COLUMNS, *HELPER_COLUMNS, *_OTHER_INPUTS}),
        ("shortcuts", {"none", "full", "worst", "mean", "gold"}),
        ("encoders", {*settings.transformers, "data"}),
        ("transformers", {"data"}),
    ):
        for name in sorted(taken & set(getattr(settings, section))):
            raise ValueError(f"{section}.{name}: this name is taken. Choose another.")


def _key_of(family: str) -> str:
    return "single_runs" if family == SINGLE else f"runs.{family}"


def _runs_can_start(settings: "Settings") -> None:
    family_of: dict[Run, str] = {}
    for family, run in settings.families():
        # All the seeds of a method share one plan, and so one starting point.
        for other, its_family in family_of.items():
            if other[:2] == run[:2] and its_family != family:
                raise ValueError(
                    f"{_key_of(family)} and {_key_of(its_family)} both list {run.method} for "
                    f"{run.backbone}. Keep it in one."
                )
        family_of[run] = family
    if not family_of:
        raise ValueError("runs: there is no model to train. List a backbone and a method.")
    needs = [(f, run) for run, f in family_of.items() if f in TUNED_FAMILIES]
    needs += [("calibrate", run) for run in settings.scored_runs() if run.method == CALIBRATED]
    for family, run in needs:
        if family_of.get(run._replace(method=BASELINE), family) in (*TUNED_FAMILIES, family):
            raise ValueError(
                f"{_key_of(family)}: {run} starts from the baseline of {run.backbone} with "
                f"seed {run.seed}, which is not trained. Add it to runs.train or runs.lstm."
            )
