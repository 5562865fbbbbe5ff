"""How a run's settings differ from the papers' set-up."""

from functools import cache
from pathlib import Path
from typing import Any

from nlibias.core.methods import catalogue, schedule_changes
from nlibias.runtime import paths
from nlibias.study.params.settings import Settings, read_yaml


@cache
def paper_settings() -> Settings:
    """Return the profile `paper`, with every method of the catalogue."""
    return Settings(**read_yaml(Path(__file__).with_name("paper.yaml")) | {"methods": catalogue()})


def departures(settings: Settings) -> list[str]:
    """Return the kinds of setting that differ. The choice of methods to run does not count."""
    paper = paper_settings()
    runs = [run for _, run in settings.families()]
    backbones = {run.backbone for run in runs} & set(paper.backbones)
    # A transformer of another name is shown beside the papers' BERT.
    others = {run.backbone for run in runs} & set(settings.transformers) - backbones
    methods = {run.method for run in runs} & set(paper.methods)

    def aspects(of: Settings) -> dict[str, Any]:
        chosen = {name: of.backbones[name] for name in backbones}
        helpers = (of.weak, of.forgettables)
        return {
            "data": (
                of.model_dump(
                    include={"datasets": set(paths.STANDARD)},
                    exclude={"datasets": {"__all__": {"label_names"}}},
                ),
                of.splits,
                of.bal,
                of.stress,
            ),
            "models": (
                {
                    name: backbone.model_dump(exclude={"training"})
                    for name, backbone in chosen.items()
                },
                [of.backbones[helper.backbone] for helper in helpers],
            ),
            "training": (
                {name: backbone.training for name, backbone in chosen.items()},
                {name: of.method(name).model_dump(exclude={"rows"}) for name in methods},
                {name: of.row_kinds[name] for name in methods},
                [schedule_changes(helper) for helper in helpers],
            ),
            "number of seeds": (len(of.seeds), len(of.runs.lstm.seeds)),
        }

    ours, theirs = aspects(settings), aspects(paper)
    return [
        aspect
        for aspect in ours
        if ours[aspect] != theirs[aspect] or (aspect == "models" and others)
    ]
