"""The commands of docs/pipeline.md that publish a study, from two clones at once."""

import manual
import pytest

pytestmark = pytest.mark.slow

PUBLISH, *_ = manual.blocks("docs/pipeline.md", "Publish a study")


def test_two_clones_merge_into_the_report_of_one_run_of_everything(repository, tmp_path):
    repository.configure("single_runs: {minus_low_ent: {backbone: bert, seed: 2}}")
    with repository.params() as values:
        values["seeds"] = [1, 2]
    repository.run("git commit -am 'Two seeds' && git clone . ../first && git clone . ../second")
    first, second = (type(repository)(tmp_path / name) for name in ("first", "second"))
    for seed, clone in enumerate((first, second), 1):
        clone.run(f"dvc cache dir --local {repository.root}/.dvc/cache")  # to save time
        clone.run("set -e\n" + PUBLISH.replace("roberta --seed 1", f"bert --seed {seed}"))
        assert {path.name for path in clone.root.glob("models/*/*/*")} == {str(seed)}
    first.run("git checkout . && git pull --no-rebase --no-edit ../second")
    assert "partial" not in first.run("nlibias report study")

    repository.run("nlibias run")
    study, reports = first.root / "study", repository.root / "reports"
    assert (study / "scores.csv").read_text() == (reports / "scores.csv").read_text()
    for table in (reports / "tables").glob("*.csv"):
        if table.stem not in ("rajaee_1", "paper_items"):  # a study has no example sentences
            assert (study / "tables" / table.name).read_text() == table.read_text(), table.name


def test_what_does_not_fit_is_refused_and_the_rest_is_added(repository):
    repository.run("nlibias publish study && rm study/runs/bert/*")
    repository.run("sed -i 's/^\\(  forgettables: .*\\)epochs: 2/\\1epochs: 3/' study/params.yaml")
    output = repository.run("nlibias publish study", succeeds=False)
    assert "Added to study: bert-baseline-1." in output
    assert "Refused bert-forgettables-1: its schedule.epochs is 2, and the study's is 3" in output
    assert "would replace params.yaml" in repository.run("nlibias publish .", succeeds=False)
    for option in ("--seed 7", "--backbone roberta"):
        assert "none of the models" in repository.run(f"nlibias run {option}", succeeds=False)
