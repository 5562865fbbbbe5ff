"""Open the DVC repository, and work out which stages and tables the targets stand for."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

import networkx as nx
from dvc.dvcfile import PROJECT_FILE
from dvc.exceptions import DvcException, NotDvcRepoError
from dvc.lock import LockError
from dvc.repo import Repo
from dvc.repo.reproduce import get_active_graph, plan_repro
from dvc.stage import Stage
from dvc.utils import parse_target

from nlibias.core.plan import CALIBRATED
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, RunError, suggest
from nlibias.runtime.paths import Run
from nlibias.study.cluster.dvc_steps import parsing_params_once
from nlibias.study.params.settings import load_settings
from nlibias.study.scores.lineup import Lineup

_PREFIX = ["python", "pipeline"]
_NEED_A_NETWORK = ("download", "pretrained")


def command_of(stage: Stage) -> tuple[str, list[str]]:
    """Return a stage's module in `stages`, and its arguments. A user's own stage has neither."""
    words = stage.cmd.split() if isinstance(stage.cmd, str) else []
    return (words[2], words[3:]) if words[:2] == _PREFIX and words[2:] else ("", [])


def run_of(stage: Stage) -> Run | None:
    match command_of(stage):
        case "train" | "predict", [backbone, method, seed]:
            return Run(backbone, method, int(seed))
        case "predict", [backbone, method, seed, batches]:
            return Run(backbone, method, int(seed)).scored_in(batches)
        case "calibrate", [backbone, seed]:
            return Run(backbone, CALIBRATED, int(seed))
    return None


def helper_of(stage: Stage) -> str | None:
    """Return the name of the helper model that a stage trains."""
    match command_of(stage):
        case ("helper", [name, _]) | ("forgettables" | "weak" as name, _):
            return name
    return None


def is_study(repo: Repo) -> bool:
    return any(map(run_of, repo.index.stages))


def table_stages(repo: Repo) -> dict[str, list[Stage]]:
    """Return the stages of the runs in each table of the report that has rows."""
    if not is_study(repo):
        return {}
    runs = {stage: run for stage in repo.index.stages if (run := run_of(stage))}
    return {
        name: [stage for stage, run in runs.items() if run[:2] in arms]
        for name, arms in Lineup(load_settings()).tables.items()
        if arms
    }


STALE = "stale"


def _silence_dvc() -> None:
    for name in ("dvc", "dvc_data", "dvc_objects"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # This hides their progress bars too.


@contextmanager
def locked_repository() -> Iterator[Repo]:
    """Open the repository around the current folder, and close it to other runs and to DVC."""
    _silence_dvc()
    try:
        with Repo() as repo, repo.lock, parsing_params_once():
            yield repo
    except NotDvcRepoError:
        raise InputError(
            f"{Path.cwd()} is not in a DVC repository. Go to the folder that holds dvc.yaml, "
            "or make one with `nlibias init DIR`."
        ) from None
    except LockError:
        raise RunError(
            "Another `nlibias run` or `dvc` command is using this repository. Wait for it to end. "
            "If there is none, on NFS or Lustre run `dvc config --local core.hardlink_lock true`; "
            "if that is set, run `rm .dvc/tmp/*lock`."
        ) from None
    except DvcException as error:
        raise InputError(error_text(error)) from None


def error_text(error: BaseException) -> str:
    """Return an error and its causes: DVC often keeps the useful half of a message in the cause."""
    text = str(error) or type(error).__name__
    return f"{text}: {error_text(error.__cause__)}" if error.__cause__ else text


def stage_graph(
    repo: Repo, targets: Sequence[str], backbones: Sequence[str] = (), seeds: Sequence[int] = ()
) -> tuple[nx.DiGraph, list[str]]:
    """Return the targets and all that they need, in `dvc repro`'s order; and the tables among them.

    With `backbones` or `seeds`, the targets stand for those of their models alone. Edges run parent
    to child.
    """
    needs, wanted, tables = get_active_graph(repo.index.graph), [], []
    for target in targets or [""]:
        stages, own_tables = _matching(repo, target)
        wanted += stages
        tables += own_tables
    planned = plan_repro(needs, list(dict.fromkeys(wanted)))
    if backbones or seeds:
        planned = plan_repro(needs, _of_models(planned, backbones, seeds))
    graph = nx.DiGraph()
    graph.add_nodes_from(planned)
    graph.add_edges_from([(parent, stage) for stage in graph for parent in needs[stage]])
    return graph, list(dict.fromkeys(tables))


def _of_models(stages: list[Stage], backbones: Sequence[str], seeds: Sequence[int]) -> list[Stage]:
    """Return the stages that train or score a model with one of these backbones and seeds."""
    runs = {stage: run for stage in stages if (run := run_of(stage))}
    for field, values in (("backbone", backbones), ("seed", seeds)):
        known = dict.fromkeys(getattr(run, field) for run in runs.values())
        for value in values:
            if value not in known:
                raise InputError(
                    f"--{field} {value}: none of the models asked for has that {field}. "
                    f"They have: {', '.join(map(str, known)) or 'none'}."
                )
        if values:
            runs = {stage: run for stage, run in runs.items() if getattr(run, field) in values}
    return list(runs)


def first_stale_stage(target: str) -> str | None:
    """Return the first stage behind a target whose inputs have changed since it ran.

    Inputs that are absent do not count, so that fetched scores serve without their models. Nor
    then do the folders of outputs, which may have been fetched in part.
    """
    _silence_dvc()
    has_models = paths.MODELS.is_dir()
    with Repo() as repo, parsing_params_once():
        for stage in stage_graph(repo, [target])[0]:
            for dependency in stage.deps:
                path = Path(dependency.fs_path)
                is_output = dependency.def_path.startswith(("data/", "reports/"))
                is_partial = is_output and path.is_dir() and not has_models
                if path.exists() and not is_partial and dependency.status():
                    return str(stage.addressing)
    return None


def _matching(repo: Repo, target: str) -> tuple[list[Stage], list[str]]:
    """Return the stages of a file, a group, a name, a table or a pattern, and the tables that it
    names.

    DVC's own look-up parses dvc.lock for each target.
    """
    file, name = parse_target(target)
    path = Path(file or PROJECT_FILE).resolve()
    if not path.exists():
        path = Path(repo.root_dir, file or PROJECT_FILE)
    stages = [stage for stage in repo.index.stages if Path(stage.path) == path]
    if not stages:
        raise InputError(f"{path} is missing or has no stages.")
    if not name:
        return stages, []
    named: dict[str, list[Stage]] = {}
    for stage in stages:
        full = getattr(stage, "name", "")
        for key in dict.fromkeys([full.partition("@")[0], full]):
            named.setdefault(key, []).append(stage)
    if fetching := [stage for stage in stages if command_of(stage)[0] in _NEED_A_NETWORK]:
        named.setdefault("fetch", fetching)
    if name in named:
        return named[name], []
    tables = table_stages(repo)
    known = tables | named
    if not (matches := [key for key in known if fnmatchcase(key, name)]):
        raise InputError(
            f"{path} has no stage {name!r}, and no table with rows has that name. "
            f"{suggest(name, (key for key in known if '@' in name or '@' not in key))}"
        )
    return [s for key in matches for s in known[key]], [k for k in matches if k not in named]


def remaining_path(graph: nx.DiGraph) -> dict[Stage, int]:
    """Return the number of stages on the longest chain that starts with each stage."""
    length: dict[Stage, int] = {}
    for stage in reversed(list(nx.topological_sort(graph))):
        length[stage] = 1 + max((length[child] for child in graph[stage]), default=0)
    return length


def forecast(graph: nx.DiGraph, stages: Iterable[Stage]) -> dict[Stage, str]:
    """Return which stages are stale, or a stale stage may make so, each with the reason."""
    reasons: dict[Stage, str] = {}
    for stage in stages:
        parents = [parent.addressing for parent in graph.pred[stage] if parent in reasons]
        if stage.changed():
            reasons[stage] = STALE
        elif parents:
            others = f" and {len(parents) - 1} more" if len(parents) > 1 else ""
            reasons[stage] = f"after {parents[0]}{others}"
    return reasons
