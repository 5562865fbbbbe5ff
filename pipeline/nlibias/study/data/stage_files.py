"""The files that stages hand to each other: plans, a model's inputs, test sets and answers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from nlibias.core.answers import PROVENANCE, from_probabilities, probabilities_of
from nlibias.core.plan import BASELINE, Plan
from nlibias.data.cues import PAPERS, Cues
from nlibias.runtime import paths
from nlibias.runtime.files import read_json, replacing, sha256

AnyPlan = TypeVar("AnyPlan", bound=Plan)


def read_plan(*command: str) -> Any:
    """Return the settings that the `plan` stage gave to this command."""
    return read_json(paths.plan(*command))["settings"]


class DataFacts(NamedTuple):
    """What a model's plan takes from the data. `splits` writes it, since `plan` runs too early."""

    dev_hash: str = ""
    binary: bool = False

    @classmethod
    def read(cls) -> "DataFacts":
        return cls(sha256(paths.split("dev")), read_json(paths.SPLIT_LABELS)["train"] == 2)

    def added_to(self, plan: AnyPlan) -> AnyPlan:
        dev = {paths.MISMATCHED: self.dev_hash} if plan.schedule.select_every else {}
        return plan.model_copy(
            update={
                "prompt": plan.prompt[::2] if self.binary else plan.prompt,
                "binary": self.binary and plan.architecture is not None,
                "hashes": plan.hashes | dev,
            }
        )


def read_model_plan(kind: type[AnyPlan], *command: str) -> AnyPlan:
    return DataFacts(**read_json(paths.facts(*command))).added_to(kind(**read_plan(*command)))


class RunInputs(NamedTuple):
    rows: Path
    start: Path
    teacher: Path | None = None  # the baseline, where its answers are read but it is not the start

    @classmethod
    def of(cls, run: paths.Run, plan: Plan) -> "RunInputs":
        rows, baseline = paths.subset(run.method), run._replace(method=BASELINE).under(paths.MODELS)
        if plan.architecture is None:
            return cls(rows, baseline)
        teacher = baseline if BASELINE in plan.inputs else None
        return cls(rows, paths.PRETRAINED / run.backbone, teacher)

    @property
    def parent(self) -> Path | None:
        """The baseline that the model goes on from or is taught by, if it has one."""
        return self.start if paths.MODELS in self.start.parents else self.teacher

    def hashes(self) -> dict[str, str]:
        """Return the hash of each of the files that exists."""
        files = self._asdict().items()
        return {name: sha256(path) for name, path in files if path and path.exists()}


def splits_have_three_labels() -> bool:
    """Return whether the training, dev and test sets all have the three labels."""
    return set(read_json(paths.SPLIT_LABELS).values()) == {3}


def read_cues() -> Cues:
    """Return the study's cue words and Stress phrases, as the `splits` stage settled them."""
    return Cues(**read_json(paths.CUES)) if paths.CUES.exists() else PAPERS


def filled(test_sets: Mapping[str, Path | str]) -> dict[str, Path]:
    """Return the test sets that have rows."""
    return {name: Path(p) for name, p in test_sets.items() if pq.read_metadata(p).num_rows}


def write_table(path: Path, table: pd.DataFrame) -> None:
    with replacing(path) as temporary:
        table.to_parquet(temporary, index=False)


def write_answers(path: Path, answers: pd.DataFrame, provenance: dict[str, Any]) -> None:
    """Write each label's probabilities as a column, in the model's order, which settles ties."""
    probabilities, names = probabilities_of(answers)
    table = pd.DataFrame(probabilities.astype(np.float32), columns=names)
    table = table[list(answers.attrs["labels"])]
    table.attrs = {PROVENANCE: provenance}
    write_table(path, table)


def read_answers(run: paths.Run, test_set: str) -> pd.DataFrame:
    table = pd.read_parquet(run.predictions(test_set))
    return from_probabilities(table.to_numpy(), tuple(table.columns))
