"""`nlibias run`: `dvc repro`, in parallel."""

from contextlib import ExitStack
from functools import cache
from typing import Annotated

import typer

from nlibias.runtime.errors import InputError, printable


def run(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TARGET]...",
            help="Stages or groups of dvc.yaml, such as train@bert-baseline-1 or train. "
            "The default is all of them.",
        ),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Run N stages at once on this machine. The default is one for each GPU, "
            "or else one for each eight cores and at least two.",
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Use a Dask cluster that shares this file system."),
    ] = None,
    dry: Annotated[
        bool, typer.Option("--dry", help="List what would run, and change nothing.")
    ] = False,
) -> None:
    """Run the stale stages of dvc.yaml in parallel."""
    if workers and scheduler is not None:
        raise InputError("Give --workers for this machine or --scheduler for a cluster, not both.")

    from nlibias.cluster.coordinator import Coordinator
    from nlibias.cluster.graph import forecast, locked_repository, stage_graph
    from nlibias.cluster.workers import join, shares, start_local

    with locked_repository() as repo, ExitStack() as stack:
        graph = stage_graph(repo, targets or [])
        if dry:
            reasons = forecast(graph)
            for stage, reason in reasons.items():
                print(printable(f"{stage.addressing} ({reason})"))
            print(f"Up to {len(reasons)} of {len(graph)} stages would run.")
            return
        cluster = start_local(shares(workers)) if scheduler is None else join(scheduler)
        code = Coordinator(graph, cache(lambda: stack.enter_context(cluster))).run()
        if repo.scm_context.autostage:
            repo.scm_context.track_changed_files()
    raise typer.Exit(code)
