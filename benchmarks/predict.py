"""Prediction speed, from text to labels, against ONNX Runtime, OpenVINO and the pipeline.

All have our threads and our precision, which NLIBIAS_PRECISION can set. The runtimes get batches
sorted by length. Each rival is first tried in its forms and batch sizes, and only its fastest goes
on. Then the contenders take turns on new pairs, so that a busy spell slows all alike. A document is
many premises joined, and cut at 512 tokens.

The last line is JSON. `ratio_to_runtimes` is our speed on short pairs over the faster runtime's,
for each model. `ratio` is the same against the pipeline, on the model where it is least.
"""

import copy
import json
import time
import warnings
from collections import defaultdict
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import harness
import numpy as np
import torch
import transformers

from nlibias.models.hardware import choose_device, precision_name
from nlibias.models.predict import encode_pairs, for_prediction, predict_logits
from nlibias.models.transformer import TransformerClassifier

MODELS = (
    "cross-encoder/nli-MiniLM2-L6-H768",
    "cross-encoder/nli-deberta-v3-xsmall",
    "answerdotai/ModernBERT-base",
)
OURS, PIPELINE, SHORT, DOCUMENTS = "nlibias", "pipeline", "pairs", "documents"
BATCH_SIZES = {SHORT: (1, 4, 8, 16, 32), DOCUMENTS: (1, 2, 4)}
GPU_BATCH_SIZES = {SHORT: (32, 128, 512), DOCUMENTS: (8, 32)}
LENGTH, PREMISES, ROWS = 512, 24, 20_000
SAME = 0.01  # a rival whose probabilities are further from ours in float32 computes something else


def workloads(data):
    pairs = harness.sample(data, ROWS)
    joined = pairs["premise"].groupby(pairs.index // PREMISES).agg(" ".join)
    return {SHORT: pairs, DOCUMENTS: pairs.iloc[::PREMISES].assign(premise=joined.to_numpy())}


def softmax(logits):
    return torch.from_numpy(logits).softmax(dim=1).numpy()


def through_pipeline(pipeline, size, rows):
    pairs = [{"text": row.premise, "text_pair": row.hypothesis} for row in rows.itertuples()]
    found = pipeline(pairs, batch_size=size, truncation=True, max_length=LENGTH, top_k=None)
    order = pipeline.model.config.id2label.values()
    scores = [{each["label"]: each["score"] for each in answer} for answer in found]
    return np.array([[answer[label] for label in order] for answer in scores])


def through_runtime(run, tokenizer, size, rows):
    texts = rows["premise"].tolist(), rows["hypothesis"].tolist()
    encoded = tokenizer(*texts, truncation=True, max_length=LENGTH)
    order = np.argsort([len(ids) for ids in encoded["input_ids"]])
    parts = np.split(order, range(size, len(order), size))
    chosen = ({name: [ids[i] for i in part] for name, ids in encoded.items()} for part in parts)
    logits = np.concatenate(run([tokenizer.pad(part, return_tensors="np") for part in chosen]))
    return softmax(logits[order.argsort()])


def runtime_forms(runtimes, network, tokenizer, precision):
    """For each runtime and each of its forms, a function from padded batches to their logits."""
    example = tokenizer(["A man sleeps. " * 40, "So."], ["He rests."] * 2, padding=True)
    example, forms = {name: torch.tensor(ids) for name, ids in example.items()}, {}
    for name, build in runtimes.items():
        with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            forms[name] = build(copy.deepcopy(network), example, precision, Path(scratch))
    return forms


def rivals_of(network, tokenizer, precision, runtimes):
    """For each rival and each of its forms, a function of a batch size and rows."""
    pipeline = transformers.pipeline(
        "text-classification",
        copy.deepcopy(network).to(precision),
        tokenizer=tokenizer,
        device=choose_device(),
    )
    rivals = {PIPELINE: {"as it comes": partial(through_pipeline, pipeline)}}
    for name, forms in runtime_forms(runtimes, network, tokenizer, precision).items():
        rivals[name] = {f: partial(through_runtime, run, tokenizer) for f, run in forms.items()}
    return rivals


def timed(run, rows):
    started = time.perf_counter()
    found = run(rows)
    return time.perf_counter() - started, found


def fastest(forms, sizes, rows):
    """The best form at a middling batch size, and then its best batch size."""

    @cache
    def seconds(form, size):
        return timed(partial(forms[form], size), rows)[0]

    for run in forms.values():
        run(1, rows.head(2))  # to warm up
    form = min(forms, key=lambda form: seconds(form, sizes[len(sizes) // 2]))
    size = min(sizes, key=partial(seconds, form))
    return f"{form}, batch {size}", partial(forms[form], size)


def race(ours, rivals, rows, sizes, arguments):
    count = 4
    while (seconds := timed(ours, rows.head(count))[0]) < arguments.seconds / 8 or count == 4:
        if (count := count * 2) > len(rows):
            break
    # A multiple of 4, so that documents fill their batches.
    count = min(max(4, round(count * arguments.seconds / seconds / 4) * 4), len(rows))
    best = {name: fastest(forms, sizes, rows.tail(count)) for name, forms in rivals.items()}
    ours(rows.tail(count))  # as warm as the rivals now are
    contenders = {OURS: ours} | {name: run for name, (_, run) in best.items()}
    taken, answers = defaultdict(float), defaultdict(list)
    for turn in range(arguments.rounds):
        part = rows.iloc[np.arange(turn * count, (turn + 1) * count) % len(rows)]
        for name, run in contenders.items():
            seconds, found = timed(run, part)
            taken[name] += seconds
            answers[name].append(found)
    found = {name: np.concatenate(parts) for name, parts in answers.items()}
    return {
        name: {
            "pairs_per_second": round(len(found[name]) / taken[name], 2),
            "form": best[name][0] if name in best else "",
            "same_labels": float(np.mean(found[name].argmax(1) == found[OURS].argmax(1))),
            "largest_difference": float(f"{np.nanmax(np.abs(found[name] - found[OURS])):.2g}"),
            "not_a_number": int(np.isnan(found[name]).any(axis=1).sum()),
        }
        for name in contenders
    }


def ratio(speeds, rivals):
    fastest_rival = max((speeds[name]["pairs_per_second"] for name in rivals), default=None)
    return fastest_rival and round(speeds[OURS]["pairs_per_second"] / fastest_rival, 2)


def compare(name, folder, work, runtimes, arguments):
    network, tokenizer = harness.plain_network(folder)
    model = for_prediction(TransformerClassifier(copy.deepcopy(network), tokenizer, LENGTH))
    rivals, result = rivals_of(network, tokenizer, model.frozen_in, runtimes), {}
    sizes = BATCH_SIZES if model.device.type == "cpu" else GPU_BATCH_SIZES

    def ours(rows):
        return softmax(predict_logits(model, encode_pairs(model, rows)))

    for kind, rows in work.items():
        speeds = race(ours, rivals, rows, sizes[kind], arguments)
        print(f"{name}, {precision_name(model.frozen_in)}, {kind}")
        for contender, found in speeds.items():
            speed, same = found["pairs_per_second"], found["same_labels"]
            print(f"  {contender:<14}{speed:>9} a second, {same:.1%} our labels  {found['form']}")
            if model.frozen_in == torch.float32 and found["largest_difference"] > SAME:
                raise SystemExit(f"{contender} does not give our answers: {found}")
        ratios = {"ratio": ratio(speeds, [PIPELINE]), "ratio_to_runtimes": ratio(speeds, runtimes)}
        result[kind] = ratios | speeds
    return {"precision": precision_name(model.frozen_in)} | result.pop(SHORT) | result


def installed_runtimes():
    try:
        from runtimes import RUNTIMES
    except ImportError as error:
        print(f"Without the runtimes ({error}): pip install -r benchmarks/requirements.txt")
        return {}
    return RUNTIMES


def main():
    parser = harness.model_parser(__doc__)
    parser.add_argument("--seconds", type=float, default=3, help="of one turn of ours")
    parser.add_argument("--rounds", type=int, default=4, help="turns of each contender")
    parser.add_argument("--no-documents", action="store_true", help="only short pairs")
    parser.add_argument("--no-runtimes", action="store_true", help="only the pipeline")
    arguments = parser.parse_args()
    wanted = choose_device().type == "cpu" and not arguments.no_runtimes
    runtimes = installed_runtimes() if wanted else {}
    with harness.subjects(arguments, MODELS) as (data, folders):
        work = workloads(data)
        if arguments.no_documents:
            del work[DOCUMENTS]
        results = {
            n: compare(n, folder, work, runtimes, arguments) for n, folder in folders.items()
        }
    summary = {
        "ratio": min(result["ratio"] for result in results.values()),
        "ratio_to_runtimes": {
            name: result["ratio_to_runtimes"] for name, result in results.items()
        },
        "data": "generated" if arguments.random else "real",
        "hardware": harness.hardware(),
        "models": results,
    }
    print(json.dumps(summary))


if __name__ == "__main__":
    main()
