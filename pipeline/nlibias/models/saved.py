"""Models from folders: pretrained starting points, and what the pipeline saved."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from nlibias.common.errors import InputError
from nlibias.common.files import read_json
from nlibias.common.text.labels import THREE_WAY
from nlibias.models.base import FORMAT, MANIFEST, PairModel
from nlibias.models.sentences import SENTENCE_MODELS, VOCABULARY, WEIGHTS
from nlibias.models.transformer import PromptModel, TransformerClassifier


def _transformer(folder: Path, max_length: int, words: list[str] | None) -> PairModel:
    import transformers  # slow, and the sentence models do without it

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    local: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **local)
    if words:
        network, loaded = transformers.AutoModelForMaskedLM.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, **local
        )
        if loaded["missing_keys"]:
            raise InputError(
                f"{folder} has no pretrained masked-word head, so it cannot answer a prompt. "
                "Choose another model, or take this backbone out of the prompt methods' runs."
            )
        return PromptModel(network, tokenizer, max_length, words)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder,
        dtype=torch.float32,
        id2label=dict(enumerate(THREE_WAY)),
        label2id={name: index for index, name in enumerate(THREE_WAY)},
        ignore_mismatched_sizes=True,
        **local,
    )
    return TransformerClassifier(network, tokenizer, max_length)


def load_pretrained(folder: Path, kind: str, **settings: Any) -> PairModel:
    """A model on the pretrained weights or word vectors in a folder. New layers are random."""
    if kind in SENTENCE_MODELS:
        vectors = load_file(folder / WEIGHTS)["embedding.weight"]
        return SENTENCE_MODELS[kind](read_json(folder / VOCABULARY), vectors, **settings)
    return _transformer(folder, settings["max_length"], settings.get("words"))


def load_saved(folder: Path) -> PairModel:
    """Any model that the pipeline trained."""
    try:
        settings = read_json(folder / MANIFEST)
        version, kind = int(settings.pop("format")), settings.pop("kind")
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{folder / MANIFEST} is missing or damaged ({error}). "
            "Restore the folder with `dvc checkout`, or train the model again."
        ) from error
    if version > FORMAT:
        raise InputError(
            f"{folder} is a model of format {version}, and this nlibias reads up to {FORMAT}. "
            "Upgrade nlibias."
        )
    model = load_pretrained(folder, kind, **settings)
    if kind in SENTENCE_MODELS:
        model.load_state_dict(load_file(folder / WEIGHTS))
    return model.eval()
