"""What an objective is, and how one is found by its module's name."""

import importlib
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor, nn

from nlibias.common.errors import InputError, suggest
from nlibias.common.recipes import Section

PACKAGE = "nlibias.objectives"


@dataclass(frozen=True)
class Batch:
    inputs: Any  # for the model
    labels: Tensor
    rows: Tensor  # positions in the training rows
    columns: dict[str, Tensor]  # the objective's `inputs` for these rows


@dataclass(frozen=True)
class Setup:
    """What an objective can know before the first step."""

    labels: Tensor
    columns: Mapping[str, Tensor]  # the objective's `inputs` for all the rows
    steps: int


class Objective(nn.Module):
    """A loss. Its parameters are trained, and its state checkpointed, with the model's."""

    class Options(Section):
        """Its settings, given under `options` in params.yaml."""

    # Per-row inputs: "overlap", "bin" (0 to 6), "cell" (0 to 13), "weak" (log-probabilities).
    inputs: ClassVar[tuple[str, ...]] = ()
    backbones: ClassVar[tuple[str, ...]] = ("transformer", "bilstm", "bow")

    def __init__(self, options: Any, model: Any, setup: Setup) -> None:
        """Build the objective's own state. It may also freeze or adapt parts of the model."""
        super().__init__()
        self.options = options

    def loss(self, model: Any, batch: Batch, step: int) -> Tensor | None:
        """The batch's loss, or None to skip it. Steps count from 0."""
        raise NotImplementedError


def find_objective(name: str) -> type[Objective]:
    """The one Objective that the module nlibias.objectives.<name> defines."""
    package = importlib.import_module(PACKAGE)
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    if name not in names:
        raise InputError(
            f"There is no objective {name!r} in pipeline/nlibias/objectives. {suggest(name, names)}"
        )
    module = importlib.import_module(f"{PACKAGE}.{name}")
    found = [
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Objective)
        and value.__module__ == module.__name__
    ]
    if len(found) != 1:
        raise InputError(
            f"pipeline/nlibias/objectives/{name}.py defines {len(found)} subclasses of Objective. "
            "It needs exactly one."
        )
    return found[0]
