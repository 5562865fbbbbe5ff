"""The subjects of an audit: each system, with its answers on every test set."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any

import pandas as pd

from nlibias.auditing.shortcut_sets import stress_rows
from nlibias.auditing.test_sets import TestSet, unique_name
from nlibias.data.copy_edits import PER_EDIT, copy_edits
from nlibias.reading.layouts import first_of
from nlibias.runtime.errors import InputError
from nlibias.scoring.shift import Shift
from nlibias.systems.asking import Asking
from nlibias.systems.calibration import Calibration
from nlibias.systems.columns import DECISIONS
from nlibias.systems.loading import load_models
from nlibias.systems.model import Model
from nlibias.systems.provenance import provenance_of
from nlibias.systems.stored import PredictionOptions, StoredSystem, read_predictions


@dataclass
class Subject:
    name: str
    model: str | None = None  # None if the predictions do not say which model made them
    revision: str | None = None
    calibration: dict[str, float] | None = None  # the shift that the answers already hold
    copy_of: str | None = None  # the hash of the weights that it is an untrained copy of
    answers: dict[str, pd.DataFrame] = field(default_factory=dict)  # by test set
    # By test set: the pairs made from it, and the answers on them. They are Stress rows if it has
    # labels, and else edits of copied sentences.
    made: dict[str, tuple[pd.DataFrame, pd.DataFrame]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    setup: dict[str, str] = field(default_factory=dict)  # its prompt and splitting
    threshold: float | None = None  # None stands for the likeliest label
    parameters: int | None = None
    pairs_per_second: float | None = None  # if all were answered in this run

    @classmethod
    def of(cls, name: str, provenance: Mapping[str, Any]) -> "Subject":
        """`name` serves if the predictions do not give one."""
        known: dict[str, Any] = {
            key: provenance.get(key) for key in ("model", "revision", "calibration")
        }
        origin = provenance.get("origin")
        copy_of = origin.get("weights") if origin and not origin["steps"] else None
        setup = provenance.get("setup", {})
        known["threshold"] = provenance.get("threshold")
        return cls(provenance.get("name", name), **known, copy_of=copy_of, setup=setup)

    def check_uncalibrated(self) -> None:
        if self.calibration:
            raise InputError(
                f"The predictions of {self.name} already hold a calibration. "
                "Use those of an audit without one."
            )

    def describe(self) -> dict[str, Any]:
        known = {key: getattr(self, key) for key in ("name", "model", "revision", "calibration")}
        known["threshold"] = self.threshold
        return known | ({"setup": self.setup} if self.setup else {})

    def answered(self, test_set: TestSet) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The pairs that have a prediction, and their answers."""
        frame, answers = test_set.frame, self.answers[test_set.name]
        known = answers["prediction"].notna()
        if not known.any():
            raise InputError(f"{self.name} has no prediction for any row of {test_set.name}.")
        return (frame, answers) if known.all() else (frame[known], answers[known])


def collect(
    models: Sequence[Any],
    predictions: Sequence[Any],
    test_sets: list[TestSet],
    options: PredictionOptions,
    asking: Asking,
    *,
    calibration: Calibration | None = None,
    makes_pairs: bool = True,
) -> list[Subject]:
    """Models, then stored predictions. The calibration is for the first of them.

    Stored ones are read first, so that a bad file fails before a long run. A calibrated system
    is followed by its uncalibrated self, which costs no second run.
    """
    if predictions:
        stored = _from_files(predictions, test_sets, options)
    else:
        stored = _from_columns(test_sets, options) if options.columns or not models else []
    loaded = load_models(models, options.model_labels or (), options.threshold, asking)
    subjects = [
        Subject(
            model.name, model.name, model.revision, setup=model._setup, parameters=model._parameters
        )
        for model in loaded
    ] + stored
    shifts = [model.calibration for model in loaded] + [None] * len(stored)
    if calibration:
        if not subjects:
            raise InputError("--calibration needs a model or predictions to apply to.")
        first = subjects[0]
        first.notes += calibration.check(first.model, first.revision, first.setup)
        shifts[0] = calibration
    wanted = test_sets if loaded and makes_pairs else []
    made = {each.name: rows for each in wanted if (rows := _made_from(each)) is not None}
    for model, subject in zip(loaded, subjects, strict=False):
        _run(model, subject, test_sets, made)
    for model in loaded:
        model._finish()

    found: list[Subject] = []
    for plain, shift in zip(subjects, shifts, strict=True):
        own = plain.answers[test_sets[0].name].attrs.get("threshold")
        plain.threshold = next((t for t in (own, options.threshold) if t is not None), None)
        for subject in _with_calibration(plain, shift, test_sets) if shift else [plain]:
            subject.name = unique_name(subject.name, [earlier.name for earlier in found])
            found.append(subject)
    return found


def _made_from(test_set: TestSet) -> pd.DataFrame | None:
    if test_set.generated or test_set.template:
        return None
    if test_set.pairs.labelled:
        return stress_rows(test_set.frame)
    most = len(test_set.frame) if test_set.unsampled else PER_EDIT  # a --limit bounds them too
    rows = copy_edits(test_set.frame, min(most, PER_EDIT))
    return rows if len(rows) else None


def _run(
    model: Model, subject: Subject, test_sets: list[TestSet], made: dict[str, pd.DataFrame]
) -> None:
    """All the pairs in one go, so that a server's calls can be counted first."""
    tables = [*(each.frame for each in test_sets), *made.values()]
    pairs = pd.concat([rows[["premise", "hypothesis"]] for rows in tables], ignore_index=True)
    reused, started = model._cache.reused if model._cache else 0, time.perf_counter()
    answers = model.score(pairs)
    if not model._cache or model._cache.reused == reused:
        subject.pairs_per_second = len(pairs) / (time.perf_counter() - started)
    ends = pairwise(accumulate(map(len, tables), initial=0))
    parts = (
        answers.iloc[a:b].set_axis(rows.index) for rows, (a, b) in zip(tables, ends, strict=True)
    )
    subject.answers = {each.name: next(parts) for each in test_sets}
    subject.made = {name: (rows, next(parts)) for name, rows in made.items()}
    subject.notes += model.notes


def _from_files(
    sources: Sequence[Any], test_sets: list[TestSet], options: PredictionOptions
) -> list[Subject]:
    """Each system has one source for each test set, in the order of the test sets."""
    if len(sources) % len(test_sets):
        raise InputError(
            f"There are {len(test_sets)} test sets but {len(sources)} files of predictions. "
            "Give each system one --predictions for each --data, in the same order."
        )
    subjects = []
    for start in range(0, len(sources), len(test_sets)):
        parts = zip(sources[start:], test_sets, strict=False)
        tables = [
            read_predictions(source, each.name, bool(options.columns)) for source, each in parts
        ]
        # Named columns may hold another system's answers than the first one's.
        made_by = {} if options.columns else provenance_of(sources[start])
        for asked in options.columns or [""]:
            subject = Subject.of(asked if len(options.columns) > 1 else tables[0].name, made_by)
            subject.notes += tables[0].notes
            for table, each in zip(tables, test_sets, strict=True):
                is_sample = len(table.frame) == len(each.frame)
                pairs = each.pairs if is_sample else each.unsampled or each.pairs
                system = StoredSystem(table, pairs, asked, options, subject.notes)
                answers = subject.answers[each.name] = system(each.frame)
                if options.threshold is None and made_by:
                    answers.attrs["threshold"] = made_by.get("threshold")
            subjects.append(subject)
    return subjects


def _from_columns(test_sets: list[TestSet], options: PredictionOptions) -> list[Subject]:
    """The columns that the user named; or else a column such as `prediction`, if there is one."""
    filled = [[name for name, values in t.frame.items() if values.count()] for t in test_sets]
    usual = [first_of(DECISIONS, columns) for columns in filled]
    subjects = []
    for asked in options.columns or ([""] if all(usual) else []):
        subject = Subject(f"column {asked or usual[0]}")
        for each in test_sets:
            system = StoredSystem(each.pairs.table, each.pairs, asked, options, subject.notes)
            subject.answers[each.name] = system(each.frame)
        subjects.append(subject)
    return subjects


def _with_calibration(
    subject: Subject, calibration: Calibration, test_sets: list[TestSet]
) -> list[Subject]:
    """Return the system with the shift, and without it at the threshold that it was fitted at."""
    subject.check_uncalibrated()
    notes = [
        f"The calibration was fitted on rows of {each.name} (about {share:.0%} of its rows are "
        "here), so these scores flatter it. Audit it on other data."
        for each in test_sets
        if (share := calibration.share_seen(each.hashes))
    ]

    def under(applied: Calibration, **changes: Any) -> Subject:
        answers = {
            each.name: applied.apply(subject.answers[each.name], each.frame, subject.name)
            for each in test_sets
        }
        made = {
            name: (rows, applied.apply(own, rows, subject.name))
            for name, (rows, own) in subject.made.items()
        }
        return replace(subject, answers=answers, made=made, threshold=applied.threshold, **changes)

    name, shift = f"{subject.name}, calibrated", asdict(calibration.shift)
    is_alike = subject.threshold == calibration.threshold
    return [
        under(calibration, name=name, calibration=shift, notes=notes),
        subject if is_alike else under(replace(calibration, shift=Shift())),
    ]
