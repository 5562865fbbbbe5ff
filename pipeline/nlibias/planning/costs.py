"""The steps, bytes and seconds of each stage that trains or predicts."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from nlibias.core.plan import BASELINE, Plan
from nlibias.planning.amounts import Amounts, characters
from nlibias.planning.timing import Timing
from nlibias.runtime import paths
from nlibias.study.plans import DataFacts, helper_plan, helpers_read, run_plan
from nlibias.study.settings import Settings
from nlibias.training.history import DEV_SHARE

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
        arms = {run[:2]: (family, run) for family, run in settings.families()}
        self.plans = {arm: run_plan(settings, *each, DataFacts()) for arm, each in arms.items()}
        read = {n for arm, p in self.plans.items() for n in helpers_read(settings, arm[1], p)}
        unread = settings.helpers.keys() - read
        self.helpers = {n: each for n, each in settings.every_helper.items() if n not in unread}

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
        helper, rows = self.helpers[name], len(self.amounts.pools.train)
        plan = helper_plan(name, helper, self.settings.backbones[helper.backbone])
        cost = self._training(helper.backbone, plan, min(rows, plan.rows or rows), rows)
        return cost._replace(bytes=rows * _ANSWER_BYTES)

    def of(self, command: str, arguments: Sequence[str]) -> Cost | None:
        """None for a stage that runs no model."""
        if command in ("train", "predict"):
            run = paths.Run(arguments[0], arguments[1], int(arguments[2]))
            if command == "train":
                plan, rows = self.plans[run[:2]], self.amounts.rows(run.method)
                return self._training(run.backbone, plan, rows, rows * (BASELINE in plan.inputs))
            rows, length = self.amounts.test_size(run.backbone)
            seconds = length * self.timing(run.backbone).seconds_per_character
            return Cost(run.backbone, 0, 0, _ANSWER_BYTES * rows, self.start_seconds + seconds)
        name = arguments[0] if command == "helper" else command
        is_helper = command in ("helper", "forgettables", "weak") and name in self.helpers
        return self._helper(name) if is_helper else None
