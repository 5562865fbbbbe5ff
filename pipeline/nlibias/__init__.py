"""Measure the lexical shortcuts of NLI models, and train them away.

The public API is what `__all__` lists; everything else is private. Each name is imported when
it is first used, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "Audit": "auditing.result",
    "InputError": "common.errors",
    "Model": "auditing.systems.model",
    "audit": "auditing.run",
    "load_model": "auditing.systems.model",
    "overlap": "common.text.words",
    "read_pairs": "data.reading.pairs",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
