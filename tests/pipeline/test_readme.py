"""The README's commands for the pipeline, as it shows them."""

import re

import manual
import pytest

pytestmark = pytest.mark.slow


def test_the_readmes_dvc_commands_work(repository):
    with repository.params() as values:
        values["runs"]["train"]["methods"].append("few_shot_64")
        values["generated"]["rows"]["mnli_mismatched"] = 800  # enough for a mean cell
    repository.run("dvc repro && git add . && git commit -m Prompts")
    repository.environment["COLUMNS"] = "80"
    [block] = manual.blocks("README.md", "Run experiments")
    outputs = {command: repository.run(command) for command in block.splitlines()}

    def output(start):
        return "".join(text for command, text in outputs.items() if command.startswith(start))

    assert all(flag in block for flag in ("--temp", "--queue"))
    assert "bert.few_shot_64." in output("dvc metrics diff")
    assert "bert.baseline." not in output("dvc metrics diff")
    assert re.findall(r"Running stage '(.*)'", output("dvc exp run --name")) == [
        *("check", "plan", "train@bert-few_shot_64-1", "predict@bert-few_shot_64-1"),
        *("evaluate", "report"),
    ]
    assert "bert few_shot_64 (1 seed) → bert few_shot_64" in output("nlibias compare")
    assert "Unchanged: bert baseline, bert forgettables." in output("nlibias compare")
    plots = (repository.root / "dvc_plots/index.html").read_text()
    for text in ("accuracy in each overlap bin", "Training loss", "bert-few_shot_64-1", '"HEAD"'):
        assert text in plots
    assert "bert.few_shot_64.mnli_mismatched_mean_cell" in output("dvc exp show")
    assert max(map(len, output("dvc exp show").splitlines())) <= 80
    names = re.findall(r"--name (\S+)", block)
    assert len(names) == 3
    assert all(name in output("dvc exp show") for name in names)
    for name in names:  # each experiment has results of its own
        assert "bert.few_shot_64." in repository.run(f"dvc metrics diff HEAD {name}")
