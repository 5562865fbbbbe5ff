"""HEX as its authors released it, against their formulas written out in NumPy."""

import numpy as np
import pytest
import tiny
import torch
from scipy.special import log_softmax, softmax
from torch import nn

from nlibias.models.loading import open_model
from nlibias.models.predict import encode_pairs
from nlibias.objectives.hex_released import PaddedBlock, ReleasedHex
from nlibias.study.models.batch_scoring import answers_in_batches
from nlibias.systems.network import NetworkSystem
from nlibias.training.gold import Gold
from nlibias.training.objective import Batch, TrainingContext

ROWS = tiny.corpus().head(24)
PROBABILITIES = ["p_entailment", "p_neutral", "p_contradiction"]


@pytest.fixture
def bilstm(pretrained):
    return tiny.bilstm(pretrained("vectors"), dropout=0.0)


def released(model, **options):
    options = ReleasedHex.Options(hidden=7, **options)
    return ReleasedHex(options, model, TrainingContext(Gold(torch.tensor([0])), {}, 9))


def batch(model, rows=ROWS):
    numbers = torch.arange(len(rows))
    return Batch(tiny.batch_of(model, rows), Gold(numbers % 3), numbers, {})


def array(tensor):
    return tensor.detach().double().numpy()


def features(model, rows=ROWS):
    return array(model.unscaled_vector(model.read(tiny.batch_of(model, rows))))


def unit(columns):
    return columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-6)


def classify(model, main, from_bow=0):
    hidden = np.maximum(main @ array(model.head.weight).T + from_bow + array(model.head.bias), 0)
    return hidden @ array(model.output.weight).T + array(model.output.bias)


def cross_entropy(logits):
    rows = np.arange(len(logits))
    return -log_softmax(logits, axis=1)[rows, rows % 3].mean()


def test_the_loss_is_the_papers_with_both_branches_scaled_over_the_batch(bilstm):
    objective, rows = released(bilstm), batch(bilstm)
    main, bow = unit(features(bilstm)), array(objective.branch(rows.inputs))
    np.testing.assert_allclose(np.linalg.norm(bow, axis=0), 1, atol=1e-5)
    from_bow = bow @ array(objective.bow_weights).T
    f_a, f_g = classify(bilstm, main, from_bow), classify(bilstm, 0 * main, from_bow)
    f_l = f_a - f_g @ np.linalg.lstsq(f_g, f_a, rcond=None)[0]
    expected = cross_entropy(f_l) + 0.3 * cross_entropy(f_g)
    assert objective.loss(bilstm, rows, 0).item() == pytest.approx(expected, abs=1e-4)


def test_the_control_only_scales_the_features(bilstm):
    objective = released(bilstm, projection=False)
    assert not list(objective.parameters())
    expected = cross_entropy(classify(bilstm, unit(features(bilstm))))
    assert objective.loss(bilstm, batch(bilstm), 0).item() == pytest.approx(expected, abs=1e-5)


def test_the_padded_block_equals_pytorchs_encoder_layer_with_a_bias_for_each_key():
    torch.manual_seed(0)
    block, states = PaddedBlock(12, 3, length=5), torch.randn(4, 5, 12)
    is_word = torch.arange(5) < torch.tensor([[1], [3], [5], [2]])
    for parameter in block.parameters():
        nn.init.normal_(parameter, std=0.5)
    layer = nn.TransformerEncoderLayer(12, 3, 12, dropout=0, norm_first=True, batch_first=True)
    layer.norm1, (layer.norm2, layer.linear1, _, layer.linear2) = block.norm, block.feed_forward
    layer.self_attn.in_proj_weight = block.project.weight
    nn.init.eye_(layer.self_attn.out_proj.weight)
    expected = layer(states, src_key_padding_mask=block.position_bias + is_word.float().log())
    torch.testing.assert_close(block(states, is_word), expected, atol=1e-4, rtol=1e-4)


def test_the_last_third_trains_only_the_classifier_and_the_blocks(bilstm):
    objective = released(bilstm)
    both = nn.ModuleList([bilstm, objective])

    def learning(step):
        both.zero_grad()
        objective.loss(bilstm, batch(bilstm), step).backward()
        return {p for p in both.parameters() if p.grad is not None}

    assert learning(5) == set(both.parameters())
    last = nn.ModuleList([bilstm.head, bilstm.output, objective.branch.blocks])
    assert learning(6) == {*last.parameters(), objective.bow_weights}


@pytest.fixture
def system(bilstm, tmp_path):
    """A saved model whose statistics have settled on those of ROWS."""
    objective, rows = released(bilstm.train(), projection=False), batch(bilstm)
    with torch.no_grad():
        vectors = bilstm.unscaled_vector(bilstm.read(rows.inputs))
        for _ in range(600):
            bilstm.norm(vectors)
        objective.loss(bilstm, rows, 0)
    bilstm.save(tmp_path)
    return NetworkSystem(open_model(tmp_path).eval(), in_windows=False)


def test_a_saved_model_scales_a_row_as_if_among_average_training_rows(system):
    own = features(system.model)
    others = (len(ROWS) - 1) * np.square(own).mean(axis=0)
    expected = softmax(classify(system.model, own / np.sqrt(own**2 + others + 1e-12)), axis=1)
    for part in (slice(0, 1), slice(7, 8), slice(None)):
        np.testing.assert_allclose(system(ROWS[part])[PROBABILITIES], expected[part], atol=1e-5)


def test_scoring_in_batches_scales_each_batch_by_its_own_rows(system):
    rows = tiny.corpus().groupby("label").head(8)  # so that each sorted batch is one label's rows

    def expected(groups):
        logits, own = np.zeros((len(rows), 3)), features(system.model, rows)
        for members in groups:
            logits[members] = classify(system.model, unit(own[members]))
        return softmax(logits, axis=1)

    def answers(size, by_label):
        encoded, labels = encode_pairs(system.model, rows), rows["label"]
        return answers_in_batches(system, encoded, labels, "", size, by_label, 0)[PROBABILITIES]

    by_label = expected(rows.groupby("label").indices.values())
    np.testing.assert_allclose(answers(24, False), expected([slice(None)]), atol=1e-5)
    np.testing.assert_allclose(answers(8, True), by_label, atol=1e-5)
    assert not np.allclose(answers(8, False), by_label, atol=1e-4)
