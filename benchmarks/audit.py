"""Time and peak memory of `nlibias audit` on stored predictions: a million rows against 100,000.

    python benchmarks/audit.py [--rows 1000000] [--format parquet|csv]

Every premise is distinct, and the predictions come shuffled, so they are joined by id. The last
line is JSON; `ratio` is the larger run's time over the smaller one's.
"""

import argparse
import json
import tempfile
from pathlib import Path

import harness
import numpy as np
import pandas as pd

LABELS = ["entailment", "neutral", "contradiction"]


def write_inputs(rows: int, data: Path, predictions: Path) -> None:
    """Pairs of MNLI's lengths: 22 words and 11, at every overlap."""
    rng = np.random.default_rng(0)
    vocabulary = np.array([f"w{number}" for number in range(30_000)], dtype=object)
    premises = rng.integers(len(vocabulary), size=(rows, 22))
    copied = rng.random((rows, 11)) < rng.random((rows, 1))
    hypotheses = np.where(copied, premises[:, :11], rng.integers(len(vocabulary), size=(rows, 11)))
    gold = rng.integers(3, size=rows)
    logits = rng.normal(size=(rows, 3)) + 2 * np.eye(3)[gold]
    logits[:, 0] += 2 * copied.mean(axis=1) - 1
    ids = [f"pair-{number}" for number in range(rows)]
    pairs = pd.DataFrame({"id": ids, "label": np.array(LABELS)[gold]})
    for column, words in (("premise", premises), ("hypothesis", hypotheses)):
        pairs[column] = [" ".join(row) + "." for row in vocabulary[words]]
    answers = pd.DataFrame(logits, columns=[f"logit_{label}" for label in LABELS]).assign(id=ids)
    for table, path in ((pairs, data), (answers.sample(frac=1, random_state=0), predictions)):
        (table.to_csv if path.suffix == ".csv" else table.to_parquet)(path, index=False)


def measure(rows: int, folder: Path, suffix: str) -> dict[str, float]:
    data, predictions = f"pairs.{suffix}", f"logits.{suffix}"
    harness.apart(write_inputs, rows, folder / data, folder / predictions)
    cost = harness.timed_python(
        folder, f"-m nlibias audit --data {data} --predictions {predictions}"
    )
    if json.loads((folder / "audit/audit.json").read_text())["datasets"]["pairs"]["rows"] != rows:
        raise SystemExit("The audit did not score every row.")
    return {"rows": rows, **cost}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    options = parser.parse_args()
    runs = []
    for rows in (options.rows // 10, options.rows):
        with tempfile.TemporaryDirectory() as folder:
            runs.append(measure(rows, Path(folder), options.format))
    small, large = runs
    ratio = round(large["seconds"] / small["seconds"], 2)
    print(json.dumps({"format": options.format, "small": small, "large": large, "ratio": ratio}))


if __name__ == "__main__":
    main()
