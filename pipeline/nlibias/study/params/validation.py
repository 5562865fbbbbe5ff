"""From plain values to typed settings, with errors that name the key, and back."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from nlibias.runtime.errors import InputError, suggest

M = TypeVar("M", bound=BaseModel)
# The sections whose keys are names that the user gives.
_NAMED = ("methods", "datasets", "transformers", "encoders", "helpers", "tables", "single_runs")


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections(argument)


def _locate(model: type[BaseModel], location: tuple) -> tuple[list[str], list[str]]:
    """Return the path of keys to an error, less pydantic's tags, and the keys valid there."""
    sections, keys = [model], list[str]()
    for part in location[:-1]:
        tagged = [
            s
            for s in sections
            if "kind" in s.model_fields and part in get_args(s.model_fields["kind"].annotation)
        ]
        if len(sections) > 1 and tagged and keys[-1] != "encoders":
            sections = tagged
            continue
        named = len(keys) == 1 and keys[0] in _NAMED
        fields = [] if named else [s.model_fields[part] for s in sections if part in s.model_fields]
        sections = [s for field in fields for s in _sections(field.annotation)] or sections
        keys.append(str(part))
    valid = [name for section in sections for name in section.model_fields]
    return keys + [str(part) for part in location[-1:]], valid


def as_written(settings: BaseModel, *left_out: str) -> dict[str, Any]:
    """Return settings as JSON without their defaults, so that a new setting changes no plan."""
    return settings.model_dump(mode="json", exclude_defaults=True, exclude=set(left_out))


def validate(model: type[M], values: Any, place: str, prefix: str = "") -> M:
    """Build typed settings, or raise an InputError that lists each wrong key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            keys, valid = _locate(model, problem["loc"])
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                message = f"unknown setting. {suggest(keys[-1], valid)}"
            elif problem["type"] == "missing":
                message = "this setting is missing."
            elif problem["type"] != "value_error" and not isinstance(problem["input"], Mapping):
                message += f", not {problem['input']!r}."
            key = (prefix + ".".join(keys)).rstrip(".")
            problems.append(f"{place}: {key}: {message}" if key else f"{place}: {message}")
        raise InputError("\n".join(problems)) from None
