"""`nlibias repair`: train a model's shortcuts away, on its user's own pairs."""

from pathlib import Path
from typing import Annotated

import typer

from nlibias.cli import options
from nlibias.cli.options import option
from nlibias.runtime.errors import GATE_NOT_MET, show

_FILES, _TRAINING = "More pairs", "Training"


def repair(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A Hub name or a folder.")],
    data: Annotated[
        list[str],
        option(
            "--data",
            "FILE",
            "Pairs to train on: labelled, or for the --teacher to label. May be repeated.",
        ),
    ],
    out: Annotated[Path, option("--out", "DIR", "The folder for the new model and its report.")],
    max_false_pass: options.MaxFalsePass = None,
    budget: Annotated[
        float | None,
        option(
            "--budget",
            "FRACTION",
            "The accuracy that it may cost. Alone, it aims at the worst cell instead, and more "
            "false claims may pass.",
        ),
    ] = None,
    teacher: Annotated[
        str | None,
        option(
            "--teacher",
            "MODEL",
            "A stronger model or judge, which labels the data that has no labels, and further "
            "pairs made from its texts. --prompt, --endpoint and --cache are for it.",
        ),
    ] = None,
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
        str | None,
        option(
            "--method",
            "NAME",
            "A method of the pipeline. The default is `ranking`, or under --budget alone `edits`.",
            _TRAINING,
        ),
    ] = None,
    steps: Annotated[
        int | None,
        option("--steps", "N", "How long to train. The default suits the data.", _TRAINING),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="For all that is random.", rich_help_panel=_TRAINING)
    ] = 1,
    claims: options.Claims = None,
    evidence: options.Evidence = None,
    prompt: options.Prompt = None,
    endpoint: options.Endpoint = None,
    api_key_env: options.ApiKeyEnv = None,
    cache: options.Cache = None,
    premise: options.PremiseColumn = None,
    hypothesis: options.HypothesisColumn = None,
    label: options.LabelColumn = None,
    label_names: options.LabelNames = None,
    document_column: options.DocumentColumn = None,
    model_labels: options.ModelLabels = None,
    trust_remote_code: options.TrustRemoteCode = False,
) -> None:
    """Train a copy of a model on your pairs, and keep it if it is better."""
    arguments = dict(locals())  # which have the names of the Python function's
    from nlibias.repairing import run
    from nlibias.repairing.folder import PAGE, quotes_beside

    result = run.repair(**arguments)
    show(str(result))
    if not result.improved:
        raise typer.Exit(GATE_NOT_MET)
    show(f"\nModel: {out}\nReport: {out / PAGE}")
    if (quotes := quotes_beside(out.resolve())).exists():
        show(f"The same with examples of your pairs: {quotes}")
