"""What `nlibias run --dry` says of a study: steps, disk and hours."""

import shutil
import time
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

import networkx as nx
from dvc.stage import Stage
from rich.filesize import decimal

from nlibias.cluster.graph import STALE
from nlibias.cluster.targets import command_of, run_of
from nlibias.planning.amounts import Amounts
from nlibias.study.settings import Settings

if TYPE_CHECKING:
    from nlibias.planning.costs import Cost

_DATA_STAGES = ("download", "generate", "pairs", "splits", "bal", "stress", "challenge")


def duration(seconds: float) -> str:
    minutes = max(1, round(seconds / 60))
    return f"{seconds / 3600:,.1f} hours" if minutes >= 60 else f"{minutes} min"


def wall_seconds(graph: nx.DiGraph, seconds: Mapping[Stage, float], workers: int) -> float:
    """The workers' even share, or the longest chain of stages if that takes longer."""
    ends: dict[Stage, float] = {}
    for stage in graph:
        ends[stage] = seconds.get(stage, 0) + max((ends[p] for p in graph.pred[stage]), default=0)
    return max(sum(seconds.values()) / workers, *ends.values())


def _sure_to_run(settings: Settings, reasons: Mapping[Stage, str]) -> set[Stage]:
    """The stale stages, and those of runs that have no answers for today's settings."""
    from nlibias.study.gaps import (  # it imports torch, which `estimate` times
        UNPREDICTED,
        find_gaps,
    )

    gaps = find_gaps(settings)

    def has_gap(stage: Stage) -> bool:
        gap = gaps.get(run) if (run := run_of(stage)) else None
        return gap is not None and (gap != UNPREDICTED or command_of(stage)[0] != "train")

    return {stage for stage, reason in reasons.items() if reason == STALE or has_gap(stage)}


def _total(graph: nx.DiGraph, costs: Mapping[Stage, "Cost"], workers: int) -> str:
    at_once = sorted((cost.checkpoint_bytes for cost in costs.values()), reverse=True)[:workers]
    size = sum(cost.bytes for cost in costs.values()) + sum(at_once)
    seconds = wall_seconds(graph, {stage: cost.seconds for stage, cost in costs.items()}, workers)
    return (
        f"{sum(cost.steps for cost in costs.values()):,} steps, {decimal(size)} of disk, and about "
        f"{duration(seconds)} with {workers} worker{'s' * (workers > 1)}"
    )


def _table(costs: Collection["Cost"]) -> Iterator[str]:
    yield f"{'Backbone':16}{'Models':>8}{'Steps':>14}{'Disk':>12}{'Worker hours':>14}"
    for backbone in dict.fromkeys(cost.backbone for cost in costs):
        own = [cost[1:5] for cost in costs if cost.backbone == backbone]
        models, steps, size, seconds = map(sum, zip(*own, strict=True))
        yield f"{backbone:16}{models:8,}{steps:14,}{decimal(size):>12}{seconds / 3600:14,.2f}"


def estimate(
    settings: Settings, graph: nx.DiGraph, reasons: Mapping[Stage, str], workers: int, threads: int
) -> Iterator[str]:
    stale = {command_of(stage)[0] for stage, reason in reasons.items() if reason == STALE}
    is_prepared = not stale & set(_DATA_STAGES) and all(
        path.exists() for path in settings.test_sets.values()
    )
    amounts, started = Amounts(settings, is_prepared), time.monotonic()

    import torch  # timed, since each stage that runs a model begins with the same imports

    from nlibias.planning.costs import Costs

    torch.set_num_threads(threads)
    known = Costs(settings, amounts, time.monotonic() - started)
    costs = {stage: cost for stage in reasons if (cost := known.of(*command_of(stage)))}
    sure = _sure_to_run(settings, reasons)
    if certain := {stage: cost for stage, cost in costs.items() if stage in sure}:
        yield from _table(certain.values())
        yield f"In all: {_total(graph, certain, workers)}."
    if len(certain) < len(costs):
        yield (
            f"{len(costs) - len(certain)} {'more ' * bool(certain)}stages run a model only if an "
            f"earlier stage changes their inputs. At most: {_total(graph, costs, workers)}."
        )
    if costs:
        yield (
            f"{decimal(shutil.disk_usage('.').free)} of disk is free. Speeds were timed here, with "
            f"{threads} thread{'s' * (threads > 1)} and the plain loss. Downloads, data and the "
            "report are not counted."
        )
    if amounts.has_guessed:
        yield "A helper that is not trained yet is taken to get a third of the rows wrong."
