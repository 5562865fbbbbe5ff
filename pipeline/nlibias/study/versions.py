"""The scores of a study: in the workspace, or at a commit or an experiment."""

import io
import json
from dataclasses import replace
from functools import cache

from ruamel.yaml import YAML

from nlibias.core.plan import CALIBRATED
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, suggest
from nlibias.study.comparison import Side
from nlibias.study.params import load_settings
from nlibias.study.results import Results
from nlibias.study.settings import Settings
from nlibias.study.stand_ins import StandIns
from nlibias.study.validation import validate

WORKSPACE = "workspace"
_FILES = (paths.PARAMS, paths.SCORES, paths.REPLICATES)


class UnknownVersionError(InputError):
    pass


def _contents(version: str) -> tuple[list[bytes], dict[str, str]]:
    """Its files, and its test sets' hashes. Release 0.1 stored none."""
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException
    from dvc.scm import RevError
    from fsspec.implementations.local import LocalFileSystem

    hashes = paths.TEST_SET_HASHES.as_posix()
    try:
        files = LocalFileSystem() if version == WORKSPACE else DVCFileSystem(".", rev=version)
        contents = [files.read_bytes(path.as_posix()) for path in _FILES]
        return contents, json.loads(files.read_bytes(hashes)) if files.exists(hashes) else {}
    except RevError:
        raise UnknownVersionError(f"There is no commit or experiment {version!r}.") from None
    except (OSError, DvcException) as error:
        raise InputError(
            f"The scores of {version} cannot be read ({error}). A commit has scores only if its "
            "dvc.lock comes from a run whose results are here. So commit dvc.lock after your own "
            "run, or fetch a colleague's scores with `dvc pull evaluate`."
        ) from None


@cache
def _version(name: str) -> Side:
    (params, scores, replicates), hashes = _contents(name)
    settings = validate(Settings, YAML(typ="safe").load(params), f"{paths.PARAMS} at {name}")
    results = Results.read(io.BytesIO(scores), io.BytesIO(replicates), StandIns(settings))
    return Side(name, settings, results, hashes, name == WORKSPACE)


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
    methods = [*load_settings().methods, *load_settings().in_batches, CALIBRATED]
    backbone, _, method = name.rpartition("/")
    if backbone in load_settings().backbones or (not backbone and method in methods):
        return _narrowed(_version(WORKSPACE), name, name)
    try:
        return _version(name)
    except UnknownVersionError:
        raise InputError(
            f"{name!r} is no method, commit or experiment. {suggest(name, [*methods, WORKSPACE])}"
        ) from None
