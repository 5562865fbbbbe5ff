"""`nlibias run`: `dvc repro`, in parallel."""

import sys
import time
from contextlib import ExitStack, chdir
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from nlibias.cli.report import report
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, RunError, show

if TYPE_CHECKING:
    from dvc.stage import Stage
    from networkx import DiGraph


def run(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="TARGET",
            help="Stages or groups of dvc.yaml, such as train@bert-baseline-1 or train; tables "
            "of the report, such as rajaee_2; patterns, such as '*-poe-*'; or fetch, for all "
            "that needs a network. The default is every stage.",
        ),
    ] = None,
    backbone: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Run only this backbone's models. It can be repeated."),
    ] = None,
    seed: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="Run only the models with this seed. It can be repeated."),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Run N stages at once on this machine. The default is one to four for each "
            "GPU, or else one for each eight cores and at least two.",
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Use a Dask cluster that shares this file system."),
    ] = None,
    dry: Annotated[
        bool,
        typer.Option(
            "--dry", help="List what would run, with its steps, disk and hours. Change nothing."
        ),
    ] = False,
    trust: Annotated[
        bool,
        typer.Option(
            "--trust",
            help="Keep every finished download, model and prediction, though its code or inputs "
            "have changed. This is for an upgrade.",
        ),
    ] = False,
) -> None:
    """Run the stale stages of dvc.yaml in parallel."""
    if workers and scheduler is not None:
        raise InputError("Give --workers for this machine or --scheduler for a cluster, not both.")

    if sys.platform == "win32":
        raise InputError("`nlibias run` needs Linux or macOS. On Windows, use `dvc repro` or WSL.")

    from nlibias.study.bookkeeping.local_files import check_named_files
    from nlibias.study.cluster.coordinator import Coordinator
    from nlibias.study.cluster.graph import forecast, is_study, locked_repository, stage_graph
    from nlibias.study.cluster.workers import join, shares, start_local
    from nlibias.study.params.settings import load_settings

    with locked_repository() as repo, ExitStack() as stack:
        stack.enter_context(chdir(repo.root_dir if is_study(repo) else "."))
        graph, tables = stage_graph(repo, targets or [], backbone or [], seed or [])
        local = shares(workers, is_study=scheduler is None and is_study(repo))
        if dry:
            if is_study(repo):
                check_named_files(load_settings())
            reasons = forecast(graph, graph)
            for stage, reason in reasons.items():
                show(f"{stage.addressing} ({reason})")
            print(f"Up to {len(reasons)} of {len(graph)} stages would run.", flush=True)
            if reasons and is_study(repo):
                _estimate(graph, reasons, local)
            return
        cluster = start_local(local) if scheduler is None else join(scheduler)
        code = Coordinator(graph, cache(lambda: stack.enter_context(cluster)), trust).run()
        if repo.scm_context.autostage:
            repo.scm_context.track_changed_files()
        if (code or ((backbone or seed) and not tables)) and is_study(repo):
            print("`nlibias report` reports on the models that have finished.")
        elif tables:
            report()
            print(*(f"Wrote {paths.PARTIAL / 'tables' / name}.md" for name in tables), sep="\n")
        elif is_study(repo) and any(stage.addressing == "report" for stage in graph):
            print(f"Open {paths.REPORTS / 'index.html'}")  # the stage said so only in its log
    raise typer.Exit(code)


def _estimate(graph: "DiGraph", reasons: dict["Stage", str], shares: list[dict[str, str]]) -> None:
    started = time.monotonic()  # Each stage that runs a model begins with the same imports.
    import torch

    from nlibias.study.cluster.estimate import estimate

    import_seconds = time.monotonic() - started
    torch.set_num_threads(int(shares[0]["OMP_NUM_THREADS"]))
    try:
        lines = list(estimate(graph, reasons, len(shares), import_seconds))
    except (InputError, RunError) as error:
        lines = [f"No estimate of steps, disk and hours: {error}"]
    show("\n".join(["", *lines]))
