"""`nlibias publish`: add finished runs to a study's folder."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, show

if TYPE_CHECKING:
    from nlibias.runtime.outputs import OutputLock
    from nlibias.study.folder.contents import StudyFolder
    from nlibias.study.folder.publishing import FinishedRuns, Outcome


def publish(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The study's folder. A new one starts a study.")
    ],
    predictions: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="Add predictions that other code made, in place of this repository's runs. Each "
            "file is named like BACKBONE/METHOD/SEED/TEST_SET.csv, and has a column per label.",
        ),
    ] = None,
) -> None:
    """Add this repository's finished runs to a study's folder: predictions, and no text."""
    from nlibias.runtime.outputs import locked_output
    from nlibias.study.folder.contents import StudyFolder
    from nlibias.study.folder.other_code import runs_of_other_code
    from nlibias.study.folder.publishing import add_runs

    notes: list[str] = []
    with locked_output(folder, None, is_folder=True) as lock:
        if predictions:
            study = StudyFolder(folder)
            # All are read before any is added, so that a faulty file leaves the study as it was.
            outcome = add_runs(study, list(runs_of_other_code(predictions, study, notes)))
        else:
            finished = _finished_runs(notes)
            study = _opened_or_started(lock, folder, finished)
            _explain(finished, study)
            if unknown := [name for name in finished.test_sets if name not in study.test_sets]:
                notes.append(f"Left out, since the study has no such set: {', '.join(unknown)}.")
            outcome = add_runs(study, finished.for_study(study))
    _tell(folder, outcome, [*dict.fromkeys(notes), *study.warnings()])


def _finished_runs(notes: list[str]) -> "FinishedRuns":
    from nlibias.study.bookkeeping.gaps import OUTDATED, find_gaps
    from nlibias.study.folder.publishing import FinishedRuns
    from nlibias.study.params.settings import load_settings

    settings = load_settings()
    gaps = find_gaps(settings)
    if outdated := [str(run) for run, gap in gaps.items() if gap == OUTDATED]:
        notes.append(f"Left out, since they are out of date: {', '.join(outdated)}.")
    return FinishedRuns.without(settings, gaps, "publish")


def _opened_or_started(lock: "OutputLock", folder: Path, finished: "FinishedRuns") -> "StudyFolder":
    from nlibias.study.folder.contents import RUNS, TEST_SETS, StudyFolder, is_study_folder

    if not is_study_folder(folder):
        for path in (folder / name for name in (paths.PARAMS, TEST_SETS, RUNS)):
            if path.exists():
                raise InputError(
                    f"{folder} is not a study's folder, and a study there would replace {path}. "
                    "Name a new folder."
                )
        with lock.new_folder(owned=[]) as new:
            finished.start_study(new)
    return StudyFolder(folder)


def _explain(finished: "FinishedRuns", study: "StudyFolder") -> None:
    """LIME needs the weights, so its results go with the run, though not the pairs that it read."""
    from nlibias.study.models.explanations import explained, explanations

    runs = next(iter(explained(finished.settings).values()), ())
    are_here = all(run in finished.runs and run.under(paths.MODELS).is_dir() for run in runs)
    if runs and are_here and not any(stored.record.explanations for stored in study.stored):
        finished.explanations[runs[-1]] = {
            name: {key: part for key, part in found.items() if key not in ("premise", "hypothesis")}
            for name, found in explanations(finished.settings).items()
        }


def _tell(folder: Path, outcome: "Outcome", notes: list[str]) -> None:
    from nlibias.study.report.findings import listed_runs

    lines = [f"Added to {folder}: {listed_runs(outcome.added) or 'nothing'}."]
    if outcome.already_there:
        lines.append(f"There already: {listed_runs(outcome.already_there)}.")
    if outcome.added:
        notes = [*notes, f"`nlibias report {shlex.quote(str(folder))}` draws the study's report."]
    show("\n".join([*lines, *notes]))
    if outcome.refused:
        by_cause: dict[str, list[paths.Run]] = {}
        for run, cause in outcome.refused.items():
            by_cause.setdefault(cause, []).append(run)
        causes = "".join(f"Refused {listed_runs(runs)}: {why}.\n" for why, runs in by_cause.items())
        raise InputError(
            f"{causes}Run with the settings and data of {folder / paths.PARAMS}, give the method a "
            "name of its own, or publish to a new folder."
        )
