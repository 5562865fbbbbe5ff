"""A table as premise, hypothesis and label, with each pair's overlap and bin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nlibias.data.reading.tables import Table, read_table
from nlibias.data.text.labels import label_named
from nlibias.data.text.words import BINS, bin_index, count_shared


@dataclass
class Pairs:
    frame: pd.DataFrame
    table: Table
    labelled: bool
    dropped: dict[str, int]
    notes: list[str]
    documents: int


def load_pairs(
    source: Any,
    *,
    premise: str | None = None,
    hypothesis: str | None = None,
    label: str | None = None,
    label_names: Sequence[str] | Mapping[Any, str] | None = None,
    documents: bool = False,
) -> Pairs:
    table = read_table(source)
    rest = table.frame.copy()
    first = rest.pop(premise or ("premise" if "premise" in rest else "sentence1"))
    second = rest.pop(hypothesis or ("hypothesis" if "hypothesis" in rest else "sentence2"))
    label = label or next((c for c in ("gold_label", "gold", "label") if c in rest), None)
    frame = pd.DataFrame({"premise": first, "hypothesis": second, "label": None})
    if label:
        given = label_names or table.class_names.get(label, [])
        items = given.items() if isinstance(given, Mapping) else enumerate(given)
        names = {str(key): name for key, name in items}
        frame["label"] = [label_named(names.get(str(v), str(v))) for v in rest.pop(label)]
    shared, total, long = count_shared(first.tolist(), second.tolist(), documents=documents)
    frame["overlap"] = shared / np.maximum(total, 1)
    frame["bin"] = np.array(BINS)[bin_index(shared, total)]
    frame = frame.join(rest, rsuffix="_source")
    unlabelled = frame["label"].isna().to_numpy() & bool(label)
    reasons = {"no gold label": unlabelled, "hypothesis without words": (total == 0) & ~unlabelled}
    dropped = {reason: int(rows.sum()) for reason, rows in reasons.items() if rows.any()}
    keep = ~unlabelled & (total > 0)
    return Pairs(frame[keep], table, bool(label), dropped, [], int(long[keep].sum()))


def read_pairs(
    source: Any,
    *,
    premise: str | None = None,
    hypothesis: str | None = None,
    label: str | None = None,
    label_names: Sequence[str] | Mapping[Any, str] | None = None,
) -> pd.DataFrame:
    pairs = load_pairs(
        source, premise=premise, hypothesis=hypothesis, label=label, label_names=label_names
    )
    frame = pairs.frame.reset_index(drop=True)
    frame.attrs = {"dropped": pairs.dropped, "notes": pairs.notes}
    return frame
