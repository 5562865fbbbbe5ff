"""The rules, fed seeds drawn from the papers' own means and deviations.

`pytest -s` prints how often each reaches the paper's conclusion; DRAWS sets the number of draws.
The draws share no luck between a tuned model and its baseline, which is the hardest case for paired
seeds. The papers give no accuracy by label for MNLI or for the prompts, so it is taken to be level.
"""

import os
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nlibias.core.labels import THREE_WAY
from nlibias.runtime.paths import Run
from nlibias.scoring.estimates import Estimate
from nlibias.study import report as reporting
from nlibias.study.evaluation.comparison import listed_lineages
from nlibias.study.report.claims import claims
from nlibias.study.report.verdicts import FAILS, HOLDS, NOT_RUN
from nlibias.study.scores.results import Results, tabulate

DRAWS, RESAMPLES = int(os.environ.get("DRAWS", "30")), 200
PUBLISHED = pd.read_csv(Path(reporting.__file__).with_name("published.csv"))
# SNLI's non-entailments at full overlap are 129 of a sample of 83,415, so about 880 in all. Its
# next smallest cell has about 5,400. A Stress row's five variants count as one.
ROWS = {"snli_full_neg": 880, "snli": 5400, "hans": 15000, "wanli": 5000, "mnli": 9815}
ROWS |= {"cwb_bal": 550, "wob_bal": 550, "cwb_stress": 6500, "wob_stress": 3400}
HARD_SHARES = {"cwb_bal": 1 / 2, "cwb_stress": 2 / 3, "wob_bal": 1 / 2, "wob_stress": 1 / 3}


def stand_ins(scores):
    """The papers give no accuracy by label on MNLI, nor by bin for a prompt: both are level."""
    mnli = scores["mnli"]
    level = mnli + (1 - mnli) / 4  # binary, if the errors are spread evenly
    more = {f"mnli_gold_{label}": mnli for label in THREE_WAY}
    more |= {"mnli_pos": mnli, "mnli_neg": (1 + mnli) / 2}
    if "hans" in scores and "snli_full_pos" not in scores:
        more |= {f"snli_{b}_{side}": level for b in ("40-60", "60-80") for side in ("pos", "neg")}
    for name, part in HARD_SHARES.items():
        if name in scores:
            on_hard = scores[f"{name}_hr"]
            more[f"{name}_easy"] = (scores[name] - part * on_hard) / (1 - part)
            more |= {f"{name}_gold_{label}": on_hard for label in THREE_WAY}  # read for n alone
    return scores | more


def rows_of(score):
    n = next(n for start, n in ROWS.items() if score.startswith(start))
    return n // 3 if score.startswith("mnli_") else n


def draw(numbers, seeds, rng):
    """A figure without a deviation is one run, and varies only as its rows do.

    Any two models' results on a row are taken to correlate by a half. HANS+ and HANS− move in
    opposite directions, which widens their gap the most. The papers do not say how much of its
    parent's luck a tuned model keeps. Here it keeps none, which is the worst case for pairing.
    """
    runs, named, shared = [], defaultdict(dict), defaultdict(lambda: rng.normal(size=RESAMPLES))
    for arm, (names, means, deviations) in numbers.items():
        by_rows = np.sqrt(means * (1 - means) / [2 * rows_of(name) for name in names])
        for seed in range(1, 2 if np.isnan(deviations).all() else seeds + 1):
            luck = dict(zip(names, rng.normal(size=len(names)), strict=True))
            if "hans_neg" in luck:
                luck["hans_neg"] = -luck["hans_pos"]
            spread = np.where(np.isnan(deviations), by_rows, deviations)
            values = np.clip(means + spread * list(luck.values()), 0, 1)
            runs.append(Run(*arm, seed))
            for name, value in stand_ins(dict(zip(names, values, strict=True))).items():
                n, value = rows_of(name), min(value, 1.0)
                noise = (shared[name] + rng.normal(size=RESAMPLES)) * (
                    value * (1 - value) / 2 / n
                ) ** 0.5
                named[name][runs[-1]] = Estimate.of_count(
                    value * n, n, np.append(value, value + noise)
                )
    tables = [
        tabulate([(name, list(own), {name: list(own.values())})]) for name, own in named.items()
    ]
    return list(map(pd.concat, zip(*tables, strict=True)))


R_BIASES = "The overlap bias exists; The overlap bias appears only; The reverse bias exists; "
R_METHODS = "Debiasing raises; Removing the minorities"
Z_ADDED = "The baseline has both; Synthetic data; Most of that gain; Added data does not"
Z_HEX = "The baseline has both; HEX raises; HEX costs"
# The tables, the number of seeds, and how the claims that they bear on begin. Of two figures for
# one score the earlier table's is taken: Table 4 adds deviations to the baseline of Tables 2 and 6.
CASES = {
    "rajaee": (
        ("rajaee_2", "rajaee_3", "rajaee_4", "rajaee_5"),
        3,
        {
            "bert": f"{R_BIASES}{R_METHODS}; The pretrained model; A few shots; Balancing",
            "roberta": R_BIASES + R_METHODS,
        },
    ),
    "zhou": (
        ("zhou_4", "zhou_2", "zhou_6", "zhou_7", "zhou_8"),
        5,
        {"bilstm": f"{Z_ADDED}; Repeated; {Z_HEX}", "bilstm2": Z_HEX, "bert": Z_ADDED},
    ),
    "zhou_embeddings": (("zhou_3",), 1, {"bilstm": "Embedding debiasing"}),
}


@pytest.mark.parametrize("case", CASES)
def test_each_rule_reaches_the_papers_conclusion_in_most_draws(simulate, case):
    tables, seeds, concluded = CASES[case]
    rows = pd.concat(PUBLISHED[PUBLISHED["table"] == table] for table in tables)
    rows = rows[rows["score"] != "removed"].drop_duplicates(["backbone", "method", "score"])
    numbers = {
        arm: (list(own["score"]), *(own[["published", "published_sd"]].to_numpy().T / 100))
        for arm, own in rows.groupby(["backbone", "method"], sort=False)
    }
    rng, found = np.random.default_rng(0), defaultdict(Counter)
    study = simulate("paper", scores=draw(numbers, seeds, rng))
    lineages = listed_lineages(study.settings, "a test") | {"bert-zero_shot-1": None}
    for _ in range(DRAWS):
        results = Results(*draw(numbers, seeds, rng), lineages)
        for claim in claims(replace(study, results=results)):
            if claim.text.startswith(tuple(concluded.get(claim.backbone, "none").split("; "))):
                found[claim.backbone, claim.text][claim.verdict] += 1 / DRAWS
    for key, shares in found.items():
        print(*key, {verdict: f"{part:.1%}" for verdict, part in shares.items()})
    assert len(found) == sum(len(set(starts.split("; "))) for starts in concluded.values())
    # The draws share no luck, and then three pairs of seeds often leave this one open.
    least = defaultdict(lambda: 0.5, {("roberta", "Removing the minorities changes little"): 0.2})
    assert not [key for key, shares in found.items() if shares[HOLDS] <= least[key]]
    assert not [key for key, shares in found.items() if shares[FAILS] + shares[NOT_RUN] > 0.05]
