"""The study in docs/examples/reduced, as anyone can check it."""

import re
import runpy
import shutil
from pathlib import Path

import manual
import pandas as pd
import pytest
from ruamel.yaml import YAML

from nlibias.runtime import paths
from nlibias.study.folder.contents import StudyFolder
from nlibias.study.params.settings import Settings
from nlibias.study.profiles.params_text import profile_text

PUBLISHED = manual.ROOT / "docs/examples/reduced"
pytestmark = pytest.mark.skipif(
    not (PUBLISHED / "runs").is_dir(), reason="`nlibias init` leaves the predictions out"
)


def test_its_runs_are_those_that_the_profile_plans():
    files = {name: Path(f"nli/{name}.parquet") for name in paths.STANDARD}
    text = profile_text("reduced", files | {"glove": Path("nli/glove.spacy.txt")})
    planned = Settings(**YAML(typ="safe").load(text))
    study = StudyFolder(PUBLISHED, planned)
    assert study.warnings() == []
    assert planned.scored_runs() == StudyFolder(PUBLISHED).planned.scored_runs()
    assert set(study.counted) == set(planned.scored_runs())


@pytest.mark.slow
def test_its_predictions_alone_give_its_scores_its_claims_and_the_manuals_tables(cli, tmp_path):
    folder = shutil.copytree(PUBLISHED, tmp_path / "reduced")
    for name in ("scores.csv", "claims.csv"):
        (folder / name).unlink()
    code, output = cli("report reduced")
    assert code == 0, output
    for name in ("scores.csv", "claims.csv"):
        drawn, committed = pd.read_csv(folder / name), pd.read_csv(PUBLISHED / name)
        pd.testing.assert_frame_equal(drawn, committed, atol=2e-4)
    page = (manual.ROOT / "docs/results.md").read_text(encoding="utf-8")
    with_tables = runpy.run_path(manual.ROOT / "scripts/results.py")["with_tables"]
    # Another machine's arithmetic may round a last digit the other way.
    number = re.compile(r"[+−]?\d+\.\d")
    drawn = with_tables(page, folder)
    assert number.sub("", drawn) == number.sub("", page)
    ours, printed = (
        [float(text.replace("−", "-")) for text in number.findall(version)]
        for version in (drawn, page)
    )
    assert ours == pytest.approx(printed, abs=0.11)
