import families
import numpy as np
import pytest
import tiny
import torch
from loops import METHODS, PAPER, applies, stop_after, training_of, weights

from nlibias.core.methods import Method
from nlibias.models.checkers import open_checker
from nlibias.models.hardware import computing, to_device
from nlibias.models.loading import open_model
from nlibias.models.predict import encode_pairs, for_prediction, predict_logits
from nlibias.models.transformer import TransformerClassifier
from nlibias.training.checkpoints import Checkpoints

TOLERANCE = {torch.float32: 1e-3, torch.bfloat16: 0.15, torch.float16: 0.03}
# One method for each objective and head.
OBJECTIVES = {(PAPER.method(n).objective, bool(PAPER.method(n).prompt)): n for n in METHODS}


@pytest.mark.parametrize(
    ("name", "family"),
    [(n, f) for n in OBJECTIVES.values() for f in ("bert", "vectors") if applies(n, f)],
)
def test_every_objective_trains_saves_and_predicts(
    pretrained, tmp_path, device, precision, name, family
):
    steps = 12 if precision == torch.float16 else 2  # its scaler skips the first few
    method = PAPER.method(name).model_copy(update={"steps": steps, "epochs": None})
    rows = tiny.corpus().head(70).assign(weak=[np.log([0.5, 0.3, 0.2])] * 70)
    training = training_of(method, pretrained(family), rows)
    before = weights(training)
    training.run(name)
    assert (training.model.device.type, training.precision) == (device.type, precision)
    after = weights(training)
    assert all(value.isfinite().all() for value in after.values())
    assert any(not value.equal(before[key]) for key, value in after.items())

    trained = predict_logits(training.model, encode_pairs(training.model, rows))
    training.model.cpu().save(tmp_path)
    saved = open_model(tmp_path)
    on_cpu = saved(tiny.batch_of(saved, rows)).logits.detach()
    np.testing.assert_allclose(trained, on_cpu, atol=TOLERANCE[precision])


@pytest.mark.parametrize("family", ["bert", "vectors"])
def test_a_resumed_run_ends_as_an_unbroken_one(pretrained, tmp_path, device, family):
    """A GPU sums in no fixed order. Another dropout mask would move the answers far more."""

    def answers(training):
        return predict_logits(training.model, training.batches.encoded)

    unbroken = training_of(Method(), pretrained(family))
    unbroken.run("test")
    stop_after(training_of(Method(), pretrained(family)), Checkpoints(tmp_path, "key"), 4)
    resumed = training_of(Method(), pretrained(family))
    torch.manual_seed(99)
    resumed.run("test", Checkpoints(tmp_path, "key"))
    np.testing.assert_allclose(answers(resumed), answers(unbroken), atol=2e-3)


@pytest.mark.parametrize("name", families.FAST)
def test_a_fast_pass_trains_and_predicts_as_the_plain_one(device, precision, name):
    model, rows = families.without_dropping(families.fast_model(name)), families.pairs()
    plain, expected = families.with_gradients(model, families.expected_logits(model, rows))
    expected = {key: gradient.clone() for key, gradient in expected.items()}
    model.to(device)
    with computing(device, precision):
        logits = model(to_device(tiny.batch_of(model, rows), device)).logits
    logits, _ = families.with_gradients(model, logits.float())
    np.testing.assert_allclose(logits.detach().cpu(), plain.detach(), atol=TOLERANCE[precision])
    ours = torch.cat([model.get_parameter(key).grad.flatten().cpu() for key in expected])
    theirs = torch.cat([gradient.flatten() for gradient in expected.values()])
    assert (ours - theirs).norm() < TOLERANCE[precision] * theirs.norm()

    frozen = predict_logits(for_prediction(model.eval()), encode_pairs(model, rows))
    np.testing.assert_allclose(frozen, plain.detach(), atol=TOLERANCE[precision])


@pytest.mark.parametrize("family", ["deberta", "electra", "gpt2", "xlnet", "convbert"])
def test_the_plain_pass_predicts_as_on_a_cpu(device, precision, family):
    tokenizer, rows = families.tokenizer_of(family), families.pairs()
    network = families.network_of(family, tokenizer)
    expected = families.alone(network, tokenizer, rows).detach()
    model = for_prediction(TransformerClassifier(network, tokenizer, 256).eval())
    logits = predict_logits(model, encode_pairs(model, rows))
    np.testing.assert_allclose(logits, expected, atol=TOLERANCE[precision])


@pytest.mark.parametrize("family", ["llama", "t5"])
def test_a_judge_predicts_as_on_a_cpu(device, precision, family, tmp_path):
    judge, rows = (
        open_checker(str(tiny.save_judge(tmp_path, family)), None, (), False),
        families.pairs(),
    )
    encoded = judge.encode_windows(list(rows["premise"]), list(rows["hypothesis"])).encoded
    expected = judge(judge.collate(encoded, np.arange(len(encoded)))).logits.detach()
    logits = predict_logits(for_prediction(judge), encoded)
    np.testing.assert_allclose(logits, expected, atol=TOLERANCE[precision])
