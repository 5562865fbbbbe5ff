"""The public `load_model`: a network, a function or a server as a `Model`."""

import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nlibias.core.prompts import DEFAULT_PROMPT, meaning_of_yes
from nlibias.models.revisions import revision_of, settings_hash
from nlibias.reading.predictions.replies import PARSER_VERSION
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import key_of
from nlibias.scoring.calibration import CalibrationRecord
from nlibias.scoring.shift import NO_SHIFT
from nlibias.systems.function_code import code_hash, identity_of, name_of
from nlibias.systems.functions import FunctionSystem, import_function
from nlibias.systems.model import Model
from nlibias.systems.options import (
    CONCURRENCY,
    TIMEOUT,
    WAYS,
    WHOLE,
    ModelOptions,
    is_with_tokenizer,
    options_from,
)
from nlibias.systems.repaired import carried_by, refuse_without_calibration
from nlibias.systems.sentences import with_segmentation
from nlibias.systems.system import CacheableSystem, Cached, default_folder

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(@\S+)?", re.ASCII)
_FUNCTION = re.compile(r"([\w.]{2,}|\w|.+\.py):[\w.]+")
_LIBRARIES = ("transformers", "sentence_transformers")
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
    claims: str | None = None,
    evidence: str | None = None,
    concurrency: int = CONCURRENCY,
    timeout: float = TIMEOUT,
    api_key_env: str | None = None,
) -> Model:
    """Load a Hub name, a folder, `module:function`, a function, a `pipeline`, a `CrossEncoder` or
    (model, tokenizer); or, with an `endpoint`, the name that it serves.

    A function takes a list of (premise, hypothesis) pairs, and returns probabilities, scores or
    labels. `model_labels` orders the outputs of a model that does not name them. With a
    `threshold`, a pair is an entailment when P(entailment) reaches it. `calibration` is a file
    from `nlibias calibrate`, which also says how the model is asked; a repaired folder has its own.
    `prompt` is a file or its text. The other arguments are the options of `nlibias audit`.
    """
    options = options_from(ModelOptions, locals())
    fitted = CalibrationRecord.read(Path(calibration)) if calibration else None
    [loaded] = load_models([model], options, fitted)
    if fitted is None:
        return loaded
    for warning in fitted.check(loaded._record):
        warnings.warn(warning, stacklevel=2)
    return replace(loaded, calibration=fitted)


def load_models(
    models: Sequence[Any], options: ModelOptions, fitted: CalibrationRecord | None = None
) -> list[Model]:
    """Load several models. If some of them are judges, only those get the prompt.

    The first is asked as it was when `fitted` was made, except where an option says otherwise.
    """
    if not models:
        options.refuse_without_model()
    elif options.endpoint and not any(isinstance(model, str) for model in models):
        raise InputError("With an endpoint, give the name by which the server knows the model.")
    options_by_model = [options] * len(models)
    if options.prompt_text and len(models) > 1:
        judges = [_is_judge(model, options) for model in models]
        plain = replace(options, prompt=None) if any(judges) else options
        options_by_model = [options if is_judge else plain for is_judge in judges]
    loaded = [
        _load_as_fitted(model, model_options, None if number else fitted)
        for number, (model, model_options) in enumerate(zip(models, options_by_model, strict=True))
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


def _load_as_fitted(model: Any, options: ModelOptions, given: CalibrationRecord | None) -> Model:
    """Load a model to be asked as a calibration says: the given one, or else its folder's own."""
    carried = None if given or options.endpoint else carried_by(model)
    if fitted := given or carried:
        options = _as_fitted(options, fitted, is_loaded=isinstance(model, Model))
    loaded = _load(model, options)
    if not fitted and not options.endpoint:
        refuse_without_calibration(model)
    for_check = fitted.check_segmentation if fitted else loaded._check_segmentation
    for_check = {side: way for side, way in for_check.items() if side not in options.segmentation}
    loaded = by_sentences(replace(loaded, _check_segmentation=for_check), options.segmentation)
    if fitted:
        loaded = replace(loaded, _fitted_on=fitted.fitted_on, _trained_on=fitted.trained_on)
    if carried is None or carried.shift == NO_SHIFT:
        return loaded
    carried.check(loaded._record)
    return replace(loaded, calibration=carried)


def _is_judge(model: Any, options: ModelOptions) -> bool:
    if options.endpoint or isinstance(model, Model):
        return isinstance(model, str)
    parts = _parts_of(model, options.trust_remote_code)
    if parts is None and _is_function(model):
        return False
    from nlibias.models.checkers import InMemory, is_judge  # it imports torch

    return is_judge(InMemory(*parts) if parts else network_name(model))


def _as_fitted(options: ModelOptions, fitted: CalibrationRecord, is_loaded: bool) -> ModelOptions:
    """Fill in the options that were not given. A file never chooses a server, or code to trust."""
    stored: dict[str, Any] = {name: fitted.setup.get(name) for name in WAYS}
    if not is_loaded:
        labels = fitted.model_labels or None
        stored |= {"prompt": fitted.prompt, "model_labels": labels, "threshold": fitted.threshold}
    return replace(options, **{k: v for k, v in stored.items() if getattr(options, k) is None})


def by_sentences(model: Model, segmentation: Mapping[str, str]) -> Model:
    """Return the model as it is when it reads these sides of a pair in these ways."""
    setup = {side: way for side, way in {**model._setup, **segmentation}.items() if way != WHOLE}
    inner = model._whole_pair_system or model.score
    model = replace(
        model, score=with_segmentation(inner, setup), _whole_pair_system=inner, _setup=setup
    )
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
    """Return the folder or Hub name of a model that has weights, and refuse any other."""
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


def _load(model: Any, options: ModelOptions) -> Model:
    if isinstance(model, Model):
        given = {
            "prompt": options.prompt_text,
            "cache": options.cache and not model._cache,
            "model_labels": options.labels,
            "threshold": options.threshold is not None,
        }
        for name in filter(given.get, given):
            raise InputError(f"{model.name} is loaded already. Give `{name}` to `load_model`.")
        return model
    if isinstance(model, str) and (options.endpoint or not _is_function(model)):
        _refuse_if_misread(model)
    if options.endpoint and isinstance(model, str):
        return _served(model, options)
    parts = _parts_of(model, options.trust_remote_code)
    if parts or not _is_function(model):
        return _network(parts or network_name(model), options)
    name = name_of(model) if callable(model) else os.fspath(model)
    if options.prompt_text:
        raise InputError(f"{name} is a function, which gets the two texts. Leave out --prompt.")
    function = model if callable(model) else import_function(name)
    system = FunctionSystem(function, name, options.labels, options.threshold)
    loaded = Model(name, None, system, system.notes, _code=code_hash(function))
    return _with_cache(loaded, system, options, lambda: identity_of(function))


def _refuse_if_misread(name: str) -> None:
    for pattern, needs in _OWN_WAYS.items():
        if re.search(pattern, Path(name).name, re.IGNORECASE):
            raise InputError(
                f"{name} {needs}, so its answers would be misread. Call it in a function as its "
                "model card shows, and audit that: `nlibias audit my_file.py:my_function`."
            )


def _with_cache(
    model: Model,
    system: CacheableSystem,
    options: ModelOptions,
    identity: Callable[[], Any],
    always: bool = False,
) -> Model:
    """Return the model with its prompt and labels noted, and with a cache if one was asked for.

    With `always`, it has one until its run is finished, even if none was asked for.
    """
    setup = {key: value for key, value in options.setup().items() if key == "prompt"}
    model = replace(model, _setup=setup, _prompt=options.prompt_text, _labels=options.labels)
    if options.cache is None and not always:
        return model
    key = key_of(identity(), options.prompt_text or DEFAULT_PROMPT)
    cache = Cached(system, Path(options.cache or default_folder()), key, bool(options.cache))
    return replace(model, score=cache, _cache=cache)


def _served(name: str, options: ModelOptions) -> Model:
    # Their client is slow to import.
    from nlibias.systems.chat import Chat
    from nlibias.systems.endpoint import Endpoint

    chat = Chat(str(options.endpoint), name, options.timeout, options.api_key_env)
    prompt = options.prompt_text or DEFAULT_PROMPT
    served = Endpoint(
        chat, prompt, meaning_of_yes(options.labels), options.threshold, options.concurrency
    )
    model = Model(name, None, served, served.notes)
    return _with_cache(model, served, options, lambda: (chat.place, PARSER_VERSION), always=True)


def _network(source: Any, options: ModelOptions) -> Model:
    # These import torch.
    from nlibias.models.checkers import InMemory, open_checker
    from nlibias.models.hub_files import state_hash
    from nlibias.models.judge import Judge
    from nlibias.models.predict import for_prediction
    from nlibias.systems.network import NetworkSystem

    has_files = isinstance(source, str)
    source = source if has_files else InMemory(*source)
    network = open_checker(source, options.prompt_text, options.labels, options.trust_remote_code)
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
    system = NetworkSystem(network, in_windows=True, threshold=options.threshold)
    model = Model(
        name, revision, system, list(network.notes), _parameters=parameters, _has_files=has_files
    )

    def identity() -> tuple[Any, ...]:
        settings = settings_hash(name) if has_files else source.settings()
        return revision or name, settings, network.labels, network.frozen_in, *network.particulars

    return _with_cache(model, system, options, identity)


def _parts_of(value: Any, trust_remote_code: bool) -> tuple[Any, Any, int | None] | None:
    """Return the network, tokenizer and most tokens of a `pipeline`, a `CrossEncoder`, a model with
    its tokenizer or a model alone; None for anything else.
    """
    if is_with_tokenizer(value):
        return value[0], value[1], None
    if type(value).__module__.partition(".")[0] not in _LIBRARIES:
        return None  # A caller's own subclass is just called.
    if getattr(value, "tokenizer", None) is not None and hasattr(value, "model"):
        return value.model, value.tokenizer, getattr(value, "max_seq_length", None)
    if not hasattr(value, "config") or not getattr(value, "name_or_path", None):
        raise InputError(
            f"A {type(value).__name__} alone cannot score pairs. Give a pipeline, a CrossEncoder "
            "or (model, tokenizer)."
        )
    from nlibias.models.hub_files import open_tokenizer

    return value, open_tokenizer(value.name_or_path, trust_remote_code), None
