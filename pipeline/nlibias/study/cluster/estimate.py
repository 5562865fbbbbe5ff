"""What `nlibias run --dry` says that a study will cost, in steps, disk and hours.

It counts the rows of each stage, times a few seconds of each backbone, and adds the stages up.
"""

import math
import shutil
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
import torch
from dvc.stage import Stage
from rich.filesize import decimal
from safetensors.numpy import save_file

from nlibias.core.labels import THREE_WAY
from nlibias.core.methods import Method
from nlibias.core.plan import BASELINE, Plan, Schedule
from nlibias.data.challenge.reverse import reverse_set
from nlibias.data.challenge.twins import twins_set
from nlibias.data.corpus.generate import generate_corpus
from nlibias.data.download import model_folder
from nlibias.data.row_kind import COLUMNS, Pools
from nlibias.data.sampling import at_most, draw_quotas
from nlibias.data.stress import PHRASES, stress_set
from nlibias.data.vectors import vocabulary_of
from nlibias.models.base import PairModel
from nlibias.models.predict import encode_pairs, predict_logits
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, quantity
from nlibias.runtime.files import read_json, write_json
from nlibias.runtime.paths import VOCABULARY, WEIGHTS
from nlibias.study.bookkeeping.gaps import UNPREDICTED, find_gaps
from nlibias.study.bookkeeping.plans import ModelPlans, make_plan
from nlibias.study.cluster.graph import STALE, command_of, helper_of, run_of
from nlibias.study.data.datasets import read_dataset, read_pools
from nlibias.study.data.stage_files import read_plan
from nlibias.study.models.fitting import open_start
from nlibias.study.params.settings import Settings, load_settings
from nlibias.training.fit import prepare
from nlibias.training.history import DEV_SHARE

GUESSED_SHARE = 1 / 3  # of the rows that a helper gets wrong, or forgets, until it is trained


def characters(pairs: pd.DataFrame) -> int:
    return int(pairs["premise"].str.len().sum() + pairs["hypothesis"].str.len().sum())


def _from_sources(settings: Settings) -> tuple[Pools, dict[str, pd.DataFrame]]:
    """Return stand-ins of the right size for tables that are not prepared yet."""
    corpus = settings.generated
    made = generate_corpus(corpus.rows, corpus.seed) if corpus.rows else {}
    generated = {paths.GENERATED / f"{name}.parquet": rows for name, rows in made.items()}
    tables = {}
    for name, dataset in settings.datasets.items():
        path = Path(dataset.path)
        if path not in generated and not path.exists():
            raise InputError(f"{path} is not here. `nlibias run fetch` downloads the data sets.")
        tables[name] = read_dataset(settings, name, generated.get(path))[0][COLUMNS]
    train, dev, test = (tables[name] for _, name in settings.splits)
    source = settings.datasets[settings.splits.train]
    train = at_most(train, source.sample, source.seed)
    tests = {name: rows for name, rows in tables.items() if name in settings.test_sets}
    for bias in PHRASES:
        tests[f"{bias}_bal"] = at_most(test, 2 * settings.bal.per_side, 0)
        for rows, ending in ((test, ""), (dev, "_mismatched")):
            sample = at_most(rows, settings.stress.rows, 0)
            tests[f"{bias}_stress{ending}"] = stress_set(sample, bias)
    tests["reverse"] = at_most(reverse_set(), settings.challenge.rows, 0)
    tests |= {"twins": twins_set()} if settings.challenge.twins else {}
    return Pools(train, dev, test, settings.bal.not_jaccard, settings.row_kinds, tables), tests


class Amounts:
    def __init__(self, settings: Settings, is_prepared: bool) -> None:
        self.settings, self.is_prepared = settings, is_prepared
        if is_prepared:
            self.pools = read_pools(settings, {})
            self.tests = {name: pd.read_parquet(path) for name, path in settings.test_sets.items()}
        else:
            self.pools, self.tests = _from_sources(settings)
        self.has_guessed = False
        self.rows, self.test_size = cache(self._rows), cache(self._test_size)

    def _test_size(self, backbone: str) -> tuple[int, int]:
        """Return the rows and the characters that each model of a backbone is scored on."""
        samples = [
            at_most(rows, self.settings.sample_size(backbone, name), seed=0)
            for name, rows in self.tests.items()
        ]
        return sum(map(len, samples)), sum(map(characters, samples))

    def _said(self, name: str) -> pd.Series | list | np.ndarray:
        """Return what a helper says of the training rows, or a guess if it is not trained yet."""
        train = self.pools.train
        path = paths.helper(name)
        # The file of a helper that nothing read holds `null`.
        is_there = self.is_prepared and path.exists() and path.read_bytes().strip() != b"null"
        if is_there and len(said := pd.read_parquet(path).iloc[:, 0]) == len(train):
            return said.to_numpy()
        self.has_guessed = True
        is_wrong = np.random.default_rng(0).random(len(train)) < GUESSED_SHARE
        if name == "forgettables":
            return is_wrong
        answers = (pd.Index(THREE_WAY).get_indexer(train["label"]) + is_wrong) % len(THREE_WAY)
        return list(np.log(0.1 + 0.7 * np.eye(len(THREE_WAY))[answers]))

    def _rows(self, method: str) -> int:
        """Return the rows that a method trains on."""
        kind, pools = self.settings.row_kinds[method], self.pools
        if kind.inputs:
            helper_for = self.settings.method(method).helper_for
            said = {column: self._said(helper_for(column)) for column in kind.inputs}
            pools = replace(pools, train=pools.train.assign(**said))
        return len(draw_quotas(kind.choose(pools, method).rows, seed=0))


_SECONDS = 1.0  # of each timing
_ROWS = 4000
_GLOVE_WIDTH = 300


def _weights(settings: Settings, name: str) -> Path:
    model = settings.transformers[name].model
    fetched, is_planned = paths.PRETRAINED / name, paths.plan("pretrained", name).exists()
    if fetched.exists() and is_planned and read_plan("pretrained", name)["model"] == model:
        return fetched
    return model_folder(model, settings.pin_of(model), f"transformers.{name}.model")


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
        """Time a step with the plain loss. One that waits on arithmetic grows with its rows."""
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


_ANSWER_BYTES = 20  # of one row in a file of predictions
_CHECKPOINT_COPIES = 3  # the weights, and Adam's two moments


class Cost(NamedTuple):
    backbone: str
    models: int
    steps: int
    bytes: int
    seconds: float
    checkpoint_bytes: int = 0  # which are freed when the stage ends


class Costs:
    def __init__(self, settings: Settings, amounts: Amounts, start_seconds: float) -> None:
        self.settings, self.amounts, self.start_seconds = settings, amounts, start_seconds
        train = amounts.pools.train
        self.timing = cache(lambda backbone: Timing(settings, backbone, train))
        self.row_characters = characters(train) / len(train)
        self.plans = ModelPlans(settings)

    def _training(self, backbone: str, plan: Plan, rows: int, answered: int) -> Cost:
        """`answered` rows are predicted besides those of the dev set."""
        timing, schedule = self.timing(backbone), plan.schedule
        steps = schedule.steps_over(rows)
        answered += round(DEV_SHARE * steps * schedule.batch_size)
        if schedule.select_every:
            answered += math.ceil(steps / schedule.select_every) * len(self.amounts.pools.dev)
        seconds = self.start_seconds + answered * self.row_characters * timing.seconds_per_character
        seconds += steps and steps * timing.seconds_per_step(schedule.batch_size)
        return Cost(backbone, 1, steps, timing.bytes, seconds, _CHECKPOINT_COPIES * timing.bytes)

    def _helper(self, name: str) -> Cost:
        helper, plan = self.settings.every_helper[name], self.plans.helpers[name]
        rows = len(self.amounts.pools.train)
        cost = self._training(helper.backbone, plan, min(rows, plan.rows or rows), rows)
        return cost._replace(bytes=rows * _ANSWER_BYTES)

    def of(self, stage: Stage) -> Cost | None:
        """Return a stage's cost, or None if it runs no model."""
        command, run, helper = command_of(stage)[0], run_of(stage), helper_of(stage)
        if run and command == "train":
            plan, rows = self.plans.arms[run[:2]], self.amounts.rows(run.method)
            return self._training(run.backbone, plan, rows, rows if BASELINE in plan.inputs else 0)
        if run and command == "predict":
            rows, length = self.amounts.test_size(run.backbone)
            seconds = length * self.timing(run.backbone).seconds_per_character
            return Cost(run.backbone, 0, 0, _ANSWER_BYTES * rows, self.start_seconds + seconds)
        return self._helper(helper) if helper and self.plans.is_trained(helper) else None


_DATA_STAGES = ("download", "generate", "pairs", "splits", "bal", "stress", "challenge")


def duration(seconds: float) -> str:
    minutes = max(1, round(seconds / 60))
    return f"{seconds / 3600:,.1f} hours" if minutes >= 60 else f"{minutes} min"


def wall_seconds(graph: nx.DiGraph, seconds: Mapping[Stage, float], workers: int) -> float:
    """Return the workers' even share, or the longest chain of stages if that takes longer."""
    ends: dict[Stage, float] = {}
    for stage in graph:
        ends[stage] = seconds.get(stage, 0) + max((ends[p] for p in graph.pred[stage]), default=0)
    return max(sum(seconds.values()) / workers, *ends.values())


def _sure_to_run(settings: Settings, reasons: Mapping[Stage, str]) -> set[Stage]:
    """Return the stale stages, and those of runs that have no answers for today's settings."""
    gaps = find_gaps(settings)

    def has_gap(stage: Stage) -> bool:
        gap = gaps.get(run) if (run := run_of(stage)) else None
        return gap is not None and (gap != UNPREDICTED or command_of(stage)[0] != "train")

    return {stage for stage, reason in reasons.items() if reason == STALE or has_gap(stage)}


def _total(graph: nx.DiGraph, costs: Mapping[Stage, Cost], workers: int) -> str:
    at_once = sorted((cost.checkpoint_bytes for cost in costs.values()), reverse=True)[:workers]
    size = sum(cost.bytes for cost in costs.values()) + sum(at_once)
    seconds = wall_seconds(graph, {stage: cost.seconds for stage, cost in costs.items()}, workers)
    return (
        f"{sum(cost.steps for cost in costs.values()):,} steps, {decimal(size)} of disk, and about "
        f"{duration(seconds)} with {quantity(workers, 'worker')}"
    )


def _table(costs: Collection[Cost]) -> Iterator[str]:
    yield f"{'Backbone':16}{'Models':>8}{'Steps':>14}{'Disk':>12}{'Worker hours':>14}"
    for backbone in dict.fromkeys(cost.backbone for cost in costs):
        its_costs = [cost[1:5] for cost in costs if cost.backbone == backbone]
        models, steps, size, seconds = map(sum, zip(*its_costs, strict=True))
        yield f"{backbone:16}{models:8,}{steps:14,}{decimal(size):>12}{seconds / 3600:14,.2f}"


def estimate(
    graph: nx.DiGraph, reasons: Mapping[Stage, str], workers: int, start: float
) -> Iterator[str]:
    """Yield the estimate's lines. A stage that runs a model takes `start` seconds to begin."""
    settings = load_settings()
    stale = {command_of(stage)[0] for stage, reason in reasons.items() if reason == STALE}
    has_tables = all(path.exists() for path in settings.test_sets.values())
    amounts = Amounts(settings, is_prepared=has_tables and stale.isdisjoint(_DATA_STAGES))
    known = Costs(settings, amounts, start)
    costs = {stage: cost for stage in reasons if (cost := known.of(stage))}
    sure = _sure_to_run(settings, reasons)
    if certain := {stage: cost for stage, cost in costs.items() if stage in sure}:
        yield from _table(certain.values())
        yield f"In all: {_total(graph, certain, workers)}."
    if len(certain) < len(costs):
        yield (
            f"{len(costs) - len(certain)} {'more ' if certain else ''}stages run a model only if "
            f"an earlier stage changes their inputs. At most: {_total(graph, costs, workers)}."
        )
    if costs:
        yield (
            f"{decimal(shutil.disk_usage('.').free)} of disk is free. Speeds were timed here, with "
            f"{quantity(torch.get_num_threads(), 'thread')} and the plain loss. Downloads, data "
            "and the report are not counted."
        )
    if amounts.has_guessed:
        yield "A helper that is not trained yet is taken to get a third of the rows wrong."
