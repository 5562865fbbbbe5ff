"""What to do after an audit, as a command that repeats the user's own files and options.

It keeps the user's gates and aim. The audited file is their test set, so nothing is fitted on it.
"""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

from nlibias.auditing.audited_systems import AuditedSystem
from nlibias.auditing.gates import Gates
from nlibias.auditing.record import AuditRecord
from nlibias.auditing.test_sets import TestSet
from nlibias.core.labels import NON_ENTAILMENT
from nlibias.core.prompts import PLACES
from nlibias.reading.classes import TEMPLATE
from nlibias.reading.pairs import likely_gold
from nlibias.reading.predictions.recognising import likely_outputs
from nlibias.render.document import NextStep
from nlibias.scoring.cells import pooled
from nlibias.scoring.shift import BUDGET
from nlibias.systems.options import several

TEACHER = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
_USUAL_RATE, _FALSE_CLAIMS_FOR_A_RATE = 0.1, 100
# The arguments of `audit` that say how the data is read, and how the system is asked.
_COLUMNS = ("premise", "hypothesis", "label")
_DATA = (*_COLUMNS, "label_names", "document_column")
_NETWORK = ("model_labels", "trust_remote_code", "claims", "evidence")
_SYSTEM = (*_NETWORK, "threshold", "prompt", "endpoint", "api_key_env", "cache")
_GATES = (*(gate.name for gate in fields(Gates)), "baseline", "no_worse_than")
_REPEATED = {"template": "--template", "groups": "--group", "shortcuts": "--shortcut"}
_NO_BASELINE = {"baseline": None, "no_worse_than": None, "max_drop": None}  # for other data


def next_step(
    record: AuditRecord,
    systems: Sequence[AuditedSystem],
    test_set: TestSet,
    arguments: Mapping[str, Any],
) -> NextStep | None:
    """Return the most useful step for the first system on the first test set, if there is one.

    `arguments` are those of `audit`, with `model`, `data` and `predictions` as lists.
    """
    name, scores = test_set.name, record.datasets[test_set.name]
    faults = [each for each in record.findings if each.dataset == name and each.is_fault]
    # The user's options that the next command can repeat. `calibrate` takes all that are `given`.
    given = {key: next(iter(arguments[key]), None) for key in ("model", "data", "predictions")}
    if given["model"] is not None:  # which comes before any stored predictions
        given["predictions"] = None
    else:
        given["id_column"] = arguments["id_column"]
        given["prediction_column"] = next(iter(several(arguments["prediction_column"])), None)
    given |= {key: arguments[key] for key in (*_DATA, *_SYSTEM, "limit")}
    kept = ("calibration", "classes", "groups", "shortcuts", *_GATES)
    for_audit = given | {key: arguments[key] for key in kept}
    for_audit["template"] = next(iter(several(arguments["template"])), None)
    aim = {"max_false_pass": arguments["max_false_pass"] or None}  # no fit can promise a rate of 0
    if arguments["min_worst_cell"] and arguments["max_false_pass"] is None:
        aim = {"budget": BUDGET}
    for_repair = {key: given[key] for key in ("model", *_DATA, *_NETWORK)}
    for_calibrate = given | aim | {"data": "YOUR_DEV_FILE", "limit": None}
    if given["predictions"] is not None:
        for_calibrate["predictions"] = "YOUR_DEV_PREDICTIONS"

    def step(reason: str, command: str, options: Mapping[str, Any], **changes: Any) -> NextStep:
        return NextStep(
            reason, shlex.join(["nlibias", command, *_command_words({**options, **changes})])
        )

    if not scores.labelled and (columns := likely_gold(test_set.pairs.table)):
        reason = "Audit it against gold labels, if this column holds them."
        return step(reason, "audit", for_audit, label=columns[0])
    if not systems and (columns := likely_outputs(test_set.pairs)):
        reason = "Audit the system whose answers this column seems to hold."
        return step(reason, "audit", for_audit, prediction_column=",".join(columns))
    if not systems:
        reason = "See whether a model has learned these shortcuts, on pairs that it has not seen."
        return step(reason, "audit", given, model="YOUR_MODEL", data="YOUR_TEST_FILE")
    if remedy := next((each.remedy for each in faults if each.remedy), None):
        return step(
            "Audit it again with the option that a finding advises.", "audit", for_audit | remedy
        )
    if scores.rule_generated:
        reason = "Audit it on labelled pairs of your own, to see how often it fails there."
        stored = None if given["model"] is not None else "YOUR_PREDICTIONS"
        return step(reason, "audit", for_audit | _NO_BASELINE, data="YOUR_FILE", predictions=stored)
    if arguments["classes"]:
        templates = [for_audit["template"] or TEMPLATE, "This text is about {}."]
        reason = "Try a second template, since its wording can change which class wins."
        is_new = len(several(arguments["template"])) < 2 and len(set(templates)) == 2
        return step(reason, "audit", for_audit, template=templates) if is_new else None

    first = systems[0]
    is_repaired = bool(first.record.trained_on)  # so it has had what fitting can give
    is_trainable = not (first.parameters is None or "prompt" in first.record.setup or is_repaired)
    if not scores.labelled and is_trainable and faults:
        reason = "Have a stronger model label these pairs, and train a copy of this one on them."
        return step(
            reason, "repair", for_repair, data=given["data"], teacher=TEACHER, out="repaired"
        )
    if not scores.labelled:
        reason = "Label a random sample of a few hundred of these rows, and audit it on those."
        return step(reason, "audit", for_audit, data="YOUR_LABELLED_FILE", limit=None)

    false, rate = pooled(scores.overlap, NON_ENTAILMENT), arguments["max_false_pass"] or _USUAL_RATE
    can_calibrate = scores.auc is not None and first.record.calibration is None
    is_too_lenient = false.counted >= _FALSE_CLAIMS_FOR_A_RATE and false.wrong.value > rate
    has_failed_rate = any(
        gate.gate == "max_false_pass" and gate.value is not None and not gate.passed
        for gate in record.gates
    )
    if can_calibrate and "budget" not in aim and (is_too_lenient or has_failed_rate):
        reason = f"On other labelled pairs, fit a threshold that keeps false passes to {rate:.0%}."
        return step(reason, "calibrate", for_calibrate, max_false_pass=rate)
    is_misplaced = any(f.bias in ("overlap", "reverse") or f.kind == "warning" for f in faults)
    if can_calibrate and is_misplaced and not is_repaired:
        gain = "accepts more true claims where it can, and lets no more false ones pass"
        if "budget" in aim:
            gain = "lifts the worst cell, though more false claims may pass"
        elif aim["max_false_pass"]:
            gain = "accepts as many true claims as your false-pass rate allows"
        reason = f"Calibrate it on other labelled pairs, which trains nothing. That {gain}."
        return step(reason, "calibrate", for_calibrate)
    if is_trainable and faults:
        reason = "Train a copy on other labelled pairs. It is kept only if it is a better checker."
        files = {"data": "YOUR_TRAINING_FILE", "test": given["data"], "out": "repaired"}
        return step(reason, "repair", for_repair | aim | files)
    if record.gates:
        return None
    reason = "Keep this audit as a baseline, and test the next version of your system against it."
    return step(
        reason, "audit", for_audit, no_worse_than=arguments["out"] or "THIS_AUDIT", out="next"
    )


def _command_words(options: Mapping[str, Any]) -> Iterator[str]:
    """Yield the command line's words for some arguments of the Python functions."""
    for name, value in options.items():
        if value is None or value is False:
            continue
        flag = _REPEATED.get(name, "--" + name.replace("_", "-"))
        if name in _COLUMNS:
            flag += "-column"
        if value is True:
            yield flag
        elif name == "model":
            yield _as_typed(name, value)
        else:
            for each in several(value) if name in _REPEATED else [value]:
                yield from (flag, _as_typed(name, each))


def _as_typed(name: str, value: Any) -> str:
    """Return a value as it is typed, or a word in capitals for one that cannot or must not be."""
    if name == "endpoint":  # an address may hold a password, and the page may be shared
        return "YOUR_URL"
    if name in ("label_names", "model_labels", "classes") and not isinstance(value, str):
        pairs = value.items() if isinstance(value, Mapping) else ()
        return ",".join([f"{key}={label}" for key, label in pairs] or map(str, value))
    is_text = isinstance(value, str | os.PathLike | int | float)
    if is_text and not (name == "prompt" and PLACES[0] in str(value)):
        is_file = name in ("model", "data", "predictions")
        return ("./" if is_file and str(value).startswith("-") else "") + str(value)
    objects = {"model": "YOUR_MODEL", "shortcuts": "YOUR_SHORTCUT"}
    return objects.get(name, f"YOUR_{name.upper()}_FILE")
