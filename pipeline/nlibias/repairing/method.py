"""One of the pipeline's methods, fitted to a user's model and data: its plan and its rows."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd
from ruamel.yaml import YAML

from nlibias.core.plan import Plan
from nlibias.data.row_kind import Pools, RowKind
from nlibias.data.sampling import at_most, draw_quotas
from nlibias.models.base import PairModel
from nlibias.models.encoders import SentenceModel
from nlibias.models.predict import encode_pairs
from nlibias.repairing.folder import Work
from nlibias.repairing.helpers import helper_column
from nlibias.repairing.inputs import RepairInputs
from nlibias.repairing.split import Split, split_kept
from nlibias.repairing.windows import best_windows
from nlibias.rows.edited import Edited
from nlibias.rows.held_out import HeldOut
from nlibias.runtime.errors import InputError, suggest
from nlibias.study.plans import make_plan
from nlibias.study.profiles.render import profile_text
from nlibias.study.settings import Settings
from nlibias.training.earlier import KEPT_SHARE
from nlibias.training.objective import find_objective

DEFAULT = "edits"
CHECKS = 2  # times that the held-out rows are scored, at equal distances
_BACKBONE = "nli"
# What bounds the time and the memory when premises are documents.
_MOST_TOKENS, _FEWEST_ROWS, _BATCH_TOKENS = 400_000, 1000, 4096
_TUNED_WIDTH = 768  # a narrower network needs a rate that is larger in proportion
_SENTENCE_WIDTH = 64


@dataclass(frozen=True)
class Course:
    plan: Plan
    rows: pd.DataFrame
    kept: pd.DataFrame | None  # the pairs to keep that it trains on
    checked: pd.DataFrame | None  # and those that it checks

    @property
    def edits(self) -> dict[str, int]:
        names = self.rows.get("edit", pd.Series())
        return names[names != ""].value_counts(sort=False).to_dict()

    @property
    def notes(self) -> list[str]:
        phrases = "This method trains on the Stress sets' phrases, so its scores there say little."
        return [phrases] if "stress_phrase" in self.rows else []

    def record(self) -> dict[str, Any]:
        schedule = self.plan.schedule.model_dump(include={"steps", "batch_size", "learning_rate"})
        return {"rows": len(self.rows), "edits": self.edits, **schedule}


@cache
def strong_settings() -> Settings:
    """The profile whose methods start from a fine-tuned checkpoint."""
    return Settings.model_validate(YAML(typ="safe").load(profile_text("strong")))


def method_names(kind: str) -> list[str]:
    """Those that can start from a trained model of this kind."""
    methods = {name: strong_settings().method(name) for name in strong_settings().methods}
    return [
        name
        for name, method in methods.items()
        if not method.prompt and kind in find_objective(method.objective).backbones
    ]


def plan_of(name: str, model: PairModel) -> Plan:
    settings = strong_settings()
    kind = model.kind if isinstance(model, SentenceModel) else "transformer"
    if name not in (names := method_names(kind)):
        cause = "cannot start from this model" if name in settings.methods else "is no method"
        raise InputError(f"--method {name} {cause}. {suggest(name, names)}")
    backbone = settings.backbones[_BACKBONE]
    if kind != backbone.kind:
        backbone = settings.backbones[kind].model_copy(update={"training": backbone.training})
    return make_plan(name, settings.method(name), backbone, from_baseline=True)


def tokens_in(model: PairModel, pairs: pd.DataFrame) -> float:
    """About how many the model reads for a pair."""
    return float(encode_pairs(model, at_most(pairs, 500, seed=0)).lengths.mean())


def _chosen(name: str, kind: RowKind, plan: Plan, data: Split, seed: int) -> pd.DataFrame:
    train = data.train.reset_index(drop=True)
    settings = strong_settings()
    helpers = {"forgettable": "forgettables", "weak": settings.method(name).helper or "weak"}
    for column, helper in helpers.items():
        if column in (*kind.inputs, *plan.inputs):
            train[column] = helper_column(helper, train, settings)
    # That kind asks for rows that the model has not seen, which a user's own are.
    dev = train if isinstance(kind, HeldOut) else data.held_out
    pools = Pools(train, dev, data.held_out, kinds=settings.row_kinds)
    try:
        return draw_quotas(kind.choose(pools, name).rows, seed)
    except InputError as error:  # whose remedy is a change to params.yaml
        cause = str(error).partition(". ")[0]
        raise InputError(f"{cause}. Add data, or choose another --method.") from None


def course(
    name: str,
    plan: Plan,
    model: PairModel,
    inputs: RepairInputs,
    data: Split,
    steps: int | None,
    seed: int,
    work: Work,
) -> Course:
    """Without `steps`, the method's own amount of training, up to a bound on the tokens."""
    tokens = tokens_in(model, data.train)
    batch = min(plan.schedule.batch_size, max(4, int(_BATCH_TOKENS / tokens)))
    most = steps * batch if steps else max(_FEWEST_ROWS, int(_MOST_TOKENS / tokens))
    kind = strong_settings().row_kinds[name].model_copy(update={"seed": seed})
    if isinstance(kind, Edited):
        kind = kind.model_copy(update={"count": most if steps else min(most, kind.count)})
    rows = work.once("rows", lambda: _chosen(name, kind, plan, data, seed).reset_index(drop=True))
    planned = plan.schedule.steps or (plan.schedule.epochs or 1) * math.ceil(len(rows) / batch)
    steps = steps or min(planned, math.ceil(most / batch))
    scale = _TUNED_WIDTH / (model.width or _SENTENCE_WIDTH)
    changes = {
        "epochs": None,
        "steps": steps,
        "batch_size": batch,
        "learning_rate": plan.schedule.learning_rate * scale,
        "warmup_steps": min(plan.schedule.warmup_steps, steps // 10),
        "select_every": math.ceil(steps / CHECKS),
    }
    plan = plan.model_copy(update={"schedule": plan.schedule.model_copy(update=changes)})
    rows = work.once("windows", lambda: best_windows(model, at_most(rows, steps * batch, seed)))
    if not inputs.keep:
        return Course(plan, rows, None, None)
    kept, checked = split_kept(inputs, math.ceil(KEPT_SHARE * steps * batch), seed)
    return Course(plan, rows, kept, checked)
