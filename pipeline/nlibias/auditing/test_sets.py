"""The test sets of an audit: the user's files, and the built-in sets."""

import hashlib
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.core.labels import (
    CONTRADICTION,
    ENTAILMENT,
    NEUTRAL,
    NON_ENTAILMENT,
    THREE_WAY,
)
from nlibias.core.twins import DESIGN, RELATION
from nlibias.core.words import count_shared
from nlibias.data.challenge.twins import twins_set
from nlibias.data.sampling import shuffled
from nlibias.reading.classes import TEMPLATE, TEXT_ROW, class_names, load_classes
from nlibias.reading.layouts import first_of, plain
from nlibias.reading.pairs import Pairs, load_pairs
from nlibias.runtime.errors import InputError, suggest
from nlibias.scoring.estimates import MIN_ROWS
from nlibias.scoring.slices import group_values
from nlibias.systems.columns import IDS
from nlibias.systems.objects import is_with_tokenizer

REVERSE, TWINS = "reverse", "twins"
FIRST_AUDIT = "first_audit"  # the twins, under the name that an audit without data gives its set
UNMATCHED = "first_audit_0_1"  # the pairs of release 0.1's first audit, for what was stored of it
BUILT_IN = (REVERSE, TWINS, FIRST_AUDIT, UNMATCHED)
DEFAULT_GROUPS = ("heuristic", "subcase", "genre")
MAX_GROUPS = 200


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

    @property
    def frame(self) -> pd.DataFrame:
        return self.pairs.frame

    @property
    def unit(self) -> str:
        """The column whose rows rise and fall together."""
        return RELATION if self.twins else "premise"

    @cached_property
    def is_first(self) -> pd.Series:
        """For each row, whether no earlier one has its pair."""
        return ~pd.Series(self.hashes, self.frame.index).duplicated()

    def repeats(self, rows: pd.DataFrame) -> NDArray | None:
        """For rows of `frame`, a value that is equal where they count as one; None if none do."""
        if self.twins:
            return self.frame[RELATION][rows.index].to_numpy()
        if self.is_first.all():
            return None
        return self.hashes[self.frame.index.get_indexer(rows.index)]

    def pairs_hash(self) -> str:
        """Equal for the same labelled pairs, whatever their order, format and other columns."""
        labels = pd.Categorical(self.frame["label"]).codes.astype("<u8")
        return hashlib.sha256(np.sort(self.hashes + labels).astype("<u8").tobytes()).hexdigest()


def built_in(name: str) -> pd.DataFrame:
    from nlibias.data.challenge import build  # its word lists are of no use to other audits

    return {REVERSE: build.reverse_set, UNMATCHED: build.unmatched_set}.get(name, twins_set)()


def several(value: Any) -> list[Any]:
    """An argument that takes one source or model, a list of them, or None."""
    is_list = isinstance(value, list | tuple) and not is_with_tokenizer(value)
    return [] if value is None else list(value) if is_list else [value]


def load_test_sets(
    sources: Sequence[Any],
    groups: Sequence[str],
    classes: str | Sequence[str] | None = None,
    templates: Sequence[str] = (),
    limit: int | None = None,
    **columns: Any,
) -> list[TestSet]:
    """`columns` are the options of `load_pairs`. They do not apply to the built-in sets.

    With `classes`, each file gives a test set for each template.
    """
    if templates and not classes:
        raise InputError("--template needs --classes, the names that go into it.")
    if limit is not None and limit < 1:
        raise InputError(f"--limit {limit} leaves no rows. Give 1 or more.")
    test_sets: list[TestSet] = []
    for source, template in product(sources, (templates or [TEMPLATE]) if classes else [None]):
        generated = isinstance(source, str) and source in BUILT_IN
        if generated and classes:
            raise InputError("--classes needs --data, a file of texts and their classes.")
        if generated:
            pairs = load_pairs(built_in(source))
            pairs.table.name, pairs.table.origin = source, f"the built-in set {source}"
        elif classes and template is not None:
            named = columns.get("premise"), columns.get("label")
            pairs = load_classes(source, class_names(classes), template, *named)
        else:
            pairs = load_pairs(source, documents=True, **columns)
        pairs.notes += _unused_third_label(pairs)
        name = pairs.table.name + (f", “{template}”" if len(templates) > 1 else "")
        name = unique_name(name, [each.name for each in test_sets])
        hashes = pair_hashes(pairs.frame)
        design = _design(pairs.frame, hashes)
        if twins := design is not None:
            pairs.frame = pairs.frame.assign(**design)
        found = _group_columns(pairs, groups)
        whole = TestSet(name, pairs, generated or twins, hashes, found, twins, template)
        test_sets.append(whole if limit is None else _sampled(whole, limit))
    available = [str(column) for each in test_sets for column in each.frame]
    for group in groups:
        if first_of([plain(group)], available) is None:
            raise InputError(f"--group {group}: no such column. {suggest(group, available)}")
    return test_sets


def _unused_third_label(pairs: Pairs) -> list[str]:
    """SUPPORTS and REFUTES alone may be meant as two labels, though they name two of three."""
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
    """A seeded sample, which a larger one contains. Twins stay together, as do a text's classes."""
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
        documents=int(count_shared(rows["premise"], rows["hypothesis"], documents=True)[2].sum()),
    )
    return replace(test_set, pairs=pairs, hashes=test_set.hashes[kept], unsampled=test_set.pairs)


def unique_name(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name} ({number})" for number in range(2, len(taken) + 3))
    return name if name not in taken else next(n for n in numbered if n not in taken)


def _group_columns(pairs: Pairs, asked: Sequence[str]) -> list[str]:
    found = []
    for name in (*asked, *DEFAULT_GROUPS):
        column = first_of([plain(name)], pairs.frame.columns)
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
    """Each row's place among the twins, if these are twins: an exported file is known again."""
    twins = twins_set()
    if len(frame) > len(twins):
        return None
    rows = pd.Index(pair_hashes(twins)).get_indexer(hashes)
    own = twins.iloc[rows].set_axis(frame.index)
    if (rows < 0).any() or len(set(rows)) < len(rows):
        return None
    return own[list(DESIGN)] if own["label"].eq(frame["label"].fillna("")).all() else None


def pair_hashes(frame: pd.DataFrame) -> NDArray[np.uint64]:
    digests = bytearray()
    for premise, hypothesis in zip(frame["premise"], frame["hypothesis"], strict=True):
        text = " ".join([*premise.split(), "\t", *hypothesis.split()]).lower()
        digests += hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return np.frombuffer(digests, dtype="<u8")


def row_identity(test_set: TestSet, row: int) -> dict[str, Any]:
    ids = first_of(IDS, test_set.frame.columns)
    return {
        "place": test_set.pairs.table.place(row).removeprefix(f"{test_set.pairs.table.origin}, "),
        "id": group_values(test_set.frame.loc[[row], ids]).item() if ids else None,
    }
