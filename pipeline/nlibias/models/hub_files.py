"""Weights and tokenizers in Hugging Face's formats, with errors that say what to do."""

import hashlib
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from nlibias.models.adapters import adapter_settings, open_adapted, tokenizer_source
from nlibias.models.damage import (
    PICKLES,
    WORD_LISTS,
    check_files,
    check_word_list,
    damaged,
    files_of,
)
from nlibias.models.revisions import split_revision
from nlibias.runtime.errors import InputError

# Or a repository that has only .bin weights is converted, and downloaded a second time.
_NO_CONVERSION = "DISABLE_SAFETENSORS_CONVERSION"


@contextmanager
def quietly() -> Iterator[None]:
    """Hide the notes and progress bars of `transformers`, and restore them afterwards."""
    from transformers import logging  # slow, and the sentence models do without it

    verbosity, environment = logging.get_verbosity(), os.environ.get(_NO_CONVERSION)
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda bar, given, named: bar(*given, **named | {"disable": True}))
    os.environ.setdefault(_NO_CONVERSION, "1")
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
        if environment is None:
            os.environ.pop(_NO_CONVERSION, None)


def _from_pretrained(loader: str, name: str, **options: Any) -> Any:
    import transformers

    source, revision = split_revision(name)
    with quietly():
        return getattr(transformers, loader).from_pretrained(
            source, revision=revision or "main", **options
        )


def open_generative(name: str, trust_remote_code: bool) -> Any:
    try:
        config = _from_pretrained("AutoConfig", name, trust_remote_code=trust_remote_code)
    except Exception as error:
        raise InputError(_why_not(name, error)) from None
    loader = "AutoModelForSeq2SeqLM" if config.is_encoder_decoder else "AutoModelForCausalLM"
    network, missing = open_network(name, loader, trust_remote_code)
    if missing:
        raise InputError(
            f"The weights of {name} lack {', '.join(missing[:3])}, so its answers would be random. "
            "Save the whole model with `save_pretrained`."
        )
    return network


def open_network(
    name: str, loader: str, trust_remote_code: bool, **config: Any
) -> tuple[Any, list[str]]:
    """Return the network in float32, and the names of the weights that its files lack."""

    def load(source: str, **changes: Any) -> tuple[Any, set[str]]:
        with _failure_explained(source):
            network, loaded = _from_pretrained(
                loader,
                source,
                dtype=torch.float32,
                weights_only=True,
                use_kernels=False,  # or training on a GPU would fetch code from the Hub
                output_loading_info=True,
                trust_remote_code=trust_remote_code,
                **config | changes,
            )
        return network, {*loaded["missing_keys"], *(key for key, *_ in loaded["mismatched_keys"])}

    with _failure_explained(name), quietly():
        if settings := adapter_settings(name):
            return open_adapted(name, settings, load), []
    network, missing = load(name)
    return network, sorted(missing)


@contextmanager
def _failure_explained(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the loaders raise many unrelated types
        check_files(name)
        if _ran_out(error) and (pickles := files_of(name, PICKLES)):
            raise damaged(" or ".join(map(str, pickles))) from None
        raise InputError(_why_not(name, error)) from None


def state_hash(network: Any) -> str:
    """Return a hash of the weights of a network in memory."""
    digest = hashlib.sha256()
    for _, weights in sorted(network.state_dict().items()):
        digest.update(weights.detach().cpu().contiguous().flatten().view(torch.uint8).numpy())
    return digest.hexdigest()


def architecture_of(name: str) -> str:
    """Return the class that saved the network, or an empty name if that cannot be read."""
    from transformers import PretrainedConfig

    source, revision = split_revision(name)
    try:
        config, _ = PretrainedConfig.get_config_dict(source, revision=revision or "main")
        return str(config["architectures"][0])
    except Exception:  # as many unrelated types as the loaders'
        return ""


def open_tokenizer(name: str, trust_remote_code: bool = False) -> Any:
    try:
        name = tokenizer_source(name)
        tokenizer = _from_pretrained("AutoTokenizer", name, trust_remote_code=trust_remote_code)
    except Exception as error:
        check_files(name)
        if not files_of(name, ["tokenizer.json"]) and (lists := files_of(name, WORD_LISTS)):
            cause = f"could not be read ({_first_line(error)}), and may be cut short"
            raise damaged(lists[0], cause) from None
        raise InputError(_no_tokenizer(name, f" ({_first_line(error)})")) from None
    # Without its files a tokenizer still loads, with little but its special tokens.
    if len(set(tokenizer.get_vocab()) - set(tokenizer.get_added_vocab())) <= 2:
        check_files(name)
        raise InputError(_no_tokenizer(name))
    check_word_list(name, len(tokenizer))
    return tokenizer


def _ran_out(error: Exception) -> bool:
    """Return whether the error is one that torch's older format gives when it is cut short."""
    return isinstance(error, EOFError | IndexError | struct.error) or "EOF" in str(error)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _why_not(name: str, error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return (
            f"{name} needs to run code of its own, which the pipeline never does. To audit it, if "
            "you trust it, add --trust-remote-code."
        )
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
