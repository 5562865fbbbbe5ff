"""A report of the runs that have finished, made outside DVC."""

import shutil
from pathlib import Path

from nlibias.reporting.report import summary, write_report
from nlibias.reporting.study import Study
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import read_json, write_text
from nlibias.study.evaluation import evaluate
from nlibias.study.profiles.departures import departures
from nlibias.study.results import Results
from nlibias.study.settings import Settings
from nlibias.study.statistics import data_statistics
from nlibias.study.surroundings import commit, histories


def _if_there(path: Path) -> dict:
    return read_json(path) if path.exists() else {}


def write_partial(settings: Settings, gaps: dict[paths.Run, str]) -> str:
    """Return the summary."""
    runs = [run for run in settings.scored_runs() if run not in gaps]
    if not runs:
        raise InputError(
            f"No model has finished and been predicted with the settings of {paths.PARAMS}, so "
            "there is nothing to report. Run `nlibias run` or `dvc repro` first."
        )
    found = evaluate(settings, runs)
    study = Study(
        settings=settings,
        results=Results(found.scores, found.replicates),
        statistics=data_statistics(settings, runs),
        subsets=_if_there(paths.SUBSET_COUNTS),
        collapsed=found.collapsed,
        backbones=found.backbones,
        confidence=found.confidence,
        explanations=None,
        departures=departures(settings),
        gaps=gaps,
        histories=histories(settings),
        commit=commit(),
    )
    shutil.rmtree(paths.PARTIAL, ignore_errors=True)
    write_report(study, paths.PARTIAL)
    write_text(paths.PARTIAL / paths.SCORES.name, found.scores_csv(study.stand_ins))
    return summary(study, paths.PARTIAL)
