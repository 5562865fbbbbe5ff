"""Training alone, and beside one busy process, on two cores and with the default threads.

The last line is JSON; `ratio` is the time beside that process over the time alone, on the model
where it is most.
"""

import json
import os
import subprocess
import sys

import harness

if hasattr(os, "sched_setaffinity"):  # before torch counts the cores
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

import train

# A small model waits between operations most often.
MODELS = ("google/bert_uncased_L-2_H-128_A-2", "sentence-transformers/all-MiniLM-L6-v2")


def seconds_of(folder, rows):
    training = train.ours(folder, rows)
    training.run("Training")
    return training.seconds


def compare(folder, rows, rounds):
    seconds_of(folder, rows.head(train.SIZE))  # to warm up
    alone = beside = 0.0
    for _ in range(rounds):
        alone += seconds_of(folder, rows)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                beside += seconds_of(folder, rows)
            finally:
                busy.kill()
    return {"alone": round(alone, 1), "beside": round(beside, 1), "ratio": round(beside / alone, 2)}


def main():
    parser = harness.model_parser(__doc__)
    parser.add_argument("--steps", type=int, default=20, help="of each round")
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    with harness.subjects(arguments, MODELS) as (data, folders):
        rows = harness.sample(data, train.SIZE * arguments.steps)
        results = {name: compare(f, rows, arguments.rounds) for name, f in folders.items()}
    ratio = max(result["ratio"] for result in results.values())
    print(json.dumps({"ratio": ratio, "hardware": harness.hardware(), "models": results}))


if __name__ == "__main__":
    main()
