"""Training speed against transformers.Trainer, on the same real pairs in the same batches.

Each contender has its own process, for its own peak memory, and they take turns step by step, so
that a busy machine slows all alike. The first half of the steps is not timed, since a process takes
that long to get all its memory. The last line is JSON; `ratio` is our speed over the Trainer's with
dynamic padding, on the model where it is least. Each model also has `memory_ratio`, our peak memory
over that Trainer's. The limit is the speed of a step that did only its linear layers' products, at
the best rate of a plain product, which takes its turn too.
"""

import json
import multiprocessing
import tempfile
import time

import harness
import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from nlibias.core.labels import THREE_WAY
from nlibias.core.plan import Plan, Schedule
from nlibias.models.hardware import choose_device, choose_precision, precision_name
from nlibias.models.loading import open_model
from nlibias.training.fit import prepare
from nlibias.training.gold import Gold

MODELS = (
    "google-bert/bert-base-uncased",
    "sentence-transformers/all-MiniLM-L6-v2",
    "cross-encoder/nli-deberta-v3-xsmall",
)
SIZE, LENGTH, RATE, SEED = 32, 128, 2e-5, 1
OURS, DYNAMIC, GROUPED = "nlibias", "dynamic padding", "length grouping"


class Turns:
    """A contender's side of the turn-taking: report a step's time, then wait for the next turn."""

    def __init__(self, pipe):
        self.pipe, self.started = pipe, time.perf_counter()

    def next(self):
        harness.wait_for_device()
        self.pipe.send((time.perf_counter() - self.started, harness.peak_megabytes()))
        self.pipe.recv()
        self.started = time.perf_counter()


def ours(folder, rows):
    schedule = Schedule(epochs=1, learning_rate=RATE, batch_size=SIZE)
    return prepare(open_model(folder, {"max_length": LENGTH}), rows, Plan(schedule=schedule), SEED)


def run_ours(folder, rows, turns):
    training = ours(folder, rows)
    batch = training.batches.batch

    def in_turn(chosen):
        turns.next()
        return batch(chosen)

    training.batches.batch = in_turn
    training.run(OURS)
    turns.next()


def run_trainer(recipe, folder, rows, warm_up, turns):
    import transformers
    from transformers.trainer_pt_utils import get_length_grouped_indices

    network, tokenizer = harness.plain_network(folder)
    precision = choose_precision(choose_device(), network.config.hidden_size)
    options = {"truncation": True, "max_length": LENGTH}
    examples = [
        {**tokenizer(row.premise, row.hypothesis, **options), "labels": int(label)}
        for row, label in zip(rows.itertuples(), Gold.of(rows, THREE_WAY).ids, strict=True)
    ]
    order = np.random.default_rng([SEED, 0]).permutation(len(rows))  # our first epoch's
    if recipe == GROUPED:
        timed = order[warm_up * SIZE :]
        lengths = [len(examples[index]["input_ids"]) for index in timed]
        timed[:] = timed[get_length_grouped_indices(lengths, SIZE, mega_batch_mult=50)]

    class InOrder(transformers.Trainer):
        def _get_train_sampler(self, *_):
            return order.tolist()

    class InTurn(transformers.TrainerCallback):
        def on_step_end(self, *_, **__):
            turns.next()

        on_train_begin = on_step_end

    with tempfile.TemporaryDirectory() as scratch:
        arguments = transformers.TrainingArguments(
            scratch,
            per_device_train_batch_size=SIZE,
            learning_rate=RATE,
            num_train_epochs=1,
            bf16=precision == torch.bfloat16,
            fp16=precision == torch.float16,
            use_cpu=choose_device().type == "cpu",
            save_strategy="no",
            disable_tqdm=True,
            report_to=[],
        )
        trainer = InOrder(
            network,
            arguments,
            train_dataset=examples,
            processing_class=tokenizer,
            callbacks=[InTurn],
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()


def contend(name, folder, rows, warm_up, pipe):
    if name == OURS:
        run_ours(folder, rows, Turns(pipe))
    else:
        run_trainer(name, folder, rows, warm_up, Turns(pipe))


def race(folder, rows, warm_up, recipes, between_steps):
    """Each contender's pairs per second and peak memory."""
    context, pipes, processes = multiprocessing.get_context("forkserver"), {}, []
    context.set_forkserver_preload(["nlibias", "torch"])
    for name in (OURS, *recipes):
        pipes[name], theirs = context.Pipe()
        arguments = name, folder, rows, warm_up, theirs
        processes.append(context.Process(target=contend, args=arguments))
        processes[-1].start()
        theirs.close()
    steps = {name: [pipe.recv()] for name, pipe in pipes.items()}  # all are ready
    for _ in range(len(rows) // SIZE):
        for name, pipe in pipes.items():
            pipe.send(None)
            steps[name].append(pipe.recv())
        between_steps()
    for pipe, process in zip(pipes.values(), processes, strict=True):
        pipe.send(None)
        process.join()
    pairs = len(rows) - warm_up * SIZE
    return {
        name: {
            "pairs_per_second": round(pairs / sum(s for s, _ in timed[1 + warm_up :]), 2),
            "peak_megabytes": timed[-1][1],
        }
        for name, timed in steps.items()
    }


def products_of(folder, rows, warm_up):
    """The operations in the linear layers' products for a pair, their width and their precision."""
    training = ours(folder, rows)
    model, batches = training.model.train(), training.batches
    lengths, (_, first) = batches.encoded.lengths, next(batches.rows_from(0))
    with FlopCounterMode(display=False) as counter:
        model(batches.batch(first).inputs).logits.sum().backward()
    counts = counter.get_flop_counts()["Global"]
    per_token = (counts[torch.ops.aten.mm] + counts[torch.ops.aten.addmm]) / lengths[first].sum()
    flops = per_token * lengths[np.concatenate([r for _, r in batches.rows_from(warm_up)])].mean()

    return flops, model.width, training.precision


def product_rate(width, precision):
    """The operations a second of a large product, again and again on the same matrices."""
    on = {"device": choose_device(), "dtype": precision}
    left, right = torch.randn(2048, width, **on), torch.randn(width, 4 * width, **on)
    out, taken = left @ right, []
    for _ in range(5):
        started = time.perf_counter()
        torch.mm(left, right, out=out)
        harness.wait_for_device()
        taken.append(time.perf_counter() - started)
    return 2 * left.numel() * 4 * width / min(taken)


def compare(model, folder, rows, warm_up, recipes):
    (flops, *shape), rates = products_of(folder, rows, warm_up), []
    speeds = race(folder, rows, warm_up, recipes, lambda: rates.append(product_rate(*shape)))
    limit, precision = np.mean(rates[warm_up:]) / flops, precision_name(shape[1])
    print(f"{model}, {precision}: the matrix-multiply limit is {limit:.1f} pairs/s")
    for name, found in speeds.items():
        print("  {:<16}{:>9.1f} pairs/s{:>8,} MB".format(name, *found.values()), flush=True)
    over = {key: round(value / speeds[DYNAMIC][key], 2) for key, value in speeds[OURS].items()}
    return speeds | {
        "precision": precision,
        "ratio": over["pairs_per_second"],
        "memory_ratio": over["peak_megabytes"],
        "share_of_matrix_limit": round(speeds[OURS]["pairs_per_second"] / limit, 2),
    }


def main():
    parser = harness.model_parser(__doc__)
    parser.add_argument("--steps", type=int, default=12, help="timed steps; as many again warm up")
    parser.add_argument("--only-dynamic", action="store_true", help="one rival, for a large model")
    arguments, results = parser.parse_args(), {}
    recipes = (DYNAMIC,) if arguments.only_dynamic else (DYNAMIC, GROUPED)
    with harness.subjects(arguments, MODELS) as (data, folders):
        for model, folder in folders.items():
            rows = harness.sample(data, 2 * SIZE * arguments.steps)
            results[model] = compare(model, folder, rows, arguments.steps, recipes)
    summary = {
        "ratio": min(result["ratio"] for result in results.values()),
        "data": "generated" if arguments.random else "real",
        "hardware": harness.hardware(),
        "models": results,
    }
    print(json.dumps(summary))


if __name__ == "__main__":
    main()
