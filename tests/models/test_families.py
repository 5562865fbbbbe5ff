"""A batch gives what plain `transformers` gives for each pair alone, whatever the family."""

import copy
from contextlib import nullcontext

import families
import numpy as np
import pytest
import tiny
import torch
import torch.nn.functional as F
import transformers
from tokenizers.processors import TemplateProcessing
from torch.utils._python_dispatch import TorchDispatchMode

from nlibias.models.attention import dot_product
from nlibias.models.casting import linear_layers
from nlibias.models.loading import open_model
from nlibias.models.packing import pack
from nlibias.models.plain_pass import PADDED_AFTER, PADDED_BEFORE
from nlibias.models.predict import encode_pairs, for_prediction, predict_logits
from nlibias.models.transformer import PromptModel, TransformerClassifier

HEADS = [(name, False) for name in families.FAST]
HEADS += [(name, True) for name in families.FAST if name != "bart"]
# Padding would change the answers of the first four. The others are simply not listed.
UNPADDED = ["convbert", "fnet", "nystromformer", "yoso", "bloom", "ernie"]


def assert_as_alone(model, rows, tolerance=2e-5):
    with torch.no_grad():
        expected = families.expected_logits(model, rows)
        assert expected.std(dim=0).min() > 100 * tolerance
        unsorted = model(tiny.batch_of(model, rows)).logits
    np.testing.assert_allclose(unsorted, expected, atol=tolerance)
    logits = predict_logits(model, encode_pairs(model, rows))
    np.testing.assert_allclose(logits, expected, atol=tolerance)


@pytest.mark.parametrize("family", [*sorted(PADDED_AFTER | PADDED_BEFORE), *UNPADDED])
def test_the_plain_pass_of_every_family(family):
    tokenizer = families.tokenizer_of(family)
    changes = {"attention_window": 8} if family == "longformer" else {}
    network = families.network_of(family, tokenizer, **changes)
    model = TransformerClassifier(network, tokenizer, 256).eval()
    model.fast = None
    assert_as_alone(model, families.pairs())


@pytest.mark.parametrize("family", ["electra", "convbert"])
def test_the_plain_pass_answers_a_prompt(family):
    tokenizer = families.tokenizer_of(family)
    network = families.network_of(family, tokenizer, "MaskedLM")
    assert_as_alone(PromptModel(network, tokenizer, 256, families.WORDS).eval(), families.pairs())


def with_template(pair, **settings):
    backend = families.tokenizer_of("bert").backend_tokenizer
    specials = [(token, backend.token_to_id(token)) for token in ("[CLS]", "[SEP]")]
    backend.post_processor = TemplateProcessing("$A", pair, specials)
    tokens = {"cls_token": "[CLS]", "sep_token": "[SEP]", "eos_token": "[SEP]"}
    return transformers.TokenizersBackend(tokenizer_object=backend, **tokens | settings)


@pytest.mark.parametrize(
    ("family", "pair"),
    [("xlnet", "$A:0 [SEP]:0 $B:1 [SEP]:1 [CLS]:2"), ("bert", "[CLS]:2 $A:0 [SEP]:0 $B:1 [SEP]:1")],
)
def test_a_token_type_of_its_own_at_either_end(family, pair):
    names = ["input_ids", "token_type_ids", "attention_mask"]
    tokenizer = with_template(pair, pad_token="[PAD]", model_input_names=names)
    changes = {"type_vocab_size": 3} if family == "bert" else {}
    network = families.network_of(family, tokenizer, **changes)
    assert_as_alone(TransformerClassifier(network, tokenizer, 256).eval(), families.pairs())


@pytest.mark.parametrize("family", ["gpt2", "llama"])
@pytest.mark.parametrize("pair", ["$A $B", "[CLS] $A [SEP] $B [SEP]"])
@pytest.mark.parametrize("in_tokenizer", [None, "[PAD]"])
@pytest.mark.parametrize("in_config", [None, 3, 4])  # 3 is [SEP]
def test_a_decoder_finds_each_pairs_end(tmp_path, family, pair, in_tokenizer, in_config):
    tokenizer, rows = with_template(pair, pad_token=in_tokenizer), families.pairs()
    network = families.network_of(family, tokenizer, pad_token_id=in_config)
    expected = families.alone(network, tokenizer, rows).detach()
    model = TransformerClassifier(network, tokenizer, 256).eval()
    output = model(tiny.batch_of(model, rows))
    torch.testing.assert_close(output.logits, expected, atol=2e-5, rtol=0)
    torch.testing.assert_close(model.classifier(output.features), expected, atol=2e-5, rtol=0)
    model.save(tmp_path)
    again = open_model(tmp_path)
    np.testing.assert_allclose(
        predict_logits(again, encode_pairs(again, rows)), expected, atol=2e-5
    )


def test_a_decoder_whose_padding_is_no_token():
    tokenizer = with_template("$A $B")
    network = families.network_of("gpt2", tokenizer, pad_token_id=-1)
    assert_as_alone(TransformerClassifier(network, tokenizer, 256).eval(), families.pairs())


def test_a_tokenizer_written_in_python():
    tokenizer = transformers.CanineTokenizer()
    network = families.network_of("canine", families.tokenizer_of("bert"), num_hash_functions=2)
    assert_as_alone(TransformerClassifier(network, tokenizer, 256).eval(), families.pairs()[2:])


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_deberta_v1_runs_in_float32(monkeypatch, precision):
    monkeypatch.setenv("NLIBIAS_PRECISION", precision)
    tokenizer = families.tokenizer_of("deberta")
    network = families.network_of("deberta", tokenizer)
    model = for_prediction(TransformerClassifier(network, tokenizer, 256).eval())
    assert_as_alone(model, families.pairs())


@pytest.mark.parametrize(("name", "prompt"), HEADS)
@pytest.mark.parametrize("training", [False, True])
def test_a_fast_pass_has_the_plain_logits_and_gradients(name, prompt, training):
    model, rows = families.fast_model(name, prompt).double(), families.pairs()
    if training:
        families.without_dropping(model)
    batch = tiny.batch_of(model, rows)
    assert any(group.mask is not None for group in batch.groups) == training
    output = model(batch)
    ours = families.with_gradients(model, output.logits)
    theirs = families.with_gradients(model, families.expected_logits(model, rows))
    assert len(theirs[1]) > 20
    torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=1e-5)  # some steps are in float32
    every_logit = model.classifier(output.features)
    torch.testing.assert_close(every_logit[:, model.answers] if prompt else every_logit, ours[0])


@pytest.mark.parametrize(("name", "prompt"), HEADS)
@pytest.mark.parametrize("few_shapes", [False, True])
def test_a_fast_pass_on_the_batches_of_a_gpu(name, prompt, few_shapes):
    """One padded group, and on MPS its shapes rounded up."""
    model, rows = families.fast_model(name, prompt).double(), families.pairs()
    families.without_dropping(model)
    batch = pack(encode_pairs(model, rows), np.arange(len(rows)), 0.0, prompt, few_shapes)
    assert (len(batch.filled().ids) % 256 == batch.longest % 16 == 0) == few_shapes
    ours = families.with_gradients(model, model(batch).logits)
    theirs = families.with_gradients(model, families.expected_logits(model, rows))
    torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize(("name", "prompt"), HEADS)
@pytest.mark.parametrize("training", [False, True])
def test_the_tokens_that_round_up_a_large_batch_change_nothing(monkeypatch, name, prompt, training):
    """A predictor's batch lies longest first, and a training batch in any order."""
    monkeypatch.setattr("nlibias.models.transformer._MANY_TOKENS", 1)
    monkeypatch.setattr("nlibias.models.transformer._BLOCK", 1009)
    model, rows = families.fast_model(name, prompt).double(), families.pairs()
    if training:
        families.without_dropping(model)
    else:
        rows = rows.iloc[np.argsort(-encode_pairs(model, rows).lengths, kind="stable")]
    batch = tiny.batch_of(model, rows)
    assert (batch.in_order, len(batch.filled(1009).ids)) == (not training, 1009)
    ours = families.with_gradients(model, model(batch).logits)
    theirs = families.with_gradients(model, families.expected_logits(model, rows))
    torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=1e-5)


class Casts(TorchDispatchMode):
    """It counts the tensors that are copied to another type by a call of their own."""

    count = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.count += operator is torch.ops.aten._to_copy.default
        return operator(*args, **kwargs or {})


@pytest.mark.parametrize("name", families.FAST)
def test_weights_that_are_cast_together_get_autocasts_gradients_in_fewer_calls(monkeypatch, name):
    model = families.without_dropping(families.fast_model(name))
    batch, gradients, calls = tiny.batch_of(model, families.pairs()), [], []
    held, *learning = (
        weight
        for layer in model.fast.layers
        for part in linear_layers(layer).values()
        for weight in part.parameters()
    )
    held.requires_grad_(False)
    for _ in range(2):
        model.zero_grad()
        with Casts() as casts:
            with torch.autocast("cpu", torch.bfloat16):
                logits = model(batch).logits
            logits.float().square().sum().backward()
        gradients.append([weight.grad for weight in model.parameters()])
        calls.append(casts.count)
        monkeypatch.setattr("nlibias.models.transformer.cast_together", nullcontext)
    torch.testing.assert_close(*gradients, atol=0, rtol=0)
    assert calls[1] - calls[0] == 2 * len(learning)
    assert held.grad is None
    assert all(
        isinstance(part.weight, torch.nn.Parameter) for part in linear_layers(model).values()
    )


@pytest.mark.parametrize("name", ["deberta v2", "deberta v3"])
def test_a_frozen_deberta_reads_a_longer_pair_than_any_before(monkeypatch, name):
    monkeypatch.setattr("nlibias.models.fast.deberta._BLOCK", 4)
    model, rows = families.fast_model(name), families.pairs()
    encoded, plain = encode_pairs(model, rows), families.expected_logits(model, rows).detach()
    model, order = for_prediction(model), encoded.lengths.argsort()
    for row in (*order, *order[::-1]):
        logits = predict_logits(model, encoded.take(np.array([row])))
        np.testing.assert_allclose(logits[0], plain[row], atol=2e-5)


@pytest.mark.parametrize("kind", ["none", "seen", "added"])
def test_unfused_attention_in_bfloat16_is_within_rounding_of_pytorchs(monkeypatch, kind):
    monkeypatch.setattr("nlibias.models.attention.cpu_has_bfloat16", lambda: True)
    monkeypatch.setattr("nlibias.models.attention.cpu_has_amx", lambda: False)
    torch.manual_seed(0)
    inputs, scores = (
        torch.randn(3, 2, 100, 4, 8).bfloat16().transpose(2, 3),
        torch.randn(2, 1, 1, 100),
    )
    mask = {"none": None, "seen": scores > 0, "added": scores}[kind]
    expected = F.scaled_dot_product_attention(*inputs.float(), mask, scale=0.2)
    monkeypatch.delattr(F, "scaled_dot_product_attention")
    found = dot_product(*inputs, mask.bfloat16() if kind == "added" else mask, 0.0, 0.2)
    assert (found - expected).norm() < 0.01 * expected.norm()


@pytest.mark.parametrize("name", families.FAST)
def test_a_fast_pass_drops_as_much_as_the_plain_one(name):
    """Many copies of one pair spread alike, which they would not if a dropout were left out."""
    model, spreads = families.without_dropping(families.fast_model(name)), []
    batch = tiny.batch_of(model, tiny.corpus().iloc[[0] * 400])
    places = [
        (module, key)
        for module in model.modules()
        for key, value in vars(module).items()
        if value == 1e-12 and "eps" not in key
    ]
    for module, key in places:
        setattr(module, key, 0.05)
    for fast in (model.fast, None):
        model.fast = fast
        torch.manual_seed(0)
        with torch.no_grad():
            spreads.append(float(model(batch).features.std(dim=0).mean()))
    assert spreads[0] == pytest.approx(spreads[1], rel=0.1)


@pytest.mark.parametrize(("name", "prompt"), HEADS)
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 2e-5), ("bfloat16", 0.1)])
@pytest.mark.parametrize("one_dnn", [True, False])
def test_a_frozen_model_and_its_copy_give_the_plain_logits(
    monkeypatch, name, prompt, precision, tolerance, one_dnn
):
    model, rows = families.fast_model(name, prompt), families.pairs()
    encoded, plain = encode_pairs(model, rows), families.expected_logits(model, rows).detach()
    if not one_dnn:
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    elif torch.backends.cpu.get_cpu_capability() == "AVX2":  # it works there too, only slower
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setenv("NLIBIAS_PRECISION", precision)
    for_prediction(model)
    monkeypatch.setenv("NLIBIAS_PRECISION", "float16")  # too late for a model that is loaded
    assert not any(module.training for module in model.modules())
    frozen = predict_logits(model, encoded)
    np.testing.assert_allclose(frozen, plain, atol=tolerance)
    np.testing.assert_array_equal(predict_logits(copy.deepcopy(model), encoded), frozen)
