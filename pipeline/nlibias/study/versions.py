"""The scores of a study: in the workspace, or at a commit or an experiment."""

import io
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

from ruamel.yaml import YAML

from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, suggest
from nlibias.study.comparison import Side
from nlibias.study.params import load_settings
from nlibias.study.results import Results
from nlibias.study.settings import CALIBRATED, Settings
from nlibias.study.validation import validate

WORKSPACE = "workspace"
_FILES = (paths.PARAMS, paths.SCORES, paths.REPLICATES, paths.TEST_SET_HASHES)


class UnknownVersionError(InputError):
    pass


def _contents(version: str) -> list[bytes]:
    remedy = "`dvc repro` makes it, and `dvc pull evaluate` fetches it."
    if version == WORKSPACE:
        for path in _FILES:
            if not path.exists():
                raise InputError(f"There is no {path} here. {remedy}")
        return list(map(Path.read_bytes, _FILES))

    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException
    from dvc.scm import RevError

    try:
        files = DVCFileSystem(".", rev=version)
        return [files.read_bytes(path.as_posix()) for path in _FILES]
    except RevError:
        raise UnknownVersionError(f"There is no commit or experiment {version!r}.") from None
    except (OSError, DvcException) as error:
        raise InputError(
            f"The scores of {version} are neither in DVC's cache nor in its remote ({error}). "
            f"With that version checked out, {remedy}"
        ) from None


@cache
def _version(name: str) -> Side:
    params, scores, replicates, hashes = _contents(name)
    settings = validate(Settings, YAML(typ="safe").load(params), f"{paths.PARAMS} at {name}")
    return Side(
        name, settings, Results.read(io.BytesIO(scores), io.BytesIO(replicates)), json.loads(hashes)
    )


def _narrowed(side: Side, name: str, arm: str) -> Side:
    backbone, _, method = arm.rpartition("/")
    found = replace(side, name=name, backbone=backbone or None, method=method)
    if not found.arms:
        valid = {"/".join(each) if backbone else each.method: None for each in side.results.arms}
        raise InputError(f"{name}: {side.name} has no scores of {arm!r}. {suggest(arm, valid)}")
    return found


def open_side(name: str) -> Side:
    """`METHOD`, `BACKBONE/METHOD`, `VERSION` or `VERSION:` and either. A method comes first."""
    version, _, arm = name.rpartition(":")
    if version:
        return _narrowed(_version(version), name, arm)
    methods = [*load_settings().methods, CALIBRATED]
    backbone, _, method = name.rpartition("/")
    if backbone in load_settings().backbones or (not backbone and method in methods):
        return _narrowed(_version(WORKSPACE), name, name)
    try:
        return _version(name)
    except UnknownVersionError:
        raise InputError(
            f"{name!r} is no method, commit or experiment. {suggest(name, [*methods, WORKSPACE])}"
        ) from None
