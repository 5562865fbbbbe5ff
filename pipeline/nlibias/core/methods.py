"""A method: its rows, its objective, and what it changes in a schedule."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from nlibias.core.plan import Name, Schedule, ScheduleChanges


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


def schedule_changes(changes: ScheduleChanges) -> dict[str, Any]:
    """Return the keys that were set. A length in either unit replaces a length in the other."""
    keys = changes.model_fields_set & set(ScheduleChanges.model_fields)
    length = {"epochs": changes.epochs, "steps": changes.steps}
    given = {key: getattr(changes, key) for key in keys - set(length)}
    return given if changes.epochs is None and changes.steps is None else given | length


def schedule_of(usual: Schedule, changes: ScheduleChanges) -> Schedule:
    """Return the usual schedule with the changes of a method or a helper."""
    return Schedule(**usual.model_dump() | schedule_changes(changes))


def resolved(methods: Mapping[str, Method], name: str) -> Method:
    """Return a method with the settings that it takes from the method that it is `like`."""
    method = methods[name]
    if method.like is None:
        return method
    own = {key: getattr(method, key) for key in method.model_fields_set}
    parent = resolved(methods, method.like)
    options = parent.options | method.options if "objective" not in own else method.options
    return parent.model_copy(update=own | schedule_changes(method) | {"options": options})
