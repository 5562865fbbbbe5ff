"""Train a helper: a model that is wanted only for what it says about the training rows."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from nlibias.core.plan import HelperPlan
from nlibias.data.sampling import at_most
from nlibias.objectives.cross_entropy import CrossEntropy
from nlibias.runtime import paths
from nlibias.study.data.stage_files import RunInputs, read_model_plan, write_table
from nlibias.study.models.fitting import fitted
from nlibias.training.helpers import log_probabilities, viewed
from nlibias.training.loop import Training
from nlibias.training.objective import Objective


@contextmanager
def fitted_helper(
    command: tuple[str, ...], backbone: str, objective: type[Objective]
) -> Iterator[tuple[Training, pd.DataFrame]]:
    """Train as `fitted` does, and also yield all the training rows as the helper sees them."""
    plan, name = read_model_plan(HelperPlan, *command), command[-1]
    plan = plan.model_copy(update={"objective": objective.__module__.rpartition(".")[2]})
    inputs = RunInputs(paths.TRAINING_ROWS, paths.PRETRAINED / backbone)
    seen = viewed(pd.read_parquet(inputs.rows), plan.sees)
    rows, record = at_most(seen, plan.rows, plan.seed), paths.helper_record(name)
    with fitted(paths.plan(*command), name, plan, inputs, rows, plan.seed, record) as training:
        yield training, seen


def write_helper_answers(command: tuple[str, ...], backbone: str) -> None:
    """Train a helper by cross-entropy, and store its log-probabilities on the training rows."""
    with fitted_helper(command, backbone, CrossEntropy) as (training, rows):
        answers = pd.DataFrame({command[-1]: log_probabilities(training.model, rows)})
        write_table(paths.helper(command[-1]), answers)
