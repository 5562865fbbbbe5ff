"""A check is one module, and audit.json has a typed form."""

import json
import sys
from pathlib import Path

import manual
import pytest

from nlibias import InputError, audit, calibrate, load_model
from nlibias.auditing import checks, report
from nlibias.auditing.record import AuditRecord
from nlibias.render.html import to_html
from nlibias.render.terminal import to_terminal

SAMPLES = manual.ROOT / "tests/formats/1"


@pytest.fixture
def with_the_manuals_check(monkeypatch, tmp_path):
    [source] = manual.blocks("docs/architecture.md", "Add a check", "python")
    (folder := tmp_path / "checks").mkdir()
    (folder / "questions.py").write_text(source, encoding="utf-8")
    monkeypatch.setattr(checks, "__path__", [*checks.__path__, str(folder)])
    yield
    del sys.modules[f"{checks.__name__}.questions"]


@pytest.mark.usefixtures("with_the_manuals_check")
def test_a_new_check_shows_in_the_page_the_terminal_and_the_record(cli, make_pairs):
    pairs = make_pairs(100).assign(prediction=lambda rows: rows["label"])
    pairs.loc[:39, "hypothesis"] += "?"
    pairs.loc[:9, ["label", "prediction"]] = "neutral", "entailment"
    pairs.to_csv("d.csv", index=False)
    code, printed = cli("audit --data d.csv --summary s.md")
    page, finding = Path("audit/report.html").read_text("utf-8"), "It is right on 75% (interval"
    assert code == 0
    assert all(finding in text for text in (printed, page, Path("s.md").read_text("utf-8")))
    assert all("Hypotheses that are questions" in text for text in (printed, page))
    stored = json.loads(Path("audit/audit.json").read_text("utf-8"))["datasets"]["d"]["questions"]
    assert (stored["n"], stored["accuracy"]) == (40, 0.75)
    assert "questions" not in audit(data=pairs.drop(columns="prediction")).datasets["data"]


@pytest.mark.parametrize("kind", ["labelled", "unlabelled", "twins", "alone"])
def test_a_stored_record_reads_back_whole_and_gives_the_same_summary(make_pairs, tmp_path, kind):
    pairs = make_pairs(1000)
    data = {"unlabelled": pairs.drop(columns="label"), "twins": "twins"}.get(kind, pairs)
    models = [lambda rows, n=n: [len(h) % n / n for _, h in rows] for n in (7, 5)]
    result = audit(None if kind == "alone" else models, data, out=tmp_path)
    stored = AuditRecord.read(tmp_path / "audit.json")
    assert stored.as_json() == result.record
    assert to_terminal(report.summary(stored)) == str(result).partition("\n\nNext: ")[0]


@pytest.mark.parametrize("path", sorted(SAMPLES.rglob("audit.json")), ids=lambda p: p.parent.name)
def test_an_audit_of_any_release_opens_and_is_drawn(path):
    plain, typed = json.loads(path.read_text("utf-8")), AuditRecord.read(path)
    for name, scores in plain["datasets"].items():
        assert scores.items() <= typed.as_json()["datasets"][name].items()
    assert f"{next(iter(plain['datasets'].values()))['rows']:,} pairs" in to_html(
        report.page(typed)
    )


def test_a_damaged_baseline_is_named_with_its_key(make_pairs, tmp_path):
    pairs = make_pairs().assign(prediction="neutral")
    record = audit(data=pairs).record
    record["datasets"]["data"]["rows"] = "many"
    (tmp_path / "a.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match=r"a\.json is damaged at the key datasets\.data\.rows"):
        audit(data=pairs, baseline=tmp_path / "a.json")


def test_the_python_function_writes_what_the_command_does(cli, make_pairs, make_probabilities):
    pairs = make_pairs(1000)
    pairs.to_csv("d.csv", index=False)
    make_probabilities(pairs, bias=5).to_csv("p.csv", index=False)
    _, printed = cli("calibrate --data d.csv --predictions p.csv --out command.json")
    result = calibrate(data="d.csv", predictions="p.csv")
    assert result.record == json.loads(Path("command.json").read_text())
    assert result.record["shift"]["slope"] == pytest.approx(-5, abs=1.5)
    assert printed.startswith(str(result))
    result.save("saved.json")
    with pytest.warns(match="could not be checked"):
        load_model(lambda rows: [0.5] * len(rows), calibration="saved.json")
    with pytest.raises(InputError, match="not a calibration"):
        result.save("d.csv")


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (("My Answer", "my_answer"), {"prediction_column": "MYANSWER"}),
        (("Prediction", "prediction"), {}),
        (("Shop", "shop"), {"groups": "SHOP"}),
    ],
)
def test_two_spellings_of_a_column_are_never_chosen_between(make_pairs, columns, options):
    pairs = make_pairs(50).assign(**dict(zip(columns, ("neutral", "entailment"), strict=True)))
    with pytest.raises(InputError, match=f"{columns[0]}.*{columns[1]}"):
        audit(data=pairs, **options)
