"""`nlibias calibrate`: fit a checker to labelled pairs, with no training."""

from pathlib import Path
from typing import Annotated

import typer

from nlibias.cli import options
from nlibias.cli.options import option
from nlibias.runtime.errors import show
from nlibias.systems.options import CONCURRENCY, TIMEOUT


def calibrate(
    data: Annotated[str, option("--data", "FILE", "Labelled pairs like those that it will see.")],
    model: Annotated[str | None, typer.Argument(metavar="MODEL", help=options.MODEL_HELP)] = None,
    predictions: Annotated[
        Path | None, option("--predictions", "FILE", "Probabilities or logits, for no model run.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The JSON file to write.")] = Path(
        "calibration.json"
    ),
    max_false_pass: options.MaxFalsePass = None,
    budget: Annotated[
        float | None,
        option(
            "--budget",
            "FRACTION",
            "Lift the worst cell instead, at this cost in accuracy. More false claims may pass.",
        ),
    ] = None,
    premise: options.PremiseColumn = None,
    hypothesis: options.HypothesisColumn = None,
    label: options.LabelColumn = None,
    label_names: options.LabelNames = None,
    document_column: options.DocumentColumn = None,
    prediction_column: options.PredictionColumn = None,
    id_column: options.IdColumn = None,
    model_labels: options.ModelLabels = None,
    threshold: options.Threshold = None,
    trust_remote_code: options.TrustRemoteCode = False,
    prompt: options.Prompt = None,
    endpoint: options.Endpoint = None,
    api_key_env: options.ApiKeyEnv = None,
    cache: options.Cache = None,
    claims: options.Claims = None,
    evidence: options.Evidence = None,
    concurrency: options.Concurrency = CONCURRENCY,
    timeout: options.Timeout = TIMEOUT,
    limit: options.Limit = None,
) -> None:
    """Fit a checker: how it reads long texts, and a threshold that moves with word overlap."""
    arguments = dict(locals())  # which have the names of the Python function's
    from nlibias.auditing.calibrate import calibrate

    show(str(calibrate(**arguments)))
    show(f"\nWrote {out}. Test it on other data with `audit --calibration`.")
