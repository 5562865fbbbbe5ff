"""The code of docs/extending.md, as a reader copies it."""

import json
import re

import manual
import numpy as np
import pandas as pd
import pytest
import tiny
from costly import predicted, trained

pytestmark = pytest.mark.slow

PAGE = "docs/extending.md"
# Each section's method, and the family to list it in.
METHODS = {
    "A loss": ("smoothed", "train"),
    "A loss on changed text": ("steady", "train"),
    "The baseline's probabilities": ("born_again", "tune"),
    "A helper model": ("unsure", "train"),
    "A choice of rows": ("short", "tune"),
    "Rows chosen by a model's errors": ("missed", "tune"),
    "Rows from your own file": ("with_mine", "train"),
    "An edit of the training rows": ("copied", "train"),
}
COLUMNS = ["premise", "hypothesis", "label"]


def follow(repository, title):
    """Return the module's path, if the section has one."""
    [settings] = manual.blocks(PAGE, title, "yaml")
    repository.configure(settings)
    if title in METHODS:
        method, family = METHODS[title]
        with repository.params() as values:
            values["runs"][family]["methods"].append(method)
    if not (named := re.search(r"Write\s`(.*?)`", manual.section(PAGE, title))):
        return None
    path = repository.root / "pipeline/nlibias" / named[1]
    path.write_text(*manual.blocks(PAGE, title, "python"))
    return path


def test_every_extension_trains_its_own_model_and_no_other(repository):
    root = repository.root
    repository.append("mine.csv", "claim,evidence,label\nIt is wet.,It rains.,SUPPORTS\n")
    tickets = tiny.corpus("mnli_matched")[COLUMNS].head(30)
    tickets.assign(team=["billing"] * 10 + ["sales"] * 20).to_csv(root / "tickets.csv", index=False)
    recipes = (manual.ROOT / PAGE).read_text().partition("\n## Recipes\n")[2]
    titles = set(re.findall(r"^### (.*)", recipes, re.M))
    assert titles - set(METHODS) == {
        *("A shortcut", "Slices of a test set", "Another training set", "Another task or language")
    }
    modules = {title: follow(repository, title) for title in [*METHODS, "Slices of a test set"]}
    stages = {f"{family}@bert-{method}-1" for method, family in METHODS.values()}
    assert trained(repository.repro()) == stages | {"helper@premise_only", "helper@overlap_only"}

    for table in ("ranking", "other_methods", "rajaee_2"):
        shown = set(pd.read_csv(root / f"reports/tables/{table}.csv")["method"])
        own = {method for method, _ in METHODS.values()}
        assert shown & own == (set() if table == "rajaee_2" else own)

    def rows(method):
        return pd.read_parquet(root / f"data/subsets/{method}.parquet")

    everything = rows("baseline")
    assert 0 < len(rows("short")) < len(everything)
    assert len(rows("with_mine")) == len(everything) + 3
    said = pd.read_parquet(root / "data/helpers/overlap_only.parquet")["overlap_only"]
    answers = np.array(["entailment", "neutral", "contradiction"])[np.stack(said).argmax(axis=1)]
    missed = everything[everything["label"] != answers]
    assert list(rows("missed")["hypothesis"]) == list(missed["hypothesis"])
    copies = rows("copied").query("edit == 'copied'")
    assert len(copies) == 200 and copies["premise"].equals(copies["hypothesis"])
    assert (rows("copied")["edit"] == "").sum() == len(everything)
    record = json.loads((root / "reports/runs/bert/born_again/1/run.json").read_text())
    assert record["inputs"]["teacher"] != record["inputs"]["start"]

    scores = pd.read_csv(root / "reports/scores.csv").query("method == 'baseline'")
    billing = scores.set_index("score").loc["tickets_team_billing"]
    stored = pd.read_parquet(root / "data/predictions/bert/baseline/1/tickets.parquet")
    right = stored.idxmax(axis=1) == tickets["label"]
    assert (billing["n"], billing["value"]) == (10, pytest.approx(right[:10].mean()))
    assert "team = billing" in (root / "reports/tables/slices_tickets.md").read_text()

    for title, old, new in (
        ("A loss", "options.amount", "options.amount / 2"),
        ("An edit of the training rows", '"entailment"', '"neutral"'),
    ):
        modules[title].write_text(modules[title].read_text().replace(old, new))
    assert trained(repository.repro("train tune")) == {
        *("train@bert-smoothed-1", "train@bert-copied-1")
    }


def test_an_installed_nlibias_knows_the_repositorys_own_modules(repository):
    follow(repository, "A loss")
    follow(repository, "A choice of rows")
    assert "In all: " in repository.run("cd docs && nlibias run --dry")
    repository.repro("train@bert-smoothed-1")
    report = repository.run("nlibias report")
    assert "Not trained: bert-short-1." in report and "Not predicted: bert-smoothed-1." in report
    assert "bert forgettables" in repository.run("nlibias compare baseline forgettables")


def test_a_temporary_experiment_needs_its_module_in_git(repository):
    module = follow(repository, "A loss")
    command = "dvc exp run --temp plan"
    assert "no objective 'smoothed'" in repository.run(command, succeeds=False)
    repository.run(f"git add {module} && {command}")


def test_an_error_in_a_module_names_its_file_and_line(repository):
    module = follow(repository, "A loss")
    module.write_text(module.read_text().replace("log_softmax", "log_softmacks"))
    output = repository.run("dvc repro train", succeeds=False)
    assert "pipeline/nlibias/objectives/smoothed.py, line 11: uniform =" in output
    assert "AttributeError" in output and "Traceback" not in output


def test_a_training_set_with_two_labels_goes_by_its_own_name(repository):
    root, before = repository.root, repository.metrics()
    rows = tiny.corpus()[COLUMNS].assign(label=lambda t: t["label"] == "entailment")
    rows.loc[::4, "hypothesis"] += " never"  # so that both labels have rows for CWB Bal
    for name, part in (("train", rows[:500]), ("dev", rows[500:700]), ("test", rows[700:])):
        part.to_csv(root / f"claims_{name}.csv", index=False)
    follow(repository, "Another training set")
    with repository.params() as values:
        for name in ("mnli_train", "mnli_matched", "mnli_mismatched"):
            del values["datasets"][name]
        values["runs"]["train"]["methods"] += ["focal", "self_debias", "jtt"]
        values["runs"]["tune"]["methods"] = ["confidence"]
        values["runs"]["calibrate"]["backbones"] = ["bert"]
    repository.repro()

    stored = pd.read_parquet(root / "data/predictions/bert/baseline/1/claims_test.parquet")
    assert list(stored) == ["entailment", "non-entailment"]
    right = (stored["entailment"] >= 0.5).to_numpy() == rows["label"][700:].to_numpy()
    scores = repository.metrics()["bert"]["baseline"]
    assert scores["claims_test"] == pytest.approx(right.mean(), abs=1e-4)
    assert None not in (scores["cwb_bal_hr"], scores["wob_bal_hr"], scores["worst_cell"])
    assert not [key for key in scores if "mnli" in key]
    page = (root / "reports/index.html").read_text()
    assert "what needs three is left out" in page and "MNLI m" not in page
    assert "toy_" not in page.partition("Every setting")[0] and "Accuracy on claims_test by" in page

    repository.run("git checkout params.yaml")
    stages = repository.repro()
    assert trained(stages) == set(), predicted(stages)
    assert repository.metrics() == before


def test_a_shortcut_goes_through_an_audit_and_a_study_and_retrains_nothing(repository):
    root = repository.root
    [code], [settings] = (manual.blocks(PAGE, "A shortcut", kind) for kind in ("python", "yaml"))
    assert len((code + settings).splitlines()) < 20
    follow(repository, "A shortcut")
    with repository.params() as values:
        values["runs"]["tune"]["methods"].append("even_vague")
        values["evaluation"]["rank_by"] = "vague_worst_cell"
    stages = repository.repro()
    assert trained(stages) == {"tune@bert-even_vague-1"} and len(predicted(stages)) == 1

    rows = pd.read_parquet(root / "data/subsets/even_vague.parquet")
    assert list(rows["shortcut_bin"]) == [
        int("some" in text.lower()) for text in rows["hypothesis"]
    ]
    pairs = pd.read_parquet(root / "data/pairs/mnli_matched.parquet")
    stored = pd.read_parquet(root / "data/predictions/bert/baseline/1/mnli_matched.parquet")
    cell = ~pairs["hypothesis"].str.contains("(?i)some") & (pairs["label"] == "entailment")
    accepted = (stored.idxmax(axis=1) == "entailment")[cell].mean()
    scores = pd.read_csv(root / "reports/scores.csv").query("method == 'baseline'")
    value = scores.set_index("score")["value"]["toy_test_vague_False_pos"]
    assert value == pytest.approx(accepted, abs=1e-6)
    assert "even_vague" in (root / "reports/tables/shortcut_vague.md").read_text()
    assert "shortcut vague" in (root / "reports/index.html").read_text()

    shortcut = re.search(r"--shortcut (\S+)`", manual.section(PAGE, "A shortcut"))[1]
    given = f"models/bert/baseline/1 --data data/pairs/mnli_matched.parquet --shortcut {shortcut}"
    assert f"Accuracy by {shortcut}" in repository.run(f"nlibias audit {given}")
    audited = json.loads((root / "audit/audit.json").read_text())["datasets"]["mnli_matched"]
    found = audited["shortcuts"][shortcut]["cells"]["False"]["entailment"]["accuracy"]
    assert found == pytest.approx(accepted, abs=0.02)


def test_a_task_in_another_language_gets_no_english_and_keeps_its_labels(repository):
    root, rows = repository.root, tiny.corpus()[COLUMNS]
    for side in ("premise", "hypothesis"):  # a language that is English backwards
        rows[side] = rows[side].str.replace(r"\w+", lambda word: word[0][::-1] + "x", regex=True)
    rows["label"] = np.where(rows["label"] == "entailment", "paraphrase", "different")
    rows["hypothesis"] += np.where(
        (rows["label"] == "different") & (rows.index % 2 == 0), " nie", ""
    )
    for name, part in (("train", rows[:500]), ("dev", rows[500:700]), ("test", rows[700:])):
        part.to_csv(root / f"claims_{name}.csv", index=False)
    follow(repository, "Another training set")
    follow(repository, "Another task or language")
    with repository.params() as values:
        values["runs"]["tune"]["backbones"] = []
        del values["task"]["cue_words"], values["task"]["phrases"]["cwb"]
    repository.repro()

    cues = json.loads((root / "data/splits/cues.json").read_text())
    assert cues["phrases"] == {"cwb": [], "wob": ["und wahr ist wahr"]}
    assert cues["words"][0] == "nie"
    stressed = pd.concat(map(pd.read_parquet, (root / "data/stress").iterdir()))
    assert set(stressed["stress_phrase"]) == {"und wahr ist wahr"}
    page = (root / "reports/index.html").read_text()
    assert "<th>Paraphrase</th>" in page and "<th>Different</th>" in page
    assert "A Stress set is left out" in page


def test_a_row_kinds_edited_pairs_are_declared_and_get_their_own_overlap(repository):
    module = "pipeline/nlibias/rows/echo.py"
    repository.append(
        module,
        "from nlibias.data.row_kind import Chosen, RowKind\n"
        "class Echo(RowKind):\n"
        "    def choose(self, pools, method):\n"
        "        return Chosen(pools.train.assign(hypothesis=pools.train['premise']))\n",
    )
    with repository.params() as values:
        values["methods"]["echo"] = {"rows": {"kind": "echo"}}
        values["runs"]["train"]["methods"].append("echo")
    assert "Set `has_new_pairs = True`" in repository.run("dvc repro subsets", succeeds=False)
    repository.append(module, "    has_new_pairs = True\n")
    repository.repro("subsets")
    rows = pd.read_parquet(repository.root / "data/subsets/echo.parquet")
    assert (set(rows["overlap"]), set(rows["bin"])) == ({1}, {"full"})
