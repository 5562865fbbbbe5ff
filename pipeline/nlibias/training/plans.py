"""From params.yaml to the plan of one backbone and method."""

import ast
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from nlibias.common import paths
from nlibias.common.errors import InputError, suggest
from nlibias.common.files import sha256
from nlibias.common.params import validate
from nlibias.common.recipes import Backbone, Method, Plan, Schedule
from nlibias.training.batches import INPUTS
from nlibias.training.objective import PACKAGE, find_objective


def _imports(source: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = f"{PACKAGE}.{node.module or ''}".rstrip(".") if node.level else node.module
            if module == PACKAGE:
                yield from (f"{PACKAGE}.{alias.name}" for alias in node.names)
            elif module:
                yield module


def source_hashes(objective: str) -> dict[str, str]:
    """The hash of an objective's module, and of each other objective that it builds on."""
    hashes, waiting = {}, [f"{PACKAGE}.{objective}"]
    while waiting:
        module = waiting.pop()
        spec = find_spec(module) if module.startswith(f"{PACKAGE}.") else None
        if spec and spec.origin and module not in hashes:
            hashes[module] = sha256(Path(spec.origin))
            waiting += _imports(Path(spec.origin))
    return dict(sorted(hashes.items()))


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
    if "weak" in objective.inputs and method.rows.kind in ("synthetic", "held_out"):
        raise InputError(
            f"{place}: the weak model has scored the training rows only, not {method.rows.kind} "
            "rows. Change the method's rows or its objective."
        )
    options = validate(objective.Options, method.options, place, "options.")
    schedule = Schedule(**backbone.training.model_dump() | method.changes())
    architecture = backbone.model_dump(exclude={"kind", "model", "vectors", "training"})
    hashes = source_hashes(method.objective)
    if schedule.select_every:
        hashes[paths.MISMATCHED] = dev_hash
    return Plan(
        kind=backbone.kind,
        architecture=architecture | ({"words": method.prompt} if method.prompt else {}),
        from_baseline=from_baseline,
        rows=method.rows,
        objective=method.objective,
        options=options.model_dump(mode="json"),
        inputs=objective.inputs,
        schedule=schedule,
        hashes=hashes,
    )
