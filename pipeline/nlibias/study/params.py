"""Reading params.yaml as DVC does (YAML 1.2)."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.records import refuse_newer
from nlibias.study.settings import FORMAT, Settings
from nlibias.study.validation import validate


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


def load_settings(path: Path = paths.PARAMS) -> Settings:
    values = read_yaml(path)
    refuse_newer(path, values.get("format") if isinstance(values, dict) else None, FORMAT)
    settings = validate(Settings, values, str(path))
    for name, kind in settings.row_kinds.items():
        try:
            kind.check(settings.row_kinds)
        except InputError as error:
            raise InputError(f"{path}: methods.{name}.rows: {error}") from None
    return settings
