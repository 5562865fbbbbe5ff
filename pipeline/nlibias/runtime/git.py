"""Which commit of the repository a result was made at."""

import subprocess
from pathlib import Path


def commit(*settings: Path) -> str | None:
    """Return the current commit, or None outside a git repository and before its first commit.

    It says so if the code, or one of these files of settings, differs from that commit's.
    """

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], text=True, stderr=subprocess.DEVNULL)

    try:
        name = git("rev-parse", "HEAD").strip()
        changed = git("status", "--porcelain", "--", "dvc.yaml", "pipeline", *map(str, settings))
    except (OSError, subprocess.CalledProcessError):
        return None
    return name + (", with uncommitted changes" if changed else "")
