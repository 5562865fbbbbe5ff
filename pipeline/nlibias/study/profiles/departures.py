"""How a run's settings differ from the papers' set-up."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from nlibias.core.methods import catalogue, schedule_changes
from nlibias.core.plan import Section
from nlibias.runtime import paths
from nlibias.study.params.settings import Settings, read_yaml


@cache
def paper_settings() -> Settings:
    """Return the profile `paper`, with every method of the catalogue."""
    return Settings(**read_yaml(Path(__file__).with_name("paper.yaml")) | {"methods": catalogue()})


def _without(sections: Mapping[str, Section], key: str) -> dict[str, Any]:
    return {name: section.model_dump(exclude={key}) for name, section in sections.items()}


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
        standard = {name: source for name, source in of.datasets.items() if name in paths.STANDARD}
        return {
            "data": (_without(standard, "label_names"), of.splits, of.bal, of.stress),
            "models": (_without(chosen, "training"), [of.backbones[h.backbone] for h in helpers]),
            "training": (
                {name: backbone.training for name, backbone in chosen.items()},
                _without({name: of.method(name) for name in methods}, "rows"),
                {name: of.row_kinds[name] for name in methods},
                [schedule_changes(helper) for helper in helpers],
            ),
            "number of seeds": (len(of.seeds), len(of.runs.lstm.seeds)),
        }

    ours, theirs = aspects(settings), aspects(paper)
    differing = {aspect: ours[aspect] != theirs[aspect] for aspect in ours}
    differing["models"] |= bool(others)
    return [aspect for aspect, differs in differing.items() if differs]
