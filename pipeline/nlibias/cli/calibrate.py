"""`nlibias calibrate`: a remedy for overlap bias that needs no training."""

from pathlib import Path
from typing import Annotated

import typer

from nlibias.cli import options
from nlibias.cli.options import option
from nlibias.runtime.errors import printable
from nlibias.systems.options import CONCURRENCY, TIMEOUT, WHOLE


def calibrate(
    data: Annotated[str, option("--data", "FILE", "Labelled pairs like those that it will see.")],
    model: Annotated[str | None, typer.Argument(metavar="MODEL", help=options.MODEL_HELP)] = None,
    predictions: Annotated[
        Path | None, option("--predictions", "FILE", "Probabilities or logits, for no model run.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The JSON file to write.")] = Path(
        "calibration.json"
    ),
    budget: Annotated[
        float | None,
        option("--budget", "FRACTION", "The accuracy that it may cost. The default is 0.01."),
    ] = None,
    premise: options.PremiseColumn = None,
    hypothesis: options.HypothesisColumn = None,
    label: options.LabelColumn = None,
    label_names: options.LabelNames = None,
    prediction_column: options.PredictionColumn = None,
    id_column: options.IdColumn = None,
    model_labels: options.ModelLabels = None,
    threshold: options.Threshold = None,
    trust_remote_code: options.TrustRemoteCode = False,
    prompt: options.Prompt = None,
    endpoint: options.Endpoint = None,
    api_key_env: options.ApiKeyEnv = None,
    cache: options.Cache = None,
    claims: options.Claims = WHOLE,
    evidence: options.Evidence = WHOLE,
    concurrency: options.Concurrency = CONCURRENCY,
    timeout: options.Timeout = TIMEOUT,
    limit: options.Limit = None,
) -> None:
    """Fit a shift of the entailment logit by word overlap, to lift the worst cell."""
    arguments = dict(locals())  # which have the names of the Python function's
    from nlibias.auditing.calibrate import calibrate

    if budget is None:
        del arguments["budget"]
    options.show(str(calibrate(**arguments)))
    options.show(printable(f"\nWrote {out}. Test it on other data with `audit --calibration`."))
