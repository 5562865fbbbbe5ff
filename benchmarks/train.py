"""Training speed against transformers.Trainer, on the same real pairs in the same batches.

Each contender has its own process, for its own peak memory, and they take turns step by step, so
that a busy machine slows all alike. The first step warms up and is not timed. The last line is
JSON; `ratio` is our speed over the Trainer's with dynamic padding, on the model where it is least.
"""

import json
import multiprocessing
import tempfile
import time

import harness
import numpy as np
import torch

from nlibias.core.labels import THREE_WAY
from nlibias.core.plan import Plan, Schedule
from nlibias.models.hardware import choose_device, choose_precision
from nlibias.models.loading import open_model
from nlibias.training.fit import prepare
from nlibias.training.gold import Gold

SIZE, LENGTH, RATE, SEED = 32, 128, 2e-5, 1
OURS, DYNAMIC, FIXED, GROUPED = "nlibias", "dynamic padding", "fixed padding", "length grouping"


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


def run_trainer(recipe, folder, rows, turns):
    import transformers
    from transformers.trainer_pt_utils import get_length_grouped_indices

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(folder, num_labels=3)
    precision = choose_precision(choose_device(), network.config.hidden_size)
    options = {
        "truncation": True,
        "max_length": LENGTH,
        "padding": recipe == FIXED and "max_length",
    }
    examples = [
        {**tokenizer(row.premise, row.hypothesis, **options), "labels": int(label)}
        for row, label in zip(rows.itertuples(), Gold.of(rows, THREE_WAY).ids, strict=True)
    ]
    order = np.random.default_rng([SEED, 0]).permutation(len(rows))  # our first epoch's
    if recipe == GROUPED:
        lengths = [len(examples[index]["input_ids"]) for index in order[SIZE:]]
        order[SIZE:] = order[SIZE:][get_length_grouped_indices(lengths, SIZE, mega_batch_mult=50)]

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


def contend(name, folder, rows, pipe):
    if name == OURS:
        run_ours(folder, rows, Turns(pipe))
    else:
        run_trainer(name, folder, rows, Turns(pipe))


def race(folder, rows):
    """Each contender's pairs per second and peak memory."""
    context, pipes, processes = multiprocessing.get_context("forkserver"), {}, []
    context.set_forkserver_preload(["torch", "transformers"])
    for name in (OURS, DYNAMIC, FIXED, GROUPED):
        pipes[name], theirs = context.Pipe()
        processes.append(context.Process(target=contend, args=(name, folder, rows, theirs)))
        processes[-1].start()
        theirs.close()
    steps = {name: [pipe.recv()] for name, pipe in pipes.items()}  # all are ready
    for _ in range(len(rows) // SIZE):
        for name, pipe in pipes.items():
            pipe.send(None)
            steps[name].append(pipe.recv())
    for pipe, process in zip(pipes.values(), processes, strict=True):
        pipe.send(None)
        process.join()
    return {
        name: {
            "pairs_per_second": round((len(rows) - SIZE) / sum(s for s, _ in timed[2:]), 2),
            "peak_megabytes": timed[-1][1],
        }
        for name, timed in steps.items()
    }


def matrix_limit(folder, rows):
    """Pairs per second if a step were only its linear layers' products, at the machine's best."""
    training = ours(folder, rows)
    config, encoded = training.model.network.config, training.batches.encoded
    width, inner = config.hidden_size, config.intermediate_size
    tokens = encoded.lengths[np.concatenate([r for _, r in training.batches.rows_from(1)])].mean()
    layer, keys_and_values = 4 * width**2 + 2 * width * inner, 2 * width**2
    # The last layer needs keys and values for every token, and the rest for one.
    products = tokens * ((config.num_hidden_layers - 1) * layer + keys_and_values)
    flops = 6 * (products + layer - keys_and_values)

    on = {"device": training.device, "dtype": training.precision}
    left, right = torch.randn(2048, width, **on), torch.randn(width, inner, **on)
    out, best = left @ right, float("inf")
    for _ in range(20):
        started = time.perf_counter()
        torch.mm(left, right, out=out)
        harness.wait_for_device()
        best = min(best, time.perf_counter() - started)
    return 2 * left.numel() * inner / best / flops, str(training.precision).removeprefix("torch.")


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--steps", type=int, default=5, help="timed steps of BERT-base")
    arguments = parser.parse_args()
    results = {}
    for model, scale in harness.MODELS.items():
        folder = harness.folder_of(model)
        rows = harness.sample(arguments.data, SIZE * (1 + arguments.steps * scale))
        speeds = race(folder, rows)
        limit, precision = matrix_limit(folder, rows)
        speed = speeds[OURS]["pairs_per_second"]
        results[model] = speeds | {
            "precision": precision,
            "ratio": round(speed / speeds[DYNAMIC]["pairs_per_second"], 2),
            "share_of_matrix_limit": round(speed / limit, 2),
        }
        print(f"{model}, {precision}: the matrix-multiply limit is {limit:.1f} pairs/s")
        for name, found in speeds.items():
            print("  {:<16}{:>9.1f} pairs/s{:>8,} MB".format(name, *found.values()), flush=True)
    ratio = min(result["ratio"] for result in results.values())
    print(json.dumps({"ratio": ratio, "hardware": harness.hardware(), "models": results}))


if __name__ == "__main__":
    main()
