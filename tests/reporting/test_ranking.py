"""The ranking and its verdict, a user's own methods and tables, and a report with gaps."""

import html
import re

import pandas as pd
import pytest

from nlibias.render.latex import to_latex
from nlibias.runtime.errors import InputError
from nlibias.runtime.paths import Run
from nlibias.study.report.page import write_report
from nlibias.study.report.ranking import Ranking
from nlibias.study.report.tables import own_tables

DEV, TEST, AUC = "mnli_mismatched_mean_cell", "mnli_mean_cell", "mnli_mean_auc"


def planted(**gains):
    return lambda method, score: 0.7 + gains.get(method, {}).get(score, 0)


def verdict(study):
    return next(Ranking(study).verdicts())


def rows(study):
    table = Ranking(study).table()
    return {row.entries[2]: row.entries for row in table.rows if row.entries[1] == "bert"}


def test_a_planted_gain_ranks_first_and_is_the_only_one_marked(simulate):
    study = simulate("paper", planted(poe={DEV: 0.05, TEST: 0.04, AUC: 0.03}))
    text = verdict(study)
    assert text.startswith("For bert, poe ranks first, with 75.0")
    assert "beats the baseline: +4.0 [" in text and "It ranks the pairs better too" in text
    assert "add seeds" not in text
    assert rows(study)["poe"][0] == "1"
    assert [name for name, row in rows(study).items() if re.search("[▲▼]", str(row))] == ["poe"]


def test_a_lead_on_the_dev_set_alone_is_not_believed(simulate):
    text = verdict(simulate("quick", planted(poe={DEV: 0.05}, swap_shared={DEV: 0.02})))
    assert "poe ranks first" in text and "is not shown to beat the baseline" in text
    assert "lead over swap_shared may be chance" in text and "add seeds" in text


def test_the_test_set_has_no_say_in_the_order(simulate):
    study = simulate("quick", planted(poe={DEV: 0.02}, swap_shared={DEV: 0.01, TEST: 0.2}))
    assert list(rows(study))[:2] == ["poe", "swap_shared"]
    assert "lead over swap_shared is reversed" in verdict(study)


def test_a_gain_with_no_auc_is_called_a_moved_threshold(simulate):
    study = simulate("quick", planted(poe={DEV: 0.05, TEST: 0.04}, calibrated={TEST: 0.04}))
    assert re.search(r"only a moved threshold.*0\.0 \[.*from a threshold alone", verdict(study))


def test_a_method_gets_no_credit_for_the_luck_of_its_one_baseline(simulate):
    """`minus_full_nent` has seed 2 alone, whose models are all 10 points better."""
    study = simulate("reduced", planted(poe={DEV: 0.01}), luck={2: 0.1})
    assert Ranking(study).ranked("roberta")[0].method == "poe"
    [line] = [line for line in Ranking(study).table().for_csv if "full" in line["method"]]
    assert (line["test"], line["minus_baseline"]) == pytest.approx((0.8, 0))


def test_a_collapsed_run_has_no_rank(simulate):
    collapsed = {"bert-poe-1": ["mnli_mismatched"]}
    study = simulate("quick", planted(poe={DEV: 0.2}), collapsed=collapsed)
    assert "poe" not in verdict(study)
    assert not rows(study)["poe (collapsed)"][0].isdigit()


@pytest.mark.parametrize("method", ["calibrated", "last_layer"])
def test_a_method_that_was_fitted_on_the_dev_set_is_not_ranked_on_it(simulate, method):
    study = simulate("strong", planted(**{method: {DEV: 0.2}}, forgettables={DEV: 0.01}))
    assert "forgettables ranks first" in verdict(study)
    [line] = [line for line in Ranking(study).table().for_csv if line["method"] == method]
    assert (line["rank"], line["dev"], line["test"]) == (None, None, pytest.approx(0.7))


def test_scores_that_depend_on_the_test_batch_are_not_ranked(simulate):
    study = simulate("quick", planted(hex_shuffled={DEV: 0.2}, emb_basic={DEV: 0.01}))
    assert "emb_basic ranks first" in list(Ranking(study).verdicts())[1]


def test_another_score_can_rank(simulate):
    def by(name):
        gains = planted(poe={DEV: 0.1}, swap_shared={"mnli_mismatched": 0.1})
        return verdict(
            simulate("quick", gains, edit=lambda v: v["evaluation"].update(rank_by=name))
        )

    assert "swap_shared ranks first" in by("accuracy")
    with pytest.raises(InputError, match="Did you mean 'mean_cell'"):
        by("mean_cel")


def test_a_users_method_is_in_no_papers_table(simulate):
    def edit(values):
        values["methods"]["mine"] = {"learning_rate": 0.1}
        values["methods"]["long_tuning"] = {"objective": "reweight"}  # a paper's name alone
        values["runs"]["train"]["methods"].append("mine")

    tables = simulate("quick", edit=edit).lineup.tables
    for method in ("mine", "long_tuning", "swap_shared"):
        homes = [name for name, arms in tables.items() if ("bert", method) in arms]
        assert "other_methods" in homes
        assert not [name for name in homes if re.fullmatch(r"(rajaee|zhou)_\d", name)]
    assert ("bert", "poe") in tables["rajaee_2"]


def test_a_named_table_has_its_display_names_its_label_and_the_best_in_bold(simulate):
    def table(scores, profile="small"):
        own = {"methods": {"baseline": "BERT", "poe": "P&E"}, "scores": scores}
        gains = planted(poe={"hans": 0.1, "mnli": -0.1})
        own["backbones"] = ["bert"]
        [found] = own_tables(simulate(profile, gains, edit=lambda v: v.update(tables={"t": own})))
        return to_latex(found)

    text = table({"mnli": "MNLI", "hans": "HANS"})
    assert r"\begin{table}" in text and r"\label{tab:t}" in text
    assert r"Method & MNLI & HANS \\" in text
    assert r"BERT & \textbf{70.0} & 70.0 \\" in text
    assert r"P\&E & 60.0 $\downarrow$ & \textbf{80.0 $\uparrow$} \\" in text
    with pytest.raises(InputError, match=r"tables\.t\.scores.*Did you mean 'hans'"):
        table(["hanz"])
    generated = table({"mnli": "MNLI", "toy_copies": "Copies"}, "quick")
    assert r"Method & toy\_test & Copies \\" in generated


def test_a_partial_report_marks_its_gaps_and_opens_with_the_claims(simulate, tmp_path):
    gaps = {Run("bert", "poe", seed): "not trained" for seed in (1, 2, 3)}
    gaps[Run("bert", "forgettables", 3)] = "out of date"
    write_report(simulate("paper", gaps=gaps, commit="abc123"), tmp_path)
    text = (tmp_path / "tables/rajaee_2.md").read_text()
    assert "poe (gap: not trained)" in text and "forgettables (gap: 2 of 3 seeds)" in text
    table = pd.read_csv(tmp_path / "tables/rajaee_2.csv").query("method == 'poe'")
    assert table.groupby("backbone")["mean"].count().to_dict() == {"bert": 0, "roberta": 5}
    page = (tmp_path / "index.html").read_text()
    assert "This report is partial" in page and "Made at commit abc123" in page
    assert re.findall(r"<h2[^>]*>(.*?)<", html.unescape(page))[:3] == [
        *("Do the papers' claims hold?", "Before you trust these numbers", "Which method is best")
    ]
    assert set(re.findall(r'href="#(.*?)"', page)) <= set(re.findall(r'id="(.*?)"', page))


@pytest.mark.parametrize("finished", ["bert-baseline-1", "bert-poe-1", "bilstm-hex-1"])
def test_one_finished_model_is_enough_for_a_report(simulate, tmp_path, finished):
    runs = simulate("quick").settings.scored_runs()
    gaps = {run: "not trained" for run in runs if str(run) != finished}
    write_report(simulate("quick", gaps=gaps), tmp_path)
    assert set(pd.read_csv(tmp_path / "tables/claims.csv")["verdict"]) >= {"not run"}
    assert pd.read_csv(tmp_path / "tables/ranking.csv")["rank"].count() == 1
