"""The `nlibias` command. Command modules import their heavy dependencies when they run."""

import sys
from collections.abc import Callable
from importlib import metadata
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer

from nlibias.auditing.folder import withdraw_summary
from nlibias.cli.audit import audit
from nlibias.cli.calibrate import calibrate
from nlibias.cli.compare import compare
from nlibias.cli.explain import explain
from nlibias.cli.export import export
from nlibias.cli.init import init
from nlibias.cli.own_source import main_of_repository
from nlibias.cli.profile import profile
from nlibias.cli.repair import repair
from nlibias.cli.report import report
from nlibias.cli.run import run
from nlibias.cli.streams import forgiving_streams
from nlibias.runtime.errors import BAD_INPUT, exit_on_error

_READ_THE_STUDY = ("profile", "run", "report", "compare")

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, list[Callable[..., None]]] = {
    "For any model": [audit, repair, calibrate, explain, export],
    "For an experiment repository": [init, profile, run, report, compare],
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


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
    words = [part for argument in arguments for part in argument.split("=", 1)]
    for option, path in pairwise(words):
        if option == "--summary":
            withdraw_summary(Path(path))
