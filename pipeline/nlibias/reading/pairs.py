"""A table as premise, hypothesis and label, with each pair's overlap and bin."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nlibias.core.passages import LENGTHS
from nlibias.core.words import BINS, bin_index, count_shared
from nlibias.reading.conversion import storable, text_column, texts_and_lengths
from nlibias.reading.fields import (
    labelled_columns,
    nested_names,
    one_pair_a_row,
    with_deepeval_faithfulness,
    with_nested,
)
from nlibias.reading.gold import LabelNames, gold_labels
from nlibias.reading.layouts import Layout, find_layout, free_name, likely_labels, matching, plain
from nlibias.reading.sheets import BATCH_ROWS
from nlibias.reading.tables import Table, read_table
from nlibias.runtime.errors import InputError

_NAME_WORDS = 3  # the most that the name of a corpus or a site has


@dataclass
class Pairs:
    """The usable rows of a table. The index of `frame` is each row's position in `table.frame`."""

    frame: pd.DataFrame
    table: Table
    labelled: bool
    dropped: dict[str, int]
    notes: list[str]
    documents: int
    layout: Layout


def read_pairs(
    source: Any,
    *,
    premise: str | None = None,
    hypothesis: str | None = None,
    label: str | None = None,
    label_names: LabelNames | None = None,
) -> pd.DataFrame:
    """Read pairs from a file, a folder, a Hub data set, a DataFrame or a Dataset.

    The result has `premise`, `hypothesis`, `label`, `overlap` and `bin`, then the source's other
    columns. `attrs["dropped"]` counts the rows left out; `attrs["notes"]` says what was assumed.

    `premise`, `hypothesis` and `label` name columns that are not recognised, or nested fields as
    in "doc.premise". A `hypothesis` of "right=entailment,wrong=non-entailment" makes a pair from
    each of those columns. `label_names` lists the names of the integers 0, 1, 2, or maps the
    source's values to names.
    """
    pairs = load_pairs(
        source, premise=premise, hypothesis=hypothesis, label=label, label_names=label_names
    )
    frame = pairs.frame.reset_index(drop=True)
    frame.attrs = {"dropped": pairs.dropped, "notes": pairs.notes}
    return frame


def load_pairs(
    source: Any,
    *,
    premise: str | None = None,
    hypothesis: str | None = None,
    label: str | None = None,
    label_names: LabelNames | None = None,
    documents: bool = False,
) -> Pairs:
    """Read pairs as `read_pairs` does.

    With `documents`, a long premise is measured by its sentences.
    """
    table, layout = _laid_out(source, premise, hypothesis, label)
    premises, lengths = texts_and_lengths(table, layout.premise)
    hypotheses = text_column(table, layout.hypothesis)
    shared, total, is_document = count_shared(
        _each(premises), _each(hypotheses), documents=documents
    )
    has_text = ~(_blank(premises) | _blank(hypotheses))
    labels, label_notes = _labels(table, layout, label_names, has_text & (total > 0))
    labelled = bool(labels.notna().any())

    keep, dropped = np.ones(len(table.frame), dtype=bool), {}
    for reason, usable in (
        ("missing text", has_text),
        ("hypothesis without words", total > 0),
        ("no gold label", labels.notna().to_numpy() | (not labelled)),
    ):
        if count := int((keep & ~usable).sum()):
            dropped[reason] = count
        keep &= usable
    if not keep.any():
        reasons = ", ".join(f"{reason}: {count}" for reason, count in dropped.items())
        raise InputError(
            f"{table.origin} has no usable pair ({reasons}). "
            f"Check the columns {layout.premise!r} and {layout.hypothesis!r}."
        )

    columns = {
        "premise": premises,
        "hypothesis": hypotheses,
        "label": labels,
        "overlap": shared / np.maximum(total, 1),
        "bin": pd.Series(BINS).take(bin_index(shared, total)).reset_index(drop=True),
    }
    if lengths is not None:
        columns[LENGTHS] = lengths
    frame = pd.DataFrame(_with_other_columns(columns, table, layout), copy=False)
    notes = [*table.notes, *layout.notes, *label_notes]
    kept = frame[keep] if dropped else frame
    return Pairs(kept, table, labelled, dropped, notes, int(is_document[keep].sum()), layout)


def _laid_out(
    source: Any, premise: str | None, hypothesis: str | None, label: str | None
) -> tuple[Table, Layout]:
    answers = labelled_columns(hypothesis)

    def recognise(entries: Sequence[str]) -> bool:
        return any(matching(entries, premise, name) for name in (hypothesis, *answers))

    table = with_deepeval_faithfulness(read_table(source, recognise=recognise))
    table = with_nested(table, [premise, hypothesis, label])
    count = 1
    if answers and plain(str(hypothesis)) not in map(plain, table.frame):
        if label is not None:
            raise InputError("--hypothesis-column gives the labels, so leave out --label-column.")
        table, hypothesis, label = one_pair_a_row(table, answers)
        count = len(answers)
    columns = list(table.frame)
    layout = find_layout(columns, table.origin, premise, hypothesis, label, nested_names(table))
    if premise is None and plain(layout.premise) == "source":
        _check_source(table, layout)
    return table, replace(layout, pairs_in_a_row=count)


def _check_source(table: Table, layout: Layout) -> None:
    """As often as the premise, `source` holds the name of the corpus that the row came from."""
    head = table.frame.head(100).drop(columns=layout.hypothesis)
    lengths = head.map(lambda value: len(str(value).split())).median()
    if lengths[layout.premise] <= _NAME_WORDS < lengths.max():
        raise InputError(
            f"{table.place(0)}: column {layout.premise!r} seems to hold names, not premises. Add "
            f"--premise-column {shlex.quote(lengths.idxmax())}, or name another column."
        )


def _each(texts: pd.Series) -> Iterator[str]:
    for start in range(0, len(texts), BATCH_ROWS):
        yield from texts.iloc[start : start + BATCH_ROWS].tolist()


def _blank(texts: pd.Series) -> np.ndarray:
    return (texts.eq("") | texts.str.isspace()).to_numpy(dtype=bool)


def _labels(
    table: Table, layout: Layout, label_names: LabelNames | None, rows: np.ndarray
) -> tuple[pd.Series, list[str]]:
    """Return the labels of the given rows only, so that a row of totals cannot be a bad label."""
    nothing = pd.Series(None, index=table.frame.index, dtype=object)
    if layout.label is None:
        likely = likely_labels([*table.frame, *nested_names(table)])
        flag = " ".join(["--label-column", *map(shlex.quote, likely[:1])])
        return nothing, [f"Found no column of gold labels. If there is one, use {flag}."]
    labels, notes = gold_labels(table.frame[layout.label][rows], table, layout, label_names)
    if labels.isna().all():
        return nothing, [f"No row has a gold label in {layout.label!r}."]
    return labels.reindex(table.frame.index), notes


def _with_other_columns(columns: dict[str, Any], table: Table, layout: Layout) -> dict[str, Any]:
    result = dict(columns)
    for name in table.frame:
        if name not in (layout.premise, layout.hypothesis, layout.label):
            result[free_name(name, result, table.frame)] = storable(table, name)
    return result
