"""How fast a backbone trains and predicts on this machine, from a few seconds of both."""

import math
import time
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from safetensors.numpy import save_file

from nlibias.core.plan import Plan, Schedule
from nlibias.data.download import model_folder
from nlibias.data.sampling import at_most
from nlibias.data.vectors import vocabulary_of
from nlibias.models.base import PairModel
from nlibias.models.predict import encode_pairs, predict_logits
from nlibias.planning.amounts import characters
from nlibias.runtime import paths
from nlibias.runtime.files import read_json, write_json
from nlibias.runtime.paths import VOCABULARY, WEIGHTS
from nlibias.study.fitting import open_start
from nlibias.study.methods import Method
from nlibias.study.plans import make_plan
from nlibias.study.settings import Settings
from nlibias.training.fit import prepare

_SECONDS = 1.0  # of each timing
_ROWS = 4000
_GLOVE_WIDTH = 300


def _weights(settings: Settings, name: str) -> Path:
    model = settings.transformers[name].model
    fetched, entry = paths.PRETRAINED / name, paths.transformer(name)
    if fetched.exists() and entry.exists() and read_json(entry)["model"] == model:
        return fetched
    pin = next((pin for pin in settings.pins if pin.model == model), None)
    return model_folder(model, pin, f"transformers.{name}.model")


def _open(settings: Settings, name: str, train: pd.DataFrame) -> PairModel:
    plan = make_plan(name, Method(), settings.backbones[name], from_baseline=False)
    if name in settings.transformers:
        return open_start(_weights(settings, name), plan)
    if (paths.PRETRAINED / name / WEIGHTS).exists():
        return open_start(paths.PRETRAINED / name, plan)
    # Random vectors take as long as real ones.
    source, width = Path(settings.encoders[name].vectors), _GLOVE_WIDTH
    if source.parent == paths.PRETRAINED and source.name in settings.transformers:
        width = read_json(_weights(settings, source.name) / "config.json").get("hidden_size", width)
    vocabulary = vocabulary_of([*train["premise"].unique(), *train["hypothesis"]])
    table = np.random.default_rng(0).standard_normal((len(vocabulary) + 1, width), np.float32)
    with TemporaryDirectory() as folder:
        write_json(Path(folder, VOCABULARY), vocabulary)
        save_file({"embedding.weight": table}, Path(folder, WEIGHTS))
        return open_start(Path(folder), plan)


class Timing:
    def __init__(self, settings: Settings, backbone: str, train: pd.DataFrame) -> None:
        self.model, self.sample = _open(settings, backbone, train), at_most(train, _ROWS, seed=0)
        self.bytes = sum(weight.nbytes for weight in self.model.parameters())
        self.seconds_per_character = self._predicting()
        self.seconds_per_step = cache(self._step)

    def _predicting(self) -> float:
        count = 8
        while True:
            rows, started = self.sample.head(count), time.monotonic()
            predict_logits(self.model, encode_pairs(self.model, rows), "Timing")
            seconds = time.monotonic() - started
            if count > 8 and (seconds > _SECONDS / 4 or count >= len(self.sample)):
                return seconds / characters(rows)
            count *= 4

    def _step(self, batch_size: int) -> float:
        """With the plain loss. A step so slow that it waits on arithmetic grows with its rows."""
        if batch_size > 32 and self.seconds_per_step(32) > _SECONDS / 2:
            return self.seconds_per_step(32) * batch_size / 32
        schedule = Schedule(steps=1, learning_rate=1e-6, batch_size=batch_size)
        training = prepare(self.model, self.sample, Plan(schedule=schedule), seed=0)
        training.run("Timing")  # the first step also makes the optimiser's state
        seconds = first = training.seconds
        while training.done < 3 or seconds - first < _SECONDS:
            training.batches.steps += math.ceil(training.done / 2)
            training.run("Timing")
            seconds = training.seconds
        return (seconds - first) / (training.done - 1)
