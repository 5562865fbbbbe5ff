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
from nlibias.repairing.inputs import files_of, read_inputs, split
from nlibias.repairing.methods import DEFAULT, method_plan
from nlibias.repairing.plan import RepairPlan, announce, plan_repair
from nlibias.repairing.record import Original, RepairRecord
from nlibias.repairing.selection import ORIGINAL, Selection
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import key_of, write_json, write_text
from nlibias.runtime.outputs import Claim, can_be_swapped, claimed
from nlibias.runtime.records import FORMAT
from nlibias.scoring.shift import BUDGET, check_budget
from nlibias.systems.loading import network_name
from nlibias.systems.network import NetworkSystem
from nlibias.systems.options import several
from nlibias.training.checkpoints import Checkpoints
from nlibias.training.earlier import EARLIER, with_earlier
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
        """Whether some weights beat the original within the budget, and rank no test set worse."""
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
    method: str = DEFAULT,
    budget: float = BUDGET,
    seed: int = 1,
    steps: int | None = None,
    premise: str | None = None,
    hypothesis: str | None = None,
    label: str | None = None,
    label_names: LabelNames | None = None,
    model_labels: str | Sequence[str] | None = None,
    trust_remote_code: bool = False,
) -> Repair:
    """Train a copy of a model on labelled pairs, and write it to `out` if it is better.

    `model` is a Hub name or a folder. `data`, `keep`, `dev` and `test` are what `read_pairs`
    takes, or lists of that. The other arguments are the options of `nlibias repair`.
    """
    check_budget(budget)
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed {seed} is not a whole number from 0 to {2**32 - 1}.")
    if steps is not None and steps < 1:
        raise InputError(f"--steps {steps} trains nothing. Give 1 or more, or leave it out.")
    name = network_name(model)
    sources = several(data), several(dev), several(test), several(keep)
    paths = [source for each in sources for source in each]
    if not can_be_swapped(Path(out).resolve()):
        raise InputError(f"{out} cannot be replaced as a whole. Give --out a new folder in it.")
    with claimed(Path(out), is_folder=True) as claim:
        check_destination(Path(out), name, paths)
        check_destination(rejected_beside(claim.path), name, paths)
        inputs = read_inputs(*sources, DataOptions(premise, hypothesis, label, label_names))
        parts = split(inputs, seed)
        network = open_model(name, labels=listed(model_labels), trust_remote_code=trust_remote_code)
        check_trainable(network, name)
        plan = method_plan(method, network)
        original = Original(name=name, revision=revision_of(name), labels=list(network.labels))
        files = {role: files_of(sets) for role, sets in vars(inputs).items()}
        settings = method, plan, budget, seed, steps, version("nlibias")
        work = Work(claim, key_of(original, settings_hash(name), files, *settings))

        planned = plan_repair(method, plan, network, inputs, parts, steps, seed, work)
        further = list(further_sets(parts.held_out, planned.edits, inputs.test, seed))
        announce(network, planned, parts.held_out, [shown.pairs for shown in further])

        def answers(pairs: pd.DataFrame, description: str) -> pd.DataFrame:
            return NetworkSystem(network, in_windows=True)(pairs, description)

        before = {
            shown.name: work.once(
                f"set {index}", partial(answers, shown.pairs, "Scoring the original")
            )
            for index, shown in enumerate(further)
        }
        selection = Selection(network, parts.held_out, planned.checked, budget, work)
        candidates, chosen = selection.choose(_train(network, planned, selection, work, seed))
        notes = [*inputs.notes(), *parts.notes, *network.notes, *planned.notes]
        record = RepairRecord(
            format=FORMAT,
            model=original,
            method=method,
            seed=seed,
            budget=budget,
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

        after = {
            shown.name: answers(shown.pairs, "Scoring the repaired model") for shown in further
        }
        before[HELD_OUT], after[HELD_OUT] = map(selection.on_held_out, (ORIGINAL, chosen))
        generated = any(each.generated for each in inputs.dev or inputs.data)
        sets = [ShownSet(HELD_OUT, "held_out", parts.held_out, generated), *further]
        record.calibration, record.cells, record.sets, accepted = compare_on(
            sets, before, after, budget
        )
        is_sound = _deliver(claim, network, record, accepted, paths)
        work.clear()
        return Repair(record.as_json(), Path(out) if is_sound else None)


def _train(
    model: PairModel, planned: RepairPlan, selection: Selection, work: Work, seed: int
) -> Training:
    rows, kept = planned.rows, planned.kept
    if EARLIER in planned.plan.inputs:
        rows = work.once("earlier", partial(with_earlier, model, rows))
    if kept is not None:
        kept = work.once("kept", partial(with_earlier, model, kept))
    checkpoints = Checkpoints(work.folder / "checkpoints", "training", _CHECKPOINT_SECONDS)
    torch.manual_seed(seed)
    return fit(
        model, rows, planned.plan, seed, dev=selection.rate, keep=kept, checkpoints=checkpoints
    )


def _fill(folder: Path, model: PairModel, record: RepairRecord) -> None:
    model.cpu().save(folder)
    if not (Path(record.model.name) / MANIFEST).is_file():
        (folder / MANIFEST).unlink()  # it came as a plain checkpoint, and stays one
    record.files = sorted([PAGE, RECORD, *(path.name for path in folder.iterdir())])
    write_text(folder / PAGE, to_html(report.page(record)))
    write_json(folder / RECORD, record.as_json())
    for weights in folder.glob("*.safetensors"):  # that library lets only the owner read them
        shutil.copymode(folder / RECORD, weights)


def _deliver(
    claim: Claim,
    model: PairModel,
    record: RepairRecord,
    accepted: dict[str, list[NewlyAccepted]],
    inputs: list,
) -> bool:
    """Write the model, and return whether it went to `--out`. One that ranks worse goes beside."""
    tests = [each for each in record.sets.values() if each.role == "test"]
    is_sound = all(each.slices[ALL_PAIRS].verdict != WORSE for each in tests)
    aside = rejected_beside(claim.path)
    if not is_sound:
        record.notes.append(f"It ranks a test set worse, so it was written to {aside.name}.")
    with nullcontext(claim) if is_sound else claimed(aside, is_folder=True) as target:
        # A file may have been put there meanwhile.
        with target.new_folder(check_destination(target.path, record.model.name, inputs)) as new:
            _fill(new, model, record)
        quotes = quotes_beside(target.path)
        if any(accepted.values()):
            write_text(quotes, f"{QUOTES_MARK}\n{to_html(report.page(record, accepted))}")
        else:
            quotes.unlink(missing_ok=True)
    return is_sound
