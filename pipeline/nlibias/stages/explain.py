"""Find pairs that HEX corrects, and explain each before and after with LIME."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from nlibias.common import paths
from nlibias.common.files import write_json
from nlibias.common.params import load_settings
from nlibias.common.settings import BASELINE, Explain
from nlibias.common.text.labels import CONTRADICTION, THREE_WAY
from nlibias.evaluation.lime import explain
from nlibias.evaluation.stored import stored_probabilities

TEST_SETS = ("cwb_bal", "cwb_stress")
_READABLE = 200  # characters of a pair that fit a figure


def _explain_with(run: paths.Run, pair: pd.Series, options: Explain) -> dict[str, Any]:
    from nlibias.models.predict import predict_probabilities  # only if there is a pair to explain
    from nlibias.models.saved import load_saved

    model = load_saved(run.under(paths.MODELS))
    explanation = explain(
        lambda premises, hypotheses: predict_probabilities(
            model, model.encode(premises, hypotheses)
        ),
        model.labels,
        pair["premise"],
        pair["hypothesis"],
        CONTRADICTION,
        **options.model_dump(),
    )
    return {"run": str(run), **asdict(explanation)}


def _corrected(run: paths.Run, test_set: str, options: Explain) -> dict[str, Any]:
    """Of the pairs that the baseline wrongly calls contradictions and `run` gets right, the
    short one whose gold label gains most."""
    runs = (run._replace(method=BASELINE), run)
    pairs = pd.read_parquet(paths.BUILT_TEST_SETS[test_set])
    before, after = (stored_probabilities(each, test_set) for each in runs)
    gold, misled = pd.Index(THREE_WAY).get_indexer(pairs["label"]), THREE_WAY.index(CONTRADICTION)
    fixed = (before.argmax(axis=1) == misled) & (gold != misled) & (after.argmax(axis=1) == gold)
    if not fixed.any():
        return {"corrected": 0}
    ranked = pairs.assign(
        short=pairs["premise"].str.len() + pairs["hypothesis"].str.len() <= _READABLE,
        gain=(after - before)[np.arange(len(pairs)), gold],
    )
    pair = ranked[fixed].sort_values(["short", "gain"], kind="stable").iloc[-1]
    return {
        "corrected": int(fixed.sum()),
        **pair[["premise", "hypothesis", "label"]].to_dict(),
        "models": [_explain_with(each, pair, options) for each in runs],
    }


def main() -> None:
    settings = load_settings()
    with_hex = [run for family, run in settings.families() if family == "hex"]
    found = {
        name: _corrected(run, name, settings.explain) for run in with_hex[:1] for name in TEST_SETS
    }
    write_json(paths.EXPLANATIONS, found)
