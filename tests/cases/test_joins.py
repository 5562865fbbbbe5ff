"""A prediction meets its own pair, or the audit asks."""

import re

import pandas as pd
import pytest

from nlibias import InputError, audit

LABELS = ["entailment", "neutral", "contradiction"] * 2
DATA = pd.DataFrame(
    {
        "doc": [f"The text number {i}" for i in range(6)],
        "claim": [f"The claim number {i}" for i in range(6)],
        "label": LABELS,
    }
)
SHUFFLE = [1, 2, 0, 4, 5, 3]  # no row keeps its label
NAMES = [f"ex-{letter}" for letter in "abcdef"]


@pytest.fixture(params=["csv", "jsonl", "memory"])
def joined(request, tmp_path):
    def run(data, columns, order=SHUFFLE, **options):
        given = pd.DataFrame({**columns, "prediction": LABELS}).iloc[order]
        source = tmp_path / f"p.{request.param}"
        if request.param == "csv":
            given.to_csv(source, index=False)
        elif request.param == "jsonl":
            given.to_json(source, orient="records", lines=True)
        else:
            source = given
        return audit(data=DATA.assign(**data), predictions=source, **options)

    return run


@pytest.mark.parametrize(
    ("data", "columns"),
    [
        ({"id": range(6)}, {"sampleIndex": range(6)}),
        ({"question_id": range(11, 17)}, {"qid": [11.0, 12.0, 13.0, 14.0, 15.0, 16.0]}),
        ({"name": NAMES}, {"example": NAMES}),
        ({"id": NAMES}, {"id": [f"batch{x}" for x in "uvwxyz"], "custom_id": NAMES}),
        ({"id": NAMES}, {"run_id": "first", "label_id": [0, 1, 2] * 2, "key": NAMES}),
        ({}, {"doc": DATA["doc"], "claim": DATA["claim"]}),
    ],
)
def test_shuffled_predictions_find_their_pairs(joined, data, columns):
    assert joined(data, columns).datasets["data"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("data", "columns", "order"),
    [
        ({}, {"doc_id": range(6)}, SHUFFLE),
        ({}, {"Unnamed: 0": range(6)}, SHUFFLE),
        ({"id": range(1, 7)}, {"doc_id": range(6)}, SHUFFLE),
        ({"id": range(6)}, {"custom_id": [f"request-{i}" for i in range(6)]}, SHUFFLE),
        ({"id": SHUFFLE}, {"doc_id": SHUFFLE}, [2, 0, 1, 5, 3, 4]),
        ({}, {"claim": DATA["claim"]}, SHUFFLE),
        ({"id": SHUFFLE}, {"index": SHUFFLE}, [2, 0, 1, 5, 3, 4]),
    ],
)
def test_another_order_is_asked_about_with_a_flag_that_works(joined, data, columns, order):
    with pytest.raises(InputError) as error:
        joined(data, columns, order)
    flag = re.search(r"--id-column '?(.+?)'? if", str(error.value))[1]
    assert joined(data, columns, order, id_column=flag).datasets["data"]["accuracy"] == 1


@pytest.mark.parametrize("shared", [{"doc_id": [7, 7, 8, 8, 9, 9]}, {"label": LABELS}])
def test_a_shared_column_in_another_order_stops_a_join_by_position(joined, shared):
    with pytest.raises(InputError, match=f"'{next(iter(shared))}' is not in the order of"):
        joined(shared, shared)
    assert joined(shared, shared, id_column="row").datasets["data"]["accuracy"] == 0


@pytest.mark.parametrize(("last", "message"), [("ex-z", "is not in"), ("ex-a", "occurs twice")])
def test_one_bad_id_is_an_error_and_no_reason_to_join_by_position(joined, last, message):
    with pytest.raises(InputError, match=message):
        joined({"id": NAMES}, {"custom_id": [*NAMES[:5], last]})


@pytest.mark.parametrize(
    ("data", "columns"),
    [
        ({}, {}),
        ({"id": SHUFFLE}, {"Unnamed: 0": range(6)}),
        ({"id": SHUFFLE}, {"Unnamed: 0": SHUFFLE}),
        ({"id": range(6)}, {"request_id": list("qwerty"), "rank": SHUFFLE}),
        ({"doc_id": [7, 7, 8, 8, 9, 9]}, {"doc_id": [7, 7, 8, 8, 9, 9]}),
        ({}, {"doc": "The text…", "claim": DATA["claim"]}),
    ],
)
def test_a_join_by_position_is_kept_and_noted(joined, data, columns):
    result = joined(data, columns, range(6))
    assert result.datasets["data"]["accuracy"] == 1
    assert "by position" in result.record["notes"][0]


def test_ids_may_be_nested():
    data = DATA.assign(meta=[{"name": name} for name in NAMES])
    given = pd.DataFrame({"item": NAMES, "out": [{"label": x} for x in LABELS]}).iloc[SHUFFLE]
    result = audit(
        data=data, predictions=given, id_column="meta.name=item", prediction_column="out.label"
    )
    assert result.datasets["data"]["accuracy"] == 1
