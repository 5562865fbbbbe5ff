"""Open a Hugging Face classifier or a model of the pipeline, and refuse what would mislead."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, NamedTuple

import torch
from huggingface_hub import try_to_load_from_cache

from nlibias.auditing.systems.answers import given_labels, output_labels
from nlibias.common.errors import InputError
from nlibias.common.files import sha256
from nlibias.models.base import MANIFEST, PairModel
from nlibias.models.saved import load_saved
from nlibias.models.transformer import Transformer, TransformerClassifier, length_limit

_USUAL_LENGTH = 512


class Checkpoint(NamedTuple):
    model: PairModel
    labels: tuple[str, ...]
    revision: str | None
    notes: list[str]


def open_checkpoint(
    name: str, model_labels: Sequence[str] | None, trust_remote_code: bool
) -> Checkpoint:
    """`name` is a folder, a Hub name, or `Hub name@revision`."""
    folder = Path(name)
    if (folder / MANIFEST).is_file():
        model = load_saved(folder)
        if isinstance(model, Transformer):
            _check_vocabulary(model.tokens.tokenizer, name)
        return Checkpoint(model, model.labels, _weights_hash(folder), [])

    network, tokenizer = _load(name, trust_remote_code)
    config = network.config
    if config.num_labels > 3:
        raise InputError(f"{name} has {config.num_labels} labels, so it is not an NLI model.")
    labels = output_labels([config.id2label[index] for index in range(config.num_labels)])
    notes = []
    if labels is None:
        labels = given_labels(model_labels, config.num_labels, name)
        if len(labels) == 1:
            notes.append(f"{name} gives one score, which was taken as the logit of {labels[0]}.")
    elif model_labels:
        notes.append(f"{name} names its own labels, so --model-labels was not applied to it.")
    if tokenizer.pad_token is None:  # a decoder, which finds a pair's end by its padding
        tokenizer.pad_token = tokenizer.eos_token
        config.pad_token_id = tokenizer.pad_token_id
    model = TransformerClassifier(
        network, tokenizer, length_limit(network, tokenizer) or _USUAL_LENGTH
    )
    revision = _weights_hash(folder) if folder.is_dir() else _commit(name)
    return Checkpoint(model.eval(), labels, revision, notes)


def _load(name: str, trust_remote_code: bool) -> tuple[Any, Any]:
    import transformers  # slow, and the pipeline's sentence models do without it

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source, _, revision = (name, "", "") if Path(name).is_dir() else name.partition("@")
    options = {"revision": revision or "main", "trust_remote_code": trust_remote_code}
    try:
        network, loaded = transformers.AutoModelForSequenceClassification.from_pretrained(
            source, dtype=torch.float32, weights_only=True, output_loading_info=True, **options
        )
    except Exception as error:  # the loaders raise many unrelated types
        raise InputError(_why_not(name, error)) from None
    if missing := sorted(loaded["missing_keys"]):
        raise InputError(
            f"{name} has no trained classifier: its weights lack {', '.join(missing[:3])}, so its "
            "answers would be random. Use a model that was fine-tuned on NLI."
        )
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
    except Exception as error:
        raise InputError(_no_tokenizer(name, f" ({_first_line(error)})")) from None
    _check_vocabulary(tokenizer, name)
    return network, tokenizer


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _why_not(name: str, error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return f"{name} needs to run code of its own. If you trust it, add --trust-remote-code."
    if isinstance(error, UnpicklingError):
        return (
            f"{name}: the weights file is a pickle that holds more than weights, and could run "
            "code. Save the model as safetensors."
        )
    if Path(name).is_dir():
        return (
            f"{name} is not a model folder that can be loaded ({_first_line(error)}). "
            "Write it with `save_pretrained`."
        )
    return (
        f"{name} is not a folder, and could not be loaded from the Hugging Face Hub "
        f"({_first_line(error)}). Check the name and the network; a private model needs HF_TOKEN."
    )


def _no_tokenizer(name: str, cause: str = "") -> str:
    return (
        f"{name} has no usable tokenizer files{cause}, so every word would be unknown. "
        "Save the tokenizer beside the model, with `tokenizer.save_pretrained`."
    )


def _check_vocabulary(tokenizer: Any, name: str) -> None:
    """Without its files a tokenizer still loads, with little but its special tokens."""
    if len(set(tokenizer.get_vocab()) - set(tokenizer.get_added_vocab())) <= 2:
        raise InputError(_no_tokenizer(name))


def _commit(name: str) -> str | None:
    """The Hub commit that was loaded, after which its folder in the cache is named."""
    source, _, revision = name.partition("@")
    found = try_to_load_from_cache(source, "config.json", revision=revision or None)
    return Path(found).parent.name if isinstance(found, str) else None


def _weights_hash(folder: Path) -> str:
    """Of the weights alone, so that a report saved beside them changes nothing."""
    files = sorted(folder.glob("*.safetensors")) or sorted(folder.glob("*model*.bin"))
    return hashlib.sha256("".join(map(sha256, files)).encode()).hexdigest()
