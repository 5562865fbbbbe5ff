"""Small random networks of any family, and what plain `transformers` makes of single pairs."""

import tiny
import torch
import transformers

from nlibias.core.labels import THREE_WAY
from nlibias.models.transformer import PromptModel, TransformerClassifier

WORDS = ["yes", "maybe", "no"]
_SIZES = {
    16: "hidden_size d_model dim n_embd embedding_size pooler_hidden_size word_embed_proj_dim",
    24: "intermediate_size hidden_dim d_ff d_inner ffn_dim encoder_ffn_dim decoder_ffn_dim",
    3: "num_hidden_layers n_layers n_layer num_layers encoder_layers decoder_layers "
    "num_decoder_layers",
    2: "num_attention_heads n_heads n_head num_heads num_key_value_heads encoder_attention_heads "
    "decoder_attention_heads",
    8: "head_dim d_head d_kv",
}
_V3 = {
    "relative_attention": True,
    "pos_att_type": ["p2c", "c2p"],
    "position_buckets": 16,
    "max_relative_positions": 64,
    "share_att_key": True,
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
}
_V2 = _V3 | {"conv_kernel_size": 3, "share_att_key": False, "position_buckets": -1}
# Every fast pass, in each form that it tells apart: the family, and its config's settings.
FAST = {
    "bert": ("bert", {}),
    "bert with relu": ("bert", {"hidden_act": "relu"}),
    "roberta": ("roberta", {}),
    "xlm-roberta": ("xlm-roberta", {}),
    "distilbert": ("distilbert", {}),
    "deberta v3": ("deberta-v2", _V3),
    "deberta v2": ("deberta-v2", _V2 | {"position_biased_input": True, "type_vocab_size": 2}),
    "modernbert": ("modernbert", {"local_attention": 8, "classifier_pooling": "mean"}),
    "modernbert cls": ("modernbert", {"local_attention": 8, "classifier_pooling": "cls"}),
    "bart": ("bart", {}),
}
_LIKE_ROBERTA = ("roberta", "xlm-roberta", "camembert", "bart", "mbart", "longformer", "mpnet")
_WITH_TYPES = ("bert", "albert", "electra", "deberta", "deberta-v2", "convbert", "fnet")


def tokenizer_of(family):
    if family in (*_LIKE_ROBERTA, "t5", "mt5"):
        return tiny.tokenizer_of("roberta")
    return tiny.tokenizer_of("bert" if family in _WITH_TYPES else "distilbert")


def network_of(family, tokenizer, head="SequenceClassification", **changes):
    """With large random weights, since fresh ones are so small that a fault would hardly show."""
    usual = transformers.AutoConfig.for_model(family).to_dict()
    settings = {key: n for n, keys in _SIZES.items() for key in keys.split() if key in usual}
    settings |= {
        "vocab_size": len(tokenizer),
        "pad_token_id": tokenizer.pad_token_id,
        "bos_token_id": tokenizer.cls_token_id,
        "eos_token_id": tokenizer.sep_token_id,
        "decoder_start_token_id": tokenizer.sep_token_id,
        "id2label": dict(enumerate(THREE_WAY)),
    }
    config = transformers.AutoConfig.for_model(family, **settings | changes)
    torch.manual_seed(0)
    network = getattr(transformers, f"AutoModelFor{head}").from_config(config, dtype=torch.float32)
    for name, weights in network.named_parameters():
        is_scale = "norm" in name.lower() and name.endswith("weight")
        weights.data.normal_(float(is_scale), 0.25)
    return network.eval()


def fast_model(name, prompt=False):
    family, changes = FAST[name]
    tokenizer = tokenizer_of(family)
    if prompt:
        network = network_of(family, tokenizer, "MaskedLM", **changes)
        model = PromptModel(network, tokenizer, 256, WORDS)
    else:
        model = TransformerClassifier(network_of(family, tokenizer, **changes), tokenizer, 256)
    assert model.fast
    return model.eval()


def pairs():
    """Of many lengths, some of them equal, and two that span several blocks of attention."""
    rows = tiny.corpus().head(14)
    rows.loc[rows.index[:2], "premise"] = " ".join(rows["premise"]), " ".join(rows["premise"][:11])
    return rows


def alone(network, tokenizer, rows):
    """Each pair's logits, from its own call with no padding."""
    logits = []
    for row in rows.itertuples():
        inputs = tokenizer(row.premise, row.hypothesis, return_tensors="pt")
        logits.append(network(**inputs.to(network.device)).logits)
    return torch.cat(logits)


def prompted_alone(model, rows):
    """The same for a prompt, at its mask and for its words."""
    tokenizer, logits = model.tokens.tokenizer, []
    for row in rows.itertuples():
        text = f"{row.premise} ?{tokenizer.mask_token}, {row.hypothesis}"
        ids = tokenizer(text, return_tensors="pt")["input_ids"].to(model.device)
        logits.append(model.network(ids).logits[ids == tokenizer.mask_token_id][:, model.answers])
    return torch.cat(logits)


def expected_logits(model, rows):
    if isinstance(model, PromptModel):
        return prompted_alone(model, rows)
    return alone(model.network, model.tokens.tokenizer, rows)


def without_dropping(model):
    """In training mode, with dropout so rare that it takes that path and drops nothing."""
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 1e-12
        for name in ("dropout", "attention_dropout", "activation_dropout"):
            if isinstance(getattr(module, name, None), float):
                setattr(module, name, 1e-12)
    return model.train()


def with_gradients(model, logits):
    model.zero_grad()
    gold = torch.arange(len(logits), device=logits.device) % 3
    torch.nn.functional.cross_entropy(logits, gold).backward()
    found = {name: weights.grad for name, weights in model.named_parameters()}
    return logits, {name: g for name, g in found.items() if g is not None and g.abs().max() > 1e-6}
