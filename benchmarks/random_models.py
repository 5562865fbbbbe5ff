"""Generated pairs and randomly initialised base-size models, for a machine with no network."""

import torch
import transformers

from nlibias.data.corpus.generate import generate_corpus
from nlibias.data.vectors import vocabulary_of

# What each family's base model sets, where its config's defaults are not that model's.
CONFIGS = {
    "bert": {},
    "deberta-v2": {
        "hidden_size": 768,
        "num_hidden_layers": 12,
        "num_attention_heads": 12,
        "intermediate_size": 3072,
        "relative_attention": True,
        "pos_att_type": ["p2c", "c2p"],
        "position_buckets": 256,
        "share_att_key": True,
        "norm_rel_ebd": "layer_norm",
        "position_biased_input": False,
    },
    "modernbert": {"classifier_pooling": "mean", "pad_token_id": 0},
}


def write(folder, families=None):
    """The file of pairs, and each model's folder."""
    pairs = generate_corpus({"mnli_train": 8000}, seed=0)["mnli_train"]
    pairs.to_parquet(folder / "pairs.parquet")
    words = vocabulary_of([*pairs["premise"], *pairs["hypothesis"]])
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"?,.", *words]
    tokenizer = transformers.DistilBertTokenizer(vocab={p: i for i, p in enumerate(pieces)})
    folders = {f"random {family}": folder / family for family in families or CONFIGS}
    for place in folders.values():
        config = transformers.AutoConfig.for_model(place.name, **CONFIGS.get(place.name, {}))
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(place)
        tokenizer.save_pretrained(place)
    return folder / "pairs.parquet", folders
