"""The `nlibias` command. Command modules import their heavy dependencies when they run."""

import typer

from nlibias.cli.audit import audit
from nlibias.cli.calibrate import calibrate
from nlibias.cli.compare import compare
from nlibias.cli.explain import explain
from nlibias.cli.export import export
from nlibias.cli.init import init
from nlibias.cli.profile import profile
from nlibias.cli.repair import repair
from nlibias.cli.report import report
from nlibias.cli.run import run
from nlibias.cli.streams import forgiving_streams
from nlibias.runtime.errors import exit_on_error

app = typer.Typer(
    help="Measure the lexical shortcuts of NLI models, and train them away.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(audit)
app.command()(repair)
app.command()(calibrate)
app.command()(export)
app.command()(explain)
app.command()(init)
app.command()(profile)
app.command()(run)
app.command()(report)
app.command()(compare)


def main() -> None:
    with forgiving_streams(), exit_on_error():
        app()
