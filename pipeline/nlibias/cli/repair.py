"""`nlibias repair`: train a model's shortcuts away, on its user's own pairs."""

from pathlib import Path
from typing import Annotated

import typer

from nlibias.cli import options
from nlibias.cli.options import option
from nlibias.runtime.errors import GATE_NOT_MET, printable

_FILES, _TRAINING = "More pairs", "Training"


def repair(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A Hub name or a folder.")],
    data: Annotated[
        list[str], option("--data", "FILE", "Labelled pairs to train on. May be repeated.")
    ],
    out: Annotated[Path, option("--out", "DIR", "The folder for the new model and its report.")],
    keep: Annotated[
        list[str] | None,
        option("--keep", "FILE", "Pairs, labelled or not, to go on answering as before.", _FILES),
    ] = None,
    dev: Annotated[
        list[str] | None,
        option("--dev", "FILE", "Pairs that choose the weights, instead of held-out ones.", _FILES),
    ] = None,
    test: Annotated[
        list[str] | None,
        option("--test", "FILE", "Pairs that are only scored, before and after.", _FILES),
    ] = None,
    method: Annotated[
        str,
        typer.Option(metavar="NAME", help="A method of the pipeline.", rich_help_panel=_TRAINING),
    ] = "edits",
    budget: Annotated[
        float,
        typer.Option(
            metavar="FRACTION", help="The accuracy that it may cost.", rich_help_panel=_TRAINING
        ),
    ] = 0.01,
    steps: Annotated[
        int | None,
        option("--steps", "N", "How long to train. The default suits the data.", _TRAINING),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="For all that is random.", rich_help_panel=_TRAINING)
    ] = 1,
    premise: options.PremiseColumn = None,
    hypothesis: options.HypothesisColumn = None,
    label: options.LabelColumn = None,
    label_names: options.LabelNames = None,
    model_labels: options.ModelLabels = None,
    trust_remote_code: options.TrustRemoteCode = False,
) -> None:
    """Train a copy of a model on your pairs and on edits of them, and keep it if it is better."""
    arguments = dict(locals())  # which have the names of the Python function's
    from nlibias.repairing import run
    from nlibias.repairing.folder import PAGE, quotes_beside

    result = run.repair(**arguments)
    options.show(str(result))
    if not result.improved:
        raise typer.Exit(GATE_NOT_MET)
    options.show(printable(f"\nModel: {out}\nReport: {out / PAGE}"))
    if (quotes := quotes_beside(out.resolve())).exists():
        options.show(printable(f"The same with examples of your pairs: {quotes}"))
