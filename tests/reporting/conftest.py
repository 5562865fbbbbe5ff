"""Studies whose models are simulated, so that a test can choose what the scores are."""

import numpy as np
import pandas as pd
import pytest
import tiny
from ruamel.yaml import YAML

from nlibias.data.statistics import bin_counts, examples, telling_words
from nlibias.reporting.study import Study
from nlibias.scoring.scorer import Score
from nlibias.study.profiles.render import render
from nlibias.study.results import Results, tabulate
from nlibias.study.settings import Settings

RESAMPLES = 200
SETS = ("mnli", "mnli_mismatched", "hans", "wanli", "reverse", "cwb_bal", "wob_bal")
BINS = ("none", "0-20", "20-40", "40-60", "60-80", "80-100", "full")
SCORES = [
    *(*SETS, "cwb_stress", "wob_stress", "hans_pos", "hans_neg"),
    *(f"{bias}_{kind}_hr" for bias in ("cwb", "wob") for kind in ("bal", "stress")),
    *(f"snli_{name}_{side}" for name in BINS for side in ("pos", "neg", "auc")),
    *("snli_worst_cell", "snli_worst_low_cell"),
]


@pytest.fixture(scope="session")
def simulate():
    """`accuracy(method, score)` gives each score's value; `noise` is its standard error."""

    def study(profile, accuracy=lambda method, score: 0.7, noise=0.001, n=1000, **changes):
        values = YAML(typ="safe").load(render(profile))
        values["evaluation"]["resamples"] = RESAMPLES
        settings, rng = Settings(**values), np.random.default_rng(0)
        runs = settings.scored_runs()

        def score(name):
            draws = rng.normal(0, noise, (len(runs), RESAMPLES + 1)) * (
                np.arange(RESAMPLES + 1) > 0
            )
            values = draws + [[accuracy(run.method, name)] for run in runs]
            return {name: [Score(n, own[0], replicates=own) for own in values]}

        rows = tiny.corpus()
        facts = {"rows": len(rows), "dropped": {}, "notes": [], "cells": bin_counts(rows)}
        statistics = {"datasets": {"snli": facts}, "examples": examples(rows)}
        statistics |= {"training": facts["cells"], "forgettables": facts["cells"]}
        statistics |= {"words": telling_words(rows)}
        return Study(
            settings=settings,
            results=Results(*tabulate(runs, ((name, score(name)) for name in SCORES))),
            statistics=statistics | changes.pop("statistics", {}),
            subsets={"minus_low_ent": {"removed": 12}},
            collapsed=changes.pop("collapsed", {}),
            backbones=changes.pop("backbones", {}),
            confidence=pd.DataFrame(rows.assign(backbone="bert", entailment=rows["overlap"])),
            explanations=changes.pop("explanations", {}),
            departures=[] if profile == "paper" else ["data"],
        )

    return study
