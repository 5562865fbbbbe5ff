"""Prediction speed against the transformers pipeline, from text to labels, on real pairs.

Contenders take turns on new pairs, for three rounds or more until the time is up, so that a busy
spell slows all alike. The last line is JSON; `ratio` is our speed over the pipeline's at its best
batch size and our precision, on the model where it is least. Where we choose half precision,
`defaults` also compares both sides' defaults on a trained model.
"""

import copy
import json
import time
from collections import defaultdict

import harness
import numpy as np
import torch
import transformers

from nlibias.models.hardware import choose_device, choose_precision
from nlibias.models.predict import encode_pairs, for_prediction, predict_logits
from nlibias.models.transformer import TransformerClassifier

TRAINED = "cross-encoder/nli-MiniLM2-L6-H768"
BATCH_SIZES, LENGTH = (1, 4, 8, 32), 128
FEWEST_ROUNDS, MOST_ROUNDS, SECONDS = 3, 30, 120


def compare(name, data, per_round, batch_sizes, equal_precision):
    rows = harness.sample(data, per_round * MOST_ROUNDS)
    folder, device = harness.folder_of(name), choose_device()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, num_labels=3, dtype=torch.float32
    )
    precision = choose_precision(device, network.config.hidden_size)
    theirs = copy.deepcopy(network).to(precision if equal_precision else torch.float32)
    pipeline = transformers.pipeline(
        "text-classification", theirs, tokenizer=tokenizer, device=device
    )
    model = for_prediction(TransformerClassifier(network, tokenizer, LENGTH))

    def ours(part):
        indices = predict_logits(model, encode_pairs(model, part)).argmax(axis=1)
        return [network.config.id2label[index] for index in indices]

    def with_batch_size(size):
        def run(part):
            pairs = [
                {"text": row.premise, "text_pair": row.hypothesis} for row in part.itertuples()
            ]
            found = pipeline(pairs, batch_size=size, truncation=True, max_length=LENGTH)
            return [answer["label"] for answer in found]

        return run

    contenders = {"nlibias": ours} | {
        f"pipeline, batch {n}": with_batch_size(n) for n in batch_sizes
    }
    seconds, labels = defaultdict(float), defaultdict(list)
    for run in contenders.values():
        run(rows.head(4))  # warm up
    for turn in range(MOST_ROUNDS):
        if turn >= FEWEST_ROUNDS and sum(seconds.values()) > SECONDS:
            break
        for contender, run in contenders.items():
            started = time.perf_counter()
            labels[contender] += run(rows.iloc[turn::MOST_ROUNDS])
            seconds[contender] += time.perf_counter() - started

    scored = len(labels["nlibias"])
    speeds = {contender: round(scored / taken, 1) for contender, taken in seconds.items()}
    best = max(list(speeds)[1:], key=speeds.get)
    precision = str(precision).removeprefix("torch.")
    print(
        f"{name}, {precision}", *(f"  {c:<20}{s:>8} pairs/s" for c, s in speeds.items()), sep="\n"
    )
    return {
        "ratio": round(speeds["nlibias"] / speeds[best], 2),
        "same_labels": float(np.mean(np.array(labels["nlibias"]) == np.array(labels[best]))),
        "pairs": scored,
        "precision": precision,
        "pairs_per_second": speeds,
    }


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--rows", type=int, default=64, help="pairs a round for BERT-base")
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    results = {
        model: compare(model, arguments.data, arguments.rows * scale, BATCH_SIZES, True)
        for model, scale in harness.MODELS.items()
    }
    defaults = None
    if choose_precision(choose_device(), 768) != torch.float32:
        defaults = compare(TRAINED, arguments.data, arguments.rows * 10, (1,), False)
    ratio = min(result["ratio"] for result in results.values())
    summary = {
        "ratio": ratio,
        "hardware": harness.hardware(),
        "models": results,
        "defaults": defaults,
    }
    print(json.dumps(summary))


if __name__ == "__main__":
    main()
