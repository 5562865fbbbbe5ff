"""params.yaml: its typed form, and reading it as DVC does (YAML 1.2)."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)
from ruamel.yaml import YAML, YAMLError

from nlibias.core.methods import Method, resolved, with_catalogue
from nlibias.core.plan import (
    BASELINE,
    CALIBRATED,
    Name,
    ScheduleChanges,
    Section,
    Seed,
    Share,
    View,
)
from nlibias.data.row_kind import RowKind, find_row_kind
from nlibias.data.sources import File, Pin
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.paths import Run
from nlibias.runtime.records import refuse_newer
from nlibias.study.params.backbones import SINGLE, Backbone, Encoder, TransformerBackbone
from nlibias.study.params.consistency import check_consistency
from nlibias.study.params.data_kinds import is_generated, kind_of
from nlibias.study.params.validation import validate

FORMAT = 1


def _distinct(values: tuple) -> tuple:
    if len(set(values)) < len(values):
        raise ValueError(f"{max(values, key=values.count)!r} is listed twice")
    return values


Names = Annotated[tuple[Name, ...], AfterValidator(_distinct)]
Seeds = Annotated[tuple[Seed, ...], AfterValidator(_distinct)]
Label = Literal["entailment", "neutral", "contradiction", "non-entailment"]


class Family(Section):
    """Every backbone with every method, for each of the top-level seeds."""

    backbones: Names
    methods: Names


class SeededFamily(Family):
    seeds: Seeds


class Calibrated(Section):
    backbones: Names
    budget: Share  # the accuracy that the shift may cost


class Runs(Section):
    train: Family
    tune: Family
    probe: SeededFamily
    augment: SeededFamily
    lstm: SeededFamily
    debias: SeededFamily
    hex: SeededFamily
    combine: SeededFamily
    calibrate: Calibrated


class SingleRun(Section):
    """The one backbone and seed of a method that is run once, from that seed's baseline."""

    backbone: Name
    seed: Seed


class DataSource(Section):
    path: str
    leave_out: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # values, by column
    sample: PositiveInt | None = None
    per_cell: PositiveInt | None = None
    seed: Seed = 0
    premise: str | None = None
    hypothesis: str | None = None
    label: str | None = None
    label_names: list[str] | dict[str | int, str] | None = None
    slices: tuple[str, ...] = ()  # columns, each of whose values gets scores of its own
    scored: bool = True  # or else it is there for methods to train on


class Splits(Section):
    """Which of `datasets` the models are trained on, tuned on, and first of all tested on."""

    train: Name = paths.TRAIN
    dev: Name = paths.MISMATCHED
    test: Name = paths.MATCHED


class Task(Section):
    """What a task of one's own has in place of MNLI's labels, cue words and Stress phrases."""

    labels: dict[str, Label] = Field(default_factory=dict)  # what each stands for
    cue_words: tuple[str, ...] | Literal["found"] | None = None
    phrases: dict[Literal["cwb", "wob"], tuple[str, ...]] = Field(default_factory=dict)


class Generated(Section):
    seed: Seed = 0
    rows: dict[Name, PositiveInt]


class Bal(Section):
    per_side: NonNegativeInt = 550
    not_jaccard: Share = 0.35
    seed: Seed = 0


class Sample(Section):
    rows: PositiveInt | None = None
    seed: Seed = 0


class Challenge(Sample):
    twins: bool = False  # also score the matched twins, which are never sampled


class Helper(ScheduleChanges):
    """A model that is trained only for what it says about the training rows."""

    backbone: Name
    seed: Seed = 1


class NamedHelper(Helper):
    sees: View = "pair"
    rows: PositiveInt | None = None  # a sample to train on


class Evaluation(Section):
    resamples: Annotated[int, Field(ge=100)] = 1000
    rank_by: str = "mean_cell"  # how the dev and test sets' scores end; "accuracy" for no ending
    # For a backbone, the number of rows of a test set that it is scored on. The default is all.
    samples: dict[Name, dict[Name, NonNegativeInt]] = Field(default_factory=dict)


class BatchScoring(Section):
    """A way to score the models of `runs.hex` with the statistics of each test batch."""

    size: Annotated[int, Field(ge=2)] = 32
    by_label: bool = False  # sort the shuffled rows by their gold labels
    seed: Seed = 0


def _with_display_names(names: object) -> object:
    is_list = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    return {name: name for name in names} if is_list else names  # type: ignore[attr-defined]


# A list of names, or each name with what a table shows for it.
DisplayNames = Annotated[dict[str, str], BeforeValidator(_with_display_names)]


class OwnTable(Section):
    title: str | None = None
    methods: Annotated[DisplayNames, Field(min_length=1)]
    scores: Annotated[DisplayNames, Field(min_length=1)]
    backbones: DisplayNames = Field(default_factory=dict)  # all, if none is named


class Explain(Section):
    samples: Annotated[int, Field(ge=20)] = 5000
    features: PositiveInt = 6


class Settings(Section):
    format: int = FORMAT
    profile: str
    seeds: Annotated[Seeds, Field(min_length=1)]
    runs: Runs
    single_runs: dict[Name, SingleRun] = Field(default_factory=dict)  # by method
    batch_scoring: dict[Name, BatchScoring] = Field(default_factory=dict)
    methods: dict[Name, Method] = Field(default_factory=dict, validate_default=True)
    transformers: dict[Name, TransformerBackbone]
    encoders: dict[Name, Encoder]
    forgettables: Helper
    weak: Helper
    helpers: dict[Name, NamedHelper] = Field(default_factory=dict)
    datasets: dict[Name, DataSource]
    splits: Splits = Splits()
    task: Task = Task()
    # Each is a module of nlibias.shortcuts, a column or a function.
    shortcuts: Annotated[dict[Name, str], BeforeValidator(_with_display_names)] = Field(
        default_factory=dict
    )
    bal: Bal
    stress: Sample
    challenge: Challenge
    evaluation: Evaluation
    tables: dict[Name, OwnTable] = Field(default_factory=dict)
    explain: Explain
    generated: Generated
    downloads: dict[Name, tuple[File, ...]]
    pins: tuple[Pin, ...]

    @property
    def backbones(self) -> dict[str, Backbone]:
        return {**self.transformers, **self.encoders}

    @property
    def every_helper(self) -> dict[str, Helper]:
        return {"forgettables": self.forgettables, "weak": self.weak, **self.helpers}

    @property
    def data_kind(self) -> str:
        """`generated`, `real` or `mixed`, over all of `datasets` that the study uses."""
        return self.kind_of(*self.used_datasets)

    @property
    def has_own_task(self) -> bool:
        """Whether it is tested on another task than the papers', whose numbers then say nothing."""
        return self.splits.test != paths.MATCHED

    @cached_property
    def used_datasets(self) -> dict[str, DataSource]:
        """`datasets`, without the generated ones that are left over beside a task of one's own."""
        splits = dict(self.splits).values()
        return {
            name: source
            for name, source in self.datasets.items()
            if name in splits
            or not (self.has_own_task and source.scored and is_generated(source.path))
        }

    def kind_of(self, *tables: str) -> str:
        """Return whether the data behind these tables are `generated`, `real` or `mixed`."""
        sources = (source for name in tables for source in self.made_from(name))
        return kind_of(is_generated(self.datasets[name].path) for name in sources)

    def made_from(self, table: str) -> tuple[str, ...]:
        """Return the data sets whose pairs a table holds: none for a set that rules write."""
        if table in self.datasets or table not in paths.BUILT_TEST_SETS:
            return (table,)
        if paths.BUILT_TEST_SETS[table].parent not in (paths.BAL, paths.STRESS):
            return ()
        source = self.splits.dev if table.endswith("_mismatched") else self.splits.test
        return (source, self.splits.train) if table == "cwb_bal" else (source,)

    @property
    def overlap_set(self) -> str:
        """The data set whose overlap bins the report shows."""
        return "snli" if "snli" in self.test_sets and not self.has_own_task else self.splits.test

    @property
    def test_sets(self) -> dict[str, Path]:
        """Every table that each model is scored on."""
        read = {
            name: paths.pairs(name)
            for name, dataset in self.used_datasets.items()
            if dataset.scored and name not in (self.splits.train, paths.TRAIN)
        }
        return read | self.built_test_sets

    @property
    def built_test_sets(self) -> dict[str, Path]:
        built = paths.BUILT_TEST_SETS.items()
        return {name: path for name, path in built if path != paths.TWINS or self.challenge.twins}

    @cached_property
    def row_kinds(self) -> dict[str, RowKind]:
        """Each method's rows, with the settings that their module declares."""
        kinds = {}
        for name in self.methods:
            values, key = self.method(name).rows, f"methods.{name}.rows."
            try:
                kind = find_row_kind(str(values.get("kind")))
            except InputError as error:
                raise InputError(f"{paths.PARAMS}: {key}kind: {error}") from None
            kinds[name] = validate(kind, values, str(paths.PARAMS), key)
        return kinds | {name: kinds[self.trained_as(name)] for name in self.in_batches}

    @cached_property
    def in_batches(self) -> dict[str, tuple[str, BatchScoring]]:
        """Each name that scores with test batches have, with its method and its way of scoring."""
        return {
            Run("", method, 0).scored_in(name).method: (method, way)
            for method in self.runs.hex.methods
            for name, way in self.batch_scoring.items()
        }

    def pin_of(self, model: str) -> Pin | None:
        """Return the first entry of `pins` that names a model."""
        return next((pin for pin in self.pins if pin.model == model), None)

    def sample_size(self, backbone: str, test_set: str) -> int | None:
        """Return how many rows of a test set a backbone is scored on; None for all of them."""
        return self.evaluation.samples.get(backbone, {}).get(test_set)

    def trained_as(self, name: str) -> str:
        """Return the method whose weights give the scores of this name."""
        if name in self.in_batches:
            return self.in_batches[name][0]
        return BASELINE if name == CALIBRATED else name

    def method(self, name: str) -> Method:
        """Return the settings of the method whose weights give the scores of this name."""
        return resolved(self.methods, self.trained_as(name))

    def families(self) -> Iterator[tuple[str, Run]]:
        """Yield every model to train, with its family."""
        for name, family in self.runs:
            if isinstance(family, Family):
                seeds = family.seeds if isinstance(family, SeededFamily) else self.seeds
                for backbone in family.backbones:
                    for method in family.methods:
                        yield from ((name, Run(backbone, method, seed)) for seed in seeds)
        for method, single in self.single_runs.items():
            yield SINGLE, Run(single.backbone, method, single.seed)

    def scored_runs(self) -> list[Run]:
        """Everything that has predictions, in the order of the report."""
        calibrated = self.runs.calibrate.backbones
        runs = [run for _, run in self.families()]
        runs += [Run(backbone, CALIBRATED, seed) for backbone in calibrated for seed in self.seeds]
        with_hex = [run for family, run in self.families() if family == "hex"]
        runs += [run.scored_in(name) for name in self.batch_scoring for run in with_hex]
        backbones, methods = list(self.backbones), list(self.methods)

        def place(run: Run) -> tuple[int, bool, int]:
            method = methods.index(self.trained_as(run.method))
            return backbones.index(run.backbone), run.method == CALIBRATED, method

        return sorted(runs, key=place)

    @field_validator("methods")
    @classmethod
    def _add_known(cls, entries: dict[str, Method], earlier: ValidationInfo) -> dict[str, Method]:
        families = (family for _, family in earlier.data.get("runs", ()))
        listed = [name for family in families for name in getattr(family, "methods", ())]
        return with_catalogue(entries, [*listed, *earlier.data.get("single_runs", ())])

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        check_consistency(self)
        return self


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
