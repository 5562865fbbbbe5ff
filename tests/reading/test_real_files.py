import json
import re

import pytest

from nlibias.reading.pairs import load_pairs
from nlibias.reading.tables import read_table

TABLES = ["mnli_train", "mnli_matched", "mnli_mismatched", "snli", "hans", "wanli"]


@pytest.mark.parametrize("name", TABLES)
def test_bins_match_the_counts_made_apart_from_the_project(shared_data, name):
    expected = json.loads((shared_data / "expected.json").read_text())[name]
    frame = load_pairs(shared_data / f"{name}.parquet").frame
    assert len(frame) == expected["rows"]
    for bin_name, cells in expected["overlap"].items():
        entailed = frame.label[frame.bin == bin_name] == "entailment"
        assert {"entailment": entailed.sum(), "non-entailment": (~entailed).sum()} == cells


def test_every_row_of_every_release_is_read(shared_data):
    paths = [p for p in (shared_data / "formats").iterdir() if "predictions" not in p.name]
    assert paths
    for path in paths:
        lines = re.split("\r?\n", path.read_text(encoding="utf-8-sig").rstrip("\r\n"))
        if path.suffix == ".jsonl":
            rows = [json.loads(line) for line in lines]
        else:
            header, *cells = (line.split("\t") for line in lines)
            rows = [dict(zip(header, row, strict=False)) for row in cells]
        rows = [row for row in rows if row.get("gold_label") != "-"]
        pairs = load_pairs(path)
        for ours, theirs in (("premise", "sentence1"), ("hypothesis", "sentence2")):
            expected = [row.get(ours, row.get(theirs)).strip() for row in rows]
            assert pairs.frame[ours].str.strip().tolist() == expected, path.name
        labels = [row.get("gold_label", row.get("gold", "")) for row in rows]
        assert pairs.frame.label.fillna("").tolist() == labels, path.name
        assert pairs.labelled == ("test_matched" not in path.name)


def test_hans_predictions(shared_data):
    table = read_table(shared_data / "formats" / "hans_bert_predictions.txt")
    assert list(table.frame) == ["pairID", "gold_label"]
    assert table.frame.pairID.tolist() == [f"ex{i}" for i in range(30_000)]
