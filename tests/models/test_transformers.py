import json

import families
import numpy as np
import pytest
import sentencepiece
import tiny
import torch
import transformers

from nlibias.models.dropout import dropout
from nlibias.models.loading import open_model
from nlibias.models.manifest import FORMAT
from nlibias.models.predict import predict_logits
from nlibias.runtime.errors import InputError

WORDS = families.WORDS
FAMILIES = ["bert", "roberta", "distilbert"]


def load(folder, max_length=128, words=None):
    torch.manual_seed(0)
    return open_model(folder, {"max_length": max_length}, prompt=words or ())


@pytest.mark.parametrize("family", FAMILIES)
def test_a_saved_classifier_gives_plain_transformers_the_same_logits(pretrained, tmp_path, family):
    rows, model = tiny.corpus().head(40), load(pretrained(family))
    premises, hypotheses = rows["premise"].tolist(), rows["hypothesis"].tolist()
    model.save(tmp_path)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    expected = network(**tokenizer(premises, hypotheses, padding=True, return_tensors="pt")).logits
    assert network.config.id2label == {0: "entailment", 1: "neutral", 2: "contradiction"}
    again = open_model(tmp_path)
    logits = predict_logits(again, again.encode(premises * 2, hypotheses * 2))
    np.testing.assert_allclose(logits, expected.detach().repeat(2, 1), atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_prompt_scores_are_the_masked_word_heads_own(pretrained, family):
    folder, rows = pretrained(family), tiny.corpus().head(5)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModelForMaskedLM.from_pretrained(folder)
    space = "Ġ" if family == "roberta" else ""
    answers = tokenizer.convert_tokens_to_ids([space + word for word in WORDS])
    model = load(folder, words=WORDS)
    scores = model(tiny.batch_of(model, rows)).logits
    for row, ours in zip(rows.itertuples(), scores, strict=True):
        text = f"{row.premise} ?{tokenizer.mask_token}, {row.hypothesis}"
        inputs = tokenizer(text, return_tensors="pt")
        at_mask = network(**inputs).logits[inputs["input_ids"] == tokenizer.mask_token_id]
        torch.testing.assert_close(ours, at_mask[0, answers], atol=1e-5, rtol=1e-5)


def test_a_prompt_needs_single_tokens_and_a_pretrained_head(pretrained, tmp_path):
    with pytest.raises(InputError, match="'zzyzx' is not one token"):
        load(pretrained("bert"), words=["yes", "zzyzx", "no"])
    load(pretrained("bert")).save(tmp_path)
    with pytest.raises(InputError, match="no pretrained masked-word head"):
        load(tmp_path, words=WORDS)


@pytest.mark.parametrize("words", [None, WORDS])
@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_truncation_keeps_the_mask_and_the_stress_phrase(pretrained, family, words):
    model, long = load(pretrained(family), 24, words), "a maybe " * 40
    phrase, tokenizer = "and false is not true", model.tokens.tokenizer
    encoded = model.encode([long, "a"], [f"{long}{phrase}.", "a"], [phrase, ""])
    assert (encoded.lengths[0], encoded.truncated) == (24, 1)
    assert f"{phrase}." in tokenizer.decode(encoded.row(0)).replace(" .", ".")
    if words:
        assert encoded.row(0)[encoded.splits[0]] == tokenizer.mask_token_id


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_special_token_spellings_are_text(pretrained, family):
    model = load(pretrained(family))
    tokenizer = model.tokens.tokenizer
    (ids,) = model.tokens.ids([f"a {tokenizer.sep_token} {tokenizer.mask_token}"])
    assert not {tokenizer.sep_token_id, tokenizer.mask_token_id} & set(ids)


def test_a_newer_saved_model_is_refused(pretrained, tmp_path):
    load(pretrained("bert")).save(tmp_path)
    newer = FORMAT + 1
    (tmp_path / "nlibias.json").write_text(json.dumps({"format": newer, "kind": "classifier"}))
    with pytest.raises(InputError, match=rf"format {newer}.*Upgrade"):
        open_model(tmp_path)


@pytest.mark.parametrize("rate", [0.1, 0.4])
def test_dropout_drops_at_its_rate_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    values = dropout(torch.ones(100_001, 4), rate)
    assert (values == 0).float().mean(dim=0).tolist() == pytest.approx([rate] * 4, abs=0.005)
    assert values.max().item() == pytest.approx(1 / (1 - rate), rel=1e-4)


@pytest.mark.parametrize(("family", "limit"), [("bert", 512), ("roberta", 510)])
def test_a_length_that_the_model_cannot_read_is_refused(pretrained, family, limit):
    model = load(pretrained(family), limit)
    assert predict_logits(model, model.encode(["a " * 600], ["a"])).shape == (1, 3)
    with pytest.raises(InputError, match=f"at most {limit} tokens"):
        load(pretrained(family), limit + 1)


def test_xlm_roberta_gets_a_new_head_although_it_lists_that_first(tmp_path):
    tokenizer = families.tokenizer_of("xlm-roberta")
    families.network_of("xlm-roberta", tokenizer, "MaskedLM").save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model = load(tmp_path)
    assert model.classifier is model.network.classifier.out_proj
    assert model.origin is None


def test_a_tokenizer_that_comes_only_as_a_sentencepiece_file(tmp_path):
    families.fast_model("deberta v3").network.save_pretrained(tmp_path)
    specials = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3}
    specials |= {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]"}
    with (tmp_path / "spm.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(tiny.texts()),
            model_writer=file,
            vocab_size=200,
            minloglevel=2,
            unk_piece="[UNK]",
            **specials,
        )
    text = tiny.texts()[0]
    pieces = sentencepiece.SentencePieceProcessor(str(tmp_path / "spm.model")).encode(text)
    encoded = open_model(tmp_path).encode([text], [text])
    assert encoded.row(0).tolist() == [1, *pieces, 2, *pieces, 2]


def test_loading_and_training_ask_the_hub_for_no_kernel_and_no_conversion(pretrained, monkeypatch):
    asked = []
    monkeypatch.setattr(transformers.modeling_utils, "kernelize", lambda *a, **_: asked.append(a))
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    loader, is_disabled = transformers.AutoModelForSequenceClassification, []
    from_pretrained = loader.from_pretrained

    def watched(*given, **named):
        is_disabled.append(
            transformers.utils.is_env_variable_true("DISABLE_SAFETENSORS_CONVERSION")
        )
        return from_pretrained(*given, **named)

    monkeypatch.setattr(loader, "from_pretrained", watched)
    assert not load(pretrained("bert")).train().network.use_kernels
    assert not asked
    assert set(is_disabled) == {True}
