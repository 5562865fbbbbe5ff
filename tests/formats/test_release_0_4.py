"""What release 0.4 stores: a study's folder, and a repair that knows its training rows."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest

import nlibias
from nlibias.auditing.record import AuditRecord
from nlibias.repairing.record import RepairRecord
from nlibias.scoring.calibration import CalibrationRecord
from nlibias.study.params.settings import load_settings

FIRST = Path(__file__).parent / "1"
SAMPLES = FIRST / "release_0_4"
CHECKER = {"model": SAMPLES / "repaired", "calibration": SAMPLES / "calibration.json"}
SOURCES = ["It rained.", "The cat sat on the mat."]
ANSWER = "## The cat\nIt sat yes [2]. A dog ran maybe. I hope this helps!"


def test_settings_open():
    settings = load_settings(SAMPLES / "params.yaml")
    assert len(list(settings.families())) == 21
    assert settings.method("minus_low_ent").rows["without"]["label"] == "entailment"


def test_a_known_method_that_a_study_changed_keeps_its_other_keys():
    focal = load_settings(SAMPLES / "study" / "params.yaml").method("focal")
    assert (focal.objective, focal.helper, focal.options) == ("focal", "overlap_only", {"gamma": 2})


def test_a_studys_folder_gives_the_scores_that_it_gave(cli):
    shutil.copytree(SAMPLES / "study", "study")
    code, output = cli("report study")
    assert code == 0, output
    stored, drawn = (
        pd.read_csv(folder / "scores.csv", index_col=["backbone", "method", "seed", "score"])
        for folder in (SAMPLES, Path("study"))
    )
    columns = ["test_set", "n", "value"]
    pd.testing.assert_frame_equal(drawn.loc[stored.index, columns], stored[columns], atol=2e-4)


def test_a_study_of_a_newer_format_is_refused(cli):
    file = shutil.copytree(SAMPLES / "study", Path("study")) / "study.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2}))
    code, output = cli("report study")
    assert (code, "Upgrade nlibias" in output) == (2, True)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (AuditRecord, "audit/audit.json"),
        (RepairRecord, "repaired/repair.json"),
        (CalibrationRecord, "repaired/calibration.json"),
        (CalibrationRecord, "calibration.json"),
    ],
)
def test_a_record_opens_whole(kind, name):
    assert kind.read(SAMPLES / name).as_json() == json.loads((SAMPLES / name).read_text("utf-8"))


def test_a_checker_reads_and_answers_as_it_did():
    verdict = nlibias.load_model(**CHECKER).check(SOURCES, ANSWER)
    stored = json.loads((SAMPLES / "verdict.json").read_text())
    for sentence, expected in zip(verdict.sentences, stored, strict=True):
        found = asdict(sentence) | {"span": list(sentence.span)}
        assert found.pop("score") == pytest.approx(expected.pop("score"), abs=1e-4)
        assert {key: found[key] for key in expected} == expected


def test_an_audit_serves_as_a_baseline():
    result = nlibias.audit(data=FIRST / "pairs.csv", baseline=SAMPLES / "audit", **CHECKER)
    assert result.passed and not result.predictions["newly_wrong"].any()


def test_a_repair_still_knows_its_training_rows():
    with pytest.raises(nlibias.InputError, match="repair used rows of trained_on"):
        nlibias.calibrate(SAMPLES / "repaired", SAMPLES / "trained_on.csv")
