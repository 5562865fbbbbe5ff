"""Format 1 as release 0.2 writes it: its new files, and the keys that it added to the old ones."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import nlibias
from nlibias.core.plan import Plan
from nlibias.render.html import to_html
from nlibias.render.terminal import to_terminal
from nlibias.repairing import report
from nlibias.repairing.folder import check_destination
from nlibias.repairing.record import RepairRecord
from nlibias.runtime import paths
from nlibias.study.bookkeeping.gaps import _training_gap
from nlibias.study.data.stage_files import DataFacts
from nlibias.study.folder.publishing import history_of
from nlibias.study.params.settings import load_settings

FIRST = Path(__file__).parent / "1"
MODEL, PAIR = FIRST / "classifier", [("The cat sat.", "A dog ran.")]


@pytest.fixture(autouse=True)
def _samples(monkeypatch, tmp_path):
    monkeypatch.chdir(shutil.copytree(FIRST / "release_0_2", tmp_path / "samples"))


def test_settings_open():
    settings = load_settings()
    assert settings.tables["main"].methods == {"baseline": "Base"}
    assert settings.datasets["hans"].slices == ("subcase",)
    assert settings.datasets["snli"].leave_out == {"split": ("train",)}
    assert settings.helpers["overlap_only"].sees == "overlap"
    assert settings.row_kinds["edits"].edits["hedge"] == 0.08


def test_kept_answers_are_not_asked_for_again(monkeypatch):
    monkeypatch.setattr(
        "nlibias.systems.network.NetworkSystem.ask", lambda *_: pytest.fail("it asked")
    )
    stored = json.loads((FIRST / "probabilities.json").read_text())["classifier"]
    answers = nlibias.load_model(MODEL, cache=".").predict(PAIR)
    assert list(answers.filter(like="p_").iloc[0]) == pytest.approx(stored, abs=1e-4)


def test_an_endpoints_verdict_is_asked_for_again_since_it_may_have_been_misread(monkeypatch):
    no = pd.DataFrame([{"yes": False, "chance": 0.1, "is_name": False, "reply": None}])

    def ask(self, pairs, keep, kept):
        assert kept == 0
        return no.set_axis(pairs.index)

    monkeypatch.setattr("nlibias.systems.endpoint.Endpoint.ask", ask)
    url = Path("endpoint.txt").read_text().strip()
    assert nlibias.load_model("judge", endpoint=url, cache=".")(PAIR)["p_entailment"][0] == 0.1


def test_a_calibration_keeps_how_its_model_was_asked():
    calibrated = nlibias.load_model(MODEL, calibration="calibration.json", claims="sentences")
    assert len(calibrated.predict(PAIR)) == 1
    unprompted = nlibias.load_model(MODEL, calibration="calibration.json")
    assert unprompted.predict(PAIR).equals(calibrated.predict(PAIR))
    with pytest.raises(nlibias.InputError, match="fitted with --claims sentences"):
        nlibias.load_model(MODEL, calibration="calibration.json", claims="whole")


def test_an_audit_serves_both_gates_and_is_replaced_with_its_edits():
    options = {"data": FIRST / "pairs.csv", "limit": 60}
    stored = nlibias.audit(predictions="audit/predictions.parquet", **options)
    record = json.loads(Path("audit/audit.json").read_text())
    assert stored.datasets["pairs"]["overlap"] == record["datasets"]["pairs"]["overlap"]
    assert set(pd.read_parquet("audit/edits.parquet")["edit"]) >= {"copied", "negated"}
    result = nlibias.audit(MODEL, baseline="audit", no_worse_than="audit", out="audit", **options)
    assert [gate["passed"] for gate in result.record["gates"]] == [True] * 3
    nlibias.audit(MODEL, out="audit", **options)
    assert not Path("audit/edits.parquet").exists()


def test_a_repair_is_shown_and_known_as_an_earlier_one():
    record = json.loads(Path("repair.json").read_text())
    accuracy = f"{100 * record['candidates'][0]['accuracy']:.1f}%"
    typed = RepairRecord.read(Path("repair.json"))
    assert accuracy in to_terminal(report.summary(typed))
    assert accuracy in to_html(report.page(typed, "out"))
    Path("out").mkdir()
    for name in record["files"]:
        shutil.copy("repair.json", Path("out", name))
    check_destination(Path("out"), "model", [])
    Path("out/mine.txt").touch()
    with pytest.raises(nlibias.InputError, match="would be lost"):
        check_destination(Path("out"), "model", [])


def test_a_runs_record_and_history_open_and_a_newer_record_is_refused():
    settings, run = load_settings(), paths.Run("nli", "baseline", 1)
    file = shutil.copytree("run", run.under(paths.RECORDS)) / paths.RUN
    record = json.loads(file.read_text())
    assert Plan(**record["plan"]).schedule.steps_over(record["rows"]) == record["steps"] == 76
    assert history_of(run)["step"] == [25, 50, 76]
    assert _training_gap(settings, "train", run, DataFacts()) == "out of date"  # another plan
    file.write_text(json.dumps(record | {"format": 2}))
    with pytest.raises(nlibias.InputError, match=r"format 2.*Upgrade"):
        _training_gap(settings, "train", run, DataFacts())
