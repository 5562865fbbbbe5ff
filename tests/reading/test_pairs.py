import json
import re

import datasets
import numpy as np
import pandas as pd
import pytest

from nlibias.reading.pairs import load_pairs, read_pairs
from nlibias.runtime.errors import InputError

E, N, C, NE = "entailment", "neutral", "contradiction", "non-entailment"


def table(labels, texts=("premise", "hypothesis"), label="label", **others):
    return pd.DataFrame({texts[0]: "a b", texts[1]: "a c", label: labels, **others})


def test_rows_are_measured_dropped_and_counted():
    rows = [
        ("The dog ran.", "The cat ran far away.", E),
        ("a", "b", "-"),
        ("a", "...", E),
        (None, "b", E),
        ("a", " ", "not a label"),
        ("a", "b", None),
        ("None", "none", "Contradiction."),
    ]
    source = pd.DataFrame(rows, columns=["premise", "hypothesis", "label"])
    pairs = load_pairs(source)
    assert pairs.frame[["label", "overlap", "bin"]].to_dict("index") == {
        0: {"label": E, "overlap": 0.4, "bin": "40-60"},
        6: {"label": C, "overlap": 1.0, "bin": "full"},
    }
    assert pairs.dropped == {"missing text": 2, "hypothesis without words": 1, "no gold label": 2}
    public = read_pairs(source)
    assert public.index.tolist() == [0, 1]
    assert public.attrs == {"dropped": pairs.dropped, "notes": []}


@pytest.mark.parametrize(
    "texts",
    [
        (" Premise", "HYPOTHESIS "),
        ("Sentence 1", "sentence_2"),
        ("context", "hypothesis"),
        ("context", "query"),
        ("evidence", "claim"),
        ("doc", "claim"),
        ("document", "claim"),
        ("grounding", "Generated Text"),
        ("retrieved_contexts", "response"),
    ],
)
def test_layouts(texts):
    frame = read_pairs(table(["SUPPORTS", "REFUTES", "NOT ENOUGH INFO"], texts, "Gold Label"))
    assert frame.iloc[:, :3].to_numpy().tolist() == [["a b", "a c", name] for name in (E, C, N)]


def test_precedence_and_named_columns():
    source = table([E], context="x", query="y", gold_label=N, bin="mine")
    pairs = load_pairs(source)
    assert pairs.frame.iloc[0].to_dict() == {
        "premise": "a b",
        "hypothesis": "a c",
        "label": N,
        "overlap": 0.5,
        "bin": "40-60",
        "source_label": E,
        "context": "x",
        "query": "y",
        "source_bin": "mine",
    }
    assert "Several layouts" in pairs.notes[0]
    frame = read_pairs(source, premise="Query", label="label")
    assert frame.iloc[0, :3].tolist() == ["y", "a c", E]
    assert frame.source_premise[0] == "a b"


def test_passages_are_joined_and_documents_measured_by_sentence():
    passages = ["Red cats sleep.", "filler " * 200, "Blue dogs run."]
    source = pd.DataFrame({"retrieved_contexts": [passages, []], "response": "red dogs run far"})
    whole, best = load_pairs(source), load_pairs(source, documents=True)
    assert whole.frame.premise.tolist() == ["\n".join(passages)]
    assert (whole.frame.overlap[0], whole.documents) == (0.75, 0)
    assert (best.frame.overlap[0], best.documents) == (0.5, 1)


@pytest.mark.parametrize(
    ("source", "names", "expected", "note"),
    [
        (table([2, 0, -1]), [E, N, C], [C, E], None),
        (table([1.0, np.nan, 0.0]), [NE, E], [E, NE], None),
        (table(["1.0", " 0"]), ["unsupported", "supported"], [E, NE], None),
        (table(["1e+00", "0,0"]), [NE, E], [E, NE], None),
        (table([True, False]), [E, NE], [NE, E], None),
        (table(["Yes", "no", "?"]), {"yes": E, "no": NE, "?": "-"}, [E, NE], None),
        (table(["yes", "no"]), ["yes=entailment", "no=neutral"], [E, N], None),
        (table([-1, 1]), {-1: C, 1: E}, [C, E], None),
        (table([True, False]), None, [E, NE], "1 is entailment"),
        (table(["TRUE", "FALSE"]), None, [E, NE], "1 is entailment"),
        (table([1, 0], ("doc", "claim")), None, [E, NE], "LLM-AggreFact"),
        (table([1.0, 0.0], ("grounding", "generated_text")), None, [E, NE], "TRUE"),
        (table([1, 2], uid="u", reason=""), None, [N, C], "ANLI"),
        (table([E, NE, N, C]), None, [E, NE, NE, NE], "mix non-entailment"),
    ],
)
def test_labels(source, names, expected, note):
    pairs = load_pairs(source, label_names=names)
    assert pairs.frame.label.tolist() == expected
    assert note in pairs.notes[0] if note else not pairs.notes


def test_a_column_named_for_a_label_says_what_one_means():
    source = table([1, 0], ("doc", "claim"), "is_hallucinated")
    assert read_pairs(source, label="is_hallucinated").label.tolist() == [NE, E]


def test_stored_names_beat_the_layout_and_given_names_beat_both():
    def dataset(*names):
        source = datasets.Dataset.from_pandas(table([0, 1], ("doc", "claim")))
        return source.cast_column("label", datasets.ClassLabel(names=list(names)))

    assert read_pairs(dataset(E, "not_entailment")).label.tolist() == [E, NE]
    assert read_pairs(dataset(E, "not_entailment"), label_names=[C, N]).label.tolist() == [C, N]
    assert read_pairs(dataset("yes", "no"), label_names={"yes": E, "no": C}).label.tolist() == [
        E,
        C,
    ]
    with pytest.raises(InputError, match=r"'yes'.*not a known label"):
        read_pairs(dataset("yes", "no"))


@pytest.mark.parametrize("source", [table([-1, -1]), table([E, N], label="prediction")])
def test_without_gold_labels_every_row_stays(source):
    pairs = load_pairs(source)
    assert not pairs.labelled
    assert pairs.frame.label.isna().tolist() == [True, True]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (table([0, 1]), {}, "row 1: .*integer 0.*--label-names"),
        (table([0, 1, 2], ("doc", "claim")), {}, "--label-names"),
        (table([-1, 1], ("doc", "claim")), {}, "--label-names"),
        (table([True], label="wrong"), {"label": "wrong"}, "--label-names"),
        (table([0.5]), {}, "'0.5'.* not a known label"),
        (table([E, "entailmnet"]), {}, "row 2: 'entailmnet'"),
        (table([[E, N]]), {}, "not a known label"),
        (table([1, 3]), {"label_names": [E, N, C]}, "row 2: .* does not name the label '3'"),
        (table([0]), {"label_names": ["good"]}, "'good' is not a label"),
        (table([E], ("left", "right")), {}, "'left', 'right'.*--premise-column"),
        (table([E]), {"label": "lable"}, "Did you mean 'label'"),
        (table([E], ("Premise", "hypothesis"), PREMISE="x"), {}, "could each be 'premise'"),
        (table([E]).assign(premise=[{"text": "a"}]), {}, "row 1: .*neither text nor"),
        (table([E]).assign(hypothesis=None), {}, r"no usable pair \(missing text: 1\)"),
    ],
)
def test_what_is_unclear_is_asked(source, options, message):
    with pytest.raises(InputError, match=message):
        read_pairs(source, **options)


def test_other_columns_can_be_written_to_parquet(tmp_path):
    others = {
        "mixed": [1, "one"],
        "nested": [{}, {"a": [1, "é"]}],
        "votes": [[E, N], []],
        "huge": [10**30, 1],
        "gaps": pd.Series([None, 7], dtype=object),
    }
    read_pairs(table([E, N], **others)).to_parquet(tmp_path / "a.parquet")
    frame = pd.read_parquet(tmp_path / "a.parquet")
    assert frame.mixed.tolist() == ["1", "one"]
    assert frame.nested.tolist() == ["{}", '{"a": [1, "é"]}']
    assert list(frame.votes[0]) == [E, N]
    assert frame.huge[0] == str(10**30)
    assert str(frame.gaps[1]) == "7"


def test_overlap_counts_the_words_of_a_script_without_spaces():
    rows = table([E]).assign(premise="我们喜欢音乐", hypothesis="我们喜欢电影")
    assert load_pairs(rows).frame["overlap"].item() == pytest.approx(2 / 3)


@pytest.mark.parametrize("premise", ["doc", "source", "knowledge"])
@pytest.mark.parametrize("hypothesis", ["summary", "response"])
def test_layouts_of_summaries_and_responses(premise, hypothesis):
    assert read_pairs(table([E], (premise, hypothesis))).iloc[0, :3].tolist() == ["a b", "a c", E]


def test_a_source_that_names_a_corpus_is_not_the_premise():
    source = table([E], ("source", "summary"), article="The mayor opened a new bridge today.")
    with pytest.raises(InputError, match=r"row 1: .*holds? names.*--premise-column article"):
        read_pairs(source)


PASSAGES = ["It's\n“café” \\ 😀", 'Say "no"\xa0\u200b']


@pytest.mark.parametrize("spelled", [str(PASSAGES), json.dumps(PASSAGES), str(np.array(PASSAGES))])
def test_a_list_saved_as_text_is_its_passages(spelled):
    source = table([E] * 3).assign(premise=[spelled, "[]", "['cut"])
    assert read_pairs(source).premise.tolist() == ["\n".join(PASSAGES), "['cut"]


def test_text_in_brackets_stays_text():
    premises = ['["Hello"]', "He left.", "[1] A note."]
    assert read_pairs(table([E] * 3).assign(premise=premises)).premise.tolist() == premises


@pytest.mark.parametrize("spans", [[{"start": 0, "end": 1}], [[0, 1], [4, 6]]])
@pytest.mark.parametrize("ending", ["csv", "json", "parquet"])
def test_spans_are_labels_in_any_format(tmp_path, spans, ending):
    path = tmp_path / f"a.{ending}"
    getattr(table([[], spans, None], label="labels"), f"to_{ending}")(path)
    assert read_pairs(path).label.tolist() == [E, NE]


@pytest.mark.parametrize(
    ("source", "values"),
    [
        (table(["yes", "no"]), ("no", "yes")),
        (table([2, 1]), ("1", "2")),
        (table([[{"start": 0}], []], label="evidence_spans"), ("empty", "spans")),
    ],
)
def test_both_meanings_of_two_values_are_offered(source, values):
    label = source.columns[2]
    with pytest.raises(InputError) as error:
        read_pairs(source, label=label)
    flags = re.findall(r"--label-names ([\w=,-]+)", str(error.value))
    assert flags[0] == f"{values[0]}={E},{values[1]}={NE}"
    found = [read_pairs(source, label=label, label_names=flag).label.tolist() for flag in flags]
    assert found == [[NE, E], [E, NE]]


def test_nested_fields_in_parquet(tmp_path):
    row = {"doc": {"text": {"a": "a b"}, "claim": "a c", "is_hallucinated": True}}
    pd.DataFrame([row]).to_parquet(tmp_path / "a.parquet")
    names = {"premise": "doc.text.a", "hypothesis": "doc.claim", "label": "doc.is_hallucinated"}
    assert read_pairs(tmp_path / "a.parquet", **names).iloc[0, :3].tolist() == ["a b", "a c", NE]
    with pytest.raises(InputError, match=r"Did you mean 'doc\.claim'"):
        read_pairs(tmp_path / "a.parquet", **names | {"hypothesis": "doc.clam"})


def test_several_hypotheses_in_a_row(tmp_path):
    (tmp_path / "a.csv").write_text("A title\npremise,good,bad\np,g1,b1\nq,,b2\n")
    pairs = load_pairs(tmp_path / "a.csv", hypothesis="good=supported,bad=contradiction")
    assert pairs.frame.iloc[:, :3].to_numpy().tolist() == [
        ["p", "g1", E],
        ["p", "b1", C],
        ["q", "b2", C],
    ]
    assert pairs.table.place(pairs.frame.index[-1]).endswith("line 4")
    with pytest.raises(InputError, match="'fine' is not a label"):
        read_pairs(tmp_path / "a.csv", hypothesis="good=fine")


def test_each_sentence_of_a_summary_takes_its_own_best_match():
    premise = "Red cats sleep. " + "Filler words go here. " * 50 + "Blue dogs run."
    source = table([E]).assign(premise=premise, hypothesis="Red cats run. Blue dogs run far.")
    assert load_pairs(source, documents=True).frame.overlap[0] == (2 + 3) / 7
