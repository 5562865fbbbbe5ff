"""`nlibias audit`: where a model, its predictions or a data set lean on shared words."""

from pathlib import Path
from typing import Annotated

import typer

from nlibias.cli import options
from nlibias.cli.options import option
from nlibias.runtime.errors import GATE_NOT_MET, show
from nlibias.systems.options import CONCURRENCY, TIMEOUT

_WHAT, _OUTPUT, _ZERO_SHOT = "What to audit", "Output", "Zero-shot classifiers"


def _gate(name: str, text: str, metavar: str = "FRACTION") -> typer.models.OptionInfo:
    return option(name, metavar, text, "Gates: exit with 1 unless they are met")


def audit(
    model: Annotated[
        list[str] | None,
        typer.Argument(metavar="MODEL", help=f"{options.MODEL_HELP} Several are compared."),
    ] = None,
    data: Annotated[
        list[str] | None,
        option(
            "--data",
            "FILE",
            "Pairs, with labels or without, or a built-in set: `twins` or `reverse`. Repeat for "
            "each file. Without it, a model is audited on the twins.",
            _WHAT,
        ),
    ] = None,
    predictions: Annotated[
        list[Path] | None,
        option(
            "--predictions", "FILE", "Any system's labels or scores. Repeat for each file.", _WHAT
        ),
    ] = None,
    groups: Annotated[
        list[str] | None,
        option("--group", "NAME", "Also score by this column. May be repeated.", _WHAT),
    ] = None,
    shortcuts: Annotated[
        list[str] | None,
        option(
            "--shortcut",
            "NAME",
            "Also test for this shortcut: `length`, `hypothesis_only`, a column or "
            "module:function. May be repeated.",
            _WHAT,
        ),
    ] = None,
    calibration: Annotated[
        Path | None,
        option(
            "--calibration", "FILE", "Apply `nlibias calibrate`'s file to the first system.", _WHAT
        ),
    ] = None,
    out: Annotated[
        Path,
        typer.Option(
            metavar="DIR",
            help="Where the page, scores and predictions go.",
            rich_help_panel=_OUTPUT,
        ),
    ] = Path("audit"),
    summary: Annotated[
        Path | None, option("--summary", "FILE", "Also write the verdict as Markdown.", _OUTPUT)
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
    classes: Annotated[
        str | None,
        option(
            "--classes", "LIST", "The data is texts and these classes, with commas.", _ZERO_SHOT
        ),
    ] = None,
    template: Annotated[
        list[str] | None,
        option(
            "--template",
            "TEXT",
            'The hypothesis, with {} for the class. Repeat to compare. The default is "This '
            'example is {}."',
            _ZERO_SHOT,
        ),
    ] = None,
    max_false_pass: Annotated[
        float | None, _gate("--max-false-pass", "The share of false claims that may be accepted.")
    ] = None,
    min_balanced_accuracy: Annotated[
        float | None, _gate("--min-balanced-accuracy", "The mean of the two labels' accuracies.")
    ] = None,
    min_worst_cell: Annotated[
        float | None, _gate("--min-worst-cell", "The lowest accuracy by overlap bin and label.")
    ] = None,
    baseline: Annotated[
        Path | None,
        _gate("--baseline", "As --no-worse-than; an audit.json alone also serves.", "FILE"),
    ] = None,
    max_drop: Annotated[
        float | None,
        _gate(
            "--max-drop",
            "The largest fall that a baseline allows. By default a fall of 0.08 must be ruled out, "
            "and any clear loss fails.",
        ),
    ] = None,
    max_missing: Annotated[
        float | None,
        _gate("--max-missing", "The share of rows with no prediction. With any gate, it is 0."),
    ] = None,
    no_worse_than: Annotated[
        Path | None,
        _gate(
            "--no-worse-than",
            "An earlier audit's folder. Passes only if nothing much was lost since then.",
            "FOLDER",
        ),
    ] = None,
) -> None:
    """Find where a model, its predictions or a data set lean on shared words."""
    arguments = dict(locals())  # which have the names of the Python function's
    from nlibias.auditing import run
    from nlibias.auditing.folder import PAGE

    result = run.audit(**arguments)
    folder = result._destination(out)
    kept = "" if folder == out else f"The baseline in {out} was kept.\n"
    show(f"{result}\n\n{kept}Report: {folder / PAGE}")
    if not result.passed:
        raise typer.Exit(GATE_NOT_MET)
