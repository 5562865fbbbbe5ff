"""Find pairs that HEX corrects, and explain each before and after with LIME."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from nlibias.core.answers import probabilities_of
from nlibias.core.labels import CONTRADICTION, THREE_WAY
from nlibias.runtime import paths
from nlibias.runtime.files import write_json
from nlibias.scoring.lime import explain
from nlibias.study.evaluation import explained
from nlibias.study.settings import Explain, load_settings
from nlibias.study.stage_files import read_answers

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
    before, after = (probabilities_of(read_answers(each, test_set))[0] for each in runs)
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
        "models": [_explain_with(each, pair, options) for each in runs],
    }


def main() -> None:
    settings = load_settings()
    found = {
        name: _corrected(runs, name, settings.explain) for name, runs in explained(settings).items()
    }
    write_json(paths.EXPLANATIONS, found)
