"""The public `load_model`: a network, a function or a server as a `Model`."""

import os
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nlibias.core.asking import CONCURRENCY, TIMEOUT, WHOLE
from nlibias.core.labels import listed
from nlibias.core.prompts import DEFAULT_PROMPT, meaning_of_yes
from nlibias.models.revisions import revision_of, settings_hash, state_hash
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import key_of
from nlibias.systems.asking import Asking
from nlibias.systems.cache import Cached, default_folder
from nlibias.systems.calibration import Calibration
from nlibias.systems.functions import FunctionSystem, identity_of, import_function, name_of
from nlibias.systems.model import Model
from nlibias.systems.objects import is_with_tokenizer, parts_of
from nlibias.systems.parts import ByClaims, ByEvidence
from nlibias.systems.replies import READING
from nlibias.systems.system import Respondent

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(@\S+)?", re.ASCII)
_FUNCTION = re.compile(r"([\w.]{2,}|\w|.+\.py):[\w.]+")
# Checkers that must be asked in a way of their own, by their names.
_OWN_WAYS = {
    "granite.*guardian": "judges harm unless its chat template is told otherwise",
    "bespoke.*minicheck": "needs a system message",
    r"hallucination_evaluation_model|\bhhem": "has code that fails under transformers 5",
}


def load_model(
    model: Any,
    *,
    model_labels: Sequence[str] | None = None,
    threshold: float | None = None,
    calibration: str | os.PathLike | None = None,
    trust_remote_code: bool = False,
    prompt: str | os.PathLike | None = None,
    endpoint: str | None = None,
    cache: str | os.PathLike | None = None,
    claims: str = WHOLE,
    evidence: str = WHOLE,
    concurrency: int = CONCURRENCY,
    timeout: float = TIMEOUT,
    api_key_env: str | None = None,
) -> Model:
    """Load a Hub name, a folder, `module:function`, a function, a `pipeline`, a `CrossEncoder` or
    (model, tokenizer); or, with an `endpoint`, the name that it serves.

    A function takes a list of (premise, hypothesis) pairs, and returns probabilities, scores or
    labels. `model_labels` orders the outputs of a model that does not name them. With a
    `threshold`, a pair is an entailment when P(entailment) reaches it. `calibration` is a file
    from `nlibias calibrate`. `prompt` is a file or its text. The other arguments are the options
    of `nlibias audit`.
    """
    fitted = Calibration.read(Path(calibration)) if calibration else None
    asking = Asking(
        trust_remote_code,
        prompt,
        endpoint,
        cache,
        claims,
        evidence,
        concurrency,
        timeout,
        api_key_env,
    )
    [loaded] = load_models([model], listed(model_labels), threshold, asking)
    if fitted is None:
        return loaded
    for warning in fitted.check(loaded.name, loaded.revision, loaded._setup):
        warnings.warn(warning, stacklevel=2)
    return replace(loaded, calibration=fitted)


def load_models(
    models: Sequence[Any], labels: Sequence[str], threshold: float | None, asking: Asking
) -> list[Model]:
    """Where some of the models are judges, the prompt is theirs alone."""
    if not models:
        asking.refuse_without_model()
    plain = replace(asking, prompt=None)
    prompted = [True] * len(models)
    if asking.prompt_text and len(models) > 1:
        judges = [_is_judge(model, asking) for model in models]
        prompted = judges if any(judges) else prompted
    loaded = [
        _in_parts(_load(model, labels, threshold, asking if has_prompt else plain), asking)
        for model, has_prompt in zip(models, prompted, strict=True)
    ]
    functions: dict[str, Any] = {}
    for given, model in zip(models, loaded, strict=True):
        if not model._cache or model.revision or isinstance(given, str | Model):
            continue
        if functions.setdefault(model._cache.identity, given) != given:
            raise InputError(
                f"A cache cannot tell two functions called {model.name} apart. Give each its own "
                "with `load_model(function, cache=…)`."
            )
    return loaded


def _is_judge(model: Any, asking: Asking) -> bool:
    if asking.endpoint or isinstance(model, Model):
        return isinstance(model, str)
    parts = parts_of(model, asking.trust_remote_code)
    if parts is None and _is_function(model):
        return False
    from nlibias.models.checkers import InMemory, is_judge  # it imports torch

    return is_judge(InMemory(*parts) if parts else network_name(model))


def _in_parts(model: Model, asking: Asking) -> Model:
    """Claims are split first, so that each sentence gets its own evidence."""
    if asking.evidence != WHOLE and "evidence" not in model._setup:
        if "claims" in model._setup:
            raise InputError(
                f"{model.name} splits its claims already. Give `evidence` to `load_model`."
            )
        setup = model._setup | {"evidence": asking.evidence}
        model = replace(model, score=ByEvidence(model.score), _setup=setup)
    if asking.claims != WHOLE and "claims" not in model._setup:
        setup = model._setup | {"claims": asking.claims}
        model = replace(model, score=ByClaims(model.score), _setup=setup)
    if model.calibration:
        model.calibration.check_setup(model._setup)
    return model


def _is_function(model: Any) -> bool:
    if callable(model):
        return True
    if not isinstance(model, str | os.PathLike):
        raise InputError(
            f"A {type(model).__name__} is not a model. Give a Hub name, a folder or a function; "
            "data goes in `data=`."
        )
    return not Path(model).is_dir() and bool(_FUNCTION.fullmatch(os.fspath(model)))


def network_name(model: Any) -> str:
    """The folder or Hub name of a model that has weights."""
    if isinstance(model, Model) and model.revision and model._has_files:
        return model.name
    if (
        is_with_tokenizer(model)
        or hasattr(model, "save_pretrained")
        or getattr(model, "revision", None)
    ):
        raise InputError(
            "Save the model and its tokenizer with `save_pretrained`, and give the folder."
        )
    if _is_function(model):
        raise InputError(
            "A function has no weights to train. Give a Hub name or a folder, or try "
            "`nlibias calibrate`, which takes a function."
        )
    if Path(name := os.fspath(model)).is_file():
        raise InputError(
            f"{name} is a file, but a model is a folder, a Hub name or module:function. "
            "Put --data or --predictions before each file of pairs or predictions."
        )
    if not Path(name).is_dir() and not _HUB_NAME.fullmatch(name):
        raise InputError(f"{name}: no such folder, and it is not a Hub name or module:function.")
    return name


def _load(model: Any, labels: Sequence[str], threshold: float | None, asking: Asking) -> Model:
    if isinstance(model, Model):
        if asking.prompt_text or (asking.cache and not model._cache):
            raise InputError(
                f"{model.name} is loaded already. Give `prompt` and `cache` to `load_model`."
            )
        return model
    if isinstance(model, str) and (asking.endpoint or not _is_function(model)):
        _refuse_if_misread(model)
    if asking.endpoint and isinstance(model, str):
        return _served(model, labels, threshold, asking)
    parts = parts_of(model, asking.trust_remote_code)
    if parts or not _is_function(model):
        return _network(parts or network_name(model), labels, threshold, asking)
    name = name_of(model) if callable(model) else os.fspath(model)
    if asking.prompt_text:
        raise InputError(f"{name} is a function, which gets the two texts. Leave out --prompt.")
    function = model if callable(model) else import_function(name)
    system = FunctionSystem(function, name, labels, threshold)
    return _kept(
        Model(name, None, system, system.notes), system, asking, lambda: identity_of(function)
    )


def _refuse_if_misread(name: str) -> None:
    for pattern, needs in _OWN_WAYS.items():
        if re.search(pattern, Path(name).name, re.IGNORECASE):
            raise InputError(
                f"{name} {needs}, so its answers would be misread. Call it in a function as its "
                "model card shows, and audit that: `nlibias audit my_file.py:my_function`."
            )


def _kept(
    model: Model,
    system: Respondent,
    asking: Asking,
    identity: Callable[[], Any],
    always: bool = False,
) -> Model:
    """Return the model with its prompt noted, and with a cache if one was asked for.

    With `always`, it has one until its run is finished, even if none was asked for.
    """
    model = replace(model, _setup={key: v for key, v in asking.setup().items() if key == "prompt"})
    if asking.cache is None and not always:
        return model
    key = key_of(identity(), asking.prompt_text or DEFAULT_PROMPT)
    cache = Cached(system, Path(asking.cache or default_folder()), key, bool(asking.cache))
    return replace(model, score=cache, _cache=cache)


def _served(name: str, labels: Sequence[str], threshold: float | None, asking: Asking) -> Model:
    # Their client is slow to import.
    from nlibias.systems.chat import Chat
    from nlibias.systems.endpoint import Endpoint

    chat = Chat(str(asking.endpoint), name, asking.timeout, asking.api_key_env)
    prompt = asking.prompt_text or DEFAULT_PROMPT
    served = Endpoint(chat, prompt, meaning_of_yes(labels), threshold, asking.concurrency)
    model = Model(name, None, served, served.notes)
    return _kept(model, served, asking, lambda: (chat.place, READING), always=True)


def _network(source: Any, labels: Sequence[str], threshold: float | None, asking: Asking) -> Model:
    # These import torch.
    from nlibias.models.checkers import InMemory, open_checker
    from nlibias.models.judge import Judge
    from nlibias.models.predict import for_prediction
    from nlibias.systems.network import NetworkSystem

    has_files = isinstance(source, str)
    source = source if has_files else InMemory(*source)
    network = open_checker(source, asking.prompt_text, labels, asking.trust_remote_code)
    parameters = sum(weights.numel() for weights in network.parameters())
    if has_files:
        name, revision = source, revision_of(source)
    else:
        name = source.network.name_or_path or type(source.network).__name__
        revision = state_hash(source.network)
    if isinstance(network, Judge) and not has_files:
        network.freeze(source.network.dtype)  # the caller's own stays where it is
    else:
        for_prediction(network)
    system = NetworkSystem(network, in_windows=True, threshold=threshold)
    model = Model(
        name, revision, system, list(network.notes), _parameters=parameters, _has_files=has_files
    )

    def identity() -> tuple[Any, ...]:
        settings = settings_hash(name) if has_files else source.settings()
        return revision or name, settings, network.labels, network.frozen_in, *network.particulars

    return _kept(model, system, asking, identity)
