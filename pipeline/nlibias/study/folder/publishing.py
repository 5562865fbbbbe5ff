"""Add a repository's finished runs to a study's folder."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from nlibias.core.answers import provenance_of
from nlibias.core.plan import BASELINE
from nlibias.models.revisions import weights_hash
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import key_of, write_json, write_text
from nlibias.runtime.paths import Run
from nlibias.runtime.records import read_record
from nlibias.study.data.stage_files import filled
from nlibias.study.data.statistics import data_statistics
from nlibias.study.folder.contents import FACTS, RUNS, TEST_SETS, StudyFolder
from nlibias.study.folder.plans import plan_of
from nlibias.study.folder.runs import FORMAT, RunRecord, coarse_log_odds, write_run
from nlibias.study.folder.test_sets import rows_hash, stored_shortcuts, stored_slices, without_text
from nlibias.study.params.backbones import TUNED_FAMILIES
from nlibias.study.params.settings import Settings
from nlibias.study.profiles.params_text import portable_text
from nlibias.study.scores.score_names import auc_slices

Probabilities = dict[str, pd.DataFrame]  # for each test set, a column for each label, by row
_FROM_TRAINING = ["commit", "device", "device_name", "threads", "precision", "versions"]
_FROM_TRAINING += ["steps", "seconds", "finished"]
_OF_FORGETTABLES = ("forgettables", "learned")


@dataclass
class Outcome:
    added: list[Run] = field(default_factory=list)
    already_there: list[Run] = field(default_factory=list)
    refused: dict[Run, str] = field(default_factory=dict)  # each with the cause


def add_runs(study: StudyFolder, runs: Iterable[tuple[RunRecord, Probabilities]]) -> Outcome:
    """Write each run that belongs in the study and is not there yet. No file is replaced."""
    outcome = Outcome()
    for record, probabilities in runs:
        models = ((stored.record.run, stored.record.weights) for stored in study.stored)
        if cause := study.objection(record):
            outcome.refused[record.run] = cause
        elif (record.run, record.weights) in models:
            outcome.already_there.append(record.run)
        else:
            coarse = {name: _coarse(study, name, table) for name, table in probabilities.items()}
            study.stored.append(write_run(study.path / RUNS, record, coarse))
            outcome.added.append(record.run)
    return outcome


def _coarse(study: StudyFolder, name: str, probabilities: pd.DataFrame) -> pd.DataFrame:
    rows = study.test_sets[name].iloc[probabilities.index].reset_index(drop=True)
    columns = stored_slices(study.planned, name, rows)
    return coarse_log_odds(
        probabilities, rows, auc_slices(name, rows, columns, stored_shortcuts(rows))
    )


def history_of(run: Run) -> dict[str, list[Any]]:
    """Return the columns of a run's history.csv that the report draws, where it has a loss."""
    file = run.under(paths.RECORDS) / paths.HISTORY
    if not file.exists():
        return {}
    return pd.read_csv(file)[["step", "loss", "dev_accuracy"]].dropna().to_dict("list")


class FinishedRuns:
    """Some runs of the repository around the current folder, as a study's folder keeps them.

    Without `with_facts`, they have what scores need, and nothing about their training data.
    """

    def __init__(self, settings: Settings, runs: Sequence[Run], with_facts: bool = True) -> None:
        self.settings, self.runs, self.with_facts = settings, runs, with_facts
        self.explanations: dict[Run, dict[str, Any]] = {}
        self._families = {run: family for family, run in settings.families()}

    @classmethod
    def without(cls, settings: Settings, gaps: Container[Run], purpose: str) -> "FinishedRuns":
        """Return the runs outside `gaps`, or fail with "there is nothing to `purpose`"."""
        if runs := [run for run in settings.scored_runs() if run not in gaps]:
            return cls(settings, runs)
        raise InputError(
            f"No model has finished and been predicted with the settings of {paths.PARAMS}, so "
            f"there is nothing to {purpose}. Run `nlibias run` or `dvc repro` first."
        )

    @cached_property
    def test_sets(self) -> dict[str, pd.DataFrame]:
        tables = filled(self.settings.test_sets).items()
        return {name: without_text(self.settings, name, pd.read_parquet(p)) for name, p in tables}

    @cached_property
    def statistics(self) -> dict[str, Any]:
        return data_statistics(self.settings, self.runs)

    @cached_property
    def _training_rows(self) -> str:
        return rows_hash(pd.read_parquet(paths.TRAINING_ROWS))

    @cached_property
    def _pretrained(self) -> dict[str, str | None]:
        folders = {run.backbone: paths.PRETRAINED / run.backbone for run in self.runs}
        return {name: weights_hash(folder) for name, folder in folders.items() if folder.is_dir()}

    def start_study(self, folder: Path) -> None:
        """Write all but the runs. These files come out the same on every machine."""
        facts: dict[str, Any] = {"format": FORMAT}
        facts["test_sets"] = {name: rows_hash(rows) for name, rows in self.test_sets.items()}
        if self.with_facts:
            # The examples are sentences of the data, and the rest goes with the runs.
            left_out = ("examples", "subsets", *_OF_FORGETTABLES)
            statistics = {k: v for k, v in self.statistics.items() if k not in left_out}
            statistics["seen"] = {k: v for k, v in statistics["seen"].items() if k != "methods"}
            facts |= {"training_rows": self._training_rows, "statistics": statistics}
        (folder / TEST_SETS).mkdir()
        for name, rows in self.test_sets.items():
            options = {"index": False, "compression": "zstd"}
            rows.to_parquet(folder / TEST_SETS / f"{name}.parquet", **options)
        write_text(folder / paths.PARAMS, portable_text(paths.PARAMS))
        write_json(folder / FACTS, facts)

    def as_new_study(self, folder: Path) -> StudyFolder:
        """Fill an empty folder with a study of these runs alone."""
        self.start_study(folder)
        study = StudyFolder(folder, self.settings)
        outcome = add_runs(study, self.for_study(study))
        assert not outcome.refused, outcome.refused
        return study

    def for_study(self, study: StudyFolder) -> Iterator[tuple[RunRecord, Probabilities]]:
        """Yield each run, with its answers on those test sets that the study has."""
        for run in self.runs:
            names = [name for name in self.test_sets if name in study.test_sets]
            tables = {name: pd.read_parquet(run.predictions(name)).dropna() for name in names}
            answered = {name: table for name, table in tables.items() if len(table)}
            yield self._record(run, answered, study.planned), answered

    def _provenance(self, run: Run) -> dict[str, Any]:
        return provenance_of(run.predictions(self.settings.splits.test))

    def _weights(self, run: Run) -> str:
        """The predictions of release 0.1 do not name their weights, and stand for them."""
        return self._provenance(run).get("revision") or key_of(run.under(paths.PREDICTIONS))

    def _record(self, run: Run, answered: Probabilities, planned: Settings) -> RunRecord:
        trained = run._replace(method=self.settings.trained_as(run.method))
        file = trained.under(paths.RECORDS) / paths.RUN
        training = read_record(file, "run", "plan") if file.exists() else {}
        parent = training.get("parent_weights")
        # Release 0.3 did not record it. There the run is up to date with the baseline beside it.
        if "parent_weights" not in training and self._families[trained] in TUNED_FAMILIES:
            parent = self._weights(run._replace(method=BASELINE))
        of_training: dict[str, Any] = {key: training.get(key) for key in _FROM_TRAINING}
        return RunRecord(
            format=FORMAT,
            **run._asdict(),
            weights=self._weights(trained),
            parent=parent,
            plan=plan_of(self.settings, run, self._helpers(trained, training)),
            test_sets={
                name: rows_hash(self.test_sets[name].iloc[table.index])
                for name, table in answered.items()
            },
            history=history_of(run),
            origin=self._provenance(trained).get("origin"),
            explanations=self.explanations.get(run),
            **of_training,
            **(self._facts(run, planned) if self.with_facts else {}),
        )

    def _helpers(self, run: Run, training: Mapping[str, Any]) -> list[str]:
        """Return the helper models whose answers the run's objective or rows read."""
        of_objective = training.get("plan", {}).get("inputs", ())
        columns = [*of_objective, *self.settings.row_kinds[run.method].inputs]
        return [self.settings.method(run.method).helper_for(column) for column in columns]

    def _facts(self, run: Run, planned: Settings) -> dict[str, Any]:
        facts = {
            "training_rows": self._training_rows,
            "pretrained": self._pretrained.get(run.backbone),
            "counts": self.statistics["subsets"].get(run.method, {}),
            "seen": self.statistics["seen"]["methods"].get(run.method, {}),
        }
        ours, theirs = (plan_of(study, run, ["forgettables"]) for study in (self.settings, planned))
        if ours["helper forgettables"] == theirs["helper forgettables"]:
            facts["forgettables"] = {
                k: v for k, v in self.statistics.items() if k in _OF_FORGETTABLES
            }
        return facts
