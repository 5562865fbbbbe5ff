"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


def option(name: str, metavar: str, text: str, panel: str | None = None) -> typer.models.OptionInfo:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def _data(name: str, text: str, metavar: str = "NAME") -> typer.models.OptionInfo:
    return option(name, metavar, text, "Reading the data")


def _outputs(name: str, text: str, metavar: str = "NAME") -> typer.models.OptionInfo:
    return option(name, metavar, text, _OUTPUTS)


_OUTPUTS = "Reading models and predictions"
_ASKING = "Judges, endpoints and long texts"
MODEL_HELP = "A Hub name, a folder or module:function."

PremiseColumn = Annotated[
    str | None, _data("--premise-column", "The column of premises. A nested field is doc.premise.")
]
HypothesisColumn = Annotated[
    str | None,
    _data(
        "--hypothesis-column",
        "The column of hypotheses; or several, each with its label, as column=label with commas.",
    ),
]
LabelColumn = Annotated[str | None, _data("--label-column", "The column of gold labels.")]
LabelNames = Annotated[
    str | None,
    _data(
        "--label-names",
        "What the gold labels 0, 1, 2 stand for, or value=label pairs, with commas.",
        "LIST",
    ),
]
DocumentColumn = Annotated[
    str | None,
    _data(
        "--document-column",
        "The id of each row's document, so that its passages do not count as independent. A "
        "column such as doc_id needs no option.",
    ),
]
PredictionColumn = Annotated[
    list[str] | None,
    _outputs(
        "--prediction-column",
        "The column of predictions, in the --predictions file or else in the data. "
        "Join one column for each label with commas.",
    ),
]
IdColumn = Annotated[
    str | None,
    _outputs(
        "--id-column",
        "The column that joins predictions to the data, or DATA=PREDICTIONS if its names differ. "
        "`row` stands for row order.",
    ),
]
ModelLabels = Annotated[
    str | None,
    _outputs(
        "--model-labels", "The labels of outputs that have no names, in order, with commas.", "LIST"
    ),
]
Threshold = Annotated[
    float | None,
    _outputs(
        "--threshold",
        "The lowest score that means entailment. The default is the likeliest label.",
        "X",
    ),
]
TrustRemoteCode = Annotated[
    bool,
    typer.Option(
        "--trust-remote-code", help="Let a model run code of its own.", rich_help_panel=_OUTPUTS
    ),
]
Prompt = Annotated[
    Path | None,
    option(
        "--prompt",
        "FILE",
        "A template with {premise} and {hypothesis}, for a judge or for a classifier that reads "
        "one string.",
        _ASKING,
    ),
]
Endpoint = Annotated[
    str | None,
    option(
        "--endpoint",
        "URL",
        "The base URL of an OpenAI-compatible server that serves MODEL.",
        _ASKING,
    ),
]
ApiKeyEnv = Annotated[
    str | None,
    option(
        "--api-key-env",
        "NAME",
        "The environment variable with the endpoint's key. By default OPENAI_API_KEY goes only to "
        "OpenAI, to the host of OPENAI_BASE_URL and to this machine.",
        _ASKING,
    ),
]
Cache = Annotated[
    Path | None,
    option(
        "--cache",
        "DIR",
        "Keep answers as they come, and ask only for the rest, also in later runs.",
        _ASKING,
    ),
]
Claims = Annotated[
    str | None,
    option(
        "--claims",
        "whole|sentences",
        "`sentences` splits an answer into claims that stand alone, and judges it by the worst.",
        _ASKING,
    ),
]
Evidence = Annotated[
    str | None,
    option(
        "--evidence",
        "WAY",
        "What a claim is set against: the `whole` source, its `passages` one at a time, its best "
        "`one-sentence`, or its best few `sentences`. `thorough` then reads the rest too.",
        _ASKING,
    ),
]
Concurrency = Annotated[
    int, typer.Option(metavar="N", help="Calls to an endpoint at once.", rich_help_panel=_ASKING)
]
Timeout = Annotated[
    float, typer.Option(metavar="SECONDS", help="For one call's reply.", rich_help_panel=_ASKING)
]
MaxFalsePass = Annotated[
    float | None,
    option(
        "--max-false-pass",
        "FRACTION",
        "The share of false claims that may pass on new rows, with 95% confidence. By default no "
        "more pass than do now.",
    ),
]
Limit = Annotated[int | None, _data("--limit", "Use a seeded sample of this many rows.", "N")]
