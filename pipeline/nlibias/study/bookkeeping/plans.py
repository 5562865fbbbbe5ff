"""From params.yaml to the plan of each model."""

from collections.abc import Collection, Iterable
from typing import Any

from nlibias.core.methods import Method, schedule_changes, schedule_of
from nlibias.core.plan import BASELINE, HelperPlan, Plan
from nlibias.data.row_kind import HELPER_COLUMNS, find_row_kind
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, suggest
from nlibias.runtime.files import key_of
from nlibias.study.bookkeeping.fingerprints import fingerprint
from nlibias.study.params.backbones import TUNED_FAMILIES, Backbone
from nlibias.study.params.settings import Helper, Settings
from nlibias.study.params.validation import validate
from nlibias.training.batches import INPUTS
from nlibias.training.objective import PACKAGE, find_objective


def _check_inputs(
    place: str, method: Method, inputs: Iterable[str], helpers: Collection[str]
) -> None:
    kind = find_row_kind(method.rows["kind"])
    for reader, read, known in (
        ("objective", inputs, (*INPUTS, *helpers)),
        ("row kind", kind.inputs, (*HELPER_COLUMNS, *helpers)),
    ):
        for column in sorted(set(read) - set(known)):
            raise InputError(f"{place}: its {reader} reads {column!r}. {suggest(column, known)}")
    if kind.has_new_pairs and (read := sorted({"weak", *helpers} & set(inputs))):
        raise InputError(
            f"{place}: the {method.helper or read[0]} model has scored the training rows only, not "
            f"{method.rows['kind']} rows. Change the method's rows or its objective."
        )
    if method.shortcut and (kind.has_new_pairs or {"bin", "cell"}.isdisjoint(inputs)):
        raise InputError(
            f"{place}.shortcut: it needs an objective that reads `bin` or `cell`, such as "
            "reweight, and rows of the training set. Change those, or remove the key."
        )
    if method.helper and "weak" not in (*inputs, *kind.inputs):
        raise InputError(
            f"{place}.helper: neither its objective nor its rows read `weak`. Remove the key."
        )


def make_plan(
    name: str,
    method: Method,
    backbone: Backbone,
    from_baseline: bool,
    helpers: Collection[str] = (),
) -> Plan:
    """Merge and check the settings."""
    place = f"{paths.PARAMS}: methods.{name}"
    is_tuned = from_baseline and method.start == "baseline"
    try:
        objective = find_objective(method.objective)
    except InputError as error:
        raise InputError(f"{place}.objective: {error}") from None
    if backbone.kind not in objective.backbones:
        raise InputError(
            f"{place}: the objective {method.objective} needs a backbone of kind "
            f"{' or '.join(objective.backbones)}, not {backbone.kind}. Change `runs`."
        )
    if method.prompt and (backbone.kind != "transformer" or is_tuned):
        raise InputError(
            f"{place}: a prompt needs a pretrained transformer. List the method under runs.train "
            "or runs.probe, with transformer backbones."
        )
    _check_inputs(place, method, objective.inputs, helpers)
    if BASELINE in objective.inputs and not from_baseline:
        raise InputError(
            f"{place}: its objective reads the baseline's answers, so list it under runs.tune. "
            "With `start: pretrained` it is still trained afresh."
        )
    options = validate(objective.Options, method.options, place, "options.")
    architecture: Any = backbone.model_dump(exclude={"model", "vectors", "training"})
    return Plan(
        schedule=schedule_of(backbone.training, method),
        objective=method.objective,
        options=options.model_dump(mode="json", exclude_defaults=True),
        inputs=objective.inputs,
        architecture=None if is_tuned else architecture,
        prompt=method.prompt or (),
        hashes={"objective": key_of(fingerprint(f"{PACKAGE}.{method.objective}"))},
    )


def run_plan(settings: Settings, family: str, run: paths.Run) -> Plan:
    method, backbone = settings.method(run.method), settings.backbones[run.backbone]
    return make_plan(run.method, method, backbone, family in TUNED_FAMILIES, settings.helpers)


def helper_plan(name: str, helper: Helper, backbone: Backbone) -> HelperPlan:
    """Return the plan of `forgettables`, `weak` or one of `helpers`.

    Its stage imports the objective, whose code is therefore in that stage's fingerprint.
    """
    plan = make_plan(name, Method(**schedule_changes(helper)), backbone, False)
    del plan.hashes["objective"]
    return HelperPlan(**dict(plan), **helper.model_dump(include={"seed", "sees", "rows"}))


class ModelPlans:
    """The plan of each helper, and of each backbone with each of its methods."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        arms = {run[:2]: (family, run) for family, run in settings.families()}
        self.arms = {arm: run_plan(settings, family, run) for arm, (family, run) in arms.items()}
        self.helpers = {
            name: helper_plan(name, helper, settings.backbones[helper.backbone])
            for name, helper in settings.every_helper.items()
        }
        self.columns = {name: self._columns(name, plan) for (_, name), plan in self.arms.items()}

    def _columns(self, name: str, plan: Plan) -> dict[str, Any]:
        """Return what a method's objective reads, and the helper that fills each such column."""
        method = self.settings.method(name)
        read = {*plan.inputs, *self.settings.row_kinds[name].inputs}
        columns = [c for c in (*HELPER_COLUMNS, *sorted(self.settings.helpers)) if c in read]
        helpers = {column: method.helper_for(column) for column in columns}
        return {"inputs": plan.inputs, "helpers": helpers, "shortcut": method.shortcut}

    def is_trained(self, helper: str) -> bool:
        is_read = any(helper in method["helpers"].values() for method in self.columns.values())
        return is_read or helper not in self.settings.helpers

    def by_command(self) -> dict[tuple[str, ...], Plan | None]:
        """Return each stage's plan. A helper that no method reads has none."""
        plans: dict[tuple[str, ...], Plan | None] = {}
        for name, plan in self.helpers.items():
            command = ("helper", name) if name in self.settings.helpers else (name,)
            plans[command] = plan if self.is_trained(name) else None
        return plans | {("train", *arm): plan for arm, plan in self.arms.items()}
