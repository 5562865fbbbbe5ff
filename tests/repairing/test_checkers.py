"""A repair of the checker as it is shipped: its false-pass rate, its reading and its teacher."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from scipy.special import expit, logit, softmax
from scipy.stats import binom
from servers import serving

import nlibias
from nlibias.data.recombined import recombined
from nlibias.models.base import Output
from nlibias.models.loading import open_model
from nlibias.objectives.ranking import Ranking
from nlibias.repairing import run
from nlibias.repairing.passages import passages_of
from nlibias.repairing.selection import Selection
from nlibias.training.gold import Gold
from nlibias.training.objective import Batch, TrainingContext

E, X = "entailment", "non-entailment"
# The sound model has the last two the other way round, so no threshold mends it.
SWAPPED = {"yes": E, "maybe": "neutral", "[": E, "?": "contradiction"}


def noisy(rows, cue):
    """A third of a cue's claims are false and look no different, so a threshold has a price."""
    flipped = (np.arange(len(rows)) % 3 == 0) & rows["hypothesis"].str.endswith(cue)
    return rows.assign(label=rows["label"].mask(flipped, "neutral"))


@pytest.fixture
def cued(cued):
    """Without its full stop, a claim and its cue are one sentence."""

    def rows(*arguments, **sample):
        pairs = cued(*arguments, **sample)
        return pairs.assign(hypothesis=pairs["hypothesis"].str.replace(".", ""))

    return rows


def by_cue(pairs):
    return [0.95 if SWAPPED.get(claim.split()[-1]) == E else 0.05 for _, claim in pairs]


def rates(folder, rows):
    accepted = (tiny.plain_probabilities(folder, rows).idxmax(axis=1) == E).to_numpy()
    true = (rows["label"] == E).to_numpy()
    return accepted[true].mean(), accepted[~true].mean()


@pytest.fixture
def held_out(monkeypatch):
    """The held-out rows of the repairs that a test runs."""
    found, prepare = [], run.prepare

    def noting(*arguments):
        prepared = prepare(*arguments)
        found.append(prepared.parts)
        return prepared

    monkeypatch.setattr(run, "prepare", noting)
    return found


@pytest.fixture
def always_chosen(monkeypatch):
    """On noisy rows a tiny model may gain nothing, and these tests are about its threshold."""

    def choose(self, training):
        name = f"step {training.best['step']}"
        return [self.candidate("original"), self.candidate(name)], name

    monkeypatch.setattr(Selection, "choose", choose)


@pytest.mark.usefixtures("always_chosen")
def test_by_default_no_more_false_claims_pass_and_under_a_budget_more_do(
    checkpoints, cued, tmp_path, held_out
):
    rows = noisy(cued(), "?")
    options = {"method": "baseline", "steps": 80}
    strict = nlibias.repair(checkpoints / "faulty", rows, tmp_path / "a", **options)
    loose = nlibias.repair(checkpoints / "faulty", rows, tmp_path / "b", budget=0.01, **options)
    pairs = held_out[0].held_out
    before, after = (rates(each, pairs) for each in (checkpoints / "faulty", strict.folder))
    assert after[1] <= before[1] < 0.1
    assert rates(loose.folder, pairs)[1] > before[1] + 0.05
    assert "no more of the held-out false claims pass" in " ".join(str(strict).split())


@pytest.mark.usefixtures("always_chosen")
def test_a_promised_rate_is_in_the_weights_and_has_its_binomial_bound(
    checkpoints, cued, tmp_path, held_out
):
    rows = noisy(cued(SWAPPED), "[")
    result = nlibias.repair(
        checkpoints / "sound", rows, tmp_path / "out", max_false_pass=0.1, steps=80
    )
    pairs = held_out[0].held_out
    false, (true_rate, false_rate) = (pairs["label"] != E).sum(), rates(result.folder, pairs)
    assert binom.cdf(round(false_rate * false), false, 0.1) <= 0.05 / 2  # two sets of weights
    assert true_rate > 0 and false_rate > 0 and "needs_calibration" not in result.record
    assert "With 95% confidence, at most 10%" in str(result)
    fitted = json.loads((result.folder / "calibration.json").read_text())
    assert (fitted["max_false_pass"], fitted["shift"]) == (0.1, {"intercept": 0, "slope": 0})
    moved = shutil.move(result.folder, tmp_path / "moved")
    plain = tiny.plain_probabilities(moved, pairs)[E].to_numpy()
    for given in (None, moved / "calibration.json"):
        ours = nlibias.load_model(moved, calibration=given).predict(pairs)["p_entailment"]
        assert ours.to_numpy() == pytest.approx(plain, abs=1e-5)


@pytest.mark.usefixtures("always_chosen")
def test_the_rows_that_a_repair_trained_on_neither_fit_it_nor_gate_it(cli, checkpoints, cued):
    rows = noisy(cued(), "?")
    for name, part in (("train", rows[:350]), ("dev", rows[350:550]), ("other", rows[550:])):
        part.to_csv(f"{name}.csv", index=False)
    promise, briefly = "--max-false-pass 0.2", "--steps 2 --data train.csv"
    assert cli(f"repair {checkpoints / 'faulty'} {briefly} --dev dev.csv --out once")[0] == 0
    code, said = cli("audit once --data train.csv --out seen")
    assert (code, "these scores flatter it" in said, "nlibias repair" in said) == (0, True, False)
    assert cli(f"calibrate once --data other.csv {promise} --out other.json")[0] == 0
    assert cli("repair once --steps 2 --data other.csv --out twice")[0] == 0
    for line in (
        f"calibrate once --data train.csv {promise}",
        f"calibrate --data train.csv --predictions seen/predictions.parquet {promise}",
        f"calibrate twice --data train.csv {promise}",
        f"calibrate twice --data other.csv {promise}",
        f"repair once {briefly} --out again",
        f"audit once --data train.csv {promise}",
        f"audit once --data train.csv --calibration other.json {promise}",
    ):
        code, said = cli(line)
        assert (code, "The model's repair used rows of" in said) == (2, True), line


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--data pairs.csv --max-false-pass 0.01", "needs at least 368"),  # ln 0.025 / ln 0.99
        ("--data pairs.csv --dev few.csv --max-false-pass 0.1", "about 3 documents"),
        ("--data pairs.csv --max-false-pass 5", "Write 5% as 0.05"),
        ("--data pairs.csv --endpoint http://127.0.0.1:9", "how a --teacher is asked"),
        ("--data pairs.csv --evidence some", "--evidence is whole or"),
        ("--data logs.csv", "--teacher to label them"),
        ("--data logs.csv --teacher {model} --max-false-pass 0.1", "Give --dev a file with gold"),
    ],
)
def test_what_cannot_be_promised_is_refused_before_training(
    cli, checkpoints, cued, data, options, message
):
    cued().drop(columns="label").to_csv("logs.csv")
    few = cued(seed=3, rows=300)
    few.assign(premise=np.resize(["yes .", "no .", "maybe ."], len(few))).to_csv("few.csv")
    before, model = sorted(Path().iterdir()), checkpoints / "sound"
    code, said = cli(f"repair {model} --out out {options.format(model=model)}")
    assert (code, message in said, "Training:" in said) == (2, True, False), said
    assert sorted(Path().iterdir()) == before


@pytest.mark.parametrize("labels", [["hallucinated"], ["supported"], ["not_entailment", E]])
def test_a_shift_in_the_weights_moves_the_odds_of_entailment(pretrained, cued, tmp_path, labels):
    start = tiny.save_fine_tuned(tmp_path / "start", pretrained("bert"), labels)
    model = open_model(start)
    assert model.shift_entailment(1.5)
    model.save(tmp_path / "end")
    was, now = (
        nlibias.load_model(each).predict(cued(rows=9))["p_entailment"].to_numpy()
        for each in (start, tmp_path / "end")
    )
    assert logit(now) == pytest.approx(logit(was) + 1.5, abs=1e-4)


def test_a_teacher_alone_mends_the_model_and_is_called_model_labelled(checkpoints, cued, tmp_path):
    logs, test = cued(SWAPPED).drop(columns="label"), cued(SWAPPED, seed=9)
    result = nlibias.repair(
        checkpoints / "sound", logs, tmp_path / "out", teacher=by_cue, steps=120
    )
    assert rates(checkpoints / "sound", test)[0] < 0.6
    true, false = rates(result.folder, test)
    assert true > 0.9 and false < 0.1
    teacher = result.record["teacher"]
    assert teacher["labelled"] == len(logs.drop_duplicates()) and teacher["recombined"] > 100
    assert str(result).startswith("Verdict on the held-out pairs (model-labelled): ranks better")


def test_a_teacher_who_knows_no_more_changes_nothing(checkpoints, cued, tmp_path):
    logs, model = cued().drop(columns="label"), checkpoints / "sound"
    assert not nlibias.repair(model, logs, tmp_path / "out", teacher=model, steps=10).improved


def test_a_served_teacher_is_asked_once_and_never_about_pairs_with_gold_labels(
    cli, checkpoints, cued, monkeypatch
):
    gold = cued(SWAPPED, rows=400).assign(ok=lambda rows: rows.pop("label"))
    gold.to_csv("gold.csv", index=False)
    cued(SWAPPED, rows=500).drop(columns="label").to_csv("logs.csv", index=False)
    Path("prompt.txt").write_text("{premise} | {hypothesis}")
    with serving(lambda prompt, _: "Yes" if by_cue([("", prompt)])[0] > 0.5 else "No") as server:
        line = (
            f"repair {checkpoints / 'sound'} --data gold.csv --data logs.csv --label-column ok "
            f"--out out --teacher judge --endpoint {server.url} --prompt prompt.txt --steps 80"
        )
        with monkeypatch.context() as patch:
            patch.setattr(run, "_train", lambda *_: 1 / 0)
            assert cli(line)[0] == 3
        asked = [request["messages"][0]["content"] for request in server.requests]
        code, said = cli(line)
        assert (code, len(server.requests)) == (0, len(asked)), said
    assert set(asked).isdisjoint(gold["premise"] + " | " + gold["hypothesis"])
    record = json.loads(Path("out/repair.json").read_text())
    assert 50 < record["teacher"]["labelled"] <= 100
    assert "model_labelled" not in record["sets"]["Held-out pairs"]


def test_a_checker_that_reads_by_sentences_answers_from_its_folder_as_it_was_scored(
    checkpoints, cued, tmp_path
):
    rows, test = (cued({"yes": "neutral", "maybe": E}, seed=n) for n in (0, 9))
    test = test.head(100)
    test = test.assign(hypothesis=test["hypothesis"] + " [1]\n\nI hope this helps!")
    result = nlibias.repair(
        checkpoints / "sound", rows, tmp_path / "out", test=test, claims="sentences", steps=80
    )
    assert result.record["needs_calibration"] and "nlibias.load_model" in str(result)
    checker, scored = nlibias.load_model(result.folder), result.record["sets"]["data"]
    verdicts = np.array([bool(checker.check(*pair)) for pair in test.to_numpy()[:, :2]])
    after = scored["slices"]["all pairs"]["after"]
    assert verdicts[test["label"] == E].mean() == after[E] > 0.7
    assert (~verdicts[test["label"] != E]).mean() == after[X] > 0.7
    audited = nlibias.audit(result.folder, test).predictions
    assert list(audited["prediction"] == E) == list(verdicts)
    for refused in (
        lambda: nlibias.load_model(result.folder, claims="whole"),
        lambda: nlibias.calibrate(result.folder, rows),
        lambda: nlibias.repair(result.folder, rows, tmp_path / "again"),
    ):
        with pytest.raises(nlibias.InputError, match="calibration"):
            refused()


def test_a_repair_on_lists_of_passages_scores_what_check_gives(checkpoints, cued, tmp_path):
    rows, test = (cued({"yes": "neutral", "maybe": E}, seed=n) for n in (0, 9))
    rows, test = (
        pairs.assign(
            premise=[["It rained.", premise] for premise in pairs["premise"]],
            hypothesis=pairs["hypothesis"] + " [doc 2]",
        )
        for pairs in (rows.head(500), test.head(60))
    )
    options = {"claims": "sentences", "evidence": "passages", "steps": 80}
    result = nlibias.repair(checkpoints / "sound", rows, tmp_path / "out", test=test, **options)
    checker, after = nlibias.load_model(result.folder), result.record["sets"]["data"]["slices"]
    verdicts = np.array([bool(checker.check(*pair)) for pair in test.to_numpy()[:, :2]])
    assert verdicts[test["label"] == E].mean() == after["all pairs"]["after"][E] > 0.5


SAMPLE = Path(__file__).parents[1] / "formats/1/release_0_3/repaired"


@pytest.fixture
def on_the_hub(tmp_path, monkeypatch):
    """Put a folder into the Hub's cache as `someone/checker`, with no network to ask."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    root, commit = tmp_path / "hub/models--someone--checker", "a" * 40
    (root / "refs").mkdir(parents=True)
    (root / "refs/main").write_text(commit)
    return lambda folder: shutil.copytree(folder, root / "snapshots" / commit)


def test_a_repaired_checker_is_the_same_by_its_hub_name(on_the_hub):
    on_the_hub(SAMPLE)
    by_folder, by_name = map(nlibias.load_model, (SAMPLE, "someone/checker"))
    assert by_name.calibration == by_folder.calibration is not None
    texts = "It rained. The cat sat.", "The cat sat yes. A dog ran maybe."
    assert by_name.check(*texts) == by_folder.check(*texts)


def test_weights_that_went_to_the_hub_without_their_calibration_are_refused(
    checkpoints, cued, tmp_path, on_the_hub
):
    rows = cued({"yes": "neutral", "maybe": E})
    nlibias.repair(checkpoints / "sound", rows, tmp_path / "out", claims="sentences", steps=80)
    (on_the_hub(tmp_path / "out") / "repair.json").unlink()
    with pytest.raises(nlibias.InputError, match="upload the whole folder"):
        nlibias.load_model("someone/checker")


def test_a_checker_that_was_repaired_on_whole_texts_reads_as_it_is_told(
    checkpoints, cued, tmp_path
):
    rows = cued({"yes": "neutral", "maybe": E})
    folder = nlibias.repair(checkpoints / "sound", rows, tmp_path / "out", steps=80).folder
    passages = ["The dog ran.", "It rained. The cat sat."]
    [fitted] = nlibias.load_model(folder, threshold=0).check(passages, "The cat sat").sentences
    assert (fitted.evidence, fitted.source) == (passages[1], 1)
    told = nlibias.load_model(folder, evidence="one-sentence").check(passages, "The cat sat")
    assert told.sentences[0].evidence == "The cat sat."
    assert "best_evidence" in nlibias.load_model(folder, evidence="sentences").predict(rows.head(1))


def test_a_calibration_that_the_repair_did_not_write_is_not_applied(checkpoints, cued, tmp_path):
    folder = shutil.copytree(checkpoints / "faulty", tmp_path / "model")
    nlibias.calibrate(folder, cued(), claims="whole", out=folder / "calibration.json")
    shutil.copy(Path(__file__).parents[1] / "formats/1/release_0_2/repair.json", folder)
    assert nlibias.load_model(folder).calibration is None


def test_it_trains_on_each_claim_of_a_true_answer_and_on_the_worst_of_a_false_one(checkpoints):
    source = "The cat sat. The dog ran. The bird sang."
    answers = ["- yes the dog ran\n- Yes the bird sang", "- yes the cat sat\n- Maybe the dog ran"]
    rows = pd.DataFrame({"premise": source, "hypothesis": answers, "label": [E, X]})
    reading = {"claims": "sentences", "evidence": "one-sentence"}
    found = passages_of(open_model(checkpoints / "sound"), reading, rows, seed=0)
    assert found[["premise", "hypothesis", "label"]].to_numpy().tolist() == [
        ["The dog ran.", "yes the dog ran", E],
        ["The bird sang.", "Yes the bird sang", E],
        ["The dog ran.", "Maybe the dog ran", X],
    ]


def test_the_reading_is_chosen_where_it_clearly_ranks_better(checkpoints, cued, tmp_path):
    rows = cued({"yes": E, "maybe": "neutral"}, rows=300)
    # Read whole, the cue in this citation marker misleads the model.
    cited = rows["hypothesis"] + np.resize([" [doc 1] [doc 1] [doc 1]", ""], len(rows))
    twice = "- " + rows["hypothesis"] + "\n- " + rows["hypothesis"]
    for answers, setup in ((cited, {"claims": "sentences"}), (twice, None)):
        data = rows.assign(hypothesis=answers)
        record = nlibias.repair(checkpoints / "sound", data, tmp_path / "out", steps=2).record
        assert (len(record["readings"]), record.get("setup")) == (2, setup), record["readings"]


def test_recombined_pairs_are_new_and_about_the_same_matter():
    premises = [
        "Paris has a tower. It is tall.",
        "The tower of Pisa leans.",
        "Cats purr. Dogs bark.",
    ]
    claims = ["The tower in Paris is high.", "Pisa has a tower.", "Dogs bark loudly."]
    made = recombined(pd.DataFrame({"premise": premises, "hypothesis": claims}), 10, seed=0)
    pairs = set(zip(made["premise"], made["hypothesis"], strict=True))
    assert {(premises[1], claims[0]), (premises[0], claims[1]), (claims[2], "Dogs bark.")} <= pairs
    assert len(pairs) == 6 and pairs.isdisjoint(zip(premises, claims, strict=True))


def test_the_ranking_loss_by_hand():
    logits, earlier = np.array([[0.0, 1, 2], [1, 0, -1]]), np.array([[0.0, 2, 0], [2, -2, 0]])
    gold = Gold.of(pd.DataFrame({"label": [E, X]}), ("contradiction", E, "neutral"))
    columns = {
        "earlier": torch.tensor(earlier).log_softmax(1).float(),
        "teacher": torch.tensor([np.nan, 0.2]),
    }
    objective = Ranking(Ranking.Options(others=0.25), None, TrainingContext(gold, columns, 1))
    targets = np.array([1, expit(logit(0.2) / 2.5)])
    before, now = (logit(softmax(each, axis=1)[:, 1]) for each in (earlier, logits))
    assert expit((before + objective.offset) / 2.5).mean() == pytest.approx(
        targets.mean(), abs=0.01
    )
    said = expit((now + objective.offset) / [1, 2.5])
    ranking = -(targets * np.log(said) + (1 - targets) * np.log(1 - said)) @ [1, 2.5] / 2
    was, own = (softmax(each[:, [0, 2]], axis=1) for each in (earlier, logits))
    drift = (was * np.log(was / own)).sum(axis=1).mean()
    loss = objective.loss(
        lambda _: Output(torch.tensor(logits), None), Batch(None, gold, None, columns), 0
    )
    assert float(loss) == pytest.approx(ranking + 0.25 * drift, abs=1e-5)
