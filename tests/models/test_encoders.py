import numpy as np
import pytest
import tiny
import torch

from nlibias.models.encoded import Encoded
from nlibias.models.encoders import BidirectionalLayer
from nlibias.models.loading import open_model
from nlibias.models.packing import pack
from nlibias.runtime.files import read_json


@pytest.fixture
def bilstm(pretrained):
    return tiny.bilstm(pretrained("vectors"))


def alone(model, vectors):
    """One sentence through the stated architecture, with PyTorch's own bidirectional LSTM."""

    def run(layer, inputs):
        both = torch.nn.LSTM(inputs.shape[1], 6, bidirectional=True)
        backward = {f"{k}_reverse": v for k, v in layer.right_to_left.state_dict().items()}
        both.load_state_dict(layer.left_to_right.state_dict() | backward)
        return both(inputs)[0]

    first = run(model.layers[0], vectors)
    second = run(model.layers[1], torch.cat([first, vectors], dim=1))
    return run(model.layers[2], torch.cat([first + second, vectors], dim=1)).mean(dim=0)


def test_padding_never_changes_a_sentences_vector(bilstm):
    batch = tiny.batch_of(bilstm, tiny.corpus().head(12))
    assert any(group.mask is not None for group in batch.groups)
    reading = bilstm.read(batch)
    expected = [alone(bilstm, words) for words in reading.words.split(batch.lengths.tolist())]
    torch.testing.assert_close(reading.sentences, torch.stack(expected))


@pytest.mark.parametrize(("changes", "rate"), [({}, 0.1), ({"pair_dropout": False}, 0)])
def test_dropout_reaches_the_pairs_features_unless_it_is_told_not_to_also_once_saved(
    pretrained, tmp_path, changes, rate
):
    tiny.bilstm(pretrained("vectors"), **changes).save(tmp_path)
    model = open_model(tmp_path).train()
    words, pairs = tiny.inputs_of(model.layers[0]), tiny.inputs_of(model.mlp)
    model(tiny.batch_of(model, tiny.corpus().head(300)))
    zeros = [(seen[0] == 0).float().mean().item() for seen in (words, pairs)]
    assert zeros == pytest.approx([0.1, rate], abs=0.01)


@pytest.mark.parametrize("changes", [{"pair_dropout": False}, {"head": 5}, {}])
def test_a_saved_bilstm_records_its_settings(pretrained, tmp_path, changes):
    tiny.bilstm(pretrained("vectors"), **{"pair_dropout": True} | changes).save(tmp_path)
    expected = {"format": 5, "kind": "bilstm", **tiny.BILSTM, **changes}
    assert read_json(tmp_path / "nlibias.json") == expected


def test_the_bag_of_words_follows_its_formula(pretrained):
    model = open_model(
        pretrained("vectors"), {"kind": "bow", "max_length": 50, "hidden": 8, "mlp": 5}
    )
    rows = tiny.corpus().head(3)
    encoded = model.encode(rows["premise"].tolist(), rows["hypothesis"].tolist())
    for index, logits in enumerate(model(tiny.batch_of(model, rows)).logits):
        states = model.project(model.embedding(torch.tensor(encoded.row(index)))).tanh()
        p, h = (part.mean(dim=0) for part in states.tensor_split([encoded.splits[index]]))
        expected = model.output(model.mlp(torch.cat([p * h, (p - h).abs(), p, h])))
        torch.testing.assert_close(logits, expected)


def test_long_sentences_keep_their_phrase_and_empty_ones_still_encode(bilstm):
    phrase = "and true is true"
    encoded = bilstm.encode(["a " * 80, "?"], ["a " * 80 + phrase + ".", "zzyzx"], [phrase, ""])
    assert list(encoded.lengths) == [100, 2]
    assert [bilstm.vocabulary[i - 1] for i in encoded.row(0)[-5:]] == ["a", *phrase.split()]


@pytest.mark.parametrize("lengths", [[5, 1, 9, 5, 2, 9], [1, 1], [4]])
def test_a_layer_has_the_states_and_gradients_of_pytorchs_own(lengths):
    torch.manual_seed(0)
    layer, lengths = BidirectionalLayer(4, 3).double(), np.array(lengths)
    encoded = Encoded(np.zeros(lengths.sum(), np.int32), lengths.cumsum() - lengths, *[lengths] * 2)
    inputs, weights = torch.randn(2, lengths.sum(), 6, dtype=torch.float64)
    inputs, results = inputs[:, :4].requires_grad_(), []
    for route in (layer, layer.packed, layer.padded):
        states = route(inputs, pack(encoded, np.arange(len(lengths)), 0.5))
        gradients = torch.autograd.grad((states * weights).sum(), [inputs, *layer.parameters()])
        results.append([states, *gradients])
    torch.testing.assert_close(results[:2], results[1:])


def test_in_bfloat16_a_layer_stays_within_rounding_of_pytorchs_own_in_float32():
    torch.manual_seed(0)
    layer, lengths = BidirectionalLayer(24, 16), np.array([50, 1, 9, 23, 9])
    encoded = Encoded(np.zeros(lengths.sum(), np.int32), lengths.cumsum() - lengths, *[lengths] * 2)
    inputs, weights = torch.randn(2, lengths.sum(), 32)
    inputs, results = inputs[:, :24].requires_grad_(), []
    for route, is_half in ((layer, True), (layer.padded, False)):
        with torch.autocast("cpu", torch.bfloat16, enabled=is_half):
            states = route(inputs, pack(encoded, np.arange(len(lengths)), 0.5))
        gradients = torch.autograd.grad((states * weights).sum(), [inputs, *layer.parameters()])
        results.append([states, *gradients])
    for ours, theirs in zip(*results, strict=True):
        assert 1e-4 < (ours - theirs).norm() / theirs.norm() < 0.01


@pytest.mark.parametrize(
    ("hidden", "has_bfloat16", "precision"),
    [(300, True, torch.bfloat16), (300, False, torch.float32), (32, True, torch.float32)],
)
def test_a_wide_bilstm_uses_a_cpus_bfloat16(
    pretrained, monkeypatch, hidden, has_bfloat16, precision
):
    monkeypatch.setattr("nlibias.models.hardware.cpu_has_bfloat16", lambda: has_bfloat16)
    model = tiny.bilstm(pretrained("vectors"), hidden=hidden)
    assert model.precision_on(torch.device("cpu")) == precision


def test_the_rounded_shapes_of_mps_change_no_vector(bilstm, monkeypatch):
    rows = tiny.corpus().head(12)
    expected = bilstm.read(tiny.batch_of(bilstm, rows))
    monkeypatch.setattr(BidirectionalLayer, "forward", BidirectionalLayer.padded)
    monkeypatch.setattr(type(bilstm), "device", torch.device("mps"))
    batch, seen = tiny.batch_of(bilstm, rows), tiny.inputs_of(bilstm.layers[0])
    torch.testing.assert_close(bilstm.read(batch), expected)
    assert len(seen[0]) % 256 == batch.longest % 16 == 0
