import gzip
import hashlib
import json
import os
import pickle
import subprocess
import sys
import zipfile

import datasets
import openpyxl
import pandas as pd
import pytest

from nlibias.reading import limits
from nlibias.reading.pairs import load_pairs, read_pairs
from nlibias.reading.tables import read_table
from nlibias.runtime.errors import InputError

HEADER = "premise,hypothesis,label\n"
BODY = '"A café, at 5 €.",It’s open.,neutral\nNone,n/a,entailment\n'
CSV = HEADER + BODY
ROWS = [["A café, at 5 €.", "It’s open.", "neutral"], ["None", "n/a", "entailment"]]
COLUMNS = ["premise", "hypothesis", "label"]
FRAME = pd.DataFrame(ROWS, columns=COLUMNS)
JSONL = FRAME.to_json(orient="records", lines=True)
TSV = FRAME.to_csv(sep="\t", index=False)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


def rows_of(source):
    return read_pairs(source)[COLUMNS].to_numpy().tolist()


SAME_TABLE = {
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf16.csv": CSV.encode("utf-16"),
    "utf16_no_mark.csv": CSV.encode("utf-16-be"),
    "windows.csv": CSV.encode("cp1252"),
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "sep.csv": "sep=:\n" + TSV.replace("\t", ":"),
    "title.csv": "Our test set; second try\n\nExported,2024\nRows,2,\n" + CSV,
    "groups.csv": "Text,,Gold\n" + CSV,
    "empty_rows.csv": "\n" + HEADER + ",,\n  \n" + BODY + ",,\n\n",
    "trailing.csv": CSV.replace("\n", ",\n"),
    "padded.csv": CSV.replace('",', '"  , ').replace(",n", " , n"),
    "joined.csv": CSV.replace("None,", HEADER + "None,"),
    "totals.csv": CSV + "Total,,2\n",
    "fence.csv": f"```csv\n{CSV}```\n",
    "tabs.CSV": TSV,
    "no_ending": CSV,
    "zipped.csv": gzip.compress(CSV.encode()),
    "lines.json": JSONL,
    "lines.txt": JSONL.encode("utf-16"),
    "cr.jsonl": JSONL.replace("\n", "\r"),
    "comment.jsonl": "// exported\n" + JSONL.replace("\n", ",\n \n"),
    "array.jsonl": FRAME.to_json(orient="records", indent=1),
    "jq.json": "".join(json.dumps(r, indent=1) for r in FRAME.to_dict("records")),
    "columns.json": json.dumps(FRAME.to_dict("list")),
    "wrapped.json": json.dumps({"data": FRAME.to_dict("list")}),
    "described.json": json.dumps({"name": "ours", "data": FRAME.to_dict("list")}),
    "two_lists.json": json.dumps({"by": [{"name": "us"}], "rows": FRAME.to_dict("records")}),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_other_ways_to_save_give_the_same_pairs(write, name):
    assert rows_of(write(name, SAME_TABLE[name])) == ROWS


def test_one_record_with_lists_is_one_row(write):
    record = {"retrieved_contexts": ["a", "b"], "response": "c", "by": [{"n": 1}], "meta": {"n": 2}}
    assert read_pairs(write("a.jsonl", json.dumps(record))).premise.tolist() == ["a\nb"]


def test_trailing_tabs_may_be_trimmed_but_not_cells_in_use(write):
    text = TSV.replace("label", "label\tcomment")
    assert rows_of(write("a.tsv", text)) == ROWS
    with pytest.raises(InputError, match="line 4: expected 4 fields but found 2"):
        read_pairs(write("a.tsv", text + "a\tb"))


@pytest.mark.parametrize("count", [9_999, 10_000, 10_001])
def test_no_row_is_lost_at_the_edge_of_a_batch(write, count):
    frame = read_table(write("a.csv", "id,x\n" + "".join(f"a{i},b\n" for i in range(count)))).frame
    assert frame.id.tolist() == [f"a{i}" for i in range(count)]


def test_another_code_page_is_guessed_and_named(write):
    rows = [["Мужчина читает газету в парке.", "Человек сидит на улице и читает.", "neutral"]] * 5
    text = pd.DataFrame(rows, columns=COLUMNS).to_csv(index=False)
    pairs = load_pairs(write("ru.csv", text.encode("cp1251")))
    assert pairs.frame[COLUMNS].to_numpy().tolist() == rows
    assert "cp1251" in pairs.notes[0]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Mężczyzna czyta gazetę w parku, a jego żółty pies śpi pod ławką."),
        ("mac-roman", "L’élève a été très déçu, même à côté de la fenêtre du théâtre."),
        ("cp1253", "Ένας άντρας διαβάζει την εφημερίδα του στο πάρκο."),
        ("cp932", "男性が公園で新聞を読んでいます。"),
        ("gbk", "一个男人正在公园里看报纸，他的狗在睡觉。"),
    ],
)
def test_a_code_page_is_read_rightly_and_named_as_a_guess(write, encoding, text):
    rows = [[text, text, "neutral"]] * 5
    content = pd.DataFrame(rows, columns=COLUMNS).to_csv(index=False).encode(encoding)
    pairs = load_pairs(write("a.csv", content))
    assert pairs.frame[COLUMNS].to_numpy().tolist() == rows
    assert "encoding was guessed" in pairs.notes[0]


def test_a_file_that_mixes_encodings_is_not_read_in_silence(write):
    [note] = load_pairs(write("mixed.csv", CSV.encode() + "é,b,e\n".encode("cp1252"))).notes
    assert "is not UTF-8" in note


@pytest.mark.parametrize("last", ["plain", "café"])
def test_utf8_needs_no_note_however_late_its_first_accent(write, last):
    pairs = load_pairs(write("a.csv", HEADER + "a man sits,a man,e\n" * 20_000 + f"{last},b,e\n"))
    assert (pairs.frame["premise"].iloc[-1], pairs.notes) == (last, [])


def test_name_hash_and_place(write):
    content = gzip.compress(f'Title\n\n{HEADER}"two\nlines",007,e\n\na,b,c\n'.encode())
    table = read_table(write("dev.v2.csv.gz", content))
    assert (table.name, table.sha256) == ("dev.v2", hashlib.sha256(content).hexdigest())
    assert table.frame.hypothesis.tolist() == ["007", "b"]
    assert [table.place(0), table.place(1)] == ["dev.v2.csv.gz, line 4", "dev.v2.csv.gz, line 7"]


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("entailment\nneutral\n", [["entailment"], ["neutral"]]),
        ("not entailment\nentailment\n", [["not entailment"], ["entailment"]]),
        ("entailment", [["entailment"]]),
        ("0\n1\n", [["0"], ["1"]]),
        ("None\n0.5\n", [["None"], ["0.5"]]),
        ("nan\nneutral\n", [["nan"], ["neutral"]]),
        ("ex0,NaN\nex1,0.5\n", [["ex0", "NaN"], ["ex1", "0.5"]]),
        ("ex0 neutral\nex1 entailment\n", [["ex0", "neutral"], ["ex1", "entailment"]]),
        ("0,5\n0,75\n1\n", [["0,5"], ["0,75"], ["1"]]),
        ("yes\nno\n", [["yes"], ["no"]]),
        ("pos\nneg\npos\n", [["pos"], ["neg"], ["pos"]]),
        ("0.1 -2e-3\n 1   0\n", [["0.1", "-2e-3"], ["1", "0"]]),
        ("0,1\n1,0\n", [["0", "1"], ["1", "0"]]),
        ("0,1;0,9\n0,5;0,5\n", [["0,1", "0,9"], ["0,5", "0,5"]]),
        ("ex0,entailment\nex1,neutral\n", [["ex0", "entailment"], ["ex1", "neutral"]]),
        ('["neutral", "entailment"]', [["neutral"], ["entailment"]]),
        ("[[0.1, 0.9],\n [0.5, 0.5]]", [[0.1, 0.9], [0.5, 0.5]]),
        ("[0.1, 0.9]\n[0.5, 0.5]\n", [[0.1, 0.9], [0.5, 0.5]]),
    ],
)
@pytest.mark.parametrize("recognise", [None, lambda cells: "entailment" in cells])
def test_a_file_with_no_header_keeps_its_first_row(write, content, rows, recognise):
    frame = read_table(write("p.txt", content), recognise=recognise).frame
    assert frame.to_numpy().tolist() == rows
    assert list(frame) == ["0", "1"][: len(rows[0])]


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("p.csv", "prediction\nneutral\nneutral\n", ["prediction"]),
        ("p.csv", "entailment,neutral\n0.1,0.9\n0.2,0.8\n", ["entailment", "neutral"]),
        ("p.csv", "0,1,2\n0.1,0.2,0.7\n1.0,0.0,0.0\n", ["0", "1", "2"]),
        ("p.csv", ",0\n0,0.5\n1,0.7\n", ["column 1", "0"]),
        ("p.csv", "Run 3\nid,score\na,0.5\nb,0.7\n", ["id", "score"]),
        ("p.json", '{"model": "m", "predictions": [1, 0]}', ["predictions"]),
        ("p.json", '{"ex0": "neutral", "ex1": "entailment"}', ["id", "prediction"]),
    ],
)
def test_headers_of_predictions(write, name, content, columns):
    frame = read_table(write(name, content)).frame
    assert (list(frame), len(frame)) == (columns, 2)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.json", "[0.1, null, 0.3]"),
        ("p.jsonl", '{"score": 0.1}\n{"score": NaN}\n{"score": 0.3}\n'),
        ("p.csv", 'score\n0.1\n""\n0.3\n'),
    ],
)
def test_a_missing_prediction_keeps_its_row(write, name, content):
    assert read_table(write(name, content)).frame.iloc[:, 0].isna().tolist() == [False, True, False]


def test_probabilities_by_id(write):
    scores = {f"ex{i}": [0.25, 0.75] for i in range(4)}
    frame = read_table(write("p.json", json.dumps(scores))).frame
    assert dict(zip(frame.id, frame.prediction, strict=True)) == scores


def test_types_hold_across_batches(write):
    records = [{"id": 2**60 + 1, "text": "a"}] * 10_000 + [{"text": "\ud83d", "late": True}]
    frame = read_table(write("a.jsonl", "\n".join(map(json.dumps, records)))).frame
    assert frame.id[0] == 2**60 + 1
    assert frame.text[10_000] == "\ufffd"
    assert frame.late.count() == 1


BAD_FILES = {
    "long.csv": (CSV + "a, b,c,neutral\n", "line 4: expected 3 fields but found 4"),
    "short.tsv": (TSV + "a\tb\n", "line 4: expected 3 fields but found 2"),
    "open.csv": (CSV + 'a,b,"neut', "line 4: a quote opens"),
    "twice.csv": ("premise,label,label\na,b,c\n", "duplicate column 'label'"),
    "twice.jsonl": (JSONL + '{"a": 1, "b": 1, "a": 2}', "line 3: duplicate key 'a'"),
    "cut.jsonl": (JSONL + '{"premise": "a\n', "line 3: not valid JSON"),
    "cut.json": ('[{"a": 1},\n{"a": 2}', "never closed"),
    "ragged.json": ("[[1, 2], [1]]", "record 2: expected 2 value"),
    "uneven.json": ('{"a": [1, 2], "b": [1]}', "'a' has 2 values but 'b' has 1"),
    "splits.json": ('{"train": [{"a": 1}], "test": [{"a": 2}]}', "as in splits.json:test"),
    "cut.csv.gz": (gzip.compress(CSV.encode())[:-12], "cut short"),
    "cut.parquet": (FRAME.to_parquet()[:-20], "cut short"),
    "cut.xlsx": (b"PK\x03\x04 and no more", "not a whole Excel workbook"),
    "cut.csv": ((CSV + "a,b,é").encode()[:-1], "bytes are not valid utf-8"),
    "empty.csv": ("", "is empty"),
    "blank.jsonl": ("\n\n", "is empty"),
    "header.csv": (HEADER, "no rows"),
    "frame.parquet": (pickle.dumps(ROWS), "pickle is never read"),
    "page.csv": ("<!DOCTYPE html><html>", "web page"),
    "image.csv": (bytes(range(32)) * 9, "not a table"),
    "deep.json": ("[" * 100_000, "nested deeper than the limit"),
    "deep.jsonl": (JSONL + '{"a":' * 150 + "1" + "}" * 150, "line 3: values are nested deeper"),
    "wide.csv": (",".join(f"c{i}" for i in range(2001)), "limit of 2,000 columns"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_with_the_cause(write, name):
    content, message = BAD_FILES[name]
    with pytest.raises(InputError, match=f"^{name}.*{message}"):
        read_table(write(name, content))


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a.csv", HEADER + "%s,b,e\n"),
        ("a.jsonl", JSONL + '{"premise": "%s"}\n'),
        ("a.json", '[{"premise": "%s", "hypothesis": "b"}]'),
    ],
)
def test_row_length_is_limited(write, name, layout):
    assert read_table(write(name, layout % ("x" * 500_000))).frame.premise.iloc[-1] == "x" * 500_000
    with pytest.raises(InputError, match="longer than the limit of 10,000,000"):
        read_pairs(write(name, layout % ("x" * 10_000_001)))


def test_expansion_is_limited(write, monkeypatch):
    write("p.txt.gz", gzip.compress(b"entailment\n" * 20_000))
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 500_000)
    assert len(read_table("p.txt.gz").frame) == 20_000
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 1000)
    for name in ("p.txt.gz", "a.xlsx"):
        with pytest.raises(InputError, match="limit of 200 times"):
            read_table(name)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_the_sheet_with_pairs_is_found(tmp_path):
    table = [["Our pairs"], [], *([None, *row] for row in [COLUMNS, *ROWS])]
    workbook(tmp_path / "a.xlsx", Notes=[["Read", "me"]], Data=table)
    pairs = load_pairs(tmp_path / "a.xlsx")
    assert pairs.frame[COLUMNS].to_numpy().tolist() == ROWS
    assert pairs.table.place(1).endswith("a.xlsx, sheet Data, row 5")


def test_several_sheets_with_pairs_need_a_choice(tmp_path):
    workbook(tmp_path / "a.xlsx", dev=[COLUMNS, ROWS[0]], test=[COLUMNS, ROWS[1]])
    with pytest.raises(InputError, match=r"2 sheets: dev, test.*a\.xlsx:test"):
        read_pairs(tmp_path / "a.xlsx")
    assert rows_of(f"{tmp_path}/a.xlsx:test") == ROWS[1:]


def test_merged_cells_formulas_and_numbers(tmp_path):
    path = tmp_path / "a.xlsx"
    book = workbook(path, Data=[COLUMNS, ["shared", 42, "e"], [None, "=6*7", "c"]])
    book["Data"].merge_cells("A2:A3")
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in members.items():  # Excel saves a formula's result; openpyxl does not.
            archive.writestr(name, xml.replace(b"</f><v />", b"</f><v>42</v>"))
    assert rows_of(path) == [["shared", "42", "entailment"], ["shared", "42", "contradiction"]]


def test_shards_are_read_in_name_order(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / ".cache").mkdir()
    FRAME[1:].to_parquet(tmp_path / "data" / "part-1.parquet")
    FRAME[:1].to_parquet(tmp_path / "data" / "part-0.parquet")
    FRAME.to_parquet(tmp_path / ".cache" / "old.parquet")
    (tmp_path / "source.json").write_text("{}")
    assert rows_of(tmp_path) == ROWS
    assert read_table(tmp_path).place(1).endswith("part-1.parquet, row 1")
    FRAME.assign(genre="x").to_parquet(tmp_path / "other.parquet")
    with pytest.raises(InputError, match="different columns"):
        read_table(tmp_path)


def labelled_dataset():
    names = datasets.ClassLabel(names=["contradiction", "entailment", "neutral"])
    return datasets.Dataset.from_pandas(FRAME.assign(label=[2, 1])).cast_column("label", names)


def test_datasets_keep_their_order_and_label_names(tmp_path):
    dataset = labelled_dataset()
    assert rows_of(dataset.select([1, 0])) == ROWS[::-1]
    dataset.to_parquet(tmp_path / "a.parquet")
    assert rows_of(tmp_path / "a.parquet") == ROWS

    splits = datasets.DatasetDict(train=dataset.select([0]), test=dataset)
    splits.save_to_disk(tmp_path / "saved", num_shards={"train": 1, "test": 2})
    datasets.load_from_disk(tmp_path / "saved").map(lambda row: row)
    assert rows_of(f"{tmp_path}/saved:test") == rows_of(tmp_path / "saved" / "test") == ROWS
    for source in (splits, tmp_path / "saved"):
        with pytest.raises(InputError, match=r"splits.*train"):
            read_pairs(source)


def test_a_data_frame_is_left_alone_and_hashed_by_content():
    frame = FRAME.set_axis(pd.Index(["x", "x"], name="id"))
    before = frame.copy()
    assert read_pairs(frame).id.tolist() == ["x", "x"]
    pd.testing.assert_frame_equal(frame, before)
    assert read_table(frame).sha256 == read_table(before).sha256 != read_table(frame[::-1]).sha256


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The real `datasets` loader, with each Hub name led to a local repository."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    asked = []

    def local(function):
        def call(name, *args, **options):
            asked.append(name)
            if not (tmp_path / "hub" / name).exists():
                raise datasets.exceptions.DatasetNotFoundError(f"{name} doesn't exist on the Hub")
            return function(str(tmp_path / "hub" / name), *args, **options)

        return call

    for function in ("load_dataset", "get_dataset_split_names"):
        monkeypatch.setattr(datasets, function, local(getattr(datasets, function)))
    return asked


def test_hub_names(hub, tmp_path):
    repository = tmp_path / "hub" / "owner" / "nli"
    labelled_dataset().to_parquet(repository / "test.parquet")
    assert rows_of("owner/nli") == ROWS
    labelled_dataset().select([0]).to_parquet(repository / "train.parquet")
    assert rows_of("owner/nli:train") == rows_of("owner/nli:default:train") == ROWS[:1]
    assert read_table("owner/nli:test").name == "nli_test"
    with pytest.raises(InputError, match="2 splits: train, test"):
        read_table("owner/nli")
    with pytest.raises(InputError, match=r"no such file.*doesn't exist on the Hub"):
        read_table("owner/other")


def test_a_loading_script_is_not_run(hub, tmp_path):
    repository = tmp_path / "hub" / "owner" / "scripted"
    repository.mkdir(parents=True)
    (repository / "scripted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="no longer supported"):
        read_table("owner/scripted:test")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("path", ["dve.csv", "dta/dev.csv", "dta/dev.cvs", "data/dev", "a/b/c", ""])
def test_a_mistyped_path_is_not_looked_up(hub, tmp_path, path):
    (tmp_path / "data").mkdir()
    with pytest.raises(InputError, match="no such file"):
        read_table(path)
    assert not hub


def test_importing_the_reader_is_light():
    code = "import sys, nlibias.reading.pairs; print(*sys.modules)"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    loaded = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert not {"torch", "datasets", "openpyxl", "huggingface_hub"} & set(loaded.split())
