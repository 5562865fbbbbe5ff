import json

import pandas as pd
import pytest

from nlibias import InputError, audit

E, N = "entailment", "neutral"


def cells(*parts):
    """From (label, overlap of 0 or 1, rows, rows that are right)."""
    rows = [
        (
            f"a b {label} {i}",
            "a" if full else "z",
            label,
            label if i < right else {E: N, N: E}[label],
        )
        for label, full, count, right in parts
        for i in range(count)
    ]
    return pd.DataFrame(rows, columns=["premise", "hypothesis", "label", "prediction"])


# The worst cell is 0.6. Balanced accuracy is (0.8 + 0.9) / 2.
DATA = cells((E, 0, 50, 30), (E, 1, 50, 50), (N, 0, 200, 180))


@pytest.mark.parametrize(
    ("gate", "code"),
    [
        ("", 0),
        ("--min-balanced-accuracy 0.85", 0),
        ("--min-balanced-accuracy 0.851", 1),
        ("--min-worst-cell 0.6", 0),
        ("--min-worst-cell 0.61", 1),
        ("--min-worst-cell 60", 2),
        ("--min-worst-cell nan", 2),
        ("--max-drop 0.1", 2),
        ("--baseline nowhere.json", 2),
    ],
)
def test_gates_set_the_exit_code(cli, tmp_path, gate, code):
    DATA.to_csv("d.csv", index=False)
    assert cli(f"audit --data d.csv --out o {gate}")[0] == code
    if code < 2:
        assert json.loads((tmp_path / "o" / "audit.json").read_text())["passed"] == (code == 0)


@pytest.mark.parametrize("gate", ["min_balanced_accuracy", "min_worst_cell"])
@pytest.mark.parametrize("others", [0, 5, 500])
def test_too_few_rows_never_pass(gate, others):
    result = audit(data=cells((E, 0, 5, 5), (N, 0, others, others)), **{gate: 0.1})
    assert not result.passed
    assert "too few rows" in str(result)


def test_a_small_cell_fails_the_gate_only_when_it_is_surely_bad():
    assert audit(data=pd.concat([DATA, cells((N, 1, 2, 1))]), min_worst_cell=0.6).passed
    assert not audit(data=pd.concat([DATA, cells((N, 1, 10, 0))]), min_worst_cell=0.6).passed


def test_missing_predictions_fail_any_gate_unless_allowed():
    data = DATA.copy()
    data.loc[:2, "prediction"] = None
    assert audit(data=data).passed
    assert not audit(data=data, min_worst_cell=0.1).passed
    assert audit(data=data, min_worst_cell=0.1, max_missing=0.01).passed
    assert not audit(data=data, max_missing=0.009).passed


def test_a_drop_is_measured_on_the_same_pairs(tmp_path):
    audit(data=DATA, out=tmp_path)
    worse = cells((E, 0, 50, 25), (E, 1, 50, 50), (N, 0, 200, 200))[::-1]
    result = audit(data=worse, baseline=tmp_path / "audit.json", max_drop=0.09)
    assert result.record["gates"][0]["value"] == pytest.approx(0.1)
    assert not result.passed
    assert audit(data=worse, baseline=tmp_path, max_drop=0.1).passed
    with pytest.raises(InputError, match="no scores on the pairs"):
        audit(data=DATA[1:], baseline=tmp_path)


def test_a_newer_audit_is_refused(tmp_path):
    (tmp_path / "audit.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match=r"has format 2.*Upgrade"):
        audit(data=DATA, baseline=tmp_path)


def test_a_gate_needs_something_to_judge():
    with pytest.raises(InputError, match="needs a model or predictions"):
        audit(data=DATA.drop(columns="prediction"), min_worst_cell=0.5)
