"""The metrics files: one for each method, which DVC shows as a row, and one for programs."""

from pathlib import Path
from typing import Any

from nlibias.reporting.study import Study
from nlibias.runtime.files import write_json
from nlibias.study.headline import headline_scores, method_scores
from nlibias.study.results import Arm


def _means(study: Study, arm: Arm, scores: dict[str, str]) -> dict[str, float | None]:
    found = {study.stand_ins.shown(key): study.results.get(arm, s) for key, s in scores.items()}
    return {key: round(each.mean, 4) if each else None for key, each in found.items()}


def write_metrics(study: Study, folder: Path) -> None:
    everything: dict[str, Any] = {"data": study.settings.data_kind}
    headline = headline_scores(study.settings, bool(study.origins))
    for arm in study.results.arms:
        everything.setdefault(arm.backbone, {})[arm.method] = _means(study, arm, headline)
        own = _means(study, arm, method_scores(study.settings))
        if study.lineup.saw_dev(arm):
            own["dev_mean_cell"] = None
        file = folder / "metrics" / arm.backbone / f"{arm.method}.json"
        write_json(file, {"data": study.settings.data_kind} | own)
    write_json(folder / "metrics.json", everything)
