"""`nlibias compare`: paired differences between two methods, experiments, commits or studies."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, show
from nlibias.runtime.files import write_text

if TYPE_CHECKING:
    from nlibias.study.evaluation.comparison import Side

_SIDE = (
    "A method (poe or bert/poe); a commit, an experiment, a study's folder or workspace; or both "
    "(HEAD:poe)."
)


def compare(
    first: Annotated[str, typer.Argument(metavar="A", help=_SIDE)],
    second: Annotated[str, typer.Argument(metavar="B", help="The same.")],
    score: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN",
            help="Scores of reports/scores.csv, such as 'hans*' or '*'. Repeat it for more. "
            "The default is those of metrics.json, and some AUCs.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the differences as CSV.")
    ] = None,
) -> None:
    """Give each score's difference, B minus A, with its interval over rows and seeds."""
    from nlibias.runtime.outputs import begins_with, check_replaceable, locked_output
    from nlibias.study.evaluation.comparison import (
        chosen_scores,
        differences,
        matched_arms,
        open_side,
    )
    from nlibias.study.report.comparison_text import comparison_csv, comparison_lines

    sides = open_side(first), open_side(second)
    for side in sides:
        if side.is_workspace and (change := _unrun_change(side)):
            raise InputError(
                f"The scores of {side.name} are out of date: {change}. Run `dvc repro` first, or "
                "compare two commits."
            )
    scores = chosen_scores(*sides, score or [])
    compared = {arms: list(differences(*sides, arms, scores)) for arms in matched_arms(*sides)}
    if out:
        with locked_output(out) as lock:
            check_replaceable(out, begins_with("data_a,data_b,"), "an earlier comparison")
            write_text(lock.path, comparison_csv(*sides, compared))
    show("\n".join(comparison_lines(*sides, compared)))


def _unrun_change(side: "Side") -> str | None:
    """Say what has changed since the workspace's scores were made. For one method, only a change
    to its own models counts, so that it can be compared while others are being added."""
    from nlibias.study.bookkeeping.gaps import OUTDATED, find_gaps
    from nlibias.study.cluster.graph import first_stale_stage

    if side.method is None:
        stage = first_stale_stage("evaluate")
        return stage and f"what the stage {stage} reads has changed"
    gaps = find_gaps(side.settings) if paths.MODELS.is_dir() else {}
    stale = (run for run, gap in gaps.items() if gap == OUTDATED and run[:2] in side.arms)
    return next((f"the settings, rows or code of {run} have changed" for run in stale), None)
