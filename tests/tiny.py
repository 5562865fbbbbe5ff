"""Small random models and small data, built on the spot so that tests need no network."""

import copy
from functools import cache

import numpy as np
import pandas as pd
import torch
from safetensors.torch import save_file

from nlibias.core.words import measure
from nlibias.data.corpus.generate import generate_corpus
from nlibias.data.stress import PHRASES
from nlibias.data.vectors import vocabulary_of
from nlibias.models.loading import open_model
from nlibias.runtime.files import write_json


def measured(rows):
    """A table of pairs from a DataFrame, or from (premise, hypothesis, label) triples."""
    if not isinstance(rows, pd.DataFrame):
        rows = pd.DataFrame(rows, columns=["premise", "hypothesis", "label"])
    return rows.assign(**measure(rows["premise"], rows["hypothesis"]))


@cache
def _corpus():
    sets = generate_corpus({"mnli_train": 900, "mnli_matched": 300}, seed=0)
    return {name: measured(rows) for name, rows in sets.items()}


def corpus(name="mnli_train"):
    return _corpus()[name].copy()


def texts():
    phrases = [phrase for group in PHRASES.values() for phrase in group]
    return [*corpus()["premise"], *corpus()["hypothesis"], *phrases, *["a yes maybe no ? ,"] * 50]


@cache
def _byte_pairs():
    import transformers

    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    empty = transformers.RobertaTokenizer(vocab={t: i for i, t in enumerate(specials)}, merges=[])
    return empty.train_new_from_iterator(texts(), 1500, show_progress=False)


def tokenizer_of(family):
    """RoBERTa's kind for the families that share its special tokens, and else BERT's."""
    import transformers

    if family in ("roberta", "bart"):
        return copy.deepcopy(_byte_pairs())
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"?,.[]", *vocabulary_of(texts())]
    has_types = family not in ("distilbert", "modernbert")
    kind = transformers.BertTokenizer if has_types else transformers.DistilBertTokenizer
    return kind(vocab={piece: index for index, piece in enumerate(pieces)})


def save_encoder(folder, family):
    """A random two-layer masked language model of a family, with a tokenizer of that family."""
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 32, "initializer_range": 0.3}
    tokenizer = tokenizer_of(family)
    if family == "roberta":
        config = transformers.RobertaConfig(vocab_size=len(tokenizer), type_vocab_size=1, **sizes)
    elif family == "bert":
        config = transformers.BertConfig(vocab_size=len(tokenizer), **sizes)
    else:
        config = transformers.DistilBertConfig(
            vocab_size=len(tokenizer), dim=16, n_layers=2, n_heads=2, hidden_dim=32
        )
    torch.manual_seed(0)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_fine_tuned(folder, encoder, labels):
    """That encoder with a head of these labels, as someone else would have saved it."""
    import transformers

    torch.manual_seed(3)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(
        encoder,
        id2label=dict(enumerate(labels)),
        label2id={name: n for n, name in enumerate(labels)},
    )
    network.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
    return folder


def plain_probabilities(folder, rows):
    """What `transformers` alone makes of a classifier's folder: a column for each of its labels."""
    import transformers

    network = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    texts = rows["premise"].tolist(), rows["hypothesis"].tolist()
    logits = network(**tokenizer(*texts, padding=True, return_tensors="pt")).logits.detach()
    return pd.DataFrame(logits.softmax(dim=1).numpy()).rename(columns=network.config.id2label)


def save_vectors(folder):
    vocabulary = vocabulary_of(texts())
    table = np.random.default_rng(0).normal(0, 0.4, (len(vocabulary) + 1, 12)).astype(np.float32)
    table[0] = 0
    write_json(folder / "vocabulary.json", vocabulary)
    save_file({"embedding.weight": torch.from_numpy(table)}, folder / "model.safetensors")
    return folder


BILSTM = {"max_length": 50, "hidden": 6, "mlp": 10, "layers": 3, "dropout": 0.1}


def bilstm(vectors, **changes):
    torch.manual_seed(0)
    return open_model(vectors, {"kind": "bilstm", **BILSTM, **changes})


def inputs_of(layer):
    """A list that gains the layer's first argument at each call."""
    seen = []
    layer.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0]))
    return seen


def batch_of(model, rows):
    encoded = model.encode(rows["premise"].tolist(), rows["hypothesis"].tolist())
    return model.collate(encoded, np.arange(len(rows)))


CHAT = "{% for turn in messages %}<s>{{ turn.content }}</s>{% endfor %}<s>"


def save_judge(folder, family, says=()):
    """A random generative model: `llama` with a chat template, `gpt2` or `t5`.

    With `says` it answers with one of those two words, and stops.
    """
    import transformers

    tokenizer = tokenizer_of("roberta")
    tokenizer.add_tokens(["1", "0", "|"])
    tokenizer.model_max_length = 128
    ids = {"vocab_size": len(tokenizer), "pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    torch.manual_seed(0)
    if family == "t5":
        config = transformers.T5Config(
            num_decoder_layers=2, d_kv=8, d_ff=32, decoder_start_token_id=1, **sizes, **ids
        )
        network = transformers.T5ForConditionalGeneration(config)
    else:
        tokenizer.chat_template = CHAT if family == "llama" else None
        sizes |= {"intermediate_size": 32, "initializer_range": 0.3, "tie_word_embeddings": False}
        config = transformers.AutoConfig.for_model(family, **sizes, **ids)
        network = transformers.AutoModelForCausalLM.from_config(config)
    if says:
        _teach(
            network,
            tokenizer,
            [tokenizer.encode(word, add_special_tokens=False)[0] for word in says],
        )
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def _teach(network, tokenizer, answers):
    """To end any chat with one of the answers: with its own last word, if that is one."""
    optimiser = torch.optim.Adam(network.parameters(), 0.02)
    for _ in range(120):
        words = torch.randint(5, len(tokenizer) - 2, (32, int(torch.randint(8, 40, ()))))
        start, end = (torch.full((32, 1), token) for token in (0, 2))
        answer = torch.tensor(answers)[torch.randint(2, (32, 1))]
        words[:24, -1:] = answer[:24]
        ids = torch.cat([start, words, end, start, answer, end], dim=1)
        network(
            ids, labels=torch.cat([torch.full_like(ids[:, :-2], -100), ids[:, -2:]], 1)
        ).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
