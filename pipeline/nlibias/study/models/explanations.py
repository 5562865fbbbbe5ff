"""Find pairs that HEX corrects, and explain each before and after with LIME."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from nlibias.core.answers import probabilities_of
from nlibias.core.labels import CONTRADICTION, THREE_WAY
from nlibias.core.plan import BASELINE
from nlibias.runtime import paths
from nlibias.runtime.files import sha256
from nlibias.scoring.lime import explain
from nlibias.study.data.stage_files import filled, read_answers, splits_have_three_labels
from nlibias.study.params.settings import Explain, Settings

_READABLE = 200  # characters of a pair that fit a figure


def _explain_with(run: paths.Run, pair: pd.Series, options: Explain) -> dict[str, Any]:
    from nlibias.systems.network import open_saved  # only if there is a pair to explain

    system = open_saved(run.under(paths.MODELS))
    texts = pair["premise"], pair["hypothesis"]
    explanation = explain(system, *texts, CONTRADICTION, options.samples, options.features)
    return {"run": str(run), **asdict(explanation)}


def _corrected(
    runs: tuple[paths.Run, paths.Run], test_set: str, options: Explain
) -> dict[str, Any]:
    """Return a pair that the baseline wrongly calls a contradiction and the other model gets right.

    It is the short one whose gold label gains most.
    """
    pairs = pd.read_parquet(paths.BUILT_TEST_SETS[test_set])
    before, after = (probabilities_of(read_answers(run, test_set))[0] for run in runs)
    gold, misled = pd.Index(THREE_WAY).get_indexer(pairs["label"]), THREE_WAY.index(CONTRADICTION)
    fixed = (before.argmax(axis=1) == misled) & (gold != misled) & (after.argmax(axis=1) == gold)
    fixed &= ~np.isnan(before[:, 0])  # a row outside the backbone's sample has no answer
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
        "row": int(pair.name) + 1,
        "models": [_explain_with(run, pair, options) for run in runs],
    }


def explained(settings: Settings) -> dict[str, tuple[paths.Run, paths.Run]]:
    """Return, by test set, the models that LIME explains: the first with HEX and its baseline."""
    with_hex = [run for family, run in settings.families() if family == "hex"]
    return {
        name: (run._replace(method=BASELINE), run)
        for run in with_hex[:1]
        for name in ("cwb_bal", "cwb_stress")
        if name in filled(settings.built_test_sets)
        and splits_have_three_labels()
        and settings.sample_size(run.backbone, name) != 0
    }


def explained_hashes(settings: Settings) -> dict[str, list[str]]:
    """Return the hashes of the explained models' predictions, which change when they do."""
    models = explained(settings).items()
    return {name: [sha256(run.predictions(name)) for run in runs] for name, runs in models}


def explanations(settings: Settings) -> dict[str, dict[str, Any]]:
    """Return the explanations for each of those test sets. Both models must be at hand."""
    sets = explained(settings).items()
    return {name: _corrected(runs, name, settings.explain) for name, runs in sets}
