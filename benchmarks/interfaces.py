"""The time of each thing that users call, at its defaults, on a small input and on a large one.

    python benchmarks/interfaces.py CLAIMS [--only commands repair pipeline predict check]

CLAIMS is a folder with fm2_dev.parquet and fm2_test.parquet. A command's time includes starting
Python and loading the model; a call's does not. The last line is JSON, in seconds.
"""

import json
import shutil
import tempfile
import time
from pathlib import Path

import harness
import passages

from nlibias import load_model, read_pairs
from nlibias.study.profiles.params_text import profile_text

MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
FEW = 200  # claims
SETTING = "few_shot_16: {like: zero_shot, rows: {kind: shots, per_label: 16}, steps: 100"


def predict(_folder, arguments):
    model, pairs = load_model(arguments.model), harness.sample(arguments.data, 5200)
    model.predict(pairs.tail(100))  # to warm up
    for rows in (pairs[:100], pairs[100:-100]):
        started = time.perf_counter()
        model.predict(rows)
        yield f"predict, {len(rows):,} pairs", round(time.perf_counter() - started, 2)


def check(folder, arguments):
    model, pairs = load_model(arguments.model), read_pairs(folder / "test.parquet")
    for size in ("1x1", "8x30", "8x300", "80x300"):
        yield f"check, {size}", passages.measure(model, pairs, size, 640)["seconds"]


def timed(folder, *commands):
    for command in commands:
        yield command, harness.timed_python(folder, f"-m {command}")["seconds"]


def commands(folder, arguments):
    shutil.copytree(harness.ROOT / "docs/examples/reduced", folder / "reduced")
    yield from timed(
        folder,
        f"nlibias audit {arguments.model} --out twins",
        *(f"nlibias audit {arguments.model} --data {n}.parquet --out {n}" for n in ("few", "test")),
        *(
            f"nlibias calibrate {arguments.model} --data {n}.parquet --max-false-pass 0.1 "
            f"--out {n}.json"
            for n in ("few", "dev")
        ),
        "nlibias report reduced",
    )


def repair(folder, arguments):
    repairing = f"nlibias repair {arguments.model} --max-false-pass 0.1 --out repaired"
    yield from timed(folder, f"{repairing} --data dev.parquet --test test.parquet")


def pipeline(folder, _arguments):
    """The `quick` profile. The setting that changes is the number of steps of two small runs."""
    study, repro = folder / "study", "-m dvc repro"
    harness.timed_python(folder, f"-m nlibias init {study.name}")
    yield "dvc repro, from nothing", harness.timed_python(study, repro)["seconds"]
    yield "dvc repro, nothing to do", harness.timed_python(study, repro)["seconds"]
    params = profile_text("quick")
    if SETTING not in params:
        raise SystemExit("The profile no longer has the setting that this changes.")
    (study / "params.yaml").write_text(params.replace(SETTING, SETTING.replace("100", "101")))
    yield "dvc repro, a changed setting", harness.timed_python(study, repro)["seconds"]


# The commands come first, because a child's peak memory starts from its parent's.
PARTS = {part.__name__: part for part in (commands, repair, pipeline, predict, check)}


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("claims", type=Path)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--keep", type=Path, help="a new folder for what the commands write")
    arguments, results = parser.parse_args(), {}
    harness.as_a_server()  # a command makes its own settings
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for split in ("dev", "test"):
            shutil.copy(arguments.claims / f"fm2_{split}.parquet", folder / f"{split}.parquet")
        few = read_pairs(folder / "dev.parquet").sample(FEW, random_state=0)
        few[["premise", "hypothesis", "label"]].to_parquet(folder / "few.parquet")
        for part in arguments.only:
            results |= PARTS[part](folder, arguments)
    print(*(f"{seconds:>9} s  {name}" for name, seconds in results.items()), sep="\n")
    print(json.dumps({"hardware": harness.hardware(), "seconds": results}))


if __name__ == "__main__":
    main()
