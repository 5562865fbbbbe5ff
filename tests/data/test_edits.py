"""Each edit's labels, on sentences worked by hand."""

from random import Random

import pandas as pd
import pytest
import tiny

from nlibias.core.words import overlap, words
from nlibias.data.edit import PACKAGE, Material, Pair, edited, find_edit
from nlibias.data.row_kind import Pools
from nlibias.data.sampling import balanced_cells
from nlibias.data.statements import names_in, statement_of
from nlibias.rows.edited import Edited
from nlibias.runtime.plugins import module_names

E, N = "entailment", "non-entailment"
OTHER = ("A river.", "The bridge is old.", "neutral")


def outcomes(name, *pair, others=(OTHER,), tries=300):
    material = Material(tiny.measured([pair, *others]))
    edit = find_edit(name)()
    return {new for seed in range(tries) for new in edit.apply(Pair(*pair), material, Random(seed))}


def labels_of(pairs, premise):
    return {pair.hypothesis: pair.label for pair in pairs if pair.premise == premise}


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("The police arrested a thief in May.", ("the police", "arrested", "a thief", "in May")),
        ("Poirot examined the bottle .", ("Poirot", "examined", "the bottle", "")),
        ("The old towns are quiet", ("the old towns", "", "None", "")),
    ],
)
def test_a_plain_statement_is_taken_apart(text, parts):
    found = statement_of(text)
    assert (str(found.subject), found.verb, str(found.object), found.rest) == parts


@pytest.mark.parametrize(
    "text",
    [
        "The police did not arrest him.",
        "The police didn't arrest him.",
        "He arrested the thief.",
        "Did the police arrest him?",
        "The money raised by the fair was lost.",
        "The man left, she said.",
        "Die Polizei verhaftete den Dieb.",
        "警察逮捕了小偷",
        "",
    ],
)
def test_a_sentence_that_could_be_misread_is_passed_over(text):
    assert statement_of(text) is None


def test_roles_follow_the_voice():
    pairs = outcomes("roles", "Anything.", "The dog chased the cats in May.", "contradiction")
    assert labels_of(pairs, "The dog chased the cats in May.") == {
        "The dog chased the cats in May.": E,
        "The cats were chased by the dog in May.": E,
        "The dog was what chased the cats in May.": E,
        "The cats were what the dog chased in May.": E,
        "The cats chased the dog in May.": N,
        "The dog was chased by the cats in May.": N,
        "The cats were what chased the dog in May.": N,
        "The dog was what the cats chased in May.": N,
    }


@pytest.mark.parametrize("verb", ["married", "resembled", "met", "took"])
def test_roles_are_not_exchanged_where_that_changes_nothing_or_has_no_passive(verb):
    assert not outcomes("roles", "Anything.", f"The king {verb} the queen in May.", E)


def test_a_bystander_does_not_share_the_predicate():
    pairs = outcomes("bystander", "Anything.", "The tower is tall.", E, tries=6000)
    of_tower = {"The tower is tall.": E, "The bridge is tall.": N}
    assert labels_of(pairs, "The tower beside the bridge is tall.") == of_tower
    assert labels_of(pairs, "The bridge is old, and the tower is tall.") == of_tower
    assert labels_of(pairs, "The tower once guided by the bridge is tall.") == of_tower | {
        "The bridge guided the tower.": E,
        "The tower guided the bridge.": N,
    }
    assert labels_of(pairs, "The bridge, like the tower, is tall.")["The tower is tall."] == E


def test_a_hedge_takes_the_assertion_away():
    pairs = outcomes("hedge", "Anything.", "The tower is tall.", "neutral", tries=2000)
    assert {pair.hypothesis for pair in pairs} == {"The tower is tall."}
    found = {pair.premise: pair.label for pair in pairs}
    assert found["Luckily, the tower is tall."] == E
    assert found["Allegedly, the tower is tall."] == N
    assert found["Now that the bridge is old, the tower is tall."] == E
    assert found["Provided that the bridge is old, the tower is tall."] == N


@pytest.mark.parametrize("label", [E, "neutral", "contradiction", N])
def test_a_true_clause_keeps_the_label_and_an_unsupported_one_loses_an_entailment(label):
    pairs = outcomes("clause", "He ran home.", "He ran.", label, tries=3000)
    found = labels_of(pairs, "He ran home.")
    assert found["He ran and grass is a plant."] == found["He ran and pigs never fly."] == label
    assert found.get("He ran and the bridge is old.") == (N if label == E else None)
    assert {pair.unedited for pair in pairs if "bridge" in pair.hypothesis} <= {""}
    assert {pair.unedited for pair in pairs if "grass" in pair.hypothesis} <= {"He ran."}


def test_rewording_lowers_the_overlap_and_mends_the_article():
    pair = ("They bought a huge house in town.", "They bought a huge house, a big one.", "neutral")
    pairs = outcomes("reword", *pair)
    assert {each.hypothesis for each in pairs} == {
        "They purchased an enormous dwelling, a big one.",
        "They purchased a massive dwelling, a big one.",
    }
    assert all(
        overlap(*each[:2]) < overlap(*pair[:2]) and each.label == "neutral" for each in pairs
    )


def test_a_changed_number_is_false_unless_the_premise_changes_too():
    pairs = outcomes("numbers", "It has 3 towers, 3.5 km off.", "It has 3 towers.", E)
    assert Pair("It has 7 towers, 3.5 km off.", "It has 7 towers.", E) in pairs
    assert Pair("It has 3 towers, 3.5 km off.", "It has 7 towers.", N) in pairs


@pytest.mark.parametrize(
    "pair",
    [
        ("It has 3 towers.", "It has at most 3 towers.", E),
        ("It has no 3 towers.", "It does not have 3 towers.", E),
        ("It has three towers.", "It has 3 towers.", E),
        ("It has 3 towers.", "It has 3 gates.", "neutral"),
        ("It cost 3,000 pounds.", "It cost 3,000 pounds.", E),
    ],
)
def test_a_number_stays_where_its_change_has_no_sure_label(pair):
    assert not outcomes("numbers", *pair)


def test_a_changed_name_is_false_unless_the_premise_changes_too():
    others = [("A city.", "We flew to Lisbon in March.", "neutral")]
    assert names_in(others[0][1]) == ["Lisbon"]
    assert outcomes(
        "names", "She lives in Madrid.", "Her home is in Madrid.", E, others=others
    ) == {
        Pair("She lives in Lisbon.", "Her home is in Lisbon.", E),
        Pair("She lives in Madrid.", "Her home is in Lisbon.", N),
    }


@pytest.mark.parametrize("name", module_names(PACKAGE))
def test_edits_follow_their_seed_and_survive_odd_text(name):
    odd = ["{a} {0} \\1 %s", "  the 5  ", "ß İ 𝒜 7", "a\nb", "The x\\ is {y}.", "I"]
    rows = pd.concat([tiny.corpus().head(200), tiny.measured([(text, text, E) for text in odd])])
    first, again = (edited(Material(rows), name, 600, seed=3) for _ in range(2))
    pd.testing.assert_frame_equal(first, again)
    assert not first.duplicated().any()
    assert all(map(words, first["hypothesis"]))


def test_balanced_cells_by_hand():
    def cell(name, label, size):
        return pd.DataFrame({"bin": name, "label": [label] * size})

    cells = [cell("0-20", E, 100), cell("0-20", N, 800), cell("full", E, 95), cell("full", N, 5)]
    rows = pd.concat(cells, ignore_index=True)

    def sizes(balance):
        return balanced_cells(rows, 200, balance, 0).groupby(["bin", "label"]).size().tolist()

    # The bins get 30 : 10. The cell of 5 is repeated twice and no more.
    assert sizes(1) == [75, 75, 25, 10]
    assert sizes(0) == [17, 133, 48, 2]


def test_edited_rows_leave_out_the_test_pairs_and_repeat_a_small_set():
    rows = tiny.corpus()
    kind = Edited(kind="edited", count=10_000, edits={"clause": 0.2})
    chosen = kind.choose(Pools(rows.head(300), rows.head(50), rows[50:100]), "edits")
    assert chosen.counts == {"clause": 100}
    plain = chosen.rows[chosen.rows["edit"] == ""]
    assert 450 < len(plain) <= 607  # three passes over 200 rows, but for rounding and small cells
    held = set(rows["premise"][:100] + rows["hypothesis"][:100])
    sources = chosen.rows["unedited"].where(
        chosen.rows["unedited"] != "", chosen.rows["hypothesis"]
    )
    assert held.isdisjoint(chosen.rows["premise"] + sources)
