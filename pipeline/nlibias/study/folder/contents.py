"""What a study's folder holds, which runs belong in it, and which of them its results count."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from nlibias.core.plan import BASELINE, CALIBRATED
from nlibias.data.sampling import at_most
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.paths import Run
from nlibias.runtime.records import read_record
from nlibias.study.folder.plans import BY_OTHER_CODE, helpers_in, plan_of, with_runs
from nlibias.study.folder.runs import FORMAT, RunRecord, StoredRun
from nlibias.study.folder.test_sets import rows_hash
from nlibias.study.params.settings import Settings, load_settings
from nlibias.study.profiles.params_text import differences
from nlibias.study.scores.results import Lineages

FACTS, TEST_SETS, RUNS = "study.json", "test_sets", "runs"  # beside params.yaml
UNPUBLISHED, MISFIT = "not published", "of other rows or settings"


def is_study_folder(path: Path) -> bool:
    return (path / FACTS).is_file()


def _first_difference(ours: Any, theirs: Any) -> str | None:
    for key, *values in differences(ours, theirs):
        its, wanted = ("the default" if value is None else value for value in values)
        return f"its {key} is {its}, and the study's is {wanted}"
    return None


class StudyFolder:
    def __init__(self, path: Path, settings: Settings | None = None) -> None:
        """`settings` take the place of the folder's params.yaml."""
        if not is_study_folder(path):
            raise InputError(
                f"{path} is not a study's folder, since it has no {FACTS}. Name one that "
                "`nlibias publish DIR` made."
            )
        self.path = path
        self.facts = read_record(path / FACTS, "publish", "test_sets", FORMAT)
        self.planned = settings or load_settings(path / paths.PARAMS)
        self.test_sets = {name: self._test_set(name) for name in self.facts["test_sets"]}
        self._hashes: dict[tuple[str, int | None], str] = {}
        self.stored: list[StoredRun] = []
        self.misfits: dict[Path, tuple[Run, str]] = {}  # files that a merge or an edit left here
        files = map(StoredRun.open, sorted((path / RUNS).glob("*/*.parquet")))
        for stored in sorted(files, key=lambda stored: stored.record.finished or ""):
            if cause := self.objection(stored.record):
                self.misfits[stored.path] = stored.record.run, cause
            else:
                self.stored.append(stored)

    def _test_set(self, name: str) -> pd.DataFrame:
        file = self.path / TEST_SETS / f"{name}.parquet"
        try:
            rows = pd.read_parquet(file)
            if rows_hash(rows) == self.facts["test_sets"][name]:
                return rows
        except (OSError, KeyError, ValueError):
            pass
        raise InputError(f"{file} is missing, damaged or of another study. Restore it from git.")

    def sample(self, backbone: str, test_set: str) -> pd.DataFrame:
        """Return the rows of a test set that the study scores a backbone on."""
        size = self.planned.sample_size(backbone, test_set)
        return at_most(self.test_sets[test_set], size, seed=0)

    def _sample_hash(self, backbone: str, test_set: str) -> str | None:
        key = test_set, self.planned.sample_size(backbone, test_set)
        if key not in self._hashes:
            self._hashes[key] = rows_hash(self.sample(backbone, test_set))
        return None if key[1] == 0 else self._hashes[key]

    def objection(self, record: RunRecord) -> str | None:
        """Return why a run cannot stand beside the study's others, or None if it can."""
        if record.training_rows and record.training_rows != self.facts["training_rows"]:
            return "it was trained on other rows than the study's"
        is_ours = record.plan != BY_OTHER_CODE
        if record.backbone in self.planned.backbones:
            for name in self.test_sets if is_ours else record.test_sets:
                if record.test_sets.get(name) != self._sample_hash(record.backbone, name):
                    return f"it was scored on other rows of {name} than the study's"
        wanted = plan_of(self.planned, record.run, helpers_in(record.plan))
        if not is_ours and "schedule" in wanted:
            return f"{paths.PARAMS} gives that backbone and method to the pipeline's own runs"
        defined = {key: record.plan.get(key) for key in wanted}
        if is_ours and (cause := _first_difference(defined, wanted)):
            return cause
        for other in (stored.record for stored in self.stored):
            if other.backbone != record.backbone:
                continue
            if len({other.pretrained, record.pretrained} - {None}) > 1:
                return f"it starts from other weights or word vectors than {other.run}"
            if other.method == record.method:
                if other.test_sets != record.test_sets:
                    return f"it was scored on other rows than {other.run}"
                if cause := _first_difference(record.plan, other.plan):
                    return cause
        return None

    @cached_property
    def settings(self) -> Settings:
        """The study's params.yaml, with whatever else its runs define."""
        samples: dict[str, dict[str, int]] = {}
        for stored in self.stored:
            record = stored.record
            if record.backbone not in self.planned.backbones:
                sizes = samples.setdefault(record.backbone, dict.fromkeys(self.test_sets, 0))
                for name in record.test_sets:
                    if sizes.get(name) == 0:
                        sizes[name] = len(stored.answers(name))
                        if sizes[name] == len(self.test_sets[name]):
                            del sizes[name]
        return with_runs(self.planned, (stored.record for stored in self.stored), samples)

    @cached_property
    def counted(self) -> dict[Run, StoredRun]:
        """One file for each run, in the order of the report.

        A seed that was trained twice is no second seed. Of its baselines, the one that most runs go
        on from counts, or else the first. Of its other models, those that go on from that one do.
        """
        copies: dict[Run, list[StoredRun]] = defaultdict(list)
        for stored in self.stored:
            copies[stored.record.run].append(stored)
        links = {(stored.record.run, stored.record.parent) for stored in self.stored}
        children = Counter(parent for _, parent in links)
        counted: dict[Run, StoredRun] = {}
        chosen_weights: set[str | None] = set()

        def merit(stored: StoredRun) -> tuple[bool, bool, int]:
            weights, parent = stored.record.weights, stored.record.parent
            return weights in chosen_weights, parent in chosen_weights, children[weights]

        # Baselines come first, and last the runs that are another way to score a trained model.
        for run in sorted(copies, key=lambda run: (run.method != BASELINE, self._is_rescored(run))):
            counted[run] = max(copies[run], key=merit)
            chosen_weights.add(counted[run].record.weights)
        return {run: counted[run] for run in self._in_order(counted)}

    def _is_rescored(self, run: Run) -> bool:
        return run.method == CALIBRATED or run.method in self.settings.in_batches

    def _in_order(self, runs: Iterable[Run]) -> list[Run]:
        """Order runs as params.yaml does. Any that it does not list come last in a backbone."""
        backbones = list(self.settings.backbones)
        arms = list(dict.fromkeys(run[:2] for run in self.planned.scored_runs()))

        def place(run: Run) -> tuple[int, int, bool, str, int]:
            arm = arms.index(run[:2]) if run[:2] in arms else len(arms)
            return backbones.index(run.backbone), arm, run.method != BASELINE, *run[1:]

        return sorted(runs, key=place)

    @property
    def records(self) -> list[RunRecord]:
        return [stored.record for stored in self.counted.values()]

    @property
    def gaps(self) -> dict[Run, str]:
        """Why each run that params.yaml lists is not counted."""
        misfits = {run for run, _ in self.misfits.values()}
        missing = (run for run in self.planned.scored_runs() if run not in self.counted)
        return {run: MISFIT if run in misfits else UNPUBLISHED for run in missing}

    @property
    def lineages(self) -> Lineages:
        """By each run's name, the hash of the weights whose luck in training it shares."""
        records = [stored.record for stored in self.stored]
        untrained = {one.weights for one in records if one.steps == 0 and not one.parent}
        lineages: dict[str, str | None] = {}
        for record in self.records:
            has_trained_parent = record.parent and record.parent not in untrained
            seeds = {other.weights for other in self.records if other.run[:2] == record.run[:2]}
            if has_trained_parent:
                lineages[str(record.run)] = record.parent
            else:
                is_one_model = record.steps == 0 and len(seeds) == 1
                lineages[str(record.run)] = None if is_one_model else record.weights
        return lineages

    def warnings(self) -> list[str]:
        """Say which files are not counted, and which runs have no parent to be paired with."""
        sentences = [
            f"{path.relative_to(self.path).as_posix()} is not counted: {cause}."
            for path, (_, cause) in self.misfits.items()
        ]
        weights = {record.weights for record in self.records}
        twice = (stored.record for stored in self.stored if stored.record.weights not in weights)
        if names := dict.fromkeys(str(record.run) for record in twice):
            sentences.append(f"These were trained twice, and count once: {', '.join(names)}.")
        if orphans := [str(r.run) for r in self.records if r.parent and r.parent not in weights]:
            sentences.append(
                "These go on from a baseline that the study lacks or does not count, so they are "
                f"not paired with any that was trained apart from them: {', '.join(orphans)}."
            )
        return sentences

    @property
    def statistics(self) -> dict[str, Any]:
        """What the report says about the data, from the study's facts and its runs' records."""
        stored, records = self.facts["statistics"], self.records
        seen = {record.method: record.seen for record in records if record.seen}
        # Each machine finds its own forgettables. Those that a model was trained on come first.
        ordered = sorted(records, key=lambda record: "forgettables" not in helpers_in(record.plan))
        forgettables = next((record.forgettables for record in ordered if record.forgettables), {})
        return stored | forgettables | {"examples": [], "seen": stored["seen"] | {"methods": seen}}
