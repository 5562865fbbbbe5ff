"""The manual's commands and programs that need no download, as it shows them."""

import json
import re
import shutil

import manual
import pytest
from servers import serving

import nlibias
from nlibias.core.prompts import DEFAULT_PROMPT

SAMPLES = manual.ROOT / "tests/formats/1"
PAGES = [manual.ROOT / "README.md", *sorted(manual.ROOT.glob("docs/*.md"))]


@pytest.fixture
def files(cli, tmp_path, make_pairs, make_probabilities):
    """What the manual's examples name, in the current folder."""
    shutil.copytree(SAMPLES / "classifier", tmp_path / "my-model")
    pairs = make_pairs()
    for name in ("dev.csv", "train.csv"):
        pairs.to_csv(tmp_path / name, index=False)
    make_probabilities(pairs).to_csv(tmp_path / "scores.csv", index=False)
    return tmp_path


def test_the_readmes_audits_work(files, cli):
    block, _ = manual.blocks("README.md", "Audit a model, predictions or data")
    for line in block.splitlines():
        code, output = cli(line.removeprefix("nlibias "))
        # The sample model is random, so it cannot meet the gate.
        assert code == ("--min-worst-cell" in line), output
        if " audit " in line:
            folder = "main" if "--out main" in line else "audit"
            record = json.loads((files / folder / "audit.json").read_text())
            assert [scores["rows"] for scores in record["datasets"].values()] == [300]
        else:
            assert "What each word adds" in output


def test_the_readmes_audits_of_fact_checkers_work(files, cli, make_pairs):
    _, block = manual.blocks("README.md", "Audit a model, predictions or data")
    shutil.copytree(files / "my-model", files / "other-model")
    make_pairs().drop(columns="label").to_csv("logs.csv", index=False)
    (files / "tickets.csv").write_text("text,label\nA wrong invoice,billing\nMoney back,refund\n")
    (files / "prompt.txt").write_text("{premise} {hypothesis}")
    expected = ["300 calls", "Accuracy is", "Systems on logs", "The right class wins"]
    with serving(lambda *_: "Yes") as server:
        lines = block.replace("http://localhost:8000/v1", server.url).splitlines()
        for line, text in zip(lines, expected, strict=True):
            code, output = cli(line.removeprefix("nlibias "))
            assert (code, text in output) == (0, True), output


def test_the_manual_shows_the_default_prompt():
    assert manual.blocks("docs/checkers.md", "Judges", "")[0].strip() == DEFAULT_PROMPT


def test_the_python_example_works(files):
    [block] = manual.blocks("docs/auditing.md", "Python", "python")
    names = {}
    exec(block.replace("cross-encoder/nli-MiniLM2-L6-H768", "my-model"), names)
    assert isinstance(names["result"], nlibias.Audit)
    assert isinstance(names["model"], nlibias.Model)
    assert names["result"].passed is False
    assert (files / "audit/report.html").exists()
    assert nlibias.overlap("The cat sat.", "The dog sat down.") == 0.5


def test_every_public_name_loads_and_is_listed_as_public():
    listed = (manual.ROOT / "docs/compatibility.md").read_text(encoding="utf-8")
    for name in nlibias.__all__:
        assert getattr(nlibias, name).__name__ == name
        assert f"`{name}`" in listed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
