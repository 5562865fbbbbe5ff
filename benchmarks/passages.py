"""How well and how fast `check` reads an answer against passages, most of which are unrelated.

python benchmarks/passages.py fm2_test.parquet MODEL … --sizes 1x1 1x5 8x30 80x300

A size of 8x30 is answers of eight claims, each against 30 passages in a random order: those of its
claims, and others about other values of `page`. The rates and the AUC count claims, and the time is
the mean for one answer. The last line is JSON.
"""

import argparse
import json
import time
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from nlibias import load_model, read_pairs


def requests(pairs, claims, passages, most):
    """Yield each answer's rows, and its passages."""
    rng = np.random.default_rng(0)
    shuffled = pairs.sample(frac=1, random_state=rng).head(most)
    for start in range(0, len(shuffled) - claims + 1, claims):
        rows = shuffled.iloc[start : start + claims]
        unrelated = pairs["premise"][~pairs["page"].isin(rows["page"])].drop_duplicates()
        others = unrelated.sample(passages - claims, random_state=rng)
        yield rows, rng.permutation([*rows["premise"], *others]).tolist()


def checked(model, rows, passages):
    """Return the seconds, and each claim's worst sentence, since `check` may split it."""
    started = time.perf_counter()
    verdict = model.check(passages, "\n\n".join(rows["hypothesis"]))
    seconds = time.perf_counter() - started
    ends = (rows["hypothesis"].str.len() + 2).cumsum()
    found = pd.DataFrame(verdict.sentences)
    owners = rows.index[ends.searchsorted([start for start, _ in found["span"]], side="right")]
    return seconds, found[["supported", "score"]].groupby(owners).min()


def measure(model, pairs, size, most):
    asked = list(requests(pairs, *map(int, size.split("x")), most))
    checked(model, *asked[-1])  # to warm up
    seconds, parts = zip(*(checked(model, *request) for request in asked), strict=True)
    found = pd.concat(parts)
    true = pairs["label"][found.index] == "entailment"
    accepted, support = found["supported"], found["score"]
    return {
        "true_accepted": round(100 * accepted[true].mean(), 1),
        "false_passed": round(100 * accepted[~true].mean(), 1),
        "auc": round(roc_auc_score(true, support), 3),
        "true_at_a_tenth": round(100 * harness.true_at_a_tenth(true, support), 1),
        "seconds": round(np.mean(seconds), 3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--sizes", nargs="+", default=["1x1", "1x5", "8x30"])
    parser.add_argument("--claims", type=int, default=10_000, help="the most to check at each size")
    arguments = parser.parse_args()
    harness.as_a_server()
    pairs, results = read_pairs(arguments.data), {}
    print("| Model | Size | True accepted | False passed | AUC | True at 10% | Seconds |")
    for model in map(load_model, arguments.models):
        for size in arguments.sizes:
            found = measure(model, pairs, size, arguments.claims)
            results.setdefault(model.name, {})[size] = found
            print("|", " | ".join(map(str, [model.name, size, *found.values()])), "|", flush=True)
    print(json.dumps({"hardware": harness.hardware(), "models": results}))


if __name__ == "__main__":
    main()
