"""An experiment repository has its own copy of the source, with its user's methods in it."""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def main_of_repository(command: str) -> Callable[[], None] | None:
    """Put the copy of the repository around this folder in this package's place, and return its
    `main`. None if there is no other copy with that command."""
    root = next((f for f in (Path.cwd(), *Path.cwd().parents) if (f / "dvc.yaml").is_file()), None)
    if root is None:
        return None
    package = (root / "pipeline" / _PACKAGE.name).resolve()
    if package == _PACKAGE or not (package / "cli" / f"{command}.py").is_file():
        return None
    sys.path.insert(0, str(package.parent))
    for name in [name for name in sys.modules if name.partition(".")[0] == package.name]:
        del sys.modules[name]
    return import_module(f"{package.name}.cli.main").main
