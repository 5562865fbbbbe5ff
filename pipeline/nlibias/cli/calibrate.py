"""`nlibias calibrate`: a remedy for overlap bias that needs no training."""

from pathlib import Path
from typing import Annotated, Any

import typer

from nlibias.cli import options
from nlibias.cli.options import option
from nlibias.core.asking import CONCURRENCY, TIMEOUT, WHOLE
from nlibias.runtime.errors import InputError, printable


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
    premise_column: options.PremiseColumn = None,
    hypothesis_column: options.HypothesisColumn = None,
    label_column: options.LabelColumn = None,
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
    from nlibias.auditing import calibrating
    from nlibias.auditing.calibration_text import summary
    from nlibias.auditing.subjects import collect
    from nlibias.auditing.test_sets import load_test_sets
    from nlibias.core.labels import listed
    from nlibias.runtime.files import json_text
    from nlibias.runtime.outputs import check_replaceable, claimed, is_record
    from nlibias.scoring.shift import BUDGET, check_budget
    from nlibias.systems.asking import Asking
    from nlibias.systems.stored import PredictionOptions

    budget = BUDGET if budget is None else budget
    check_budget(budget)
    one_system = "Calibrate one system: give a MODEL, --predictions or one --prediction-column."
    if model and (predictions or prediction_column):
        raise InputError(one_system)
    with claimed(out) as claim:
        check_replaceable(out, is_record("calibrate", "shift"), "a calibration")
        columns: dict[str, Any] = {
            "premise": premise_column,
            "hypothesis": hypothesis_column,
            "label": label_column,
        }
        [test_set] = load_test_sets([data], [], limit=limit, **columns, label_names=label_names)
        calibrating.check_rows(test_set.frame, test_set.pairs.table.origin)
        subjects = collect(
            [model] if model else [],
            [predictions] if predictions else [],
            [test_set],
            PredictionOptions(prediction_column or (), id_column, listed(model_labels), threshold),
            Asking(
                trust_remote_code,
                prompt,
                endpoint,
                cache,
                claims,
                evidence,
                concurrency,
                timeout,
                api_key_env,
            ),
            makes_pairs=False,
        )
        if len(subjects) != 1:
            raise InputError(one_system)
        calibrating.check_rows(subjects[0].answered(test_set)[0], test_set.pairs.table.origin)
        record = calibrating.calibrate(test_set, subjects[0], budget)
        claim.write_text(json_text(record))
    options.show(summary(record, [*test_set.pairs.notes, *subjects[0].notes]))
    options.show(printable(f"Wrote {out}. Test it on other data with `audit --calibration`."))
