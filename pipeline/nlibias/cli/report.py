"""`nlibias report`: the report of a study's folder, or of the runs that have finished."""

from pathlib import Path
from typing import Annotated

import typer

from nlibias.runtime.errors import show


def report(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]",
            help="A study's folder, whose report is drawn again from its predictions alone. "
            "Without it, this repository's finished models are reported in reports/partial.",
        ),
    ] = None,
) -> None:
    """Draw the report of a published study, or of the models that have finished here."""
    from nlibias.study.report.from_folder import redraw, write_partial

    if folder is not None:
        show(redraw(folder))
        return

    from nlibias.study.bookkeeping.gaps import find_gaps
    from nlibias.study.params.settings import load_settings

    settings = load_settings()
    show(write_partial(settings, find_gaps(settings)))
