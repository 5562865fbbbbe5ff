"""From params.yaml to the plan of one backbone and method."""

from typing import Any

from nlibias.core.plan import (
    BagOfWordsArchitecture,
    BiLSTMArchitecture,
    Plan,
    Schedule,
    TransformerArchitecture,
)
from nlibias.data.row_kind import find_row_kind
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, suggest
from nlibias.runtime.files import key_of
from nlibias.study.fingerprints import fingerprint
from nlibias.study.methods import Backbone, Method, schedule_changes
from nlibias.study.settings import Helper
from nlibias.study.validation import validate
from nlibias.training.batches import INPUTS
from nlibias.training.objective import PACKAGE, find_objective

_ARCHITECTURES: dict[str, Any] = {
    "transformer": TransformerArchitecture,
    "bow": BagOfWordsArchitecture,
    "bilstm": BiLSTMArchitecture,
}


def make_plan(
    name: str, method: Method, backbone: Backbone, from_baseline: bool, dev_hash: str = ""
) -> Plan:
    """Merge and check the settings. `dev_hash` is that of mismatched dev."""
    place = f"{paths.PARAMS}: methods.{name}"
    try:
        objective = find_objective(method.objective)
    except InputError as error:
        raise InputError(f"{place}.objective: {error}") from None
    if backbone.kind not in objective.backbones:
        raise InputError(
            f"{place}: the objective {method.objective} needs a backbone of kind "
            f"{' or '.join(objective.backbones)}, not {backbone.kind}. Change `runs`."
        )
    if method.prompt and (backbone.kind != "transformer" or from_baseline):
        raise InputError(
            f"{place}: a prompt needs a pretrained transformer. List the method under runs.train "
            "or runs.probe, with transformer backbones."
        )
    for column in sorted(set(objective.inputs) - set(INPUTS)):
        raise InputError(f"{place}: its objective reads {column!r}. {suggest(column, INPUTS)}")
    if "weak" in objective.inputs and find_row_kind(kind := method.rows["kind"]).has_new_pairs:
        raise InputError(
            f"{place}: the weak model has scored the training rows only, not {kind} rows. "
            "Change the method's rows or its objective."
        )
    options = validate(objective.Options, method.options, place, "options.")
    schedule = Schedule(**backbone.training.model_dump() | schedule_changes(method))
    own = _ARCHITECTURES[backbone.kind]
    architecture = own.model_validate(backbone.model_dump(include=set(own.model_fields)))
    hashes = {"objective": key_of(fingerprint(f"{PACKAGE}.{method.objective}"))}
    if schedule.select_every:
        hashes[paths.MISMATCHED] = dev_hash
    return Plan(
        schedule=schedule,
        objective=method.objective,
        options=options.model_dump(mode="json", exclude_defaults=True),
        inputs=objective.inputs,
        architecture=None if from_baseline else architecture,
        prompt=method.prompt or (),
        hashes=hashes,
    )


def helper_plan(name: str, helper: Helper, backbone: Backbone, dev_hash: str = "") -> Plan:
    """Of `forgettables` or `weak`."""
    objective = "forgetting" if name == "forgettables" else "cross_entropy"
    method = Method(objective=objective, **schedule_changes(helper))
    return make_plan(name, method, backbone, False, dev_hash)
