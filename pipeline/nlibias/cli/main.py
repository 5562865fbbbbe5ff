"""The `nlibias` command. Command modules import their heavy dependencies when they run."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import wraps
from importlib import import_module, metadata
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from nlibias.cli.audit import audit
from nlibias.cli.calibrate import calibrate
from nlibias.cli.compare import compare
from nlibias.cli.explain import explain
from nlibias.cli.export import export
from nlibias.cli.init import init
from nlibias.cli.profile import profile
from nlibias.cli.publish import publish
from nlibias.cli.repair import repair
from nlibias.cli.report import report
from nlibias.cli.run import run
from nlibias.runtime.errors import BAD_INPUT, InputError, exit_on_error
from nlibias.runtime.process import tune_process

_READ_THE_STUDY = ("profile", "run", "publish", "report", "compare")
_STUDY_PACKAGES = ("dvc", "distributed", "seaborn")

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _needing_the_study(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command, which first says what to install if the plain install is all there is."""

    @wraps(command)
    def checked(**options: Any) -> None:
        # A published study is read without DVC.
        needed = ("seaborn",) if command is report else _STUDY_PACKAGES
        if lacking := [name for name in needed if not find_spec(name)]:
            raise InputError(
                f"`nlibias {command.__name__}` belongs to the study, which needs {lacking[0]} and "
                'other packages. Install the extra `study`: `pip install ".[study]"` in a clone, '
                'or `pip install "nlibias[study] @ URL"` with the place that you installed from.'
            )
        command(**options)

    return checked


for command in (audit, repair, calibrate, explain, export):
    app.command(rich_help_panel="For any model")(command)
for study_command in (init, profile, run, publish, report, compare):
    app.command(rich_help_panel="For an experiment repository")(_needing_the_study(study_command))


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"nlibias {metadata.version('nlibias')}")
        raise typer.Exit


@app.callback()
def _shared(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Measure the lexical shortcuts of NLI models, and train them away."""


def main() -> None:
    tune_process()
    with forgiving_streams(), exit_on_error():
        command = "".join(sys.argv[1:2])
        own = main_of_repository(command) if command in _READ_THE_STUDY else None
        try:
            (own or app)()
        except SystemExit as ending:
            if command == "audit" and ending.code == BAD_INPUT:  # such as a misspelt option
                _withdraw_summary(sys.argv[2:])
            raise


def _withdraw_summary(arguments: list[str]) -> None:
    from nlibias.auditing.folder import withdraw_summary

    words = [part for argument in arguments for part in argument.split("=", 1)]
    for option, path in pairwise(words):
        if option == "--summary":
            withdraw_summary(Path(path))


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


class _Forgiving:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._try(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._try(self._stream.flush)

    def _try(self, action: Callable[..., Any], *arguments: str) -> None:
        try:
            action(*arguments)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


@contextmanager
def forgiving_streams() -> Iterator[None]:
    out: Any = _Forgiving(sys.stdout)
    err: Any = _Forgiving(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err):
        try:
            yield
        finally:
            out.flush()
