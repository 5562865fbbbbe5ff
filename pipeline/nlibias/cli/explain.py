"""`nlibias explain`: which words of a pair make a model give its answer."""

from typing import Annotated

import typer

from nlibias.cli.options import MODEL_HELP, ModelLabels, Prompt, TrustRemoteCode, option
from nlibias.runtime.errors import InputError, show, suggest


def explain(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=MODEL_HELP)],
    premise: Annotated[str, option("--premise", "TEXT", "The premise.")],
    hypothesis: Annotated[str, option("--hypothesis", "TEXT", "The hypothesis.")],
    label: Annotated[
        str | None, option("--label", "NAME", "The label to explain; by default the prediction.")
    ] = None,
    samples: Annotated[int, typer.Option(min=20, help="Pairs with words left out.")] = 5000,
    features: Annotated[int, typer.Option(min=1, help="Words to show.")] = 6,
    model_labels: ModelLabels = None,
    trust_remote_code: TrustRemoteCode = False,
    prompt: Prompt = None,
) -> None:
    """Show the words that drive a model's answer on one pair, by LIME."""
    from nlibias.core.labels import label_named
    from nlibias.scoring import lime
    from nlibias.systems.loading import load_model

    loaded = load_model(
        model, model_labels=model_labels, trust_remote_code=trust_remote_code, prompt=prompt
    )
    first = loaded.predict([(premise, hypothesis)])
    labels = list(lime.by_label(first).columns)
    wanted = first["prediction"].iloc[0] if label is None else label_named(label)
    if label is not None and wanted not in labels:
        raise InputError(f"--label: {model} gives no label {label!r}. {suggest(label, labels)}")
    if wanted not in labels:
        raise InputError(f"{model} gave no answer for this pair.")
    found = lime.explain(loaded.predict, premise, hypothesis, wanted, samples, features)
    lines = [", ".join(f"{name} {p:.2f}" for name, p in found.probabilities.items()), ""]
    lines.append(f"What each word adds to P({found.label}):")
    for feature in found.features:
        place = f"{feature.sentence} {feature.position}"
        lines.append(f"  {feature.weight:+.3f}  {place:<15}{feature.word}")
    lines += ["", f"These words account for R² = {found.r2:.2f} of the model's behaviour nearby."]
    show("\n".join(lines))
