"""A model owns its labels: training keeps a fine-tuned head, whatever its labels and order."""

import itertools
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny
import torch

from nlibias import InputError, load_model
from nlibias.core.labels import label_named
from nlibias.core.plan import Plan, Schedule
from nlibias.models.loading import open_model
from nlibias.runtime import paths
from nlibias.runtime.files import read_json, write_json
from nlibias.training.fit import fit
from nlibias.training.gold import Gold
from nlibias.training.helpers import to_model_order, to_three_way
from nlibias.training.objective import Batch, find_objective
from stages import train

E, N, C, X = "entailment", "neutral", "contradiction", "non-entailment"
HEADS = [*itertools.permutations((E, N, C)), (E, "not_entailment"), ("unsupported", "supported")]
UNNAMED = ("LABEL_0", "LABEL_1", "LABEL_2")
SAVED = Path("models/mine/m/1")


def schedule(steps):
    return Schedule(steps=steps, learning_rate=1e-2, batch_size=16)


def binary(rows):
    return rows.assign(label=rows["label"].where(rows["label"] == E, X))


@pytest.fixture
def stage(pretrained, tmp_path, monkeypatch):
    """Run the train stage for no steps from a head with these labels; return where it started."""
    monkeypatch.chdir(tmp_path)

    def run(head, **architecture):
        start = tiny.save_fine_tuned(paths.PRETRAINED / "mine", pretrained("roberta"), head)
        plan = Plan(schedule=schedule(0), architecture={"kind": "transformer", **architecture})
        write_json(paths.plan("train", "mine", "m"), {"settings": plan.model_dump()})
        write_json(paths.facts("train", "mine", "m"), {})
        paths.SUBSETS.mkdir(exist_ok=True)
        tiny.corpus().to_parquet(paths.subset("m"))
        paths.SPLITS.mkdir(exist_ok=True)
        tiny.corpus("mnli_matched").head(20).to_parquet(paths.split("dev"))
        train.main("mine", "m", "1")
        return start

    return run


@pytest.mark.parametrize("head", HEADS, ids="-".join)
def test_no_steps_from_any_head_give_its_own_answers(stage, head):
    rows = tiny.corpus("mnli_matched").head(40)
    theirs = tiny.plain_probabilities(stage(head), rows)
    pd.testing.assert_frame_equal(tiny.plain_probabilities(SAVED, rows), theirs)
    ours = load_model(SAVED).predict(rows)
    for spelling, column in theirs.items():
        name = "p_" + label_named(spelling).replace("-", "_")
        np.testing.assert_allclose(ours[name], column, atol=1e-5)
    assert list(ours["prediction"]) == list(theirs.idxmax(axis=1).map(label_named))
    assert read_json(SAVED / "nlibias.json")["format"] > 1  # which release 0.1 would misread


@pytest.mark.parametrize("head", [UNNAMED, UNNAMED[:1], ("negative", "positive"), tuple("abcde")])
def test_a_head_that_is_not_understood_is_asked_about_and_not_replaced(stage, head):
    with pytest.raises(InputError, match=r"transformers\.mine the `labels`.*`new_head: true`"):
        stage(head)
    assert not SAVED.exists()


def test_given_labels_name_the_head_from_then_on(stage):
    rows = tiny.corpus().head(5)
    theirs = tiny.plain_probabilities(stage(UNNAMED, labels=[C, E, N]), rows)
    ours = tiny.plain_probabilities(SAVED, rows)
    pd.testing.assert_frame_equal(ours, theirs.set_axis([C, E, N], axis=1))


@pytest.mark.parametrize("head", [(C, E, N), tuple("abcde")])
def test_a_new_head_is_drawn_when_asked_for_and_said_to_be(stage, head, capsys):
    rows = tiny.corpus().head(5)
    theirs = tiny.plain_probabilities(stage(head, new_head=True), rows)
    ours = tiny.plain_probabilities(SAVED, rows)
    assert list(ours) == [E, N, C]
    assert not np.allclose(ours, theirs.iloc[:, :3], atol=0.01)
    assert "gets a new head" in capsys.readouterr().err
    assert "origin" not in read_json(SAVED / "nlibias.json")


@pytest.mark.parametrize("head", [(C, E, N), (N, C, E), (X, E), (E, X), ("LABEL_0",)])
@pytest.mark.parametrize("two_labels", [False, True])
def test_steps_teach_each_label_to_its_own_output(pretrained, tmp_path, head, two_labels):
    said = {"yes": E, "maybe": N, "no": C}
    rows = tiny.measured([("a", word, label) for word, label in said.items()] * 16)
    model = open_model(tiny.save_fine_tuned(tmp_path / "start", pretrained("bert"), head))
    torch.manual_seed(0)
    fit(model, binary(rows) if two_labels else rows, Plan(schedule=schedule(60)), seed=1)
    model.save(tmp_path / "end")
    found = list(load_model(tmp_path / "end").predict(rows.head(3))["prediction"])
    if len(head) == 3 and two_labels:
        assert [label == E for label in found] == [True, False, False]
    else:
        assert found == ([E, N, C] if len(head) == 3 else [E, X, X])
    assert model.origin["steps"] == 60


def test_a_binary_row_costs_the_log_of_both_other_labels():
    gold = Gold.of(pd.DataFrame({"label": [X, E, N]}), (C, E, N))
    logits = torch.tensor([[0.1, 0.6, 0.3]] * 3).log() + 2
    expected = [-math.log(p) for p in (0.1 + 0.3, 0.6, 0.3)]
    assert gold.cross_entropy(logits, each=True).tolist() == pytest.approx(expected, abs=1e-6)
    assert gold.is_right(torch.tensor([[1.0, 0, 0]] * 3)).tolist() == [True, False, False]
    with pytest.raises(InputError, match=r"batch\.gold\.cross_entropy"):
        _ = Batch(None, gold, torch.arange(3), {}).labels
    with pytest.raises(InputError, match="has the label None"):
        Gold.of(pd.DataFrame({"label": [None]}), (C, E, N))


def test_the_weak_models_labels_are_matched_by_name():
    stored = to_three_way(torch.tensor([[0.1, 0.6, 0.3]]).log(), (C, E, N))
    assert stored.exp()[0].tolist() == pytest.approx([0.6, 0.3, 0.1])
    assert to_model_order(stored, (N, C, E)).exp()[0].tolist() == pytest.approx([0.3, 0.1, 0.6])
    assert to_model_order(stored, (X, E)).exp()[0].tolist() == pytest.approx([0.4, 0.6])
    halved = to_three_way(torch.tensor([[0.4, 0.6]]).log(), (X, E))
    assert halved.exp()[0].tolist() == pytest.approx([0.6, 0.2, 0.2])


OBJECTIVES = ["cross_entropy", "forgetting", "group_dro", "last_layer", "overlap_prior", "poe"]


@pytest.mark.parametrize("objective", [*OBJECTIVES, "reweight", "swap_shared"])
@pytest.mark.parametrize(
    ("two_labels", "head"), [(False, (E, N, C)), (True, (E, N, C)), (False, (E, X))]
)
def test_an_objective_teaches_the_same_in_any_order_of_labels(
    pretrained, tmp_path, objective, two_labels, head
):
    rows = tiny.corpus().head(64).assign(weak=[np.log([0.7, 0.2, 0.1])] * 64)
    options = {"lift": 2} if objective == "swap_shared" else {}
    inputs = find_objective(objective).inputs
    plan = Plan(schedule=schedule(4), objective=objective, options=options, inputs=inputs)
    start = tiny.save_fine_tuned(tmp_path, pretrained("bert"), head)
    plain, turned = open_model(start), open_model(start)
    before = plain.classifier.weight.clone()
    turned.labels = head[::-1]
    for weights in turned.classifier.parameters():
        weights.data = weights.data.flip(0)
    for model in (plain, turned):
        torch.manual_seed(0)
        fit(model, binary(rows) if two_labels else rows, plan, seed=1)
    assert (plain.classifier.weight - before).abs().max() > 0.01
    torch.testing.assert_close(
        turned.classifier.weight.flip(0), plain.classifier.weight, atol=1e-4, rtol=0
    )


@pytest.mark.parametrize("objective", ["adversary", "hex"])
def test_the_sentence_models_objectives_take_binary_rows(pretrained, objective):
    torch.manual_seed(0)
    rows = binary(tiny.measured([("a", "yes", E), ("a", "maybe", N), ("a", "no", C)] * 16))
    model = open_model(pretrained("vectors"), {"kind": "bilstm", **tiny.BILSTM})
    before = model.mlp[0].weight.clone()
    fit(model, rows, Plan(schedule=schedule(5), objective=objective), seed=1)
    assert model.mlp[0].weight.isfinite().all() and not model.mlp[0].weight.equal(before)
