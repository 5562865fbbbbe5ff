"""The metrics files: one for each method, which DVC shows as a row, and one for programs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nlibias.runtime.files import write_json
from nlibias.study.headline import headline_scores, method_scores
from nlibias.study.lineup import Lineup
from nlibias.study.results import Arm, Results
from nlibias.study.settings import Settings
from nlibias.study.stand_ins import StandIns


def _means(
    settings: Settings, results: Results, arm: Arm, scores: dict[str, str]
) -> dict[str, float | None]:
    names = StandIns(settings)
    found = {names.shown(key): results.get(arm, score) for key, score in scores.items()}
    return {key: round(each.mean, 4) if each else None for key, each in found.items()}


def write_all_metrics(
    settings: Settings, results: Results, backbones: Mapping[str, Any], path: Path
) -> None:
    """`backbones` has the `origin` of each one that came fine-tuned."""
    everything: dict[str, Any] = {"data": settings.data_kind}
    scores = headline_scores(settings, any(facts["origin"] for facts in backbones.values()))
    for arm in results.arms:
        everything.setdefault(arm.backbone, {})[arm.method] = _means(settings, results, arm, scores)
    write_json(path, everything)


def write_method_metrics(settings: Settings, results: Results, folder: Path) -> None:
    lineup = Lineup(settings, results.arms)
    for arm in results.arms:
        own = _means(settings, results, arm, method_scores(settings))
        if lineup.saw_dev(arm):
            own["dev_mean_cell"] = None
        write_json(folder / arm.backbone / f"{arm.method}.json", {"data": settings.data_kind} | own)
