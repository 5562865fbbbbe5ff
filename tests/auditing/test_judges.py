"""Generative models, prompts, and models that the caller holds, against plain `transformers`."""

import html
import re
import shutil

import numpy as np
import pytest
import tiny
import torch
import transformers

from nlibias import InputError, audit, load_model, repair

E, N, C = "entailment", "neutral", "contradiction"
PROMPT = "a {hypothesis} , maybe {premise} ?"


@pytest.fixture(scope="module")
def judges(tmp_path_factory):
    root = tmp_path_factory.mktemp("judges")
    return {family: tiny.save_judge(root / family, family) for family in ("llama", "gpt2", "t5")}


@pytest.fixture(scope="module")
def classifier(tmp_path_factory, pretrained):
    return tiny.save_fine_tuned(tmp_path_factory.mktemp("nli"), pretrained("roberta"), [C, E, N])


@pytest.fixture(scope="module")
def pairs():
    return tiny.corpus("mnli_matched").head(24)


def opened(folder):
    kind = "AutoModelForSeq2SeqLM" if folder.name == "t5" else "AutoModelForCausalLM"
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return getattr(transformers, kind).from_pretrained(folder), tokenizer


def first_token(network, tokenizer, text, words):
    """P(first word) against the second, from `generate` on one text."""
    if tokenizer.chat_template:
        turn = [{"role": "user", "content": text}]
        inputs = tokenizer.apply_chat_template(
            turn, add_generation_prompt=True, return_tensors="pt"
        )
    else:
        inputs = tokenizer(text, return_tensors="pt")
    made = network.generate(
        **inputs, max_new_tokens=1, output_logits=True, return_dict_in_generate=True
    )
    chances = made.logits[0][0].softmax(dim=0)
    spelled = [tokenizer.decode([n]).strip().lower() for n in range(len(tokenizer))]
    yes, no = (chances[[word == each for each in spelled]].sum().item() for word in words)
    return yes / (yes + no)


def filled(pairs, prompt=PROMPT):
    return [prompt.format(**row) for row in pairs.to_dict("records")]


@pytest.mark.parametrize("family", ["llama", "gpt2", "t5"])
def test_a_batch_scores_the_first_token_as_generate_does(judges, pairs, family):
    found = load_model(judges[family], prompt=PROMPT).predict(pairs)["p_entailment"]
    own = opened(judges[family])
    expected = [first_token(*own, text, ("yes", "no")) for text in filled(pairs.head(8))]
    assert np.std(expected) > 0.003
    np.testing.assert_allclose(found[:8], expected, atol=1e-4)


def test_a_model_that_answers_1_or_0_is_read_so(tmp_path, pairs):
    folder = tiny.save_judge(tmp_path / "llama", "llama", says=("1", "0"))
    model = load_model(folder, prompt=PROMPT)
    expected = [first_token(*opened(folder), text, "10") for text in filled(pairs.head(2))]
    np.testing.assert_allclose(model.predict(pairs)["p_entailment"][:2], expected, atol=1e-4)
    assert "answers 1 or 0" in model.notes[0]


def test_a_model_that_says_neither_is_flagged_and_one_that_does_is_not(judges, tmp_path):
    assert "would rather begin" in load_model(judges["gpt2"]).notes[0]
    assert load_model(tiny.save_judge(tmp_path, "llama", says=(" yes", " no"))).notes == []


def test_yes_may_mean_a_hallucination(judges, pairs):
    usual, turned = (
        load_model(judges["t5"], model_labels=labels).predict(pairs)["p_entailment"]
        for labels in (None, "hallucinated")
    )
    np.testing.assert_allclose(usual, 1 - turned)


def test_the_prompts_special_tokens_are_special_and_the_pairs_are_text(judges):
    tokens = load_model(judges["t5"], prompt="{premise}</s>{hypothesis} {a}").score.model.tokens
    ids = tokens.encode_windows(["a </s> {hypothesis}"], ["maybe <s>"]).encoded.ids.tolist()
    assert (ids.count(2), ids.count(0)) == (2, 1)  # the prompt's one, and the tokenizer's own two
    assert tokens.tokenizer.decode(ids).count("maybe") == 1


def test_a_long_premise_is_read_in_windows_that_each_hold_the_prompt_and_the_claim(judges):
    model = load_model(judges["llama"], prompt=PROMPT)
    premise, tokens = " ".join(tiny.corpus()["premise"][:40]), model.score.model.tokens
    encoded, [count], [cut] = tokens.encode_windows([premise], ["yes no"])
    texts = [tokens.tokenizer.decode(encoded.row(row)) for row in range(count)]
    assert (count > 3, cut, encoded.lengths.max() <= 128) == (True, False, True)
    assert all(
        text.startswith("<s>a yes no , maybe ") and text.endswith("?</s><s>") for text in texts
    )
    assert all(any(each in text for text in texts) for each in tiny.corpus()["premise"][:40])
    assert model.predict([("a", premise)])["cut"].item()


def test_a_classifier_can_read_one_string(classifier, pairs):
    found = load_model(classifier, prompt=PROMPT).predict(pairs)["p_entailment"]
    plain = transformers.pipeline("text-classification", str(classifier), top_k=None)
    expected = [{s["label"]: s["score"] for s in row}[E] for row in plain(filled(pairs))]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_checker_that_is_known_to_need_a_prompt_is_flagged_without_one(classifier, tmp_path):
    folder = shutil.copytree(classifier, tmp_path / "MiniCheck-RoBERTa")
    assert "without the --prompt" in load_model(folder).notes[0]
    assert load_model(folder, prompt=PROMPT).notes == load_model(classifier).notes == []


def test_beside_a_judge_a_classifier_gets_no_prompt(classifier, judges, pairs):
    both = audit([classifier, judges["t5"]], pairs, prompt=PROMPT).predictions
    np.testing.assert_allclose(
        both["p_entailment"], tiny.plain_probabilities(classifier, pairs)[E], atol=1e-5
    )
    alone = load_model(judges["t5"], prompt=PROMPT).predict(pairs)
    np.testing.assert_allclose(both["p_entailment_2"], alone["p_entailment"], atol=1e-6)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_prompt_file_reads_the_same_however_it_was_saved(judges, tmp_path, encoding):
    text = "Café: {premise}\n“{hypothesis}”?"
    (tmp_path / "p.txt").write_text(f"{text}\n", encoding, newline="\r\n")
    assert load_model(judges["t5"], prompt=tmp_path / "p.txt").score.model.tokens.prompt == text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        ("{premise} {claim}", "has no {hypothesis}"),
        (PROMPT + " a" * 200, "Shorten"),
    ],
)
def test_a_bad_prompt_is_refused(cli, judges, tmp_path, content, message):
    if content:
        (tmp_path / "p.txt").write_text(content)
    code, printed = cli(f"audit {judges['t5']} --prompt p.txt")
    assert (code, message in printed) == (2, True)


def held(kind, folder):
    if kind == "pipeline":
        return transformers.pipeline("zero-shot-classification", str(folder))
    if kind == "cross-encoder":
        from sentence_transformers import CrossEncoder

        return CrossEncoder(str(folder))
    network = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    return (
        network
        if kind == "alone"
        else (network, transformers.AutoTokenizer.from_pretrained(folder))
    )


@pytest.mark.parametrize("kind", ["pipeline", "cross-encoder", "with tokenizer", "alone"])
def test_the_callers_objects_just_work(classifier, pairs, kind):
    result = audit(held(kind, classifier), pairs)
    expected = tiny.plain_probabilities(classifier, pairs)[E]
    np.testing.assert_allclose(result.predictions["p_entailment"], expected, atol=1e-5)


def test_the_weights_in_memory_are_used_and_left_as_they_were(classifier, pairs, tmp_path):
    network, tokenizer = held("with tokenizer", classifier)
    first = load_model((network, tokenizer), cache=tmp_path)
    first.predict(pairs)
    with torch.no_grad():
        network.classifier.out_proj.bias[1] += 50
    before = repr(network.train())
    second = load_model((network, tokenizer), cache=tmp_path)
    assert set(second.predict(pairs)["prediction"]) == {E}
    assert (repr(network), network.training, first.revision != second.revision) == (
        before,
        True,
        True,
    )
    with pytest.raises(InputError, match="save_pretrained"):
        repair(second, pairs, tmp_path / "repaired")


def test_a_judge_in_memory_is_the_one_in_its_folder(judges, pairs):
    expected = load_model(judges["llama"]).predict(pairs)["p_entailment"]
    pipeline = transformers.pipeline("text-generation", str(judges["llama"]))
    np.testing.assert_allclose(
        load_model(pipeline).predict(pairs)["p_entailment"], expected, atol=1e-6
    )


def test_an_encoder_without_a_head_is_refused(classifier):
    with pytest.raises(InputError, match="neither a sequence classifier"):
        load_model(transformers.AutoModel.from_pretrained(classifier))


def test_a_notebook_shows_the_page(make_pairs, tmp_path):
    pairs = make_pairs(30).assign(hypothesis='"><script>a</script>')
    shown = audit(data=pairs, predictions=[0.9] * 30, out=tmp_path)._repr_html_()
    [page] = re.fullmatch(
        r'<iframe sandbox="allow-scripts" [^<>]*srcdoc="([^"<>]*)"></iframe>', shown
    ).groups()
    assert html.unescape(page) == (tmp_path / "report.html").read_text()
