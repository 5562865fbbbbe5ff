"""Answers of several sentences, long sources, and what the audit says of them."""

import manual
import numpy as np
import pandas as pd
import pytest
import tiny
from sklearn.feature_extraction.text import TfidfVectorizer

from nlibias import InputError, audit, load_model, read_pairs
from nlibias.core.sentences import split_sentences
from nlibias.systems.evidence import _Coverage, _Ngrams, evidence_for

E, N, C, X = "entailment", "neutral", "contradiction", "non-entailment"


def filler(count, start=0):
    return [f"Gadget{n} rests on shelf{n} in hall{n}." for n in range(start, start + count)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Dr. Li paid $3.5 million, e.g. to U.S. firms. She left.",
            ["Dr. Li paid $3.5 million, e.g. to U.S. firms.", "She left."],
        ),
        ("Title\nA line that\nruns on. Next.", ["Title", "A line that runs on.", "Next."]),
        ("1. It rained.\n2. It froze.\n---", ["It rained.", "It froze."]),
        ("他来了。她走了。", ["他来了。", "她走了。"]),
        ("He is 5'10\" tall. She is 6'1\" tall.", ["He is 5'10\" tall.", "She is 6'1\" tall."]),
        (
            '"It is big. It is red." "Why?" he asked.',
            ['"It is big.', 'It is red."', '"Why?" he asked.'],
        ),
        ("• It fell (c. 1450). (It rose.) Go.", ["• It fell (c. 1450).", "(It rose.)", "Go."]),
        (
            "The council of the old town met Anna\r\nSmith in 1949. It rained.",
            ["The council of the old town met Anna Smith in 1949.", "It rained."],
        ),
        ("42.", ["42."]),
        ("", [""]),
    ],
)
def test_sentences(text, expected):
    assert list(split_sentences(text)) == expected


@pytest.mark.parametrize(
    ("outputs", "prediction", "worst"),
    [
        ([0.9, 0.2, 0.4], X, "Two."),
        ([0.9, 0.8, 0.6], E, "Three."),
        ([0.9, None, 0.6], None, "Two."),
        ([None, 0.9, 0.1], X, "Three."),
        ([E, N, C], C, "Three."),
        # The sentence with the least P(entailment) is accepted, and another is not.
        ([{E: 0.4, N: 0.3, C: 0.3}, {E: 0.45, N: 0.55, C: 0}, {E: 1, N: 0, C: 0}], N, "Two."),
    ],
)
def test_an_answer_is_as_good_as_its_worst_sentence(outputs, prediction, worst):
    by_claim = dict(zip(["One.", "Two.", "Three."], outputs, strict=True))
    model = load_model(lambda pairs: [by_claim[claim] for _, claim in pairs], claims="sentences")
    answer = model.predict([("A text.", "One. Two. Three.")]).iloc[0].replace({np.nan: None})
    assert (answer["prediction"], answer["worst_sentence"]) == (prediction, worst)


@pytest.mark.parametrize("claim", ["The cat, the cat sat on it.", "It rained.", "他来了", "Qq"])
def test_ngrams_that_are_counted_once_give_scikit_learns_tf_idf(claim):
    sentences = ["The cat sat on the mat.", "It rained, and it rained.", "A cat.", "他来了。"]
    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), sublinear_tf=True)
    *own, wanted = vectoriser.fit_transform([*sentences, claim]).toarray()
    ngrams = _Ngrams(sentences)
    _Coverage(ngrams, "An earlier cat sat.")  # which must leave no trace
    coverage = _Coverage(ngrams, claim)
    assert coverage.likeness == pytest.approx(own @ wanted)
    assert coverage.of([0, 3]) == pytest.approx((own[0] + own[3] > 0) @ wanted**2)


def test_evidence_that_is_spread_is_put_together_and_a_repeat_does_not_crowd_it_out():
    repeats = [f"Marta Quill painted murals{'!' * n}" for n in range(1, 9)]
    source = "\n".join([*filler(100), *repeats, *filler(100, 100), "She died in Lisbon."])
    found = evidence_for((source,), "Marta Quill painted murals and died in Lisbon.")
    assert "Marta Quill painted murals" in [*found.likely][1]
    assert "died in Lisbon" in [*found.likely][1]
    assert (len(found.likely), found.rest) == (3, {})


@pytest.mark.parametrize(
    ("sentences", "decoys", "way"),
    [(30, 0, "sentences"), (300, 0, "sentences"), (30, 8, "thorough")],
)
def test_evidence_in_other_words_is_not_lost(sentences, decoys, way):
    proof, claim = "Our physician purchased an automobile.", "The doctor bought a car."
    others = [f"Rumour {n} denies that the doctor bought a car." for n in range(decoys)]
    source = " ".join([*others, *filler(sentences), proof, *filler(5, 1000)])
    assert not any("physician" in each for each in evidence_for((source,), claim).likely)
    model = load_model(lambda pairs: [0.9 if proof in p else 0.1 for p, _ in pairs], evidence=way)
    answers = model.predict([(source, claim), (source.replace(proof, ""), claim)])
    assert answers["prediction"].tolist() == [E, X]
    assert proof in answers["best_evidence"][0]


@pytest.mark.parametrize(("way", "reread"), [("passages", 3), ("sentences", 3), ("thorough", 30)])
def test_a_rejected_claim_reads_the_closest_passages_again_or_all_if_thorough(way, reread):
    """The third closest is too far for the first look, and the fourth shares no letters."""
    claim = "The doctor bought a car in Lisbon during the long winter."
    closest = ["A doctor slept. It rained.", "Lisbon is hilly. It is old.", "Winds blew. So be it."]
    passages, asked = [*filler(27), *closest], []

    def rejects(pairs):
        asked.extend(source for source, _ in pairs)
        return [0.1] * len(pairs)

    assert not load_model(rejects, evidence=way).check(passages, claim)
    assert set(closest) <= set(asked)
    assert len(set(asked) & set(passages)) == reread


def test_real_evidence_with_little_overlap_reaches_the_system(shared_data):
    """Each premise is hidden among 60 others of its genre, which makes about 1,400 words."""
    pairs = read_pairs(shared_data / "mnli_matched.parquet").dropna(subset="genre")
    hard = pairs.query("label == 'entailment' and overlap < 0.4").sample(150, random_state=0)
    likely, read = 0, {"sentences": 0, "thorough": 0}
    for seed, pair in enumerate(hard.itertuples()):
        others = (
            pairs["premise"][pairs["genre"] == pair.genre].sample(60, random_state=seed).tolist()
        )
        source = "\n\n".join([*others[:30], pair.premise, *others[30:]])
        proof = max(split_sentences(pair.premise), key=len).strip().removesuffix(".")
        proof = " ".join(proof.split())
        for way in read:
            found = evidence_for((source,), pair.hypothesis, way)
            read[way] += any(proof in part for part in (*found.likely, *found.rest))
        likely += proof in [*found.likely][-1]
    assert (likely, *read.values()) == (131, 136, 142)


def test_wrapped_lines_are_measured_as_flowing_ones_are():
    folder = manual.ROOT / "tests/cases/files/wrapped-lines-cut-sentences"
    expected = {"full": 30, "80-100": 30, "none": 60}
    for name in ("wrapped", "flowing"):
        result = audit(data=folder / f"{name}.csv")
        assert result.predictions["bin"].value_counts().to_dict() == expected


def test_unrelated_passages_change_no_evidence_and_two_that_are_needed_are_joined():
    right = "Marta Quill painted murals. She was born in Porto. Her father sold tiles."
    passages = (" ".join(filler(4)), right, " ".join(filler(4, 9)), "Ivo Lark died in Lisbon.")
    claim = "Marta Quill, born in Porto, painted murals."
    alone = evidence_for((right,), claim)
    assert evidence_for(passages, claim) == (dict.fromkeys(alone.likely, 1), {})
    both = evidence_for(passages, "Marta Quill painted murals, and Ivo Lark died in Lisbon.")
    assert any("murals" in piece and "Lisbon" in piece for piece in both.likely)


@pytest.mark.parametrize("claims", ["whole", "sentences"])
def test_a_claim_that_is_too_long_for_the_model_is_not_supported(pretrained, tmp_path, claims):
    folder = tiny.save_fine_tuned(tmp_path / "model", pretrained("bert"), [C, E, N])
    model = load_model(folder, claims=claims, threshold=1e-9)  # which accepts all that it reads
    long = "the cat sat and " * 200 + "it is a lie"
    assert model.check("the cat sat", "the cat sat")
    [sentence] = model.check("the cat sat", long).sentences
    assert (sentence.supported, sentence.score, "too long" in sentence.reason) == (False, 0, True)
    rows = pd.DataFrame(
        {"premise": "the cat sat", "hypothesis": ["the cat", long], "label": [E, X]}
    )
    result = audit(model, rows)
    assert list(result.predictions["prediction"]) == [E, N]
    assert "too long for the model, which count as rejected: 1" in warnings(result)


def documents():
    """True claims are copies, and false ones name a wrong shelf. Half the sources are long."""
    rows = []
    for n in range(120):
        source = filler(60 if n % 4 < 2 else 2, 100 * n)
        claim = source[1] if n % 2 else source[1].replace("shelf", "floor")
        rows.append((" ".join(source), claim, E if n % 2 else X))
    return pd.DataFrame(rows, columns=["premise", "hypothesis", "label"])


def perfect(pairs):
    return [0.9 if claim[:-1] in source else 0.1 for source, claim in pairs]


def short_sighted(pairs):
    return [
        score if len(pair[0]) < 400 else 0.1
        for pair, score in zip(pairs, perfect(pairs), strict=True)
    ]


def warnings(result):
    return " ".join(f["text"] for f in result.record["findings"] if f["kind"] != "result")


def test_a_fault_on_long_premises_is_named_with_the_option_that_mends_it():
    result = audit(short_sighted, documents())
    lengths = result.datasets["data"]["lengths"]
    assert [
        (lengths[band][E]["n"], lengths[band][E]["accuracy"]) for band in ("1-50", "201-500")
    ] == [(30, 1), (30, 0)]
    assert "weaker on long premises" in warnings(result)
    assert "Try --evidence sentences" in warnings(result)
    for sound in (
        audit(short_sighted, documents(), evidence="sentences"),
        audit(perfect, documents()),
    ):
        assert (sound.datasets["data"]["accuracy"], warnings(sound)) == (1, "")


def test_rejecting_or_accepting_nearly_everything_is_named_with_an_option():
    long = documents().query("premise.str.len() > 400")
    assert "rejects nearly everything, even 100% of the 30 true claims. Try --evidence" in warnings(
        audit(short_sighted, long)
    )

    assert "short_sighted rejects nearly everything" in warnings(
        audit([perfect, short_sighted], long)
    )

    def first_sentence(pairs):
        return perfect([(source, split_sentences(claim)[0]) for source, claim in pairs])

    answers = long.assign(
        hypothesis=long["premise"].str.partition(". ")[0] + ". " + long["hypothesis"]
    )
    assert "accepts nearly everything, even 100% of the 30 false claims. Try --claims" in warnings(
        audit(first_sentence, answers)
    )
    mended = audit(first_sentence, answers, claims="sentences", evidence="sentences")
    assert (mended.datasets["data"]["accuracy"], warnings(mended)) == (1, "")
    false = mended.predictions.query("label != 'entailment'")
    assert false["worst_sentence"].str.contains("floor").all()


def test_a_misplaced_threshold_is_named_and_swapped_labels_are_not_called_a_lean():
    data = documents()
    scores = np.array(perfect(zip(data["premise"], data["hypothesis"], strict=True)))
    assert "a lower --threshold (its AUC is 1.00)" in warnings(
        audit(data=data, predictions=scores / 4)
    )
    assert "nearly everything" not in warnings(audit(data=data, predictions=1 - scores))


def test_stored_predictions_cannot_be_split():
    with pytest.raises(InputError, match="--claims is about how a MODEL is asked"):
        audit(data=documents(), predictions=[0.5] * 120, claims="sentences")


def test_a_calibration_is_for_one_way_of_splitting_and_keeps_the_worst_sentence(
    cli, tmp_path, make_pairs
):
    make_pairs().to_csv("d.csv", index=False)
    (tmp_path / "j.py").write_text("def judge(pairs): return [0.6] * len(pairs)\n")
    assert cli("calibrate j.py:judge --data d.csv --claims sentences")[0] == 0
    line = "audit j.py:judge --data d.csv --calibration calibration.json"
    assert "was fitted with --claims sentences" in cli(f"{line} --claims whole")[1]
    assert cli(f"{line} --claims sentences")[0] == 0
    assert cli(line)[0] == 0
    assert "worst_sentence" in pd.read_parquet("audit/predictions.parquet")
