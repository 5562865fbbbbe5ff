"""Small training runs that a test can stop and inspect."""

import os
import signal

import pytest
import tiny
import torch

from nlibias.core.plan import Schedule
from nlibias.study.bookkeeping.plans import make_plan
from nlibias.study.data.stage_files import DataFacts
from nlibias.study.models.fitting import open_start
from nlibias.study.params.backbones import BiLSTMBackbone, TransformerBackbone
from nlibias.study.profiles.departures import paper_settings
from nlibias.training.fit import prepare

SCHEDULE = Schedule(epochs=2, learning_rate=1e-2, batch_size=16)
TRANSFORMER = TransformerBackbone(model="tiny", training=SCHEDULE)
BILSTM = BiLSTMBackbone(kind="bilstm", vectors="tiny", training=SCHEDULE, **tiny.BILSTM)
PAPER = paper_settings()
# One method for each combination of objective, head and kind of rows.
METHODS = {
    (method.objective, str(method.options), method.prompt, method.rows["kind"], name[:3]): name
    for name in PAPER.methods
    for method in [PAPER.method(name)]
}.values()


def applies(name, family):
    method = PAPER.method(name)
    if family == "vectors":
        return not method.prompt and method.objective != "swap_shared"
    return method.objective not in ("hex", "hex_released", "adversary")


def training_of(method, start, rows=None, dev=None, seed=1, binary=False):
    backbone = BILSTM if start.name == "vectors" else TRANSFORMER
    plan = make_plan("m", method, backbone, method.start == "pretrained")
    plan = DataFacts(binary=binary).added_to(plan)
    rows = tiny.corpus().head(70) if rows is None else rows
    torch.manual_seed(seed)
    model = open_start(start, plan)
    return prepare(model, rows, plan, seed, dev)


def weights(training):
    return {name: value.clone() for name, value in training.model.state_dict().items()}


def stop_after(training, checkpoints, steps):
    loss = training.objective.loss

    def signalling(model, batch, step):
        if step == steps - 1:
            os.kill(os.getpid(), signal.SIGTERM)
        return loss(model, batch, step)

    training.objective.loss = signalling
    with pytest.raises(SystemExit, match="143"):
        training.run("test", checkpoints)
