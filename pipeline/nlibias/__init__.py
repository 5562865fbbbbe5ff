"""Measure the lexical shortcuts of NLI models, and train them away.

The public API is what `__all__` lists; everything else is private. Each name is imported when
it is first used, so that importing the package costs nothing and changes nothing in the process.
"""

from importlib import import_module
from typing import Any

HOMES = {
    "Audit": "auditing.run",
    "Calibration": "auditing.calibrate",
    "InputError": "runtime.errors",
    "Model": "systems.model",
    "Repair": "repairing.run",
    "Verdict": "systems.model",
    "audit": "auditing.run",
    "calibrate": "auditing.calibrate",
    "load_model": "systems.loading",
    "overlap": "core.words",
    "read_pairs": "reading.pairs",
    "repair": "repairing.run",
}
__all__ = list(HOMES)


def __getattr__(name: str) -> Any:
    if name not in HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
