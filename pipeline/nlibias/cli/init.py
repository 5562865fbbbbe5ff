"""`nlibias init`: a complete experiment repository, source included."""

import shutil
import subprocess
import tomllib
from pathlib import Path
from typing import Annotated

import typer

from nlibias.runtime import paths
from nlibias.runtime.errors import InputError

PACKAGE = Path(__file__).parent.parent


def _scaffold() -> tuple[Path, list[str]]:
    """Return where the repository's other files are, in a checkout or a wheel, and their names."""
    checkout = PACKAGE.parent.parent
    is_checkout = PACKAGE.parent.name == "pipeline" and (checkout / "dvc.yaml").exists()
    root = checkout if is_checkout else PACKAGE.with_name("nlibias_scaffold")
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))
    return root, list(project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"])


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
    else:
        shutil.copy(source, target)


def _git(folder: Path, *arguments: str) -> bool:
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True).returncode == 0


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Make an experiment repository with the whole pipeline and its source."""
    from nlibias.study.profiles.params_text import profile_text

    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder. Choose another.")
    if not shutil.which("git"):
        raise InputError("DVC needs git, which is not installed.")
    root, names = _scaffold()
    for name in names:
        _copy(root / name, folder / name)
    _copy(PACKAGE, folder / "pipeline" / PACKAGE.name)
    (folder / paths.PARAMS).write_text(profile_text("quick"), encoding="utf-8")

    started = _git(folder, "init") and _git(folder, "add", ".")
    print(
        f"{folder} holds the pipeline, with the quick profile. Run `dvc repro` there, and commit "
        "its results, so that experiments have something to be compared with."
    )
    if not (started and _git(folder, "commit", "-m", "Start from nlibias")):
        print("git could not make the first commit. Commit once before you use `dvc exp`.")
