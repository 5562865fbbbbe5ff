"""Time and peak memory of the data stages at the papers' sizes, and what DVC adds.

Rows of one file are repeated up to each data set's real size, each copy with a premise of its
own. The last line is JSON; `ratio` is the time of `pairs` on all of SNLI over that on a tenth.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness

from nlibias.profiles.render import render

SIZES = {"mnli_train": 392_702, "mnli_matched": 9_815, "mnli_mismatched": 9_832, "snli": 569_033}
STAGES = [*(f"pairs {name}" for name in SIZES), "bal", "stress", "pools"]


def timed(folder, *command):
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *command], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    seconds = round(time.perf_counter() - started, 1)
    print(
        f"{' '.join(command):<36}{seconds:>7} s{harness.megabytes(usage.ru_maxrss):>7,} MB",
        flush=True,
    )
    return seconds


def write_pairs(data, path, size):
    rows = harness.sample(data, size)[["premise", "hypothesis", "label"]]
    marks = rows.index.map(lambda number: f" {path.stem[-4:]}{number // 3}")
    rows.assign(premise=rows["premise"] + marks).to_parquet(path)


def main():
    data = harness.parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / "study"
        timed(scratch, "-m", "nlibias", "init", root.name)
        files = {name: Path(scratch) / f"{name}.parquet" for name in SIZES}
        (root / "params.yaml").write_text(render("paper", files))
        write_pairs(data, files["snli"], SIZES["snli"] // 10)
        tenth = timed(root, "pipeline", "pairs", "snli")
        for name, size in SIZES.items():
            write_pairs(data, files[name], size)
        seconds = {stage: timed(root, "pipeline", *stage.split()) for stage in STAGES}
        seconds["dvc stage list"] = timed(root, "-m", "dvc", "stage", "list")
    print(json.dumps({"ratio": round(seconds["pairs snli"] / tenth, 2), "seconds": seconds}))


if __name__ == "__main__":
    main()
