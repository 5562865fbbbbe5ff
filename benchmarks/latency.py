"""The time of one short pair, as a server pays it: `check`, beside CrossEncoder and ONNX Runtime.

All go from text to probabilities, in float32 and with our threads. They take turns on each pair, so
that a busy spell slows all alike. The last line is JSON, with each one's median in milliseconds.
"""

import copy
import json
import os
import statistics
import time
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import harness
import torch
from predict import MODELS, OURS, SAME, installed_runtimes, softmax

from nlibias import load_model

WARM_UP = 5


def through_runtime(run, tokenizer, entailment, premise, hypothesis):
    [logits] = run([tokenizer([premise], [hypothesis], return_tensors="np")])
    return softmax(logits)[0, entailment]


def contenders(folder, runtimes):
    """Return functions from a premise and a hypothesis to P(entailment)."""
    from sentence_transformers import CrossEncoder

    checker = load_model(folder, claims="whole", evidence="whole")  # as the others read a pair
    encoder = CrossEncoder(str(folder), device="cpu")
    network, tokenizer = harness.plain_network(folder)
    entailment = network.config.label2id["entailment"]
    found = {
        OURS: lambda *pair: checker.check(*pair).score,
        "CrossEncoder": lambda *pair: encoder.predict([pair], apply_softmax=True)[0, entailment],
    }
    example = tokenizer(["A man sleeps. " * 40, "So."], ["He rests."] * 2, padding=True)
    example = {name: torch.tensor(ids) for name, ids in example.items()}
    for name in filter(runtimes.__contains__, ["ONNX Runtime"]):
        with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            forms = runtimes[name](copy.deepcopy(network), example, Path(scratch))
        for form, run in forms.items():
            found[f"{name}, {form}"] = partial(through_runtime, run, tokenizer, entailment)
    return found


def race(runners, pairs):
    taken = defaultdict(list)
    for pair in pairs[["premise", "hypothesis"]].itertuples(index=False, name=None):
        answers = {}
        for name, run in runners.items():
            started = time.perf_counter()
            answers[name] = run(*pair)
            taken[name].append(time.perf_counter() - started)
        if max(answers.values()) - min(answers.values()) > SAME:
            raise SystemExit(f"The contenders disagree: {answers}")
    return {name: round(1000 * statistics.median(t[WARM_UP:]), 1) for name, t in taken.items()}


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--model", action="append", help="a Hub name or a folder; may be repeated")
    parser.add_argument("--pairs", type=int, default=200)
    arguments = parser.parse_args()
    os.environ |= {"NLIBIAS_PRECISION": "float32", "NLIBIAS_DEVICE": "cpu"}
    runtimes, pairs = (
        installed_runtimes(),
        harness.sample(arguments.data, WARM_UP + arguments.pairs),
    )
    results = {}
    for model in arguments.model or MODELS[:2]:
        results[model] = race(contenders(harness.folder_of(model), runtimes), pairs)
        print(model, *(f"  {name:<32}{ms:>7} ms" for name, ms in results[model].items()), sep="\n")
    print(json.dumps({"hardware": harness.hardware(), "milliseconds": results}))


if __name__ == "__main__":
    main()
