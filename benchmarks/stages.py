"""Time and peak memory of the data stages at the papers' sizes, and what DVC adds.

Rows of one file are repeated up to each data set's real size, each copy with a premise of its
own. Random values stand in for what the helper models give to `subsets`. The last line is
JSON; `ratio` is the time of `pairs` on all of SNLI over that on a tenth.
"""

import json
import tempfile
from pathlib import Path

import harness
import numpy as np
import pandas as pd

from nlibias.runtime import paths
from nlibias.study.profiles.params_text import profile_text

SIZES = {"mnli_train": 392_702, "mnli_matched": 9_815, "mnli_mismatched": 9_832, "snli": 569_033}
STAGES = [*(f"pairs {name}" for name in SIZES), "splits", "bal", "stress"]


def write_pairs(data, path, size):
    rows = harness.sample(data, size)[["premise", "hypothesis", "label"]]
    marks = rows.index.map(lambda number: f" {path.stem[-4:]}{number // 3}")
    rows.assign(premise=rows["premise"] + marks).to_parquet(path)


def write_helpers(root):
    size, rng = len(pd.read_parquet(root / paths.TRAINING_ROWS)), np.random.default_rng(0)
    weak = np.log(rng.dirichlet([1, 1, 1], size)).astype(np.float32)
    pd.DataFrame({"weak": list(weak)}).to_parquet(root / paths.WEAK)
    pd.DataFrame({"forgettable": rng.random(size) < 0.2}).to_parquet(root / paths.FORGETTABLES)


def main():
    data = harness.parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / "study"
        harness.timed_python(scratch, f"-m nlibias init {root.name}")
        files = {name: Path(scratch) / f"{name}.parquet" for name in SIZES}
        (root / "params.yaml").write_text(profile_text("paper", files))
        harness.apart(write_pairs, data, files["snli"], SIZES["snli"] // 10)
        tenth = harness.timed_python(root, "pipeline pairs snli")
        for name, size in SIZES.items():
            harness.apart(write_pairs, data, files[name], size)
        costs = {"plan": harness.timed_python(root, "pipeline plan")}
        costs |= {stage: harness.timed_python(root, f"pipeline {stage}") for stage in STAGES}
        harness.apart(write_helpers, root)
        costs["subsets"] = harness.timed_python(root, "pipeline subsets")
        costs["dvc stage list"] = harness.timed_python(root, "-m dvc stage list")
    ratio = round(costs["pairs snli"]["seconds"] / tenth["seconds"], 2)
    print(json.dumps({"ratio": ratio, "stages": costs}))


if __name__ == "__main__":
    main()
