"""Awkward text, written by other libraries in every format, must come back unchanged."""

import csv
import gzip
import random

import datasets
import pandas as pd
import pytest

from nlibias.reading.pairs import read_pairs

PIECES = [
    *['"', '""', "'", ",", ";", "|", "\t", "\n", "\r\n", " ", "\\", "\\n", "#", "=", "{", "[", "]"],
    *["n/a", "None", "NaN", "null", "007", "1e5", "TRUE", "2024-01-02", "sep=;", "</s>", "&amp;"],
    *["café", "’", "€", "Зузи", "舵报", "👨‍💻", "\u2028", "\u00a0", "premise", "entailment", "```"],
]
WORDS = ["n/a", "None", "007", "dog", "1.50", "NA", "é"]
LABELS = ["entailment", "neutral", "contradiction"]


def awkward_pairs(seed):
    rng = random.Random(seed)

    def text():
        pieces = [rng.choice(WORDS), *rng.choices(PIECES, k=rng.randrange(6))]
        rng.shuffle(pieces)
        return "".join(pieces).strip()

    rows = [(text(), text(), rng.choice(LABELS), text()) for _ in range(rng.choice([1, 2, 5, 30]))]
    columns = ["premise", "hypothesis", "label", "note"]
    return pd.DataFrame(rows, columns=columns)[rng.sample(columns, 4)]


def delimited(**options):
    return lambda frame, path: frame.to_csv(path, index=False, **options)


def as_json(orient, **options):
    return lambda frame, path: frame.to_json(path, orient=orient, **options)


def wrapped(frame, path):
    path.write_text(f'{{"version": 1, "data": {frame.to_json(orient="records", indent=2)}}}')


def gzipped(frame, path):
    path.write_bytes(gzip.compress(frame.to_csv(index=False).encode()))


def saved(frame, path):
    datasets.Dataset.from_pandas(frame).save_to_disk(path)


WRITERS = {
    "comma.csv": delimited(),
    "semicolon.csv": delimited(sep=";", encoding="utf-8-sig", lineterminator="\r\n"),
    "pipe.txt": delimited(sep="|"),
    "quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "tabs.tsv": delimited(sep="\t"),
    "unicode.txt": delimited(sep="\t", encoding="utf-16"),
    "packed.csv.gz": gzipped,
    "lines.jsonl": as_json("records", lines=True, force_ascii=False),
    "lines.jsonl.gz": as_json("records", lines=True),
    **{f"{o}.json": as_json(o) for o in ("records", "columns", "index", "split", "table")},
    "wrapped.json": wrapped,
    "book.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "table.parquet": lambda frame, path: frame.to_parquet(path),
    "table.feather": lambda frame, path: frame.to_feather(path),
    "saved": saved,
}


@pytest.mark.parametrize("name", WRITERS)
def test_awkward_text_survives(tmp_path, name):
    for seed in range(12):
        frame = awkward_pairs(seed)
        if name.endswith(".xlsx"):  # XML turns every line end into a line feed.
            frame = frame.map(lambda text: text.replace("\r\n", "\n"))
        path = tmp_path / f"{seed}-{name}"
        WRITERS[name](frame, path)
        assert read_pairs(path)[list(frame)].to_dict("list") == frame.to_dict("list"), seed


def test_unquoted_tsv_keeps_every_row_and_quote(tmp_path):
    rng = random.Random(0)
    shapes = ['"{}', '{}"', '"{}" he said', 'a "{}" b', "{}"]
    path = tmp_path / "dev.tsv"
    for _ in range(100):
        rows = [[rng.choice(shapes).format("word") for _ in range(2)] for _ in range(4)]
        path.write_text("sentence1\tsentence2\n" + "".join("\t".join(r) + "\n" for r in rows))
        assert read_pairs(path)[["premise", "hypothesis"]].to_numpy().tolist() == rows
