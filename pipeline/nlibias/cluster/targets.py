"""What the stages of a study's dvc.yaml stand for: their commands, their runs and their tables."""

from dvc.repo import Repo
from dvc.stage import Stage

from nlibias.core.plan import CALIBRATED
from nlibias.runtime.paths import Run
from nlibias.study.lineup import Lineup
from nlibias.study.params import load_settings

_PREFIX = ["python", "pipeline"]


def command_of(stage: Stage) -> tuple[str, list[str]]:
    """Its module in `stages`, and its arguments. A stage of one's own has neither."""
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


def is_study(repo: Repo) -> bool:
    return any(map(run_of, repo.index.stages))


def table_stages(repo: Repo) -> dict[str, list[Stage]]:
    """For each table of the report that has rows, the stages of its runs."""
    if not is_study(repo):
        return {}
    runs = {stage: run for stage in repo.index.stages if (run := run_of(stage))}
    return {
        name: [stage for stage, run in runs.items() if run[:2] in arms]
        for name, arms in Lineup(load_settings()).tables.items()
        if arms
    }
