"""What release 0.3 stores: format 2 of a calibration, and the keys that it added to format 1."""

import json
from pathlib import Path

import pytest

import nlibias
from nlibias.auditing import report as audit_report
from nlibias.auditing.record import AuditRecord
from nlibias.render.html import to_html
from nlibias.repairing import report as repair_report
from nlibias.repairing.record import RepairRecord
from nlibias.study.params.settings import load_settings
from nlibias.systems.repaired import carried_by

FIRST = Path(__file__).parent / "1"
SAMPLES, CALIBRATION = FIRST / "release_0_3", FIRST.with_name("2") / "calibration.json"
CHECKERS = {
    "repaired": {"model": SAMPLES / "repaired"},
    "calibrated": {"model": FIRST / "classifier", "calibration": CALIBRATION},
}


def test_settings_open():
    settings = load_settings(SAMPLES / "params.yaml")
    assert settings.batch_scoring["shuffled"].size == 32
    assert list(settings.task.cue_words) == ["nicht", "kein"]
    assert list(settings.shortcuts) == ["long"]
    assert settings.evaluation.samples["bert"]["twins"] == 0


@pytest.mark.parametrize("name", CHECKERS)
def test_a_checker_reads_and_answers_as_it_did(name):
    verdict = nlibias.load_model(**CHECKERS[name]).check(
        ["It rained. The cat sat on the mat."], "The cat sat yes [1]. A dog ran maybe."
    )
    stored = json.loads((SAMPLES / "verdicts.json").read_text())[name]
    for each, (text, evidence, score, supported) in zip(verdict.sentences, stored, strict=True):
        assert (each.text, each.evidence, each.supported) == (text, evidence, supported)
        assert each.score == pytest.approx(score, abs=1e-4)


def test_an_audit_opens_whole_and_serves_as_a_baseline():
    path = SAMPLES / "audit/audit.json"
    record = AuditRecord.read(path)
    assert record.as_json() == json.loads(path.read_text("utf-8"))
    assert "length" in to_html(audit_report.page(record))
    result = nlibias.audit(data=FIRST / "pairs.csv", baseline=path.parent, **CHECKERS["calibrated"])
    assert result.passed and not result.predictions["newly_wrong"].any()


def test_a_repairs_held_out_rows_stand_for_those_that_it_trained_on():
    stored = json.loads((SAMPLES / "repaired/calibration.json").read_text())
    [rows] = carried_by(SAMPLES / "repaired").trained_on
    assert rows.sketch == stored["fitted_on"]["sketch"]


def test_a_repair_opens_whole_with_its_promise():
    path = SAMPLES / "repaired/repair.json"
    record = RepairRecord.read(path)
    assert record.as_json() == json.loads(path.read_text("utf-8"))
    assert "at most 10% of new false claims" in to_html(repair_report.page(record, "repaired"))
