"""The README's commands for the pipeline, as it shows them."""

import re
import sys
from pathlib import Path

import manual
import pytest

pytestmark = pytest.mark.slow


def methods_in(diff):
    return set(re.findall(r"reports/metrics/(\w+/\w+)\.json", diff))


def test_the_readmes_experiment_in_a_clone_whose_committed_scores_differ(repository, tmp_path):
    with repository.params() as values:
        values["runs"]["train"]["methods"].append("few_shot_64")
        values["generated"]["rows"]["mnli_mismatched"] = 800  # enough for a mean cell
    repository.run("dvc repro && git add . && git commit -m Prompts && git clone . ../clone")
    clone = type(repository)(tmp_path / "clone")
    # Another precision rounds differently, as another CPU does, and DVC does not know of it.
    clone.environment |= {"NLIBIAS_PRECISION": "bfloat16", "COLUMNS": "80"}
    clone.run(f"make --old-file=install repro BIN={Path(sys.executable).parent}")
    assert "bert/baseline" in methods_in(clone.run("dvc metrics diff"))

    [first] = manual.blocks("README.md", "Try your own method")
    [more] = manual.blocks("docs/pipeline.md", "Run experiments")
    commands = dict.fromkeys(
        line.partition("  #")[0].strip() for line in (first + more).splitlines()
    )
    outputs, block = {command: clone.run(command) for command in commands}, "\n".join(commands)

    def output(start):
        return "".join(text for command, text in outputs.items() if command.startswith(start))

    assert all(flag in block for flag in ("--temp", "--queue"))
    assert methods_in(output("dvc metrics diff")) == {"bert/few_shot_64"}
    assert re.findall(r"Running stage '(.*)'", output("dvc exp run --name")) == [
        *("plan", "train@bert-few_shot_64-1", "predict@bert-few_shot_64-1"),
        *("evaluate", "report"),
    ]
    assert "bert few_shot_64 (1 seed) → bert few_shot_64" in output("nlibias compare")
    assert "Unchanged: bert baseline, bert forgettables." in output("nlibias compare")
    plots = (clone.root / "dvc_plots/index.html").read_text()
    for text in ("accuracy in each overlap bin", "Training loss", "bert-few_shot_64-1", '"HEAD"'):
        assert text in plots
    assert "few_shot_64.json:dev_mean_cell" in output("dvc exp show")
    assert max(map(len, output("dvc exp show").splitlines())) <= 80
    names = re.findall(r"--name (\S+)", block)
    assert len(names) == 3
    assert all(name in output("dvc exp show") for name in names)
    for name in names:  # each experiment has results of its own
        assert methods_in(clone.run(f"dvc metrics diff HEAD {name}")) == {"bert/few_shot_64"}


def test_an_experiment_runs_in_a_clone_that_has_no_cache(repository, tmp_path):
    repository.run("git clone . ../clone")
    clone = type(repository)(tmp_path / "clone")
    clone.run("dvc exp run --name part -S bal.per_side=9 bal")
    clone.run("git checkout .")
    # At the usual rate, its few steps may change no label.
    clone.run("dvc exp run --name whole -S methods.forgettables.learning_rate=1e-2")
    assert "bert/forgettables" in methods_in(clone.run("dvc metrics diff HEAD whole"))
