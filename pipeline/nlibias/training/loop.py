"""The one training loop. It knows no method: all that differs is rows, start and objective."""

import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from nlibias.core.plan import Schedule
from nlibias.models.base import PairModel
from nlibias.models.hardware import choose_device, computing
from nlibias.runtime.errors import InputError, RunError
from nlibias.runtime.progress import progress
from nlibias.training.batches import Batches
from nlibias.training.checkpoints import Checkpoints
from nlibias.training.history import History
from nlibias.training.objective import Batch, Objective

# Reading the loss makes the host wait for the device, so it is summed there and read seldom.
_CHECK_STEPS = 100
# Too small to move a weight, and too large to decay into a denormal between two checks.
_NEGLIGIBLE_MOMENT = 1e-30


def rate_factor(schedule: Schedule, step: int, steps: int) -> float:
    """Linear warm-up, then linear decay to zero or none."""
    if step < schedule.warmup_steps:
        return (step + 1) / schedule.warmup_steps
    if schedule.decay == "none":
        return 1.0
    return (steps - step) / (steps - schedule.warmup_steps)


class Training:
    """One run's whole state. `score` rates the model after a step, to keep its best one."""

    def __init__(
        self,
        model: PairModel,
        objective: Objective,
        batches: Batches,
        schedule: Schedule,
        score: Callable[[int], float] | None = None,
    ) -> None:
        self.model, self.objective, self.batches = model, objective, batches
        self.schedule, self.score = schedule, score
        self.history: History | None = None
        self.device = choose_device()
        self.precision = model.precision_on(self.device)
        self.modules = nn.ModuleList([model, objective]).to(self.device)
        if schedule.freeze_embeddings:
            model.embeddings.requires_grad_(False)
        self.parameters = [p for p in self.modules.parameters() if p.requires_grad]
        self.optimiser = torch.optim.AdamW(
            self.parameters, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
        )
        self.scaler = torch.GradScaler(self.device.type, enabled=self.precision == torch.float16)
        self.done, self.seconds = 0, 0.0  # over all the times that it has been resumed
        self.best: dict[str, Any] | None = None
        self._loss = torch.zeros((), device=self.device)

    def run(self, description: str, checkpoints: Checkpoints | None = None) -> None:
        if checkpoints and (state := checkpoints.load()):
            self._restore(state)
            print(f"{description}: resuming after step {self.done}", file=sys.stderr)
        self.modules.train()
        steps, every = self.batches.steps, self.schedule.select_every
        started = time.monotonic() - self.seconds
        with (
            checkpoints.catching_signals() if checkpoints else nullcontext(),
            progress(description, steps, "steps", self.done) as advance,
        ):
            for step, rows in self.batches.rows_from(self.done):
                self._step(self.batches.batch(rows), step)
                self.done = step + 1
                advance(1)
                if self.done % _CHECK_STEPS == 0 or self.done == steps:
                    self._check_loss(description)
                    self._clear_faded_moments()
                if self.history and self.done in self.history.due:
                    self._check_loss(description)
                    self.history.note(self.done, self._rate(step))
                if every and (self.done % every == 0 or self.done == steps):
                    self._keep_if_best()
                self.seconds = time.monotonic() - started
                if checkpoints and checkpoints.due():
                    self._check_loss(description)
                    checkpoints.save(self._state())
                    if checkpoints.stop_signal:
                        print(f"{description}: saved after step {self.done}", file=sys.stderr)
                        raise SystemExit(128 + checkpoints.stop_signal)
        if self.best:
            self.model.load_state_dict(self.best["weights"])
        self.modules.eval()

    def _step(self, batch: Batch, step: int) -> None:
        with computing(self.device, self.precision):
            loss = self.objective.loss(self.model, batch, step)
        if loss is None:
            return
        if not isinstance(loss, Tensor) or loss.ndim or not loss.requires_grad:
            raise InputError(
                f"{self.objective.place()}: `loss` must return a tensor of one number that depends "
                "on the weights, such as the mean of the rows' losses."
            )
        self._loss += loss.detach()
        if self.history:
            self.history.add(loss.detach())
        self.scaler.scale(loss).backward()
        if self.schedule.clip:
            self.scaler.unscale_(self.optimiser)
            nn.utils.clip_grad_norm_(self.parameters, self.schedule.clip)
        self.optimiser.param_groups[0]["lr"] = self._rate(step)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.optimiser.zero_grad()

    def _rate(self, step: int) -> float:
        return self.schedule.learning_rate * rate_factor(self.schedule, step, self.batches.steps)

    def _check_loss(self, description: str) -> None:
        if not self._loss.isfinite():
            raise RunError(
                f"{description}: the loss stopped being finite by step {self.done}. "
                "Lower the method's learning_rate in params.yaml."
            )
        self._loss.zero_()

    def _clear_faded_moments(self) -> None:
        """Adam's moments for a rare word fade into denormal numbers and stick there, which makes
        its step several times slower on some CPUs."""
        if self.device.type == "cpu":
            for state in self.optimiser.state.values():
                for moment in (state["exp_avg"], state["exp_avg_sq"]):
                    moment.copy_(moment.hardshrink(_NEGLIGIBLE_MOMENT))

    def _keep_if_best(self) -> None:
        score = self.score(self.done) if self.score else 0.0
        if self.best is None or score > self.best["score"]:
            weights = {k: v.to("cpu", copy=True) for k, v in self.model.state_dict().items()}
            self.best = {"score": score, "step": self.done, "weights": weights}

    def _state(self) -> dict[str, Any]:
        random = {"cpu": torch.get_rng_state()}
        if self.device.type != "cpu":
            module = torch.get_device_module(self.device)
            random[self.device.type] = module.get_rng_state(self.device)
        return {
            "done": self.done,
            "best": self.best,
            "seconds": self.seconds,
            "history": self.history and self.history.state(),
            "modules": self.modules.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "scaler": self.scaler.state_dict(),
            "random": random,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.done, self.best, self.seconds = state["done"], state["best"], state["seconds"]
        if self.history and state["history"]:
            self.history.restore(state["history"])
        self.modules.load_state_dict(state["modules"])
        self.optimiser.load_state_dict(state["optimiser"])
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
        torch.set_rng_state(state["random"]["cpu"])
        if self.device.type != "cpu" and self.device.type in state["random"]:
            module = torch.get_device_module(self.device)
            module.set_rng_state(state["random"][self.device.type], self.device)
