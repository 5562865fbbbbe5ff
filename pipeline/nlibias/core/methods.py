"""A method: its rows, its objective and what it changes in a schedule; and the known methods."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field
from ruamel.yaml import YAML

from nlibias.core.plan import Name, Schedule, ScheduleChanges

CATALOGUE = Path(__file__).with_name("catalogue.yaml")


class Method(ScheduleChanges):
    like: Name | None = None  # another method, whose settings fill in those not given here
    # `kind` is a module of nlibias.rows, which checks the other keys.
    rows: dict[str, Any] = Field(default_factory=lambda: {"kind": "all"})
    objective: Name = "cross_entropy"  # a module of nlibias.objectives
    options: dict[str, Any] = Field(default_factory=dict)  # checked by that module
    prompt: tuple[str, str, str] | None = None  # words for entailment, neutral, contradiction
    helper: Name | None = None  # of `helpers`: what its rows and objective read as `weak`
    shortcut: Name | None = None  # of `shortcuts`: whose bins its objective reads, if not overlap's
    # For a method among the tuned ones that needs the baseline's answers, but not its weights.
    start: Literal["baseline", "pretrained"] = "baseline"

    def helper_for(self, column: str) -> str:
        """Return the name of the helper model that fills one of this method's input columns."""
        return {"forgettable": "forgettables", "weak": self.helper or "weak"}.get(column, column)


def schedule_changes(changes: ScheduleChanges) -> dict[str, Any]:
    """Return the keys that were set. A length in either unit replaces a length in the other."""
    keys = changes.model_fields_set & set(ScheduleChanges.model_fields)
    length = {"epochs": changes.epochs, "steps": changes.steps}
    given = {key: getattr(changes, key) for key in keys - set(length)}
    return given if changes.epochs is None and changes.steps is None else given | length


def schedule_of(usual: Schedule, changes: ScheduleChanges) -> Schedule:
    """Return the usual schedule with the changes of a method or a helper."""
    return Schedule(**usual.model_dump() | schedule_changes(changes))


def _changed(method: Method, changes: Method) -> Method:
    """Return a method with some changes. A new objective or kind of rows inherits no settings."""
    given = {key: getattr(changes, key) for key in changes.model_fields_set}
    given["options"] = changes.options if "objective" in given else method.options | changes.options
    if "kind" not in changes.rows:
        given["rows"] = method.rows | changes.rows
    return method.model_copy(update=given | schedule_changes(changes))


def resolved(methods: Mapping[str, Method], name: str) -> Method:
    """Return a method with the settings that it takes from the method that it is `like`."""
    method = methods[name]
    return method if method.like is None else _changed(resolved(methods, method.like), method)


@cache
def catalogue() -> dict[str, Method]:
    """Return every known method, by its name."""
    entries = YAML(typ="safe").load(CATALOGUE)["methods"]
    return {name: Method(**keys) for name, keys in entries.items()}


def _defining_keys(method: Method) -> set[str]:
    """Return which of `objective`, `rows` (with its `kind`) and `prompt` a method gives."""
    keys = method.model_fields_set & {"objective", "rows", "prompt"}
    return keys if "kind" in method.rows else keys - {"rows"}


def with_catalogue(entries: Mapping[str, Method], wanted: Iterable[str]) -> dict[str, Method]:
    """Return the entries, with the catalogue's methods that are `wanted` or that they refer to.

    An entry whose name is in the catalogue changes that method. It replaces the method instead if
    it has `like`, or gives all the defining keys that the catalogue's method has.
    """
    known, methods = catalogue(), dict(entries)
    for name in known.keys() & entries.keys():
        defining = _defining_keys(resolved(known, name))
        if not entries[name].like and not (defining and defining <= _defining_keys(entries[name])):
            changed = _changed(known[name], entries[name])
            # An entry that gains nothing stays, so that the report shows only the keys that it has.
            if changed.model_dump() != entries[name].model_dump():
                methods[name] = changed
    names = [*wanted, *entries]
    for name in names:  # The loop appends the methods that each one refers to.
        if name in known:
            methods.setdefault(name, known[name])
        if method := methods.get(name):
            controlled = method.rows.get("without_as_many_as")
            named = [method.like, *(controlled if isinstance(controlled, list) else ())]
            names += [other for other in named if isinstance(other, str) and other not in names]
    return methods
