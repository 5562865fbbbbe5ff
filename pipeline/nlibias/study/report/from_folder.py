"""The report of a study's folder, and that of a repository's finished runs. Neither needs DVC."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import read_json, write_json, write_text
from nlibias.runtime.git import commit
from nlibias.runtime.outputs import check_replaceable, files_in, locked_output
from nlibias.study.evaluation.evaluate import Evaluated, evaluate
from nlibias.study.evaluation.metrics import write_all_metrics
from nlibias.study.folder.contents import RUNS, StudyFolder
from nlibias.study.folder.publishing import FinishedRuns
from nlibias.study.params.settings import Settings
from nlibias.study.profiles.departures import departures
from nlibias.study.report.contents import Study
from nlibias.study.report.page import PAGE, summary, write_report

STUDY_PAGE = "report.html"
_FILES = "files.json"  # lists what the report wrote, so that the next one replaces nothing else


def scored_study(folder: StudyFolder) -> tuple[Study, Evaluated]:
    """Score the runs of a study's folder, and return all that its report is made from."""
    if not folder.counted:
        causes = "".join(f" {warning}" for warning in folder.warnings())
        raise InputError(
            f"{folder.path / RUNS} has no run to report.{causes} Add some with `nlibias publish`."
        )
    evaluated, records = evaluate(folder), folder.records
    study = Study(
        settings=folder.settings,
        results=evaluated.results(),
        statistics=folder.statistics,
        subsets={record.method: record.counts for record in reversed(records)},
        collapsed=evaluated.collapsed,
        backbones=evaluated.backbones,
        confidence=evaluated.confidence,
        explanations=next((record.explanations for record in records if record.explanations), None),
        departures=departures(folder.planned),
        gaps=folder.gaps,
        histories=evaluated.histories,
        curves=evaluated.curves,
        records=records,
        cautions=folder.warnings(),
    )
    return study, evaluated


def _draw(study: Study, evaluated: Evaluated, target: Path) -> None:
    write_report(study, target)
    write_text(target / paths.SCORES.name, evaluated.scores_csv(study.stand_ins))
    write_all_metrics(study.settings, study.results, study.backbones, target / paths.METRICS.name)


@contextmanager
def _replacing_report(folder: Path, page: str) -> Iterator[Path]:
    """Yield an empty folder, whose files then replace those of the earlier report, and no other."""
    with locked_output(folder, None, is_folder=True) as lock:
        has_list = (folder / _FILES).exists()
        listed = read_json(folder / _FILES).get("files", []) if has_list else []
        earlier = [name for name in files_in(folder) if name in listed]
        # A report whose list is missing, as those of release 0.2 are, is known by its page.
        has_page = (folder / page).is_file()
        is_ours = has_page and not has_list and b"<title>nlibias" in (folder / page).read_bytes()
        with lock.new_folder(earlier) as new:
            yield new
            names = [_FILES, *sorted(files_in(new))]
            write_json(new / _FILES, {"files": names})
            for path in (folder / name for name in names if name not in earlier):
                check_replaceable(path, lambda _: is_ours, "a report's", None)


def redraw(path: Path) -> str:
    """Write the report of a study's folder into it, and return the summary."""
    study, evaluated = scored_study(StudyFolder(path))
    with _replacing_report(path, STUDY_PAGE) as new:
        _draw(replace(study, folder=path.resolve().name), evaluated, new)
        (new / PAGE).rename(new / STUDY_PAGE)
        shutil.copyfile(new / "tables/claims.csv", new / "claims.csv")
    return summary(study, path / STUDY_PAGE)


def write_partial(settings: Settings, gaps: dict[paths.Run, str]) -> str:
    """Make reports/partial a study of the runs that are not gaps, and return its summary."""
    finished = FinishedRuns.without(settings, gaps, "report")
    with _replacing_report(paths.PARTIAL, PAGE) as new:
        study, evaluated = scored_study(finished.as_new_study(new))
        # The repository also knows why a run is missing, and has the sentences of its data.
        study = replace(
            study, gaps=gaps, statistics=finished.statistics, commit=commit(paths.PARAMS)
        )
        _draw(study, evaluated, new)
    return summary(study, paths.PARTIAL / PAGE)
