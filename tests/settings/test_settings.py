import json
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from manual import ROOT
from ruamel.yaml import YAML
from typer.testing import CliRunner

from nlibias.cli.main import app
from nlibias.core.methods import Method, resolved
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import read_json
from nlibias.study.bookkeeping.plans import helper_plan, make_plan
from nlibias.study.data.stage_files import read_plan
from nlibias.study.params.settings import Settings, load_settings, read_yaml
from nlibias.study.profiles.departures import departures
from nlibias.study.profiles.params_text import profile_text
from stages import pairs, plan

FOUR = ("confidence", "focal", "self_debias", "jtt")


@pytest.fixture(autouse=True)
def in_a_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dvc.yaml").touch()


def settings_of(profile, old="", new=""):
    text = profile_text(profile)
    assert old in text
    paths.PARAMS.write_text(text.replace(old, new, 1))
    return load_settings()


def test_the_paper_profile_has_the_stated_settings():
    paper = settings_of("paper")

    def schedule(backbone, method):
        s = make_plan(method, paper.method(method), paper.backbones[backbone], False).schedule
        return s.epochs, s.steps, s.learning_rate, s.batch_size

    for name in ("bert", "roberta"):
        backbone = paper.transformers[name]
        assert schedule(name, "baseline") == schedule(name, "poe") == (3, None, 2e-5, 32)
        assert schedule(name, "long_tuning") == (20, None, 2e-5, 32)
        assert (
            schedule(name, "forgettables") == schedule(name, "minus_random") == (4, None, 5e-6, 100)
        )
        assert schedule(name, "balanced_512") == (None, 1000, 1e-5, 8)
        t = backbone.training
        assert (backbone.max_length, t.weight_decay, t.decay, t.clip) == (128, 0, "linear", 1)
        assert (t.warmup_steps, t.select_every) == (0, None)
    assert schedule("bilstm", "baseline") == (None, 200_000, 4e-4, 32)
    assert schedule("bilstm2", "hex") == schedule("bilstm", "emb_cond") == (None, 30_000, 4e-4, 32)
    assert schedule("bow", "baseline") == (3, None, 1e-3, 256)
    lstm, bow = paper.encoders["bilstm"], paper.encoders["bow"]
    assert (lstm.layers, lstm.hidden, lstm.mlp, lstm.dropout, lstm.max_length) == (
        3,
        300,
        800,
        0.4,
        50,
    )
    assert (paper.encoders["bilstm2"].layers, bow.hidden, bow.mlp) == (2, 512, 200)
    assert paper.method("sgl_sent").options == {
        "sees": "sentence",
        "weight": 1,
        "divide_by": "losses",
    }
    assert not lstm.pair_dropout and not paper.encoders["bilstm2"].pair_dropout
    released = {"bow_weight": 0.3, "heads": 3, "hidden": 800, "block": True, "word_dropout": True}
    assert paper.method("hex").options == paper.method("hex_origin_cwb_20000").options == released
    assert paper.transformers[paper.weak.backbone].model == "google/bert_uncased_L-2_H-128_A-2"
    assert (paper.bal.per_side, paper.bal.not_jaccard, paper.stress.rows) == (550, 0.35, None)
    assert (paper.explain.samples, paper.explain.features) == (5000, 6)
    assert departures(paper) == []


def test_the_paper_profile_lists_every_run_of_both_papers():
    def runs(backbones, methods, seeds):
        return {f"{b}-{m}-{s}" for b in backbones for m in methods for s in range(1, seeds + 1)}

    shots = [f"{kind}_{2**k}" for kind in ("few_shot", "balanced") for k in range(4, 10)]
    minus = [
        f"minus_{name}" for name in ("full_nent", "high_nent", "low_ent", "none_ent", "random")
    ]
    sizes, both = (500, 20000, 50000), ("bert", "roberta")
    added = [f"{k}_{b}_{n}" for k in ("origin", "synthetic") for b in ("cwb", "wob") for n in sizes]
    assert {str(run) for _, run in settings_of("paper").families()} == (
        runs(both, ["baseline", "long_tuning", "forgettables", "poe", *minus, *shots], 3)
        | runs(both, ["zero_shot"], 1)
        | runs(["bert", "bilstm"], added, 1)
        | runs(["bilstm", "bilstm2"], ["baseline", "hex", "hex_released", "hex_no_projection"], 5)
        | runs(["bilstm"], ["emb_basic", "emb_cond", "sgl_sent"], 5)
        | runs(["bilstm"], ["hex_origin_cwb_20000"], 1)
    )


def test_quick_has_at_most_twenty_one_models_and_small_four_more():
    small, quick = settings_of("small"), settings_of("quick")
    more = {run.method for _, run in set(small.families()) ^ set(quick.families())}
    assert more == set(FOUR)
    assert len(list(quick.families())) <= 21
    assert (small.data_kind, quick.data_kind) == ("real", "generated")
    assert departures(small) == ["data", "models", "training", "number of seeds"]


@pytest.mark.parametrize("profile", ["small", "quick"])
def test_the_small_profiles_run_hex_at_a_tuned_weight_and_at_the_papers(profile):
    settings = settings_of(profile)
    weights = {
        name: settings.method(name).options["bow_weight"] for name in settings.runs.hex.methods
    }
    assert weights == {"hex_released": 0.3, "hex": 10}
    with_control = settings_of(profile, "[hex_released, hex]", "[hex_0_3]")
    assert with_control.method("hex_0_3").options == {"bow_weight": 0.3, "heads": 3}


def test_reduced_has_the_papers_models_and_all_four_arms_of_hex():
    reduced, paper = settings_of("reduced"), settings_of("paper")
    assert reduced.transformers["bert"].model == paper.transformers["bert"].model
    lstm = reduced.encoders["bilstm2"]
    assert (lstm.layers, lstm.hidden, lstm.mlp, lstm.vectors) == (2, 300, 800, "data/raw/glove")
    assert reduced.downloads["glove"] == paper.downloads["glove"]
    scored = {str(run) for run in reduced.scored_runs()}
    assert scored >= {
        f"bilstm2-{method}{way}-{seed}"
        for method in ("hex_released", "hex_no_projection")
        for way in ("", "_shuffled", "_sorted")
        for seed in (1, 2, 3)
    }
    for name in reduced.runs.combine.methods:  # a third of MNLI gets a third of the added rows
        share = reduced.row_kinds[name].count / paper.row_kinds[name].count
        assert share == pytest.approx(129_073 / 392_702, abs=0.002)


def test_reduced_trains_the_first_papers_models_from_their_pretrained_weights():
    reduced, paper = settings_of("reduced"), settings_of("paper")
    assert {name: each.model for name, each in reduced.transformers.items()} == {
        name: each.model for name, each in paper.transformers.items()
    }
    seeds = Counter(run[:2] for _, run in reduced.families())
    assert {method: n for (backbone, method), n in seeds.items() if backbone == "roberta"} == {
        **dict.fromkeys(("baseline", "forgettables", "poe", "minus_high_nent", "minus_low_ent"), 3),
        **dict.fromkeys(("minus_full_nent", "minus_none_ent", "minus_random", "continued_400"), 1),
    }
    assert [seeds["bert", m] for m in ("baseline", "zero_shot", "balanced_256")] == [3, 1, 5]
    assert (reduced.datasets["snli"].per_cell, reduced.datasets["snli"].leave_out) == (500, {})


@pytest.mark.parametrize(
    ("single", "message"),
    [
        ({"minus_rando": {"backbone": "roberta", "seed": 1}}, "Did you mean 'minus_random'"),
        ({"continued": {"backbone": "roberta", "seed": 9}}, "single_runs: roberta-continued-9 sta"),
        ({"poe": {"backbone": "roberta", "seed": 1}}, "single_runs and runs.tune both list poe"),
    ],
)
def test_a_single_run_needs_its_baseline_and_a_method_of_its_own(single, message):
    values = YAML(typ="safe").load(profile_text("reduced")) | {"single_runs": single}
    with pytest.raises(ValueError, match=message):
        Settings(**values)


def test_strong_tunes_an_untouched_model_and_keeps_its_samples_with_any_files(tmp_path):
    paths.PARAMS.write_text(
        profile_text("strong", {name: tmp_path / name for name in paths.STANDARD})
    )
    strong = load_settings()
    minus = ["full_nent", "high_nent", "low_ent", "none_ent", "random"]
    methods = [
        "baseline",
        "forgettables",
        *(f"minus_{m}" for m in minus),
        "last_layer",
        "edits",
        "calibrated",
    ]
    assert [str(run) for run in strong.scored_runs()] == [f"nli-{m}-1" for m in methods]
    assert strong.method("baseline").epochs == 0
    assert strong.transformers["nli"].model in [pin.model for pin in strong.pins]
    assert strong.datasets["snli"].leave_out == {"split": ("train",)}
    assert strong.datasets["mnli_train"].sample == 60_000
    assert "models" in departures(strong)
    downloaded = [file.file for file in settings_of("strong").downloads["snli"]]
    assert len(downloaded) == 2 and not any("train" in name for name in downloaded)


def test_a_data_set_leaves_out_rows_by_value_and_then_samples_its_cells():
    rows = [("a", "a", "entailment", split) for split in ["train"] * 4 + ["test"] * 3]
    rows.append(("a", "b", "neutral", "validation"))
    pd.DataFrame(rows, columns=["premise", "hypothesis", "label", "split"]).to_csv("snli.csv")
    paths.PARAMS.write_text(
        profile_text("strong", {"snli": "snli.csv"}).replace("cell: 400", "cell: 2")
    )
    pairs.main("snli")
    assert list(pd.read_parquet(paths.pairs("snli"))["split"]) == ["test", "test", "validation"]
    facts = read_json(paths.pairs("snli").with_suffix(".json"))
    assert facts["dropped"] == {"split train": 4}
    assert facts["unsampled_cells"]["full"]["entailment"] == 3


def test_a_helper_changes_its_backbones_schedule_for_itself_alone():
    settings = settings_of("paper", "weak: {backbone: tiny", "weak: {backbone: bow, steps: 7")
    plan.main()
    weak, other = (read_plan(n)["schedule"] for n in ("weak", "forgettables"))
    assert (weak.get("epochs"), weak["steps"], weak["batch_size"]) == (None, 7, 256)
    assert (other["epochs"], other.get("steps"), other["batch_size"]) == (3, None, 256)
    assert departures(settings) == ["models", "training"]


@pytest.mark.parametrize("profile", ["quick", "small", "strong", "reduced", "paper"])
def test_the_forgettables_model_clips_as_its_authors_code_does(profile):
    settings = settings_of(profile)
    helper = settings.forgettables
    schedule = helper_plan("forgettables", helper, settings.backbones[helper.backbone]).schedule
    assert schedule.clip == 1.0  # max_grad_norm in exp_glue.py of sordonia/hans-forgetting


def with_method(name, entry=None, profile="quick"):
    values = YAML(typ="safe").load(profile_text(profile))
    values["runs"]["combine"].update(backbones=["bert"], methods=[name])
    values["methods"] |= {name: entry} if entry else {}
    return Settings(**values).method(name)


def test_quick_defines_what_it_runs_and_what_that_is_like():
    quick = settings_of("quick")
    assert set(quick.methods) == {run.method for _, run in quick.families()} | {"few_shot_16"}


def test_a_known_method_is_found_by_its_name_and_changed_key_by_key():
    assert with_method("focal").options == {"gamma": 2}
    focal = with_method("focal", {"options": {"gamma": 1}, "steps": 7})
    assert (focal.objective, focal.helper) == ("focal", "hypothesis_only")
    assert (focal.options, focal.steps) == ({"gamma": 1}, 7)
    rows = {"kind": "origin", "bias": "wob", "count": 500}
    assert with_method("origin_wob_500", {"rows": {"count": 9}}).rows == rows | {"count": 9}
    assert with_method("origin_wob_500", {"objective": "reweight"}).rows == rows
    # It is like emb_basic, which `quick` trains for 150 steps and the catalogue for 30,000.
    adversary = with_method("emb_cond", {"options": {"weight": 3}})
    assert adversary.options == {"sees": "word_and_other_sentence", "weight": 3}
    assert adversary.steps == 150
    with pytest.raises(ValueError, match="Did you mean 'self_debias'"):
        with_method("self_debas")


def test_a_control_finds_the_ablations_that_it_names():
    values = YAML(typ="safe").load(profile_text("quick"))
    del values["methods"]
    values["runs"]["tune"]["methods"] = ["minus_random"]
    paths.PARAMS.write_text(json.dumps(values))
    assert load_settings().row_kinds["minus_low_ent"].without.overlap == (0, 0.2)


@pytest.mark.parametrize(
    "stored",
    [
        ROOT / "tests/formats/1/params.yaml",
        *sorted(ROOT.glob("tests/formats/*/release_*/params.yaml")),
        *sorted(ROOT.glob("docs/**/params.yaml")),
    ],
)
def test_a_method_that_a_profile_wrote_takes_nothing_from_the_catalogue(stored):
    entries = {name: Method(**keys) for name, keys in read_yaml(stored)["methods"].items()}
    settings = load_settings(stored)
    assert list(settings.methods) == list(entries)
    for name in entries:
        assert settings.method(name).model_dump() == resolved(entries, name).model_dump(), name


def test_yaml_is_read_as_dvc_writes_it():
    settings = settings_of("paper", '["yes", maybe, "no"]', "[yes, maybe, no], learning_rate: 2e-5")
    method = settings.method("zero_shot")
    assert (method.prompt, method.learning_rate) == (("yes", "maybe", "no"), 2e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds: [1, 2, 3]", "seeds: [1]\nsedes: [2]", r"sedes: unknown .* mean 'seeds'"),
        ("{epochs: 20}", "{epoch: 20}", r"methods\.long_tuning\.epoch: unknown .* mean 'epochs'"),
        ("layers: 3", "layers: 3\n    layer: 2", r"encoders\.bilstm\.layer: unknown .* 'layers'"),
        ("per_label: 0", "per_label: 0, balance: 1", r"zero_shot\.rows\.balance: .* 'balanced'"),
        ("{epochs: 20}", "{epochs: many}", r"long_tuning\.epochs: .*integer.*'many'"),
        ("{epochs: 20}", "{epochs: 2, steps: 3}", "either epochs or steps"),
        (
            "[baseline, long_tuning",
            "[baseline, longtuning",
            r"no method 'longtuning'.*'long_tuning'",
        ),
        ("[baseline, long_tuning", "[long_tuning", "starts from the baseline of bert with seed 1"),
        ("[baseline, long_tuning", "[baseline, forgettables", "both list forgettables"),
        ("seeds: [1, 2, 3]", "seeds: [1, 1]", "seeds: 1 is listed twice"),
        ("zero_shot: {", "zero_shot: {like: few_shot_16, ", "is a loop"),
        ("  wanli: {", "  wan.li: {", r"datasets\.wan\.li"),
        ("seeds: [1, 2, 3]", "seeds: [1, 2", "not valid YAML"),
        (
            "kind: origin",
            "kind: heldout",
            r"origin_cwb_500\.rows\.kind: .* no row kind .*'held_out'",
        ),
        (
            "per_label: 16, balanced",
            "per_label: 6, balanced",
            r"balanced_16\.rows: .*multiple of 4",
        ),
        ("as: [minus_full_nent", "as: [poe", r"minus_random\.rows: .*no method 'poe' whose rows"),
        ("format: 1", "format: 2", "format 2.*Upgrade"),
        ("samples: {}", "samples: {brt: {hans: 5}}", r"evaluation\.samples: .* mean 'bert'"),
        ("samples: {}", "samples: {bert: {han: 5}}", r"samples\.bert: .* mean 'hans'"),
        ("samples: {}", "samples: {bert: {snli: 0}}", "the report needs this set"),
        ("  poe:", "  hex_sorted: {}\n  poe:", r"methods\.hex_sorted: .* taken"),
        ("{size: 32}", "{size: 1}", r"batch_scoring\.shuffled\.size"),
    ],
)
def test_a_wrong_setting_is_named(old, new, message):
    with pytest.raises(InputError, match=message):
        settings_of("paper", old, new)


@pytest.mark.parametrize(
    ("change", "backbone", "message"),
    [
        ({"objective": "po"}, "bert", "no objective 'po'.*mean 'poe'"),
        ({"objective": "group_dro", "options": {"stp": 1}}, "bert", r"options\.stp.*mean 'step'"),
        ({"objective": "hex_released"}, "bert", "needs a backbone of kind bilstm"),
        ({"prompt": ("a", "b", "c")}, "bow", "a prompt needs a pretrained transformer"),
    ],
)
def test_a_method_that_cannot_train_is_refused_by_its_plan(change, backbone, message):
    settings = settings_of("quick")
    method = settings.method("baseline").model_copy(update=change)
    with pytest.raises(InputError, match=message):
        make_plan("mine", method, settings.backbones[backbone], from_baseline=False)


def test_a_missing_file_is_named():
    settings_of("quick", "data/generated/hans.parquet", "mine.csv")
    with pytest.raises(InputError, match=r"datasets\.hans\.path: mine\.csv does not exist"):
        plan.main()


def profile(*arguments):
    return CliRunner().invoke(app, ["profile", *arguments])


@pytest.mark.parametrize("edit", [("seeds: [1]", "seeds: [7]"), ("format: 1", "format: 1  # mine")])
def test_profile_asks_for_force_before_it_loses_an_edit(edit):
    settings_of("quick", *edit)
    before = paths.PARAMS.read_text()
    assert "--force" in str(profile("small").exception)
    assert paths.PARAMS.read_text() == before
    assert profile("small", "--force").exit_code == profile("paper").exit_code == 0
    assert load_settings().profile == "paper"


def test_profile_takes_a_folder_of_files_in_any_format(tmp_path):
    (tmp_path / "d").mkdir()
    for name in paths.STANDARD[1:]:
        Path(f"d/{name}.jsonl.gz").touch()
    assert "no file named mnli_train" in str(profile("small", "--data", "d").exception)
    Path("d/mnli_train.csv").touch()
    assert profile("small", "--data", "d").exit_code == 0
    settings = load_settings()
    train = settings.datasets[paths.TRAIN]
    assert (train.path, train.sample) == (str(tmp_path / "d/mnli_train.csv"), None)
    assert settings.downloads == {}
    assert profile("quick").exit_code == 0  # the folder does not count as an edit


def test_a_file_of_word_vectors_in_the_folder_replaces_the_download(tmp_path):
    (tmp_path / "d").mkdir()
    for name in paths.STANDARD:
        Path(f"d/{name}.csv").touch()
    assert profile("reduced", "--data", "d").exit_code == 0
    assert list(load_settings().downloads) == ["glove"]
    Path("d/glove.840B.300d.zip").touch()
    assert profile("reduced", "--data", "d").exit_code == 0
    settings = load_settings()
    assert {each.vectors for each in settings.encoders.values()} == {
        str(tmp_path / "d/glove.840B.300d.zip")
    }
    assert (settings.downloads, settings.datasets[paths.TRAIN].sample) == ({}, 130_000)
    assert profile("quick").exit_code == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  poe:", "  jtt: {helper: erly}\n  poe:", r"jtt\.helper: .* mean 'early'"),
        ("{epochs: 20}", "{helper: early}", r"long_tuning\.helper: neither"),
        ("{objective: poe}", "{objective: confidence}", r"poe: .* list it under runs\.tune"),
        ("sees: hypothesis}", "sees: claim}", r"hypothesis_only\.sees"),
        ("  shallow:", "  overlap: {backbone: bow}\n  shallow:", r"helpers\.overlap: .* taken"),
        ("dev: mnli_mismatched", "dev: mnli_matched", "dev and test are the same"),
        ("train: mnli_train", "train: mine", r"datasets\.mine is missing"),
        ("tables: {}", "tables: {t: {methods: [po], scores: [hans]}}", "mean 'poe'"),
        ("tables: {}", "tables: {ranking: {methods: [poe], scores: [hans]}}", "taken"),
    ],
)
def test_bad_helpers_splits_and_tables_are_explained(old, new, message):
    with pytest.raises(InputError, match=message):
        settings_of("paper", old, new)
        plan.main()


def snli_of_integers(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"premise": "a", "hypothesis": list("abc"), "label": [0, 1, 2]}).to_parquet(path)


@pytest.mark.parametrize("profile", ["small", "strong", "reduced", "paper"])
def test_the_order_of_the_hubs_snli_is_not_applied_to_another_file(profile):
    snli_of_integers("data/raw/snli/test.parquet")
    settings_of(profile)
    pairs.main("snli")
    labels = pd.read_parquet(paths.pairs("snli")).set_index("hypothesis")["label"]
    assert labels.to_dict() == {"a": "entailment", "b": "neutral", "c": "contradiction"}

    snli_of_integers("mine.parquet")
    settings_of(profile, "path: data/raw/snli", "path: mine.parquet")
    with pytest.raises(InputError, match="does not say which label"):
        pairs.main("snli")


def test_rows_that_cannot_be_left_out_are_not_scored():
    Path("snli.csv").write_text("premise,hypothesis,label,splits\na,a,entailment,train\n")
    paths.PARAMS.write_text(profile_text("strong", {"snli": "snli.csv"}))
    with pytest.raises(InputError, match=r"snli\.leave_out: .* Did you mean 'splits'"):
        pairs.main("snli")

    snli_of_integers("data/raw/snli/train.parquet")  # this profile downloads that split too
    settings_of("paper", "path: data/raw/snli", "path: data/raw/snli, leave_out: {split: [train]}")
    with pytest.raises(InputError, match="no column 'split'"):
        pairs.main("snli")
