"""The manual's commands and programs that need no download, as it shows them."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import manual
import pytest
from browser import check_page
from ruamel.yaml import YAML
from servers import serving

import nlibias
from nlibias.core.prompts import DEFAULT_PROMPT
from nlibias.study.params.settings import load_settings

SAMPLES = manual.ROOT / "tests/formats/1"
EXAMPLES = manual.ROOT / "docs/examples"
PAGES = [*sorted(manual.ROOT.glob("*.md")), *sorted(manual.ROOT.glob("[dm]*/*.md"))]


@pytest.fixture
def files(cli, tmp_path, make_pairs, make_probabilities):
    """What the manual's examples name, in the current folder."""
    shutil.copytree(SAMPLES / "classifier", tmp_path / "my-model")
    pairs = make_pairs()
    for name in ("dev.csv", "train.csv"):
        pairs.to_csv(tmp_path / name, index=False)
    make_probabilities(pairs).to_csv(tmp_path / "scores.csv", index=False)
    return tmp_path


def test_the_audits_work(files, cli):
    block, _ = manual.blocks("docs/auditing.md", "Commands")
    shutil.copytree(files / "my-model", files / "other-model")
    for line in block.splitlines():
        code, output = cli(line.removeprefix("nlibias "))
        # The sample model is random, so it cannot meet the gate.
        assert code == ("--min-worst-cell" in line), output
        if " audit " in line:
            folder = "main" if "--out main" in line else "audit"
            record = json.loads((files / folder / "audit.json").read_text())
            rows = [scores["rows"] for scores in record["datasets"].values()]
            assert rows == [300 if "--data" in line else 1560]
        else:
            assert "What each word adds" in output


def test_the_audits_of_fact_checkers_work(files, cli, make_pairs):
    _, block = manual.blocks("docs/auditing.md", "Commands")
    block = block.replace("google/flan-t5-base", "my-model")
    shutil.copytree(files / "my-model", files / "other-model")
    make_pairs().drop(columns="label").to_csv("logs.csv", index=False)
    (files / "tickets.csv").write_text("text,label\nA wrong invoice,billing\nMoney back,refund\n")
    (files / "prompt.txt").write_text("{premise} {hypothesis}")
    expected = [
        "Accuracy is",
        "300 calls",
        "Accuracy is",
        "Systems on logs",
        "The right class wins",
    ]
    with serving(lambda prompt, _: "No" if "never" in prompt else "Yes") as server:
        lines = block.replace("http://localhost:8000/v1", server.url).splitlines()
        for line, text in zip(lines, expected, strict=True):
            code, output = cli(line.removeprefix("nlibias "))
            assert (code, text in output) == (0, True), output


WITHOUT_THE_EXTRA = """
import shlex, sys
sys.modules.update(dict.fromkeys({blocked}))  # so that importing one fails
from nlibias.cli.main import main
for line in {lines}:
    sys.argv = shlex.split(line, comments=True)
    try:
        main()
    except SystemExit as ending:
        assert not ending.code, line
"""


def test_the_readmes_checker_is_shipped_without_the_extra(files, make_pairs):
    # The sample model is random, so the labels are made to follow it.
    for seed, name in enumerate(("dev.csv", "test.csv")):
        pairs = make_pairs(seed=seed)
        pairs["premise"] += [" the" * (row % 30) for row in pairs.index]
        support = nlibias.load_model("my-model").predict(pairs)["p_entailment"]
        pairs["label"] = [
            "entailment" if share > 0.5 else "neutral" for share in support.rank(pct=True)
        ]
        pairs.to_csv(name, index=False)
    project = tomllib.loads((manual.ROOT / "pyproject.toml").read_text())["project"]
    extra = [re.match(r"\w+", each)[0] for each in project["optional-dependencies"]["study"]]
    blocked = [name for name in (*extra, "dask") if name not in ("fsspec", "networkx")]  # torch's
    commands, _ = manual.blocks("README.md", "Ship a fact checker")
    program = WITHOUT_THE_EXTRA.format(blocked=blocked, lines=commands.splitlines())
    program += manual.blocks("README.md", "Ship a fact checker", "python")[0]
    program += manual.blocks("docs/auditing.md", "In production", "python")[0]
    environment = os.environ | {"PYTHONPATH": str(manual.ROOT / "pipeline")}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert "Gate passed: --max-false-pass 0.1" in output
    assert "CheckedSentence(text='It opened in 1890.'" in output


def test_the_manual_shows_the_default_prompt():
    assert manual.blocks("docs/auditing.md", "Judges", "")[0].strip() == DEFAULT_PROMPT


def test_the_python_example_works(files):
    [block] = manual.blocks("docs/auditing.md", "Python", "python")
    names = {}
    exec(block.replace("cross-encoder/nli-MiniLM2-L6-H768", "my-model"), names)
    assert isinstance(names["result"], nlibias.Audit)
    assert isinstance(names["model"], nlibias.Model)
    assert names["result"].passed is False
    assert (files / "audit/report.html").exists()
    assert nlibias.overlap("The cat sat.", "The dog sat down.") == 0.5


def test_the_python_example_of_calibration_works(files):
    (block, _), names = manual.blocks("docs/repair.md", "Python", "python"), {}
    exec(block, names)
    assert vars(names["model"].calibration.shift) == names["result"].record["shift"]


def test_every_public_name_loads_and_is_listed_as_public():
    listed = (manual.ROOT / "docs/compatibility.md").read_text(encoding="utf-8")
    for name in nlibias.__all__:
        assert getattr(nlibias, name).__name__ == name
        assert f"`{name}`" in listed


def table_rows(page):
    """The numbers in each row of each table of a page."""
    rows = re.findall(r"<tr.*?</tr>", re.sub(r"<small>.*?</small>", "", page, flags=re.S), re.S)
    return [re.findall(r"\d+\.\d+", row) for row in rows]


@pytest.mark.parametrize("page", sorted(EXAMPLES.rglob("*.html")), ids=lambda page: page.stem)
def test_an_example_opens_cleanly_and_quotes_only_generated_pairs(page):
    quotes = re.search(r'class="pair"|table-rajaee_1|application/json', page.read_text("utf-8"))
    assert bool(quotes) == (page.stem == "first-audit")
    check_page(page)


def test_the_readmes_figures_are_those_of_the_examples():
    readme = manual.section("README.md", "Ship a fact checker")
    audit, repair = ((EXAMPLES / f"{name}.html").read_text("utf-8") for name in ("audit", "repair"))
    accuracy, low, full = re.findall(r"(\d+\.\d)%", readme.partition("```")[0])
    assert f"Accuracy is {accuracy}%" in audit
    bins = [row for row in table_rows(audit) if len(row) == 3][:7]
    assert (bins[1][0], bins[6][1]) == (low, full)
    before, moved, after = (
        re.findall(r"\d+\.\d+", row) for row in re.findall(r"^\|.*%.*", readme, re.M)
    )
    assert (
        f"It accepts {after[0]}% of the true claims ({before[0]}% before), and {after[1]}% of the "
        f"false ones pass ({before[1]}% before). At that same rate, the original accepts "
        f"{moved[0]}%"
    ) in repair
    assert f"(AUC {before[2]} to {after[2]})" in repair


def test_the_readmes_claims_are_rows_of_the_results():
    found = manual.section("README.md", "What the reproduction found")
    rows = re.findall(r"^\| (?:.*?) \| (\w+) (\| [+−].*\]) \| (.*) \|$", found, re.M)
    claims = re.split(r"\n(?=\| \w)", manual.section("docs/results.md", "The 19 claims"))
    assert len(rows) == found.count("\n| ") - 1 > 0
    for model, numbers, verdict in rows:
        [claim] = [text for text in claims if numbers in text]
        assert f"| {model} | {verdict} " in claim.replace("*", "")


@pytest.mark.parametrize("study", [path.parent for path in EXAMPLES.glob("*/params.yaml")])
def test_a_studys_settings_are_those_of_its_report(study):
    page = html.unescape((study / "report.html").read_text("utf-8"))
    *_, shown = re.findall(r"<pre>(.*?)</pre>", page, re.S)
    settings = load_settings(study / "params.yaml")
    assert YAML(typ="safe").load(shown) == settings.model_dump(mode="json", exclude_unset=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
