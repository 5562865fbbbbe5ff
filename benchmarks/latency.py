"""The time of one short pair, as a server pays it: `check`, beside CrossEncoder and the runtimes.

All go from text to probabilities, with our threads and our precision, which NLIBIAS_PRECISION can
set. `check` has its defaults, so it alone reads a text of several sentences in parts. They take
turns, so that a busy spell slows all alike, and a turn has several pairs, since a server runs only
one of them. The last line is JSON, with each one's median in milliseconds.
"""

import json
import os
import statistics
import time
from collections import defaultdict
from functools import partial

import harness
import pandas as pd
import torch
from predict import MODELS, OURS, SAME, installed_runtimes, runtime_forms, softmax

from nlibias import load_model
from nlibias.models.hardware import choose_device, choose_precision

WARM_UP, TURN = 200, 20  # pairs; each contender compiles code for a length when it first meets it


def through_check(checker, premise, hypothesis):
    """Return None if it read the pair in parts, since the others' answers may then differ."""
    verdict = checker.check(premise, hypothesis)
    read = [(sentence.evidence, sentence.text) for sentence in verdict.sentences]
    return verdict.score if read == [(premise, hypothesis)] else None


def through_runtime(run, tokenizer, entailment, premise, hypothesis):
    [logits] = run([tokenizer([premise], [hypothesis], return_tensors="np")])
    return softmax(logits)[0, entailment]


def contenders(folder, runtimes):
    """Return functions from a premise and a hypothesis to P(entailment)."""
    from sentence_transformers import CrossEncoder

    network, tokenizer = harness.plain_network(folder)
    precision = choose_precision(choose_device(), network.config.hidden_size)
    entailment = network.config.label2id["entailment"]
    checker = load_model(folder)
    encoder = CrossEncoder(str(folder), device="cpu", model_kwargs={"dtype": precision})
    found = {
        OURS: partial(through_check, checker),
        "CrossEncoder": lambda *pair: encoder.predict([pair], apply_softmax=True)[0, entailment],
    }
    for name, forms in runtime_forms(runtimes, network, tokenizer, precision).items():
        for form, run in forms.items():
            found[f"{name}, {form}"] = partial(through_runtime, run, tokenizer, entailment)
    return found, precision


def race(runners, precision, pairs):
    taken, answers = defaultdict(list), defaultdict(list)
    for _, turn in pairs.groupby(pairs.index // TURN):
        for name, run in runners.items():
            for pair in zip(turn["premise"], turn["hypothesis"], strict=True):
                started = time.perf_counter()
                answers[name].append(run(*pair))
                taken[name].append(time.perf_counter() - started)
    found = pd.DataFrame(answers, dtype=float)
    if precision == torch.float32 and (found.max(axis=1) - found.min(axis=1)).max() > SAME:
        raise SystemExit("The contenders disagree.")
    return {name: round(1000 * statistics.median(t[WARM_UP:]), 1) for name, t in taken.items()}


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--model", action="append", help="a Hub name or a folder; may be repeated")
    parser.add_argument("--pairs", type=int, default=200)
    arguments = parser.parse_args()
    os.environ["NLIBIAS_DEVICE"] = "cpu"
    harness.as_a_server()
    runtimes, pairs = (
        installed_runtimes(),
        harness.sample(arguments.data, WARM_UP + arguments.pairs),
    )
    results = {}
    for model in arguments.model or MODELS[:2]:
        results[model] = race(*contenders(harness.folder_of(model), runtimes), pairs)
        print(model, *(f"  {name:<32}{ms:>7} ms" for name, ms in results[model].items()), sep="\n")
    print(json.dumps({"hardware": harness.hardware(), "milliseconds": results}))


if __name__ == "__main__":
    main()
