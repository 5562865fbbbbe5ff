"""The public `load_model`: a network or a function as a system, with its name."""

import os
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from nlibias.core.labels import listed
from nlibias.models.revisions import revision_of
from nlibias.runtime.errors import InputError
from nlibias.systems.calibration import Calibration
from nlibias.systems.functions import FunctionSystem, import_function, name_of
from nlibias.systems.system import System

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(@\S+)?", re.ASCII)
_FUNCTION = re.compile(r"([\w.]{2,}|\w|.+\.py):[\w.]+")


@dataclass(frozen=True)
class Model:
    """What `load_model` returns. `revision` is a Hub commit, or a hash of a folder's weights."""

    name: str
    revision: str | None
    score: System = field(repr=False)  # without the calibration
    notes: list[str] = field(repr=False)
    calibration: Calibration | None = field(default=None, repr=False)

    def predict(self, pairs: pd.DataFrame | Iterable[tuple[str, str]]) -> pd.DataFrame:
        """A row for each (premise, hypothesis): `prediction`, `p_entailment` and so on."""
        columns = ["premise", "hypothesis"]
        try:
            frame = pairs if isinstance(pairs, pd.DataFrame) else pd.DataFrame(pairs, None, columns)
            is_text = frame[columns].map(lambda value: isinstance(value, str)).to_numpy().all()
        except (KeyError, ValueError):
            is_text = False
        if not is_text:
            raise InputError(
                "Give a list of (premise, hypothesis) texts, or a DataFrame with those columns."
            )
        if frame.empty:
            return pd.DataFrame({"prediction": []})
        answers = self.score(frame).set_axis(frame.index)
        return self.calibration.apply(answers, frame, self.name) if self.calibration else answers

    __call__ = predict


def load_model(
    model: Any,
    *,
    model_labels: Sequence[str] | None = None,
    threshold: float | None = None,
    calibration: str | os.PathLike | None = None,
    trust_remote_code: bool = False,
) -> Model:
    """Load a Hub name, a folder, `module:function` or a function.

    A function takes a list of (premise, hypothesis) pairs, and returns probabilities, scores or
    labels. `model_labels` orders the outputs of a model that does not name them. With a
    `threshold`, a pair is an entailment when P(entailment) reaches it. `calibration` is a file
    from `nlibias calibrate`.
    """
    fitted = Calibration.read(Path(calibration)) if calibration else None
    loaded = _load(model, listed(model_labels), threshold, trust_remote_code)
    if fitted is None:
        return loaded
    for warning in fitted.check(loaded.name, loaded.revision):
        warnings.warn(warning, stacklevel=2)
    return replace(loaded, calibration=fitted)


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
    if isinstance(model, Model) and model.revision:
        return model.name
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


def _load(
    model: Any, model_labels: Sequence[str], threshold: float | None, trust_remote_code: bool
) -> Model:
    if isinstance(model, Model):
        return model
    if _is_function(model):
        name = name_of(model) if callable(model) else os.fspath(model)
        function = model if callable(model) else import_function(name)
        judge = FunctionSystem(function, name, model_labels, threshold)
        return Model(name, None, judge, judge.notes)
    name = network_name(model)

    from nlibias.systems.network import open_system  # it imports torch

    system = open_system(
        name,
        in_windows=True,
        labels=model_labels,
        threshold=threshold,
        trust_remote_code=trust_remote_code,
    )
    return Model(name, revision_of(name), system, list(system.model.notes))
