"""The test sets of an audit: the user's files, and the built-in sets."""

import hashlib
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.auditing.documents import with_documents
from nlibias.auditing.record import RowPlace
from nlibias.core.labels import CONTRADICTION, ENTAILMENT, NEUTRAL, NON_ENTAILMENT, THREE_WAY
from nlibias.core.words import count_shared
from nlibias.data.challenge.twins import DESIGN, RELATION, twins_set
from nlibias.data.matching import pair_hashes
from nlibias.data.related_rows import CLAIM, COLUMNS, GROUP, with_groups
from nlibias.data.sampling import shuffled
from nlibias.reading.classes import TEMPLATE, TEXT_ROW, class_names, load_classes
from nlibias.reading.gold import LabelNames
from nlibias.reading.layouts import find_column, first_of, plain
from nlibias.reading.pairs import Pairs, load_pairs
from nlibias.reading.predictions.columns import IDS
from nlibias.runtime.errors import InputError, suggest
from nlibias.scoring.estimates import MIN_ROWS
from nlibias.scoring.shortcut import Binned, Shortcut
from nlibias.scoring.slices import group_values
from nlibias.shortcuts import find_shortcut
from nlibias.systems.options import several

REVERSE, TWINS = "reverse", "twins"
FIRST_AUDIT = "first_audit"  # the twins, under the name that an audit without data gives its set
BUILT_IN = (REVERSE, TWINS, FIRST_AUDIT)
DEFAULT_GROUPS = ("heuristic", "subcase", "genre")
MAX_GROUPS = 200
QUOTED_CHARACTERS = 200  # of a text that audit.json quotes


@dataclass(frozen=True)
class DataOptions:
    """How the user's files are read. Each is the option of `nlibias audit` with that name."""

    premise: str | None = None
    hypothesis: str | None = None
    label: str | None = None
    label_names: LabelNames | None = None
    groups: str | Sequence[str] | None = None
    classes: str | Sequence[str] | None = None
    template: str | Sequence[str] | None = None
    limit: int | None = None
    shortcuts: Any = None
    document_column: str | None = None

    def __post_init__(self) -> None:
        if self.template and not self.classes:
            raise InputError("--template needs --classes, the names that go into it.")
        if self.limit is not None and self.limit < 1:
            raise InputError(f"--limit {self.limit} leaves no rows. Give 1 or more.")


@dataclass
class TestSet:
    name: str
    pairs: Pairs
    generated: bool
    hashes: NDArray[np.uint64]  # one for each pair, blind to case and spacing
    groups: list[str]
    twins: bool = False  # then `frame` has the columns of their design
    template: str | None = None  # then its pairs are texts and classes
    unsampled: Pairs | None = None  # if `pairs` is a sample
    shortcuts: dict[str, Shortcut] = field(default_factory=dict)  # that the user has named
    binned: dict[str, Binned] = field(default_factory=dict)  # each of them on `frame`

    @property
    def frame(self) -> pd.DataFrame:
        return self.pairs.frame

    @cached_property
    def is_first(self) -> pd.Series:
        """For each row, whether no earlier one has its pair."""
        return ~pd.Series(self.hashes, self.frame.index).duplicated()

    def repeats(self, rows: pd.DataFrame) -> NDArray | None:
        """Return a value for each of some rows, equal where they count as one; None if none do."""
        if self.twins:
            return self.frame[RELATION][rows.index].to_numpy()
        if self.is_first.all():
            return None
        return self.hashes[self.frame.index.get_indexer(rows.index)]

    @cached_property
    def pairs_hash(self) -> str:
        """A hash that is equal for the same labelled pairs, in any order and any kind of file."""
        labels = pd.Categorical(self.frame["label"]).codes.astype("<u8")
        return hashlib.sha256(np.sort(self.hashes + labels).astype("<u8").tobytes()).hexdigest()

    def place_of(self, row: int) -> RowPlace:
        return self.places_of([row])[0]

    def places_of(self, rows: Sequence[int]) -> list[RowPlace]:
        table, column = self.pairs.table, first_of(IDS, self.frame.columns)
        ids = group_values(self.frame.loc[rows, column]) if column else [None] * len(rows)
        return [
            RowPlace(place=table.place(row).removeprefix(f"{table.origin}, "), id=own)
            for row, own in zip(rows, ids, strict=True)
        ]


def built_in(name: str) -> pd.DataFrame:
    """Return the pairs of one of BUILT_IN."""
    from nlibias.data.challenge.reverse import reverse_set  # other audits need none of its words

    return reverse_set() if name == REVERSE else twins_set()


def load_test_sets(sources: Sequence[Any], options: DataOptions | None = None) -> list[TestSet]:
    """Read each file, table or built-in set. With classes, each gives a set for each template."""
    options = options or DataOptions()
    groups, templates = several(options.groups), several(options.template)
    test_sets: list[TestSet] = []
    for source, template in product(
        sources, (templates or [TEMPLATE]) if options.classes else [None]
    ):
        generated = isinstance(source, str) and source in BUILT_IN
        if generated and template is not None:
            raise InputError("--classes needs --data, a file of texts and their classes.")
        pairs = _built_in_pairs(source) if generated else _read(source, template, options)
        pairs.notes += _unused_third_label(pairs)
        if not generated:
            pairs = with_documents(pairs, options.document_column)
        name = pairs.table.name + (f", “{template}”" if len(templates) > 1 else "")
        name = unique_name(name, [each.name for each in test_sets])
        hashes = pair_hashes(pairs.frame)
        design = _design(pairs.frame, hashes)
        if twins := design is not None:
            pairs.frame = pairs.frame.assign(**design)
        found = _group_columns(pairs, groups)
        pairs.frame = with_groups(pairs.frame)
        if twins:
            pairs.frame[[GROUP, CLAIM]] = [(code, -1) for code in pd.factorize(design[RELATION])[0]]
        whole = TestSet(name, pairs, generated or twins, hashes, found, twins, template)
        test_sets.append(whole if options.limit is None else _sampled(whole, options.limit))
    available = [str(name) for each in test_sets for name in each.frame if name not in COLUMNS]
    for group in groups:
        if plain(group) not in map(plain, available):
            raise InputError(f"--group {group}: no such column. {suggest(group, available)}")
    for given in several(options.shortcuts):
        _add_shortcut(given, test_sets, list(dict.fromkeys(available)))
    return test_sets


def _add_shortcut(given: Any, test_sets: Sequence[TestSet], columns: Sequence[str]) -> None:
    """Put each set's rows into a shortcut's bins, so that a fault shows before a model runs."""
    shortcut = find_shortcut(given, columns, "--shortcut")
    name = given if isinstance(given, str) else getattr(given, "__name__", type(given).__name__)
    suited = [each for each in test_sets if each.pairs.labelled and shortcut.applies(each.frame)]
    if not suited:
        raise InputError(
            f"--shortcut {name} needs pairs with gold labels. Give --data such a file."
        )
    for each in suited:
        own = unique_name(name, each.shortcuts)
        each.shortcuts[own], each.binned[own] = shortcut, Binned.of(own, shortcut, each.frame)


def _built_in_pairs(name: str) -> Pairs:
    pairs = load_pairs(built_in(name))
    pairs.table.name, pairs.table.origin = name, f"the built-in set {name}"
    return pairs


def _read(source: Any, template: str | None, options: DataOptions) -> Pairs:
    if options.classes and template is not None:
        classes = class_names(options.classes)
        return load_classes(source, classes, template, options.premise, options.label)
    return load_pairs(
        source,
        premise=options.premise,
        hypothesis=options.hypothesis,
        label=options.label,
        label_names=options.label_names,
        documents=True,
    )


def _unused_third_label(pairs: Pairs) -> list[str]:
    """Return a note if the labels are two of the three, which may be meant as only two labels."""
    first = pairs.frame["label"].drop_duplicates()
    unused = set(THREE_WAY) - set(first)
    if len(pairs.frame) < MIN_ROWS or len(first) != 2 or unused not in ({NEUTRAL}, {CONTRADICTION}):
        return []
    values = pairs.table.frame[pairs.layout.label][first.index]
    sides = (ENTAILMENT if label == ENTAILMENT else NON_ENTAILMENT for label in first)
    names = ",".join(f"{value}={side}" for value, side in zip(values, sides, strict=True))
    return [
        f"No gold label is {unused.pop()}, so on three labels that answer is always wrong. To "
        f"count it as a rejection, add --label-names {shlex.quote(names)}"
    ]


def _sampled(test_set: TestSet, limit: int) -> TestSet:
    """Return a seeded sample, which a larger one contains. Twins and classes stay together."""
    frame, size = test_set.frame, test_set.pairs.layout.pairs_in_a_row if test_set.template else 1
    together = RELATION if test_set.twins else TEXT_ROW if test_set.template else None
    units = frame[together] if together else frame.index.to_series()
    drawn = shuffled(units.value_counts(sort=False).to_frame("rows"), seed=0)["rows"]
    kept = units.isin(drawn.index[drawn.cumsum() <= max(limit * size, drawn.iloc[0])]).to_numpy()
    if kept.all():
        return test_set
    rows = frame[kept]
    pairs = replace(
        test_set.pairs,
        frame=rows,
        dropped=test_set.pairs.dropped | {"beyond --limit": int((~kept).sum()) // size},
        unscored={label: round(n * kept.mean()) for label, n in test_set.pairs.unscored.items()},
        documents=int(count_shared(rows["premise"], rows["hypothesis"], documents=True)[2].sum()),
    )
    return replace(test_set, pairs=pairs, hashes=test_set.hashes[kept], unsampled=test_set.pairs)


def unique_name(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name} ({number})" for number in range(2, len(taken) + 3))
    return name if name not in taken else next(n for n in numbered if n not in taken)


def _group_columns(pairs: Pairs, asked: Sequence[str]) -> list[str]:
    found = []
    for name in (*asked, *DEFAULT_GROUPS):
        column = find_column(list(pairs.frame), name, pairs.table.origin)
        if column is None or column in found:
            continue
        values = group_values(pairs.frame[column]).nunique()
        if values <= MAX_GROUPS:
            found.append(column)
        elif name in asked:
            raise InputError(
                f"{pairs.table.origin}: column {column!r} has {values:,} different values, and a "
                f"group may have {MAX_GROUPS}. Choose a column of categories."
            )
    return found


def _design(frame: pd.DataFrame, hashes: NDArray[np.uint64]) -> Any:
    """Return the columns of the twins' design if these are twins, as in an exported file."""
    twins = twins_set()
    if len(frame) > len(twins):
        return None
    rows = pd.Index(pair_hashes(twins)).get_indexer(hashes)
    own = twins.iloc[rows].set_axis(frame.index)
    if (rows < 0).any() or len(set(rows)) < len(rows):
        return None
    return own[list(DESIGN)] if own["label"].eq(frame["label"].fillna("")).all() else None
