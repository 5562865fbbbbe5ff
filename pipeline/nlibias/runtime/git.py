"""Which commit of the repository a result was made at."""

import subprocess


def commit() -> str | None:
    """Return the current commit, or None outside a git repository and before its first commit."""

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], text=True, stderr=subprocess.DEVNULL)

    try:
        name = git("rev-parse", "HEAD").strip()
        changed = git("status", "--porcelain", "--", "params.yaml", "dvc.yaml", "pipeline")
    except (OSError, subprocess.CalledProcessError):
        return None
    return name + (", with uncommitted changes to its settings or code" if changed else "")
