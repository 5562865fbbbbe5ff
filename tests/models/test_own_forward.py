"""Models whose answers are not those of their plain weights, or that are not what they seem."""

import numpy as np
import pytest
import tiny
import torch
import transformers

import nlibias
from nlibias.models.checkers import InMemory, open_checker

LABELS = ["entailment", "neutral", "contradiction"]
ROWS = tiny.corpus().head(8)


@pytest.fixture
def parts(pretrained, tmp_path):
    folder = tiny.save_fine_tuned(tmp_path / "base", pretrained("bert"), LABELS)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    return network, transformers.AutoTokenizer.from_pretrained(folder)


def own_answers(network, tokenizer):
    texts = tokenizer(
        list(ROWS["premise"]), list(ROWS["hypothesis"]), padding=True, return_tensors="pt"
    )
    return network.eval()(**texts).logits.softmax(dim=1)[:, 0].detach().numpy()


def test_an_adapter_answers_as_in_transformers_and_is_not_repaired(parts, tmp_path):
    import peft

    network, tokenizer = parts
    base = own_answers(*parts)
    torch.manual_seed(0)
    options = {"task_type": "SEQ_CLS", "lora_alpha": 64, "init_lora_weights": False}
    adapted = peft.get_peft_model(network, peft.LoraConfig(**options))
    expected, folder = own_answers(adapted, tokenizer), tmp_path / "adapter"
    assert np.abs(expected - base).max() > 1e-3
    adapted.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    for model in (
        folder,
        transformers.pipeline("text-classification", str(folder)),
        (adapted, tokenizer),
    ):
        answers = nlibias.load_model(model).predict(ROWS)
        np.testing.assert_allclose(answers["p_entailment"], expected, atol=1e-5)
    with pytest.raises(nlibias.InputError, match="merge_and_unload"):
        nlibias.repair(folder, tiny.corpus(), tmp_path / "out")


def test_a_fast_pass_is_dropped_only_if_it_differs_from_the_models_own_forward(parts):
    assert open_checker(InMemory(*parts), None, (), False).fast
    layer = parts[0].bert.encoder.layer[-1].attention.self.value
    layer.register_forward_hook(lambda _, given, output: output * 3)
    assert not open_checker(InMemory(*parts), None, (), False).fast
    answers = nlibias.load_model(parts).predict(ROWS)
    np.testing.assert_allclose(answers["p_entailment"], own_answers(*parts), atol=1e-5)


def test_a_token_classifier_is_refused(parts, tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.ModernBertConfig(intermediate_size=16, **sizes)
    transformers.ModernBertForTokenClassification(config).save_pretrained(tmp_path / "spans")
    parts[1].save_pretrained(tmp_path / "spans")
    with pytest.raises(nlibias.InputError, match=r"ForTokenClassification.*as a function"):
        nlibias.load_model(tmp_path / "spans", model_labels="supported,hallucinated")


def test_a_judge_with_many_positions_reads_a_document_whole(tmp_path):
    folder = tiny.save_judge(tmp_path, "llama")
    network = transformers.AutoModelForCausalLM.from_pretrained(
        folder, max_position_embeddings=131_072
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, model_max_length=131_072)
    answers = nlibias.load_model((network, tokenizer)).predict([("a doctor " * 800, "a doctor")])
    assert answers["windows"].item() == 1


def test_two_labels_rank_classes_as_the_pipeline_does(pretrained, tmp_path):
    folder = tiny.save_fine_tuned(tmp_path, pretrained("bert"), ["entailment", "not_entailment"])
    classes, texts = ["doctor", "sofa", "Paris"], list(tiny.corpus()["premise"].unique()[:20])
    theirs = transformers.pipeline("zero-shot-classification", str(folder))(texts, classes)
    data = (
        tiny.corpus().head(20)[[]].assign(text=texts, label=[each["labels"][0] for each in theirs])
    )
    scores = nlibias.audit(folder, data, classes=classes).datasets["data"]
    assert scores["classes"]["top_1"]["accuracy"] == 1
