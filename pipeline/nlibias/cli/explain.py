"""`nlibias explain`: which words of a pair make a model give its answer."""

from typing import Annotated

import typer

from nlibias.cli.options import MODEL_HELP, ModelLabels, TrustRemoteCode, option, show
from nlibias.common.errors import InputError, printable, suggest


def explain(
    model: Annotated[str, typer.Argument(help=MODEL_HELP, show_default=False)],
    premise: Annotated[str, option("--premise", "TEXT", "The premise.")],
    hypothesis: Annotated[str, option("--hypothesis", "TEXT", "The hypothesis.")],
    label: Annotated[
        str | None, option("--label", "NAME", "The label to explain; by default the prediction.")
    ] = None,
    samples: Annotated[int, typer.Option(min=20, help="Pairs with words left out.")] = 5000,
    features: Annotated[int, typer.Option(min=1, help="Words to show.")] = 6,
    model_labels: ModelLabels = None,
    trust_remote_code: TrustRemoteCode = False,
) -> None:
    """Show the words that drive a model's answer on one pair, by LIME."""
    import numpy as np
    import pandas as pd

    from nlibias.auditing.systems.model import load_model
    from nlibias.common.text.labels import label_named
    from nlibias.evaluation import lime

    loaded = load_model(model, model_labels=model_labels, trust_remote_code=trust_remote_code)

    def probabilities(answers: pd.DataFrame) -> pd.DataFrame:
        columns = answers.filter(regex="^p_").rename(columns=lambda c: label_named(c[2:]))
        # A model that gives only labels is certain of them.
        return (
            columns if len(columns.columns) else pd.get_dummies(answers["prediction"], dtype=float)
        )

    first = loaded.predict([(premise, hypothesis)])
    labels = list(probabilities(first).columns)
    wanted = first["prediction"].iloc[0] if label is None else label_named(label)
    if label is not None and wanted not in labels:
        raise InputError(f"--label: {model} gives no label {label!r}. {suggest(label, labels)}")
    if wanted not in labels:
        raise InputError(f"{model} gave no answer for this pair.")

    def predict(premises: list[str], hypotheses: list[str]) -> np.ndarray:
        answers = loaded.predict(list(zip(premises, hypotheses, strict=True)))
        return probabilities(answers).reindex(columns=labels, fill_value=0.0).to_numpy()

    found = lime.explain(predict, labels, premise, hypothesis, wanted, samples, features)
    lines = [", ".join(f"{name} {p:.2f}" for name, p in found.probabilities.items()), ""]
    lines.append(f"What each word adds to P({found.label}):")
    for feature in found.features:
        place = f"{feature.sentence} {feature.position}"
        lines.append(f"  {feature.weight:+.3f}  {place:<15}{feature.word}")
    lines += ["", f"These words account for R² = {found.r2:.2f} of the model's behaviour nearby."]
    show(printable("\n".join(lines)))
