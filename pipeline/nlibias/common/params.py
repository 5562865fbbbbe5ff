"""Reading params.yaml as DVC does (YAML 1.2), with errors that name the key."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, YAMLError

from nlibias.common import paths
from nlibias.common.errors import InputError, suggest
from nlibias.common.settings import FORMAT, Settings

M = TypeVar("M", bound=BaseModel)


def read_yaml(path: Path) -> Any:
    try:
        return YAML(typ="safe").load(path.read_bytes())
    except FileNotFoundError:
        raise InputError(
            f"There is no {path} here. Run this in the repository's top folder, "
            "or make a repository with `nlibias init DIR`."
        ) from None
    except YAMLError as error:
        cause = re.split(r"\s*To suppress", str(error))[0].replace('"<byte string>"', str(path))
        raise InputError(f"{path} is not valid YAML: {cause}") from error


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections(argument)


def _locate(model: type[BaseModel], location: tuple) -> tuple[list[str], list[str]]:
    """The keys that lead to an error, without pydantic's tags, and the valid keys at its end."""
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
        named = keys[-1:] in (["methods"], ["datasets"], ["transformers"], ["encoders"])
        fields = [] if named else [s.model_fields[part] for s in sections if part in s.model_fields]
        sections = [s for field in fields for s in _sections(field.annotation)] or sections
        keys.append(str(part))
    return keys + [str(part) for part in location[-1:]], [
        name for section in sections for name in section.model_fields
    ]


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
            key = prefix + ".".join(keys)
            problems.append(f"{place}: {key}: {message}" if key else f"{place}: {message}")
        raise InputError("\n".join(problems)) from None


def load_settings(path: Path = paths.PARAMS) -> Settings:
    values = read_yaml(path)
    version = values.get("format", FORMAT) if isinstance(values, dict) else FORMAT
    if isinstance(version, int) and version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this nlibias reads up to {FORMAT}. Upgrade nlibias."
        )
    return validate(Settings, values, str(path))
