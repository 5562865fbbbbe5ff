"""A study's folder, filled from one real `dvc repro`: what it keeps, takes, refuses and pairs."""

import io
import json
import shutil
import sys
from contextlib import chdir

import manual
import numpy as np
import pandas as pd
import pytest
import surface
from sklearn.metrics import roc_auc_score

from nlibias.core.labels import THREE_WAY
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.paths import Run
from nlibias.scoring.seeds import Covers
from nlibias.study.evaluation.evaluate import evaluate
from nlibias.study.folder.contents import StudyFolder
from nlibias.study.folder.publishing import FinishedRuns, add_runs
from nlibias.study.folder.runs import write_run
from nlibias.study.params.settings import Settings, load_settings, read_yaml
from nlibias.study.scores.results import Arm

BASELINE, CHILD = Run("bert", "baseline", 1), Run("bert", "forgettables", 1)


@pytest.fixture(scope="module")
def published(finished, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    with chdir(finished.root):
        FinishedRuns(load_settings(), [BASELINE, CHILD]).as_new_study(folder)
    return folder


@pytest.fixture
def folder(published, tmp_path):
    return shutil.copytree(published, tmp_path / "study")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def again(study, run, like=None, **changes):
    """A stored run's answers under a changed record."""
    stored = study.counted[like or run]
    answers = {name: stored.answers(name) for name in stored.record.test_sets}
    tables = {n: a.iloc[:, 1:].set_axis(list(THREE_WAY), axis=1) for n, a in answers.items()}
    return stored.record.model_copy(update=run._asdict() | changes), tables


def test_the_folder_alone_gives_the_pipelines_scores_and_claims(finished, folder, cli):
    (folder / "notes.txt").write_text("mine")
    for _ in range(2):
        code, output = cli("report study")
        assert code == 0, output
    for ours, theirs in (("scores.csv", "scores.csv"), ("claims.csv", "tables/claims.csv")):
        assert (folder / ours).read_text() == (finished.root / "reports" / theirs).read_text()
    assert "This run decides none of the papers" in (folder / "report.html").read_text()
    assert (folder / "notes.txt").read_text() == "mine"
    code, output = cli("compare study:baseline study:forgettables --score hans --out gap.csv")
    first, second = (scores["toy_copies"] for scores in finished.metrics()["bert"].values())
    [difference] = pd.read_csv("gap.csv")["difference"]
    assert (code, difference) == (0, pytest.approx(second - first, abs=2e-4)), output


def test_a_folder_still_gets_every_released_key(folder, cli):
    assert cli("report study")[0] == 0
    today = surface.published_outputs(folder)
    for path in (manual.ROOT / "tests/releases").glob("*.json"):
        released = json.loads(path.read_text("utf-8")).get("published_outputs", {})
        assert released.items() - today.items() == set()


def test_an_encoding_without_a_minus_sign_stops_no_command(folder, cli, monkeypatch):
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "ascii"))
    code, errors = cli(f"compare {folder}:baseline {folder}:forgettables")
    assert code == 0, errors
    assert b"B ? A [95% interval]" in stream.buffer.getvalue()


def test_a_report_replaces_no_file_of_the_users(folder, cli):
    (folder / "scores.csv").write_text("mine")
    before = contents(folder)
    code, output = cli("report study")
    assert (code, "scores.csv is not a report's" in output) == (2, True)
    assert contents(folder) == before


def test_it_has_no_sentence_and_no_path_of_this_machine(finished, published):
    texts = [(published / name).read_text() for name in ("params.yaml", "study.json")]
    texts += [pd.read_parquet(path).to_csv() for path in published.rglob("*.parquet")]
    texts += [json.dumps(record.as_json()) for record in StudyFolder(published).records]
    everything = "".join(texts)
    pairs = pd.concat(map(pd.read_parquet, (finished.root / paths.PAIRS).glob("*.parquet")))
    assert not [text for text in {*pairs["premise"], *pairs["hypothesis"]} if text in everything]
    model = load_settings(finished.root / paths.PARAMS).transformers["bert"].model
    assert model.startswith("/") and model not in everything


def test_the_stored_probabilities_keep_every_label_and_auc(finished, published):
    study = StudyFolder(published)
    exact = pd.read_parquet(finished.root / CHILD.predictions("mnli_matched"))
    stored, rows = study.counted[CHILD].answers("mnli_matched"), study.test_sets["mnli_matched"]
    assert list(stored["prediction"]) == list(exact.idxmax(axis=1))
    areas = [
        round(roc_auc_score(rows["label"] == "entailment", support), 3)
        for support in (exact["entailment"], stored["p_entailment"])
    ]
    assert areas[0] == areas[1]


def test_the_same_runs_again_change_nothing_and_a_new_seed_joins(folder):
    study, before = StudyFolder(folder), contents(folder)
    outcome = add_runs(study, [again(study, BASELINE, seconds=1.0)])
    assert (outcome.already_there, contents(folder)) == ([BASELINE], before)
    second = BASELINE._replace(seed=2)
    assert add_runs(study, [again(study, second, BASELINE, weights="other")]).added == [second]
    assert before.items() < contents(folder).items()
    assert list(StudyFolder(folder).counted) == [BASELINE, second, CHILD]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (
            lambda values: values["methods"]["forgettables"].update(epochs=9),
            "its schedule.epochs is 9, and the study's is 2",
        ),
        (
            lambda values: values["transformers"]["bert"].update(model="someone/else"),
            "its backbone.model is else, and the study's is bert",
        ),
        (
            lambda values: values["encoders"]["bow"].update(hidden=9),
            "its helper forgettables.backbone.hidden is 9, and the study's is 8",
        ),
        (
            lambda values: values["methods"]["forgettables"]["rows"].update(seed=1),
            "its method.rows.seed is 1, and the study's is the default",
        ),
        (lambda values: values["methods"]["long_tuning"].update(epochs=9), None),
        (lambda values: values["transformers"]["bert"].update(model="/elsewhere/bert"), None),
    ],
)
def test_a_run_is_refused_just_if_its_own_plan_differs(finished, folder, edit, cause):
    edit(values := read_yaml(finished.root / paths.PARAMS))
    study = StudyFolder(folder)
    with chdir(finished.root):
        outcome = add_runs(study, FinishedRuns(Settings(**values), [CHILD]).for_study(study))
    assert (outcome.refused.get(CHILD), outcome.added) == (cause, [])


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (paths.TRAINING_ROWS, "it was trained on other rows than the study's"),
        (paths.pairs("hans"), "it was scored on other rows of hans than the study's"),
    ],
)
def test_a_run_is_refused_if_one_of_its_rows_differs(repository, folder, file, cause):
    study = StudyFolder(folder)
    with chdir(repository.root):
        rows = pd.read_parquet(file)
        rows.loc[3, "hypothesis"] += " Really."
        file.unlink()
        rows.to_parquet(file)
        outcome = add_runs(study, FinishedRuns(load_settings(), [CHILD]).for_study(study))
    assert outcome.refused == {CHILD: cause}


def test_a_run_that_a_merge_brought_in_is_not_counted_unless_it_fits(folder):
    study = StudyFolder(folder)
    write_run(folder / "runs", *again(study, CHILD, training_rows="other"))
    study.counted[CHILD].path.unlink()
    merged = StudyFolder(folder)
    assert merged.gaps == {CHILD: "of other rows or settings"}
    assert "is not counted: it was trained on other rows" in merged.warnings()[0]


def test_a_child_is_paired_with_no_baseline_but_its_own(folder):
    """A second machine trains the same two seeds apart, and goes on from them by a new method."""
    study = StudyFolder(folder)
    mine = Run("bert", "mine", 1)
    add_runs(
        study,
        [
            again(study, BASELINE._replace(seed=2), BASELINE, weights="2"),
            again(study, CHILD._replace(seed=2), CHILD, weights="child of 2", parent="2"),
            again(study, BASELINE, weights="1 apart", finished="2999"),
            again(study, mine, CHILD, weights="a", parent="1 apart"),
            again(study, mine._replace(seed=2), CHILD, weights="b", parent="2 apart"),
        ],
    )
    merged = StudyFolder(folder)
    assert len(merged.stored) == 7 and len(merged.counted) == 6
    results = evaluate(merged).results()
    baseline, child, orphan = (results.get(Arm(*r[:2]), "mnli") for r in (BASELINE, CHILD, mine))
    assert len(child.seeded.shared_lineages(baseline.seeded)) == 2
    assert orphan.seeded.shared_lineages(baseline.seeded) == []
    assert orphan.minus(baseline).covers == Covers.SEEDS
    twice, apart = merged.warnings()
    assert twice.endswith("once: bert-baseline-1.") and apart.endswith("mine-1, bert-mine-2.")


def test_seeds_that_took_no_step_are_one_model_and_their_children_are_independent(folder):
    study = StudyFolder(folder)
    runs = [
        again(study, run._replace(seed=seed), run, **changes)
        for seed in (1, 2)
        for run, changes in (
            (BASELINE, {"steps": 0, "weights": "same"}),
            (CHILD, {"parent": "same", "weights": f"child {seed}"}),
        )
    ]
    shutil.rmtree(folder / "runs")
    add_runs(StudyFolder(folder), runs)
    assert list(StudyFolder(folder).lineages.values()) == [None, None, "child 1", "child 2"]


def other_codes(finished, tmp_path, name, change=lambda table: table, run="theirs/baseline/1"):
    """Write logits that are right on every second row of a test set, with its texts, shuffled."""
    pairs = pd.read_parquet(finished.root / paths.pairs(name))
    gold = pd.Index(THREE_WAY).get_indexer(pairs["label"].replace("non-entailment", "neutral"))
    said = np.where(np.arange(len(gold)) % 2, gold == 0, gold)
    logits = pd.DataFrame(3 * np.eye(3)[said] - 1, columns=[f"logit_{x}" for x in THREE_WAY])
    table = pairs[["premise", "hypothesis"]].join(logits).sample(frac=1, random_state=0)
    (tmp_path / "made" / run).mkdir(parents=True, exist_ok=True)
    change(table).to_csv(tmp_path / "made" / run / f"{name}.csv", index=False)


@pytest.mark.parametrize("change", [lambda t: t, lambda t: t.sort_index().iloc[:, 2:]])
def test_other_codes_predictions_join_by_text_or_by_order(finished, folder, tmp_path, cli, change):
    other_codes(finished, tmp_path, "mnli_matched", change)
    code, output = cli("publish study --predictions made")
    assert (code, "Added to study: theirs-baseline-1." in output) == (0, True), output
    assert (
        evaluate(StudyFolder(folder)).results().get(Arm("theirs", "baseline"), "mnli").mean == 0.5
    )


def test_other_codes_predictions_of_the_test_split_are_enough_for_a_report(
    finished, folder, tmp_path, cli
):
    shutil.rmtree(folder / "runs")
    other_codes(finished, tmp_path, "mnli_matched")
    for command in ("publish study --predictions made", "report study"):
        code, output = cli(command)
        assert code == 0, output
    assert pd.read_csv(folder / "scores.csv").set_index("score").loc["toy_test", "value"] == 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"change": lambda t: t.head(150)}, "pairs of the study's mnli_matched"),
        (
            {"change": lambda t: t.iloc[1:, 2:]},
            "has 199 rows, and the study's mnli_matched has 200",
        ),
        ({"change": lambda t: t.iloc[:, :2].assign(prediction="neutral")}, "no probabilities"),
        ({"change": lambda t: t.assign(logit_neutral=t.logit_neutral.iloc[1:])}, "no prediction"),
        ({"run": "bert/baseline/2"}, "to the pipeline's own runs"),
        ({"run": "their model/baseline/one"}, "is not named like BACKBONE/METHOD/SEED"),
        ({"name": "hans"}, "has no file for mnli_matched"),
    ],
)
def test_faulty_predictions_are_refused_and_nothing_changes(
    finished, folder, tmp_path, cli, options, message
):
    other_codes(finished, tmp_path, **{"name": "mnli_matched"} | options)
    before = contents(folder)
    code, output = cli("publish study --predictions made")
    assert (code, message in output, contents(folder)) == (2, True, before), output


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: next(f.glob("runs/*/*")).write_bytes(b"<<<<<<< HEAD"), "is damaged"),
        (lambda f: (f / "test_sets/hans.parquet").unlink(), "hans.parquet is missing"),
        (lambda f: (f / "study.json").unlink(), "is not a study's folder"),
        (lambda f: (f / "study.json").write_text('{"format": 2}'), "Upgrade nlibias"),
    ],
)
def test_a_damaged_folder_names_its_file(folder, damage, message):
    damage(folder)
    with pytest.raises(InputError, match=message):
        StudyFolder(folder)
