"""Classes that are found by the name of their module: objectives, row kinds and edits."""

import importlib
import pkgutil
from typing import TypeVar

from nlibias.runtime.errors import InputError, suggest

T = TypeVar("T")


def module_names(package: str) -> list[str]:
    """Return the names of a package's modules, except those that start with an underscore."""
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return [module.name for module in found if not module.name.startswith("_")]


def find_class(package: str, name: str, base: type[T], noun: str) -> type[T]:
    """Return the one subclass of `base` that the module `package.name` defines."""
    folder = f"pipeline/{package.replace('.', '/')}"
    if name not in (names := module_names(package)):
        raise InputError(f"There is no {noun} {name!r} in {folder}. {suggest(name, names)}")
    module = importlib.import_module(f"{package}.{name}")
    found = [
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, base)
        and value.__module__ == module.__name__
    ]
    if len(found) != 1:
        raise InputError(
            f"{folder}/{name}.py defines {len(found)} subclasses of {base.__name__}. "
            "It needs exactly one."
        )
    return found[0]
