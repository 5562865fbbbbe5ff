"""Paired differences between two methods, in the workspace, a commit or a study's folder."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ruamel.yaml import YAML

from nlibias.core.plan import BASELINE, CALIBRATED
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, suggest
from nlibias.scoring.seeds import Measured, combine, contrast_terms
from nlibias.study.evaluation.evaluate import evaluate
from nlibias.study.evaluation.metrics import headline_scores
from nlibias.study.folder.contents import StudyFolder, is_study_folder
from nlibias.study.folder.runs import AUC_PLACES
from nlibias.study.params.backbones import TUNED_FAMILIES
from nlibias.study.params.settings import Settings, load_settings
from nlibias.study.params.validation import validate
from nlibias.study.scores.results import Arm, ArmScore, Lineages, Results
from nlibias.study.scores.score_names import prefix
from nlibias.study.scores.stand_ins import StandIns


@dataclass(frozen=True)
class Side:
    name: str  # as it was given
    settings: Settings
    results: Results
    hashes: Mapping[str, str]  # of each test set
    is_workspace: bool = False
    backbone: str | None = None
    method: str | None = None

    @property
    def arms(self) -> list[Arm]:
        return [
            arm
            for arm in self.results.arms
            if self.backbone in (None, arm.backbone) and self.method in (None, arm.method)
        ]


class Difference(NamedTuple):
    score: str  # as it is shown
    first: ArmScore
    second: ArmScore
    gap: Measured  # the second minus the first
    is_paired: bool  # both were scored on the same rows


def matched_arms(first: Side, second: Side) -> list[tuple[Arm, Arm]]:
    """Pair the two sides' methods. A backbone or method that neither names is the same on both."""
    backbones, methods = first.backbone and second.backbone, first.method and second.method
    pairs = [
        (one, other)
        for one in first.arms
        for other in second.arms
        if (backbones or one.backbone == other.backbone) and (methods or one.method == other.method)
    ]
    if not pairs:
        raise InputError(
            f"{first.name} and {second.name} have no backbone and method in common. Name one on "
            "each side, such as bert/baseline."
        )
    return pairs


def chosen_scores(first: Side, second: Side, patterns: Sequence[str]) -> list[str]:
    """Return the shared scores that match the patterns; by default the headlines and AUCs."""
    shared = [name for name in second.results.test_sets if name in first.results.test_sets]
    if not patterns:
        main = prefix(second.settings.splits.test)
        names = {*headline_scores(second.settings).values(), f"{main}_mean_cell"}
        names |= {f"{main}_mean_auc", f"{main}_auc", "hans_auc"}
        return [name for name in shared if name in names]
    shown = _shown_names(first, second, shared)

    def matches(name: str, pattern: str) -> bool:
        return fnmatchcase(name, pattern) or fnmatchcase(shown[name], pattern)

    for pattern in patterns:
        if not any(matches(name, pattern) for name in shared):
            advice = suggest(pattern, list(shown.values()))
            raise InputError(f"--score {pattern} matches no score. {advice}")
    return [name for name in shared if any(matches(name, pattern) for pattern in patterns)]


def _shown_names(first: Side, second: Side, scores: Sequence[str]) -> dict[str, str]:
    """Return the scores' names as shown, which differ where either side's set is generated."""
    one, other = StandIns(first.settings), StandIns(second.settings)
    return {name: other.shown(one.shown(name)) for name in scores}


def differences(
    first: Side, second: Side, arms: tuple[Arm, Arm], scores: Sequence[str]
) -> Iterator[Difference]:
    for score, shown in _shown_names(first, second, scores).items():
        before, after = first.results.get(arms[0], score), second.results.get(arms[1], score)
        if before is None or after is None:
            continue
        test_set = second.results.test_sets[score]
        is_same_set = first.results is second.results or (
            test_set in first.hashes and first.hashes[test_set] == second.hashes.get(test_set)
        )
        samples = {
            side.settings.sample_size(arm.backbone, test_set)
            for side, arm in zip((first, second), arms, strict=True)
        }
        is_paired = is_same_set and len(samples) == 1
        # More resamples begin with the same draws. Moved on by one, the draws are independent.
        count = min(side.seeded.replicates.shape[1] for side in (before, after))
        old, new = (side.seeded.replicates[:, :count] for side in (before, after))
        new = new if is_paired else np.hstack([new[:, :1], np.roll(new[:, 1:], 1, axis=1)])
        terms = contrast_terms(
            replace(after.seeded, replicates=new), replace(before.seeded, replicates=old)
        )
        yield Difference(shown, before, after, combine(terms), is_paired)


def is_unchanged(found: Sequence[Difference]) -> bool:
    """An AUC may differ as far as rounding moves it, since release 0.3 did not round."""

    def is_same(difference: Difference) -> bool:
        one, other = difference.first.seeded, difference.second.seeded
        if difference.score.endswith("_auc") and one.values.shape == other.values.shape:
            return np.allclose(one.values, other.values, rtol=0, atol=10.0**-AUC_PLACES)
        has_same_values = np.array_equal(one.values, other.values)
        return has_same_values and np.array_equal(one.replicates, other.replicates, equal_nan=True)

    return all(map(is_same, found))


WORKSPACE = "workspace"
_FILES = (paths.PARAMS, paths.SCORES, paths.REPLICATES)


class UnknownVersionError(InputError):
    pass


def _contents(version: str) -> tuple[list[bytes], list[dict[str, str]]]:
    """Return a version's files, and the two records that earlier releases may not have stored."""
    if not Path("dvc.yaml").exists():
        raise InputError(
            f"{version} is not a study's folder, and there is no dvc.yaml here. Name a folder that "
            "`nlibias publish` made, or run this in the repository's top folder."
        )
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException
    from dvc.scm import RevError
    from fsspec.implementations.local import LocalFileSystem

    records = [path.as_posix() for path in (paths.TEST_SET_HASHES, paths.LINEAGES)]
    try:
        files = LocalFileSystem() if version == WORKSPACE else DVCFileSystem(".", rev=version)
        contents = [files.read_bytes(path.as_posix()) for path in _FILES]
        stored: list = [json.loads(files.read_bytes(r)) if files.exists(r) else {} for r in records]
        return contents, stored
    except RevError:
        raise UnknownVersionError(f"There is no commit or experiment {version!r}.") from None
    except (OSError, DvcException) as error:
        raise InputError(
            f"The scores of {version} cannot be read ({error}). A commit has scores only if its "
            "dvc.lock comes from a run whose results are here. So commit dvc.lock after your own "
            "run, or fetch a colleague's scores with `dvc pull evaluate`."
        ) from None


def listed_lineages(settings: Settings, version: str) -> Lineages:
    """Return the lineages that params.yaml implies, for scores that were stored without them."""
    tuned = {run for family, run in settings.families() if family in TUNED_FAMILIES}
    lineages = {}
    for run in settings.scored_runs():
        trained = run._replace(method=settings.trained_as(run.method))
        root = trained._replace(method=BASELINE) if trained in tuned else trained
        lineages[str(run)] = f"{root} at {version}"
    return lineages


@cache
def _version(name: str) -> Side:
    if is_study_folder(Path(name)):
        study = StudyFolder(Path(name))
        return Side(name, study.settings, evaluate(study).results(), study.facts["test_sets"])
    (params, scores, replicates), (hashes, lineages) = _contents(name)
    settings = validate(Settings, YAML(typ="safe").load(params), f"{paths.PARAMS} at {name}")
    files = io.BytesIO(scores), io.BytesIO(replicates)
    results = Results.read(*files, StandIns(settings), lineages or listed_lineages(settings, name))
    return Side(name, settings, results, hashes, name == WORKSPACE)


def _narrowed(side: Side, name: str, arm: str) -> Side:
    backbone, _, method = arm.rpartition("/")
    chosen = replace(side, name=name, backbone=backbone or None, method=method)
    if not chosen.arms:
        valid = {"/".join(arm) if backbone else arm.method: None for arm in side.results.arms}
        raise InputError(f"{name}: {side.name} has no scores of {arm!r}. {suggest(arm, valid)}")
    return chosen


def open_side(name: str) -> Side:
    """`METHOD`, `BACKBONE/METHOD`, `VERSION` or `VERSION:` and either. A method comes first.

    A version is a study's folder, a commit, an experiment or the workspace.
    """
    version, _, arm = name.rpartition(":")
    if version:
        return _narrowed(_version(version), name, arm)
    if is_study_folder(Path(name)):
        return _version(name)
    methods = [*load_settings().methods, *load_settings().in_batches, CALIBRATED]
    backbone, _, method = name.rpartition("/")
    if backbone in load_settings().backbones or (not backbone and method in methods):
        return _narrowed(_version(WORKSPACE), name, name)
    try:
        return _version(name)
    except UnknownVersionError:
        raise InputError(
            f"{name!r} is no method, commit, experiment or study's folder. "
            f"{suggest(name, [*methods, WORKSPACE])}"
        ) from None
