"""The repair, from its arguments to its folder."""

import os
import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from nlibias.auditing.test_sets import DataOptions
from nlibias.core.labels import listed
from nlibias.models.base import PairModel
from nlibias.models.loading import check_trainable, open_model
from nlibias.models.manifest import MANIFEST
from nlibias.models.revisions import revision_of, settings_hash
from nlibias.models.transformer import TransformerClassifier
from nlibias.reading.gold import LabelNames
from nlibias.render.html import framed, to_html
from nlibias.render.terminal import to_terminal
from nlibias.repairing import report
from nlibias.repairing.comparison import (
    ALL_PAIRS,
    HELD_OUT,
    WORSE,
    Answered,
    NewlyAccepted,
    ShownSet,
    compare_on,
    further_sets,
)
from nlibias.repairing.folder import (
    PAGE,
    QUOTES_MARK,
    RECORD,
    Work,
    check_destination,
    quotes_beside,
    rejected_beside,
)
from nlibias.repairing.inputs import files_of, read_inputs
from nlibias.repairing.methods import DEFAULT, UNDER_A_BUDGET, method_plan
from nlibias.repairing.passages import checker, segmentation_given
from nlibias.repairing.plan import RepairPlan, announce, plan_repair
from nlibias.repairing.preparation import prepare
from nlibias.repairing.record import File, Original, RepairRecord
from nlibias.repairing.selection import Selection
from nlibias.repairing.teacher import identity_of, open_teacher
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import key_of, write_json, write_text
from nlibias.runtime.outputs import OutputLock, can_be_swapped, locked_output
from nlibias.runtime.records import FORMAT
from nlibias.scoring.calibration import (
    Aim,
    CalibrationRecord,
    FittedOn,
    SystemRecord,
    refuse_training_rows,
)
from nlibias.scoring.shift import NO_SHIFT, Shift
from nlibias.systems.loading import network_name
from nlibias.systems.options import ModelOptions, several
from nlibias.systems.repaired import CARRIED, NEEDS_CALIBRATION, carried_by
from nlibias.training.checkpoints import Checkpoints
from nlibias.training.earlier import EARLIER, add_original_log_probs
from nlibias.training.fit import fit
from nlibias.training.loop import Training

_CHECKPOINT_SECONDS = 120
_OWN_FORMAT = "The model is not a `transformers` classifier. `nlibias.load_model` opens the folder."


@dataclass(frozen=True)
class Repair:
    """What `repair` returns. `record` is repair.json; `folder` is None if `out` was left alone."""

    record: dict[str, Any] = field(repr=False)
    folder: Path | None

    @property
    def improved(self) -> bool:
        """Whether some weights beat the original under the aim, and rank no test set worse."""
        return self.folder is not None

    def __str__(self) -> str:
        return to_terminal(report.summary(RepairRecord.model_validate(self.record)))

    def _repr_html_(self) -> str | None:
        """Return the page for a notebook."""
        return framed((self.folder / PAGE).read_text(encoding="utf-8")) if self.folder else None


def repair(
    model: Any,
    data: Any,
    out: str | os.PathLike,
    *,
    keep: Any = None,
    dev: Any = None,
    test: Any = None,
    max_false_pass: float | None = None,
    budget: float | None = None,
    method: str | None = None,
    seed: int = 1,
    steps: int | None = None,
    claims: str | None = None,
    evidence: str | None = None,
    teacher: Any = None,
    prompt: str | os.PathLike | None = None,
    endpoint: str | None = None,
    api_key_env: str | None = None,
    cache: str | os.PathLike | None = None,
    premise: str | None = None,
    hypothesis: str | None = None,
    label: str | None = None,
    label_names: LabelNames | None = None,
    document_column: str | None = None,
    model_labels: str | Sequence[str] | None = None,
    trust_remote_code: bool = False,
) -> Repair:
    """Train a copy of a model on the user's pairs, and write it to `out` if it is better.

    `model` is a Hub name or a folder, and `teacher` anything that `load_model` takes or returns.
    `data`, `keep`, `dev` and `test` are what `read_pairs` takes, or lists of that. The other
    arguments are the options of `nlibias repair`.
    """
    aim = Aim(max_false_pass, budget)
    method = method or (UNDER_A_BUDGET if aim.is_budget else DEFAULT)
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed {seed} is not a whole number from 0 to {2**32 - 1}.")
    if steps is not None and steps < 1:
        raise InputError(f"--steps {steps} trains nothing. Give 1 or more, or leave it out.")
    name = network_name(model)
    model_options = ModelOptions(
        prompt=prompt,
        endpoint=endpoint,
        api_key_env=api_key_env,
        cache=cache,
        trust_remote_code=trust_remote_code,
    )
    given, is_open = segmentation_given(name, ModelOptions(claims=claims, evidence=evidence))
    sources = several(data), several(dev), several(test), several(keep)
    paths = [source for each in (*sources, [teacher, prompt, cache]) for source in each]
    if not can_be_swapped(Path(out).resolve()):
        raise InputError(f"{out} cannot be replaced as a whole. Give --out a new folder in it.")
    with locked_output(Path(out), is_folder=True) as lock:
        check_destination(Path(out), name, paths)
        # Locking it completes any delivery that was killed.
        with locked_output(rejected_beside(lock.path), is_folder=True) as aside:
            check_destination(aside.path, name, paths)
        columns = DataOptions(
            premise, hypothesis, label, label_names, document_column=document_column
        )
        inputs = read_inputs(*sources, columns, has_teacher=teacher is not None)
        network = open_model(name, labels=listed(model_labels), trust_remote_code=trust_remote_code)
        check_trainable(network, name)
        plan, labeller = method_plan(method, network), open_teacher(teacher, model_options)
        original = Original(name=name, revision=revision_of(name), labels=list(network.labels))
        files = {role: files_of(sets) for role, sets in vars(inputs).items()}
        settings = method, plan, aim, given, is_open, seed, steps, version("nlibias")
        key = key_of(original, settings_hash(name), files, identity_of(labeller), *settings)
        work = Work(lock, key)

        try:
            prepared = prepare(network, inputs, aim, given, is_open, labeller, seed, work)
            parts, segmentation = prepared.parts, prepared.segmentation
            trained_before = carried.trained_on if (carried := carried_by(name)) else []
            remedy = "Give --dev other labelled pairs, or repair the original model."
            refuse_training_rows(trained_before, parts.held_out, parts.held_from, remedy)
            planned = plan_repair(
                method, plan, network, inputs, parts, segmentation, steps, seed, work
            )
            further = list(further_sets(parts.held_out, planned.edits, inputs.test, seed))
            announce(network, planned, parts.held_out, [shown.pairs for shown in further])
            selection = Selection(
                network, parts.held_out, planned.checked, aim, given, segmentation, work
            )
            selection.check_promise(parts.held_from)
        except InputError:
            if labeller is None:  # with one, the answers that it has given are worth keeping
                work.clear()
            raise
        originals = [_answered(selection, each, further) for each in selection.originals]
        candidates, chosen = selection.choose(_train(network, planned, selection, work, seed))
        notes = [*inputs.notes(), *parts.notes, *network.notes, *planned.notes]
        record = RepairRecord(
            format=FORMAT,
            model=original,
            method=method,
            seed=seed,
            budget=budget,
            max_false_pass=max_false_pass,
            setup=dict(segmentation),
            readings=prepared.readings,
            teacher=prepared.teacher,
            data=files["data"],
            dev=files["dev"],
            test=files["test"],
            keep=files["keep"],
            training=planned.record(),
            candidates=candidates,
            chosen=chosen,
            notes=notes + ([] if isinstance(network, TransformerClassifier) else [_OWN_FORMAT]),
        )
        if chosen is None:
            work.clear()
            return Repair(record.as_json(), None)

        repaired, shift = _answered(selection, chosen, further), selection.shift_of(chosen)
        assert shift
        generated = any(each.generated for each in inputs.dev or inputs.data)
        is_taught = not (inputs.dev or inputs.labelled)
        held_out = ShownSet(HELD_OUT, "held_out", parts.held_out, generated, is_taught)
        sets = [held_out, *further]
        after = {shown.name: repaired.scored(shown).answers(shift) for shown in sets}
        record.calibration, record.cells, record.sets, accepted = compare_on(
            sets, originals, after, aim
        )
        calibration = _calibration(network, record, selection, shift)
        calibration.fitted_on.keep_whole_answers(claims)
        trained_now = _fitted_on(prepared.whole_pairs, "training", record.data)
        calibration.trained_on = [*trained_before, trained_now]
        is_sound = _deliver(lock, network, record, calibration, accepted, paths)
        work.clear()
        return Repair(record.as_json(), Path(out) if is_sound else None)


def _answered(selection: Selection, name: str, further: Sequence[ShownSet]) -> Answered:
    """Return the answers to every set of the weights that the model now has, which are `name`."""
    segmentation, work = selection.segmentation_of(name), selection.work
    ask = checker(selection.model, segmentation, f"Scoring {name}")
    found = {
        shown.name: work.once(f"{name}, set {number}", partial(ask, shown.pairs))
        for number, shown in enumerate(further)
    }
    return Answered(segmentation, found | {HELD_OUT: work.read(name).head(len(selection.held_out))})


def _train(
    model: PairModel, planned: RepairPlan, selection: Selection, work: Work, seed: int
) -> Training:
    rows, kept = planned.rows, planned.kept
    if EARLIER in planned.plan.inputs:
        rows = work.once("earlier", partial(add_original_log_probs, model, rows))
    if kept is not None:
        kept = work.once("kept", partial(add_original_log_probs, model, kept))
    checkpoints = Checkpoints(work.folder / "checkpoints", "training", _CHECKPOINT_SECONDS)
    torch.manual_seed(seed)
    return fit(
        model, rows, planned.plan, seed, dev=selection.rate, keep=kept, checkpoints=checkpoints
    )


def _calibration(
    model: PairModel, record: RepairRecord, selection: Selection, shift: Shift
) -> CalibrationRecord:
    """Move the shift into the weights where possible, and return the folder's calibration.

    A checker that reads by sentences keeps its shift in the file. In the weights it would change
    which passages are read, and so give other answers than those that were scored.
    """
    if not record.setup and isinstance(model, TransformerClassifier):
        shift = NO_SHIFT if model.shift_entailment(shift.intercept) else shift
    record.needs_calibration = bool(record.setup) or shift != NO_SHIFT
    pairs = selection.held_out[selection.random]
    return CalibrationRecord.of(
        SystemRecord.of("", {"setup": record.setup}),  # which gets its name when it is written
        selection.aim,
        shift=shift,
        threshold=None,
        fitted_on=_fitted_on(pairs, "held-out", record.dev or record.data),
        readings=record.readings,
        cross_validated=selection.effect_of(str(record.chosen)),
    )


def _fitted_on(pairs: pd.DataFrame, part: str, files: Sequence[File]) -> FittedOn:
    names = ", ".join(file.name for file in files)
    return FittedOn.of(pairs, f"the {part} part of {names}", key_of(*files))


def _fill(
    folder: Path, name: str, model: PairModel, record: RepairRecord, calibration: CalibrationRecord
) -> None:
    if isinstance(model, TransformerClassifier):
        model.network.config.update({NEEDS_CALIBRATION: record.needs_calibration})
    model.cpu().save(folder)
    if not (Path(record.model.name) / MANIFEST).is_file():
        (folder / MANIFEST).unlink()  # it came as a plain checkpoint, and stays one
    calibration.model, calibration.revision = name, revision_of(str(folder))
    write_json(folder / CARRIED, calibration.as_json())
    record.files = sorted([PAGE, RECORD, *(path.name for path in folder.iterdir())])
    write_text(folder / PAGE, to_html(report.page(record, name)))
    write_json(folder / RECORD, record.as_json())
    for weights in folder.glob("*.safetensors"):  # that library lets only the owner read them
        shutil.copymode(folder / RECORD, weights)


def _deliver(
    lock: OutputLock,
    model: PairModel,
    record: RepairRecord,
    calibration: CalibrationRecord,
    accepted: dict[str, list[NewlyAccepted]],
    inputs: list,
) -> bool:
    """Write the model, and return whether it went to `--out`. One that ranks worse goes beside."""
    tests = [each for each in record.sets.values() if each.role == "test"]
    is_sound = all(each.slices[ALL_PAIRS].verdict != WORSE for each in tests)
    aside = rejected_beside(lock.path)
    if not is_sound:
        record.notes.append(f"It ranks a test set worse, so it was written to {aside.name}.")
    with nullcontext(lock) if is_sound else locked_output(aside, is_folder=True) as target:
        # A file may have been put there meanwhile.
        with target.new_folder(check_destination(target.path, record.model.name, inputs)) as new:
            _fill(new, target.path.name, model, record, calibration)
        quotes = quotes_beside(target.path)
        if any(accepted.values()):
            page = to_html(report.page(record, target.path.name, accepted))
            write_text(quotes, f"{QUOTES_MARK}\n{page}")
        else:
            quotes.unlink(missing_ok=True)
    return is_sound
