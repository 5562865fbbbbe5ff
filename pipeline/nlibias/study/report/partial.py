"""A report of the runs that have finished, made outside DVC."""

from pathlib import Path

from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import read_json, write_json, write_text
from nlibias.runtime.git import commit
from nlibias.runtime.outputs import check_replaceable, claimed, files_in
from nlibias.study.evaluation import evaluate, histories
from nlibias.study.metrics import write_all_metrics
from nlibias.study.profiles.departures import departures
from nlibias.study.report.contents import Study
from nlibias.study.report.page import summary, write_report
from nlibias.study.results import Results
from nlibias.study.settings import Settings
from nlibias.study.statistics import data_statistics

_FILES = "files.json"  # lists what the report wrote, so that the next one replaces nothing else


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
    with claimed(paths.PARTIAL, None, is_folder=True) as claim:
        earlier = _earlier_files()
        with claim.new_folder(earlier) as new:
            write_report(study, new)
            write_text(new / paths.SCORES.name, found.scores_csv(study.stand_ins))
            write_all_metrics(settings, study.results, found.backbones, new / paths.METRICS.name)
            names = [_FILES, *files_in(new)]
            write_json(new / _FILES, {"files": names})
            for path in (paths.PARTIAL / name for name in names if name not in earlier):
                check_replaceable(path, lambda _: _is_unlisted_report(), "a report's", None)
    return summary(study, paths.PARTIAL)


def _earlier_files() -> list[str]:
    listed = _if_there(paths.PARTIAL / _FILES).get("files", [])
    return [name for name in files_in(paths.PARTIAL) if name in listed]


def _is_unlisted_report() -> bool:
    """Return whether the folder has a report of release 0.2, which did not list its files."""
    page = paths.PARTIAL / "index.html"
    is_report = page.is_file() and b"<title>nlibias report" in page.read_bytes()
    return is_report and not (paths.PARTIAL / _FILES).exists()
