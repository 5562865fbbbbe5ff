"""The few headline scores, and the metrics files that hold them for DVC and for programs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nlibias.runtime import paths
from nlibias.runtime.files import write_json
from nlibias.study.params.settings import Settings
from nlibias.study.scores.lineup import Lineup
from nlibias.study.scores.results import Arm, Results
from nlibias.study.scores.score_names import prefix
from nlibias.study.scores.stand_ins import StandIns


def method_scores(settings: Settings) -> dict[str, str]:
    """Return the few that `dvc metrics show` has room for, by their keys in a method's file."""
    test, dev = prefix(settings.splits.test), prefix(settings.splits.dev)
    names = [test, "hans_neg", "wanli", "cwb_bal_hr", "wob_bal_hr", *own_test_sets(settings)]
    cells = {"worst_cell": f"{prefix(settings.overlap_set)}_worst_cell"}
    return {name: name for name in names} | cells | {"dev_mean_cell": f"{dev}_mean_cell"}


def own_test_sets(settings: Settings) -> list[str]:
    """Return the test sets that the user has added to the standard ones."""
    return [n for n in settings.datasets if n in settings.test_sets and n not in paths.STANDARD]


def headline_scores(settings: Settings, came_fine_tuned: bool = False) -> dict[str, str]:
    """Return the names of the headline scores, by their keys in metrics.json."""
    test, dev = prefix(settings.splits.test), prefix(settings.splits.dev)
    names = [test, dev, "hans", "hans_pos", "hans_neg", "wanli", "cwb_bal_hr", "wob_bal_hr"]
    names += ["reverse", *own_test_sets(settings)]
    if came_fine_tuned:  # someone else's model has seen the rows that CWB Bal borrows
        names.append("cwb_bal_hr_dev")
    if settings.challenge.twins:
        names.append("twins")
    names += [f"{test}_{name}_bal_hr" for name in settings.shortcuts]
    to_tune_on = [f"{dev}_worst_cell", f"{dev}_mean_cell"]
    to_tune_on += [f"{dev}_{name}_mean_cell" for name in settings.shortcuts]
    to_tune_on += ["cwb_stress_mismatched_hr", "wob_stress_mismatched_hr"]
    worst = {"worst_cell": f"{test if settings.has_own_task else 'snli'}_worst_cell"}
    return {name: name for name in names} | worst | {name: name for name in to_tune_on}


def _means(
    settings: Settings, results: Results, arm: Arm, scores: dict[str, str]
) -> dict[str, float | None]:
    names = StandIns(settings)
    shown = {names.shown(key): results.get(arm, score) for key, score in scores.items()}
    return {key: round(score.mean, 4) if score else None for key, score in shown.items()}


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
        means = _means(settings, results, arm, method_scores(settings))
        if lineup.saw_dev(arm):
            means["dev_mean_cell"] = None
        write_json(
            folder / arm.backbone / f"{arm.method}.json", {"data": settings.data_kind} | means
        )
