"""What the report says of a study besides its scores: its commit, and how each training went."""

import subprocess

import pandas as pd

from nlibias.runtime import paths
from nlibias.study.settings import Settings


def histories(settings: Settings) -> pd.DataFrame:
    """The lines of every run's history.csv that have a loss."""
    files = {str(run): run.under(paths.RECORDS) / paths.HISTORY for _, run in settings.families()}
    found = [pd.read_csv(path).assign(run=name) for name, path in files.items() if path.exists()]
    lines = pd.concat(found) if found else pd.DataFrame()
    return lines.reindex(columns=["run", "step", "loss", "dev_accuracy"]).dropna()


def commit() -> str | None:
    """None outside a git repository, and before its first commit."""

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], text=True, stderr=subprocess.DEVNULL)

    try:
        name = git("rev-parse", "HEAD").strip()
        changed = git("status", "--porcelain", "--", "params.yaml", "dvc.yaml", "pipeline")
    except (OSError, subprocess.CalledProcessError):
        return None
    return name + (", with uncommitted changes to its settings or code" if changed else "")
