"""The one loader: a pretrained encoder, someone's fine-tuned model, or what nlibias saved.

A model owns its labels. A trained head is kept as it is, and what would mislead is refused.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from nlibias.core.labels import BINARY, THREE_WAY, LabelError, given_labels, output_labels
from nlibias.core.words import simple_words
from nlibias.models.base import PairModel
from nlibias.models.damage import check_files
from nlibias.models.encoders import SENTENCE_MODELS
from nlibias.models.hub_files import architecture_of, open_network, open_tokenizer
from nlibias.models.manifest import MANIFEST, read_manifest
from nlibias.models.transformer import PromptModel, TransformerClassifier, has_adapter, last_linear
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import read_json
from nlibias.runtime.paths import VOCABULARY, WEIGHTS

_CLASSIFIER, _MASKED_WORDS = "AutoModelForSequenceClassification", "AutoModelForMaskedLM"


def open_model(
    source: str | Path,
    architecture: Mapping[str, Any] | None = None,
    *,
    prompt: Sequence[str] = (),
    labels: Sequence[str] = (),
    trust_remote_code: bool = False,
) -> PairModel:
    """`source` is a folder, a Hub name, or `Hub name@revision`.

    Without an `architecture` it must hold a trained model. With one, the layers that it lacks
    are drawn from torch's random state, and a `prompt` makes the masked-word head answer. A new
    head has three labels, or two if the architecture says `binary`.
    `labels` orders the outputs of a trained head that does not name them.
    """
    name, folder = str(source), Path(source)
    is_saved = (folder / MANIFEST).is_file()
    settings = read_manifest(folder) if is_saved else dict(architecture or {})
    kind = settings.pop("kind", None)
    if kind in SENTENCE_MODELS:
        check_files(folder)
        weights = load_file(folder / WEIGHTS)
        vocabulary, vectors = read_json(folder / VOCABULARY), weights["embedding.weight"]
        has_breaks = settings.pop("word_breaks", not is_saved)
        encoder = SENTENCE_MODELS[kind](vocabulary, vectors, **settings)
        if not has_breaks:
            encoder.words_of = simple_words
        if is_saved:
            encoder.load_state_dict(weights)
        return encoder.eval()

    length = settings.get("max_length")
    if words := settings.get("words", prompt):
        network, missing = open_network(name, _MASKED_WORDS, trust_remote_code)
        if missing:
            raise InputError(
                f"{name} has no pretrained masked-word head, so it cannot answer a prompt. "
                "Choose another model, or take this backbone out of the prompt methods' runs."
            )
        return PromptModel(network, open_tokenizer(name, trust_remote_code), length, words).eval()

    for_training = architecture is not None and not is_saved
    new_labels = BINARY if settings.get("binary") else THREE_WAY
    network, is_trained = _classifier(
        name, settings.get("new_head"), for_training, trust_remote_code, new_labels
    )
    names, notes = head_labels(network.config, settings.get("labels") or labels, name, for_training)
    model = TransformerClassifier(network, open_tokenizer(name, trust_remote_code), length, names)
    model.notes = notes
    if for_training:
        check_trainable(model, name)
    if is_trained:
        model.origin = settings.get("origin") if is_saved else {"steps": 0}
    else:
        count = "two" if new_labels == BINARY else "three"
        model.notes = [f"{name} gets a new head with {count} labels."]
    return model.eval()


def check_trainable(model: PairModel, name: str) -> None:
    if isinstance(model, TransformerClassifier) and has_adapter(model.network):
        raise InputError(
            f"{name} is an adapter, which can be audited but not trained here. Merge it with "
            "`merge_and_unload`, save that with `save_pretrained`, and give the new folder."
        )


def _classifier(
    name: str,
    new_head: bool | None,
    for_training: bool,
    trust_remote_code: bool,
    new_labels: tuple[str, ...],
) -> tuple[Any, bool]:
    """Return the network, and whether its head is a trained one."""
    random_state = torch.get_rng_state()
    network, missing = open_network(name, _CLASSIFIER, trust_remote_code)
    has_head = f"{last_linear(network)[0]}.weight" not in missing
    if not new_head and (has_head or not for_training):
        _refuse_other_heads(name)
        if missing:
            raise LabelError(
                f"{name} has no trained classifier: its weights lack {', '.join(missing[:3])}, so "
                "its answers would be random.",
                "Use a model that was fine-tuned on NLI.",
            )
        return network, True

    torch.set_rng_state(random_state)  # so that the look above does not move a seed's weights
    network, _ = open_network(
        name,
        _CLASSIFIER,
        trust_remote_code,
        id2label=dict(enumerate(new_labels)),
        label2id={label: index for index, label in enumerate(new_labels)},
        ignore_mismatched_sizes=True,
    )
    if has_head:  # one of the same size would have been loaded again
        last_linear(network)[1].reset_parameters()
    return network, False


def _refuse_other_heads(name: str) -> None:
    """A head that labels each token has the shape of one that labels the pair, and would load."""
    saved_as = architecture_of(name)
    if saved_as.endswith(("ForTokenClassification", "ForQuestionAnswering", "ForMultipleChoice")):
        raise LabelError(
            f"{name} is a {saved_as}, which gives no label to a whole pair.",
            "Audit it as a function that returns each pair's score, or its unsupported spans: "
            "`nlibias audit my_file.py:my_function`.",
        )


def head_labels(
    config: Any, given: Sequence[str], name: str, for_training: bool
) -> tuple[tuple[str, ...], list[str]]:
    """Return what a head's outputs stand for, and what a user should know about that."""
    if config.num_labels > 3:
        raise LabelError(f"{name} has {config.num_labels} labels, so it is not an NLI model.", "")
    if own := output_labels([config.id2label[index] for index in range(config.num_labels)]):
        unused = f"{name} names its own labels, so the order that was given was not applied to it."
        return own, [unused] if given else []
    if for_training and not given:  # even a lone score, which may be a reranker's
        raise LabelError(f"{name} has a trained head whose labels are not known.")
    names = given_labels(given, config.num_labels, name)
    # From here on the model names them, also once it is saved.
    config.id2label = dict(enumerate(names))
    config.label2id = {label: index for index, label in enumerate(names)}
    lone = f"{name} gives one score, which was taken as the logit of {names[0]}."
    return names, [lone] if len(names) == 1 else []
