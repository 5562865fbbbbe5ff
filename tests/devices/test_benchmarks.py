"""That the benchmarks run, and that their contenders give one answer. No speed is asserted."""

import json
import os
import subprocess
import sys

import manual
import pytest
import tiny


def last_line(script, *arguments):
    environment = os.environ | {"PYTHONPATH": str(manual.ROOT / "pipeline"), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, manual.ROOT / "benchmarks" / script, *map(str, arguments)]
    output = subprocess.check_output(command, env=environment, text=True)
    print(output)
    return json.loads(output.splitlines()[-1])


@pytest.fixture(
    params=[
        pytest.param("cpu", marks=pytest.mark.slow),
        pytest.param("cuda", marks=pytest.mark.gpu),
    ]
)
def subjects(request, tmp_path):
    """On a GPU three base-size models, and on a CPU a tiny one."""
    if request.param == "cuda":
        request.getfixturevalue("cuda")
        return ["--random"]
    tiny.corpus().to_parquet(tmp_path / "pairs.parquet")
    folder = request.getfixturevalue("pretrained")("bert")
    return ["--model", folder, "--data", tmp_path / "pairs.parquet"]


def test_the_training_benchmark(subjects):
    pytest.importorskip("accelerate", reason="the Trainer needs accelerate")
    found = last_line("train.py", *subjects, "--only-dynamic", "--steps", 20)
    for model in found["models"].values():
        speeds = [model[name]["pairs_per_second"] for name in ("nlibias", "dynamic padding")]
        assert model["ratio"] == pytest.approx(speeds[0] / speeds[1], abs=0.01)


def test_the_prediction_benchmark(subjects):
    found = last_line("predict.py", *subjects, "--no-runtimes", "--seconds", 0.1, "--rounds", 2)
    for model in found["models"].values():
        assert model["nlibias"]["not_a_number"] == 0
        assert model["pipeline"]["largest_difference"] < 0.05
        assert model["documents"]["pipeline"]["largest_difference"] < 0.05
