"""The manual's repairs, as it shows them."""

import json
import shutil
from pathlib import Path

import manual
import pytest

import nlibias


@pytest.fixture(autouse=True)
def _files(cli, checkpoints, cued):
    shutil.copytree(checkpoints / "faulty", "my-model")
    cued().to_csv("train.csv", index=False)
    cued(seed=5, rows=100).to_csv("test.csv", index=False)
    cued({"[": "contradiction"}, rows=200).drop(columns="label").to_csv("logs.csv", index=False)


@pytest.mark.parametrize(
    "line",
    {
        line: None
        for place in (("README.md", "Ship a fact checker"), ("docs/repair.md", "Repair"))
        for line in "".join(manual.blocks(*place)).splitlines()
        if " repair " in line
    },
)
def test_the_commands_work(cli, line):
    code, said = cli(line.removeprefix("nlibias "))
    assert code == 0, said
    record = json.loads(Path("repaired/repair.json").read_text())
    assert (len(record["keep"]), len(record["test"])) == ("--keep" in line, "--test" in line)


def test_the_python_example_works():
    (_, block), names = manual.blocks("docs/repair.md", "Python", "python"), {}
    exec(block, names)
    assert isinstance(names["result"], nlibias.Repair)
    assert isinstance(names["model"], nlibias.Model)
