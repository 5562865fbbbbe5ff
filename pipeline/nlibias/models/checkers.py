"""Models that only predict, beside those that `open_model` opens: judges, classifiers that read a
prompt, and networks that the caller holds."""

import re
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from nlibias.core.prompts import meaning_of_yes
from nlibias.models.base import PairModel
from nlibias.models.hub_files import architecture_of, open_generative, open_tokenizer
from nlibias.models.judge import NEEDS_PROMPT, Judge, is_generative
from nlibias.models.loading import head_labels, open_model
from nlibias.models.manifest import MANIFEST
from nlibias.models.prompt_tokens import PromptTokens
from nlibias.models.transformer import USUAL_LENGTH, TransformerClassifier, length_limit
from nlibias.runtime.errors import InputError

# Checkers whose files hold no template.
_ONE_STRING = re.compile("minicheck|factcg", re.IGNORECASE)


class InMemory(NamedTuple):
    """A caller's own `transformers` network."""

    network: Any
    tokenizer: Any
    max_length: int | None = None

    def settings(self) -> tuple[Any, ...]:
        """Return what decides its answers besides its weights."""
        words = sorted(self.tokenizer.get_vocab().items())
        config = self.network.config.to_json_string()
        return config, words, self.tokenizer.chat_template, self.max_length


def open_checker(
    source: str | InMemory, prompt: str | None, labels: Sequence[str], trust_remote_code: bool
) -> PairModel:
    """Open a model that will only predict, as `open_model` does.

    It may also be generative, or read a pair as one string by a `prompt`. A caller's own network is
    left as it is.
    """
    if is_judge(source):
        if isinstance(source, str):
            network = open_generative(source, trust_remote_code)
            source = InMemory(network, open_tokenizer(source, trust_remote_code))
        return Judge(source.network, source.tokenizer, prompt, meaning_of_yes(labels))
    if isinstance(source, str):
        model = open_model(source, labels=labels, trust_remote_code=trust_remote_code)
    else:
        model = _copied(source, labels)
    if prompt is None:
        if isinstance(source, str) and _ONE_STRING.search(Path(source).name):
            model.notes = [*model.notes, f"{source} seems to read one string. {NEEDS_PROMPT}"]
        return model
    if not isinstance(model, TransformerClassifier):
        raise InputError(f"{source} does not read a pair as one string. Leave out --prompt.")
    model.tokens = PromptTokens(model.tokens.tokenizer, model.max_length, prompt, is_framed=False)
    return model


def is_judge(source: str | InMemory) -> bool:
    if isinstance(source, InMemory):
        return is_generative(type(source.network).__name__)
    return not Path(source, MANIFEST).is_file() and is_generative(architecture_of(source))


def _copied(source: InMemory, labels: Sequence[str]) -> PairModel:
    kind = type(source.network).__name__
    if not kind.endswith("ForSequenceClassification"):
        raise InputError(
            f"A {kind} is neither a sequence classifier nor a generative model. Load it with "
            "AutoModelForSequenceClassification, or wrap it in a function."
        )
    network, tokenizer = deepcopy(source.network).float(), deepcopy(source.tokenizer)
    names, notes = head_labels(network.config, labels, network.name_or_path or kind, False)
    length = min(source.max_length or 0, length_limit(network, tokenizer) or USUAL_LENGTH)
    model = TransformerClassifier(network, tokenizer, length, names)
    model.notes = notes
    return model.eval()
