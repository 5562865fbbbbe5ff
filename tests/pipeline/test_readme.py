"""The README's commands for the pipeline, as it shows them."""

import re

import manual
import pytest

pytestmark = pytest.mark.slow


def test_the_readmes_dvc_commands_work(repository):
    [block] = manual.blocks("README.md", "Run experiments")
    outputs = {command: repository.run(command) for command in block.splitlines()}

    def output(start):
        return "".join(text for command, text in outputs.items() if command.startswith(start))

    assert all(flag in block for flag in ("--temp", "--queue"))
    assert "bert.forgettables." in output("dvc metrics diff")
    assert "bert.baseline." not in output("dvc metrics diff")
    assert "Running stage 'train@" not in output("dvc exp run")
    assert "accuracy in each overlap bin" in (repository.root / "dvc_plots/index.html").read_text()
    names = re.findall(r"--name (\S+)", block)
    assert len(names) == 3
    assert all(name in output("dvc exp show") for name in names)
    for name in names:  # each experiment has results of its own
        assert "bert.forgettables." in repository.run(f"dvc metrics diff HEAD {name}")
