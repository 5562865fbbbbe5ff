"""The few scores that metrics.json holds, and that `nlibias compare` shows by default."""

from nlibias.runtime import paths
from nlibias.study.score_names import prefix
from nlibias.study.settings import Settings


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
    names += [n for n in settings.datasets if n in settings.test_sets and n not in paths.STANDARD]
    if came_fine_tuned:  # someone else's model has seen the rows that CWB Bal borrows
        names.append("cwb_bal_hr_dev")
    if settings.challenge.twins:
        names.append("twins")
    to_tune_on = [f"{dev}_worst_cell", f"{dev}_mean_cell"]
    to_tune_on += ["cwb_stress_mismatched_hr", "wob_stress_mismatched_hr"]
    worst = {"worst_cell": "snli_worst_cell"}
    return {name: name for name in names} | worst | {name: name for name in to_tune_on}
