import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from nlibias import InputError, audit, load_model
from nlibias.models.encoded import windows
from nlibias.models.encoders import BagOfWords
from nlibias.models.loading import open_model
from nlibias.scoring.calibration import CalibrationRecord, SystemRecord

E, N, C, X = "entailment", "neutral", "contradiction", "non-entailment"
WORDS = [f"w{number}" for number in range(60)]
PAIRS = [("w1 w2 w3", "w2 w9"), ("w4 w5", "w6 w7 w8"), ("w10", "w10")]
LENGTH = 24
SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


def tokenizer():
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "?", ",", "yes", "maybe", "no", *WORDS]
    core = Tokenizer(models.WordLevel({token: i for i, token in enumerate(tokens)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    core.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    names = ("bos_token", "pad_token", "eos_token", "unk_token", "mask_token")
    special = dict(zip(names, tokens, strict=False))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, **special)


def config(labels=(E, N, C), family="Roberta"):
    shared = {"vocab_size": 70, "id2label": dict(enumerate(labels)), **SIZES}
    if family == "Bart":
        sizes = {"decoder_layers": 1, "decoder_attention_heads": 2, "init_std": 0.5}
        return transformers.BartConfig(
            **shared,
            **sizes,
            encoder_ffn_dim=16,
            decoder_ffn_dim=16,
            max_position_embeddings=LENGTH,
        )
    sizes = {"intermediate_size": 16, "initializer_range": 0.5}
    positions = LENGTH + 2 * (family == "Roberta")
    return getattr(transformers, f"{family}Config")(
        **shared, **sizes, max_position_embeddings=positions
    )


def save(folder, labels=(E, N, C), family="Roberta", head="ForSequenceClassification", seed=0):
    torch.manual_seed(seed)
    network = getattr(transformers, family + head)(config(labels, family)).eval()
    network.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return network


def plain_logits(network, pairs):
    with torch.no_grad():
        encoded = (tokenizer()(*pair, return_tensors="pt")["input_ids"] for pair in pairs)
        return torch.cat([network(ids).logits for ids in encoded])


@pytest.mark.parametrize(
    ("labels", "family"),
    [
        ((C, N, E), "Bart"),
        ((C, E, N), "Roberta"),
        (("ENTAILMENT", "NEUTRAL", "CONTRADICTION"), "Bert"),
        (("not_entailment", E), "Roberta"),
    ],
)
def test_labels_are_mapped_by_name(tmp_path, labels, family):
    expected = plain_logits(save(tmp_path, labels, family), PAIRS).softmax(1).numpy()
    names = [label.lower().replace("not_", "non-") for label in labels]
    found = load_model(tmp_path).predict(PAIRS)
    assert found["p_entailment"].to_numpy() == pytest.approx(expected[:, names.index(E)], abs=1e-5)
    assert found["prediction"].tolist() == [names[i] for i in expected.argmax(1)]


def test_unnamed_labels_are_never_guessed(tmp_path):
    expected = plain_logits(save(tmp_path, ["LABEL_0", "LABEL_1", "LABEL_2"]), PAIRS).softmax(1)
    with pytest.raises(InputError, match=r"does not name its 3 labels.*--model-labels"):
        load_model(tmp_path)
    with pytest.raises(InputError, match=r"has 3 outputs, but 2 labels were given.*--model-labels"):
        load_model(tmp_path, model_labels=[E, X])
    found = load_model(tmp_path, model_labels=[N, C, E]).predict(PAIRS)
    assert found["p_entailment"].tolist() == pytest.approx(expected[:, 2].tolist(), abs=1e-5)


def test_one_score_is_a_logit(tmp_path):
    expected = plain_logits(save(tmp_path, ["LABEL_0"]), PAIRS).sigmoid()[:, 0].numpy()
    threshold = float(np.sort(expected)[:2].mean())
    found = load_model(tmp_path, threshold=threshold).predict(PAIRS)
    assert found["p_entailment"].to_numpy() == pytest.approx(expected, abs=1e-5)
    assert found["prediction"].tolist() == np.where(expected > threshold, E, X).tolist()


@pytest.mark.parametrize("family", ["Bert", "Roberta"])
def test_a_folder_without_tokenizer_files_is_refused(tmp_path, family):
    save(tmp_path, family=family)
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(InputError, match="no usable tokenizer files"):
        load_model(tmp_path)


def test_an_encoder_without_a_classifier_is_refused(tmp_path):
    save(tmp_path, head="Model")
    with pytest.raises(InputError, match="no trained classifier"):
        load_model(tmp_path)


def test_half_precision_weights_load_as_float32(tmp_path):
    save(tmp_path).half().save_pretrained(tmp_path)
    assert {p.dtype for p in load_model(tmp_path).score.model.parameters()} == {torch.float32}


def test_a_special_tokens_spelling_is_text(tmp_path):
    network = save(tmp_path, family="Bart")
    found = load_model(tmp_path).predict([("w1 </s> w2", "w3"), PAIRS[0]])
    expected = plain_logits(network, [("w1 </ s > w2", "w3")]).softmax(1)
    assert found["p_entailment"][0] == pytest.approx(float(expected[0, 0]), abs=1e-5)


@pytest.mark.parametrize("size", [1, 4, 9, 50])
def test_windows_hold_every_short_span(size):
    parts = windows(list(range(23)), size)
    assert max(map(len, parts)) <= size
    span = size // 4 + 1
    for start in range(23 - span + 1):
        assert any({start, start + span - 1} <= set(part) for part in parts)


def test_a_long_premise_takes_its_best_window_and_is_counted(tmp_path):
    network = save(tmp_path, seed=1)
    hypothesis = " ".join(WORDS[50:54])
    # 24 positions, less 4 special tokens and 4 of the hypothesis, leave windows of 16.
    parts = [(" ".join(WORDS[start : start + 16]), hypothesis) for start in (0, 12, 24)]
    support = plain_logits(network, parts).softmax(1)[:, 0]
    assert support.argmax() > 0
    rows = [(" ".join(WORDS[:40]), hypothesis), PAIRS[0], ("w1", " ".join(WORDS))]
    result = audit(tmp_path, pd.DataFrame(rows, columns=["premise", "hypothesis"]).assign(label=E))
    assert result.predictions["p_entailment"][0] == pytest.approx(float(support.max()), abs=1e-5)
    assert result.predictions["windows"].tolist() == [3, 1, 1]
    scores = result.datasets["data"]
    assert (scores["windowed"], scores["hypotheses_cut"]) == (1, 1)


def test_a_pickle_that_holds_code_is_not_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    save(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    torch.save({"weight": MakesFolder()}, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        load_model(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_models_own_code_runs_only_when_trusted(tmp_path, monkeypatch):
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(tmp_path / "m"))
    folder, marker = tmp_path / "model", tmp_path / "ran"
    save(folder)
    (folder / "own.py").write_text(
        f"import pathlib, transformers\npathlib.Path({str(marker)!r}).touch()\n"
        "class Config(transformers.RobertaConfig):\n    model_type = 'own'\n"
        "class Net(transformers.RobertaForSequenceClassification):\n    config_class = Config\n"
    )
    settings = json.loads((folder / "config.json").read_text())
    classes = {"AutoConfig": "own.Config", "AutoModelForSequenceClassification": "own.Net"}
    settings |= {"model_type": "own", "auto_map": classes}
    (folder / "config.json").write_text(json.dumps(settings))
    with pytest.raises(InputError, match="--trust-remote-code"):
        load_model(folder)
    assert not marker.exists()
    assert len(load_model(folder, trust_remote_code=True).predict(PAIRS)) == 3
    assert marker.exists()


@pytest.mark.parametrize("kind", ["classifier", "prompt", "bow"])
def test_the_pipelines_models_load(tmp_path, kind):
    if kind == "bow":
        model = BagOfWords(WORDS, torch.randn(61, 8), max_length=10, hidden=8, mlp=8)
    else:
        save(tmp_path / "start", head="ForMaskedLM")
        words = ["yes", "maybe", "no"] if kind == "prompt" else ()
        model = open_model(tmp_path / "start", {"max_length": LENGTH}, prompt=words)
    model.eval().save(tmp_path)
    batch = model.collate(model.encode(*zip(*PAIRS, strict=True)), np.arange(3))
    expected = model(batch).logits.softmax(1)[:, 0].tolist()
    found = load_model(tmp_path).predict([*PAIRS, (" ".join(WORDS), "w1")])
    assert found["p_entailment"][:3].tolist() == pytest.approx(expected, abs=1e-5)
    assert found["windows"][3] > 1


def test_the_revision_follows_the_weights(tmp_path):
    for name, seed in (("a", 0), ("copy", 0), ("b", 1)):
        save(tmp_path / name, seed=seed)
    (tmp_path / "copy" / "notes.txt").write_text("mine")
    a, copy, b = (load_model(tmp_path / name).revision for name in ("a", "copy", "b"))
    assert a == copy != b


def test_a_hub_model_records_its_commit(tmp_path, monkeypatch):
    repository, commit = tmp_path / "models--owner--nli", "ab" * 20
    save(repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert load_model("owner/nli").revision == commit
    assert load_model(f"owner/nli@{commit}").revision == commit
    with pytest.raises(InputError, match="could not be loaded from the Hugging Face Hub"):
        load_model("owner/other")


def test_a_calibration_of_a_copy_serves_the_hub_model_with_the_same_weights(tmp_path, monkeypatch):
    commits = {"same": "ab" * 20, "other": "cd" * 20}
    for seed, commit in enumerate(commits.values()):
        save(tmp_path / "models--owner--nli/snapshots" / commit, seed=seed)
    save(tmp_path / "copy", seed=0)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    copy_of = load_model(tmp_path / "copy").revision
    calibration = CalibrationRecord.model_construct(
        model="models/nli/baseline/1", revision="ef" * 32, copy_of=copy_of
    )

    def system(model, revision):
        return SystemRecord.of(model, {"model": model, "revision": revision})

    assert calibration.check(system("owner/nli", commits["same"])) == []
    for model, revision in (("owner/nli", commits["other"]), ("mine:judge", None)):
        with pytest.raises(InputError, match="was fitted for"):
            calibration.check(system(model, revision))


LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def save_as(folder, name):
    """A model in the format that has a file of this name."""
    network = save(folder)
    if name.startswith(("pytorch_model", "model-", "model.safetensors.index")):
        (folder / "model.safetensors").unlink()
        if name.endswith(".bin"):
            torch.save(network.state_dict(), folder / name)
        else:
            network.save_pretrained(folder, max_shard_size=8000)
    return next(folder.glob(name))


@pytest.mark.parametrize(
    "name",
    [
        *(
            "model.safetensors",
            "pytorch_model.bin",
            "model-00002-*",
            "model.safetensors.index.json",
        ),
        *("config.json", "tokenizer.json", "tokenizer_config.json"),
    ],
)
def test_a_damaged_file_is_named_with_a_remedy(tmp_path, name):
    path = save_as(tmp_path, name)
    whole = path.read_bytes()
    for content, remedy in (
        (whole[: len(whole) // 2], "cut short. Download or copy it again"),
        (b"", "cut short"),
        (LFS_POINTER, "git lfs pull"),
    ):
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"{path.name} .*{remedy}"):
            load_model(tmp_path)


def test_a_missing_shard_is_named(cli, tmp_path):
    shard = save_as(tmp_path / "m", "model-00002-*")
    shard.unlink()
    code, printed = cli("audit m --data reverse")
    assert (code, f"{shard.name} is missing" in printed) == (2, True)


@pytest.mark.parametrize("share", [0.05, 0.9])
def test_cut_weights_in_torchs_older_format_are_named(tmp_path, share):
    path = save_as(tmp_path, "pytorch_model.bin")
    torch.save(torch.load(path), path, _use_new_zipfile_serialization=False)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match=r"pytorch_model\.bin is damaged or cut short"):
        load_model(tmp_path)


def test_a_cut_word_list_is_refused(tmp_path):
    save(tmp_path, family="Bert")
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    text = "\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS])
    (tmp_path / "vocab.txt").write_text(text)
    assert len(load_model(tmp_path).predict(PAIRS)) == 3
    (tmp_path / "vocab.txt").write_text(text[: text.index("w30") + 2])
    with pytest.raises(InputError, match=r"vocab\.txt is cut short"):
        load_model(tmp_path)


@pytest.mark.parametrize("name", ["model.safetensors", "vocabulary.json"])
def test_a_sentence_models_cut_file_is_named(tmp_path, name):
    shutil.copytree(Path(__file__).parents[1] / "formats/1/bilstm", tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-20])
    with pytest.raises(InputError, match=f"{name} is damaged or cut short"):
        load_model(tmp_path)


def test_a_cut_list_of_merges_is_refused(tmp_path):
    merges = [
        (first, second) for first in "abcdefghijklmnopqrst" for second in "abcdefghijklmnopqrst"
    ]
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    tokens = [*special, *pre_tokenizers.ByteLevel.alphabet(), *map("".join, merges)]
    settings = config()
    settings.vocab_size = len(tokens)
    transformers.RobertaForSequenceClassification(settings).save_pretrained(tmp_path)
    (tmp_path / "vocab.json").write_text(json.dumps({t: i for i, t in enumerate(tokens)}))
    (tmp_path / "merges.txt").write_text("\n".join(map(" ".join, merges)))
    assert len(load_model(tmp_path).predict(PAIRS)) == 3
    for end in (399, 401):  # after a whole merge, and within one
        (tmp_path / "merges.txt").write_text("\n".join(map(" ".join, merges))[:end])
        with pytest.raises(InputError, match=r"merges\.txt .*cut short"):
            load_model(tmp_path)
