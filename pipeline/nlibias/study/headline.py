"""The few scores that the metrics files hold, and that `nlibias compare` shows by default."""

from nlibias.runtime import paths
from nlibias.study.score_names import prefix
from nlibias.study.settings import Settings


def method_scores(settings: Settings) -> dict[str, str]:
    """Return the few that `dvc metrics show` has room for, by their keys in a method's file."""
    test, dev = prefix(settings.splits.test), prefix(settings.splits.dev)
    names = [test, "hans_neg", "wanli", "cwb_bal_hr", "wob_bal_hr", *_own_sets(settings)]
    cells = {"worst_cell": f"{prefix(settings.overlap_set)}_worst_cell"}
    return {name: name for name in names} | cells | {"dev_mean_cell": f"{dev}_mean_cell"}


def _own_sets(settings: Settings) -> list[str]:
    return [n for n in settings.datasets if n in settings.test_sets and n not in paths.STANDARD]


def headline_scores(settings: Settings, came_fine_tuned: bool = False) -> dict[str, str]:
    """By their keys in metrics.json."""
    test, dev = prefix(settings.splits.test), prefix(settings.splits.dev)
    names = [
        test,
        dev,
        "hans",
        "hans_pos",
        "hans_neg",
        "wanli",
        "cwb_bal_hr",
        "wob_bal_hr",
        "reverse",
    ]
    names += _own_sets(settings)
    if came_fine_tuned:  # someone else's model has seen the rows that CWB Bal borrows
        names.append("cwb_bal_hr_dev")
    if settings.challenge.twins:
        names.append("twins")
    to_tune_on = [f"{dev}_worst_cell", f"{dev}_mean_cell"]
    to_tune_on += ["cwb_stress_mismatched_hr", "wob_stress_mismatched_hr"]
    worst = {"worst_cell": "snli_worst_cell"}
    return {name: name for name in names} | worst | {name: name for name in to_tune_on}
