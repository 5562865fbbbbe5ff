"""The scorer's table as scores.csv shows it: which scores each test set has, by name."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from nlibias.core.labels import BINARY, NON_ENTAILMENT, THREE_WAY
from nlibias.core.words import BINS
from nlibias.data.challenge.twins import DESIGN, RELATION
from nlibias.data.stress import CWB_PHRASES
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.scoring import slices, twins
from nlibias.scoring.estimates import MIN_ROWS, Estimate, Key
from nlibias.scoring.scorer import WORST_CELL, WORST_LOW_CELL, Rules, score
from nlibias.scoring.shortcut import Binned
from nlibias.scoring.slices import (
    ACCURACY,
    AUC,
    BIN,
    BINARY_ACCURACY,
    BY_LABEL,
    CONTRADICTION_AUC,
    PART,
    Slice,
)
from nlibias.scoring.statistics import wilson

SIDES = ("pos", "neg")  # entailment and non-entailment, as in HANS+ and HANS−
_GROUPS = {"hans": "heuristic", "reverse": "subcase", "twins": "subcase"}
_MEANS = {"_mean_cell": BY_LABEL, "_mean_auc": AUC}

NamedScores = dict[str, list[Estimate]]  # each name's score for every run


def prefix(test_set: str) -> str:
    """Return how the names of a test set's scores begin."""
    return "mnli" if test_set == paths.MATCHED else test_set


def of_label(start: str, label: str) -> str:
    """Return the name of the three-way accuracy on one gold label, where a set has three."""
    return f"{start}_gold_{label}"


def _label_slices(pairs: pd.DataFrame) -> Iterator[Slice]:
    for label in THREE_WAY:
        rows = (pairs["label"] == label).to_numpy(dtype=bool)
        yield slices.part(of_label("", label).removeprefix("_"), rows)


def _keys(parts: list[Slice]) -> dict[str, Key]:
    return {f"_{part.name}": Key(part.measures[0], PART, part.name) for part in parts}


def _shortcut_slices(kind: str, pairs: pd.DataFrame) -> Iterator[Slice]:
    hard = slices.hard_rows(kind, pairs)
    yield slices.part("hr", hard)
    yield slices.part("easy", ~hard)
    if kind == "cwb_bal":  # many borrowed rows share their premise with a training row
        borrowed = pairs["borrowed"].to_numpy(dtype=bool)
        yield slices.part("hr_dev", hard & ~borrowed)
        yield slices.part("hr_borrowed", hard & borrowed)
    if kind == "cwb_stress":  # the original negation set of Naik et al.
        negation = (pairs["stress_phrase"] == CWB_PHRASES["not"]).to_numpy(dtype=bool)
        yield slices.part("not", negation)
        yield slices.part("not_hr", negation & hard)


def _sides(start: str, by: str, name: str = "") -> dict[str, Key]:
    both = zip(SIDES, BINARY, strict=True)
    return {f"{start}_{side}": Key(BY_LABEL, by, name, label) for side, label in both}


def _are_twins(name: str, pairs: pd.DataFrame) -> bool:
    """Return whether these are our twins. A data set of the user's may have the same name."""
    return name == "twins" and set(DESIGN) <= set(pairs)


def _view(name: str, pairs: pd.DataFrame) -> tuple[list[Slice], dict[str, Key]]:
    """Return the slices to score, and the keys to show, by how their names end."""
    if (kind := name.removesuffix("_mismatched")) in slices.HARD_ROWS:
        parts = [*_shortcut_slices(kind, pairs), *_label_slices(pairs)]
        area = CONTRADICTION_AUC if kind.startswith("cwb") else AUC  # of the shortcut's label
        keys = {"": Key(ACCURACY), "_auc": Key(area)} | _keys(parts)
        return [slices.whole(pairs, ACCURACY, area), *parts], keys

    wanted = [slices.whole(pairs, ACCURACY, BINARY_ACCURACY, BY_LABEL, AUC), *slices.bins(pairs)]
    keys = {"": Key(ACCURACY)}
    if name == "wanli":  # the paper does not say which it reports
        keys = {"": Key(BINARY_ACCURACY), "_three_way": Key(ACCURACY)}
    elif not (pairs["label"] == NON_ENTAILMENT).any():
        keys["_binary"] = Key(BINARY_ACCURACY)
    keys |= _sides("", slices.ALL) | {"_auc": Key(AUC)}
    keys |= {f"_{overlap}_auc": Key(AUC, BIN, overlap) for overlap in BINS}
    for overlap in BINS:
        keys |= _sides(f"_{overlap}", BIN, overlap)
    keys |= {f"_{measure}": Key(measure) for measure in (WORST_CELL, WORST_LOW_CELL)}
    if name not in paths.BUILT_TEST_SETS and not (pairs["label"] == NON_ENTAILMENT).any():
        parts = list(_label_slices(pairs))  # what Bal and Stress are compared with
        wanted, keys = wanted + parts, keys | _keys(parts)
    if _are_twins(name, pairs):
        parts = [side for bias in twins.BIASES for side in twins.sides(pairs, bias)]
        wanted, keys = wanted + parts, keys | _keys(parts)
    if (column := _GROUPS.get(name)) in pairs:
        for group in slices.groups(pairs[column]):
            wanted.append(group)
            keys |= _sides(f"_{column}_{group.name}", group.by, group.name)
    return wanted, keys


def own_slices(pairs: pd.DataFrame, columns: Sequence[str]) -> Iterator[tuple[str, str, Slice]]:
    """Yield each slice of `datasets.NAME.slices`, with its part of score names and its column."""
    for column in columns:
        for group in slices.groups(slices.few_values(pairs[column]), (ACCURACY, BY_LABEL, AUC)):
            yield f"_{column}_{group.name}", column, group


def _of_shortcut(binned: Binned) -> tuple[list[Slice], dict[str, Key]]:
    """Return a shortcut's slices and keys: its cells, each bin's AUC, and its Bal set."""
    cells, parts = list(binned.cells()), list(binned.bal())
    keys = _keys(parts)
    for cell in cells:
        start = f"_{binned.name}_{cell.name}"
        keys |= _sides(start, cell.by, cell.name) | {f"{start}_auc": Key(AUC, cell.by, cell.name)}
    return cells + parts, keys


def _at_least_wilson(key: Key, found: Estimate, variants: float) -> Estimate:
    """Resampling gives no width to a score whose rows are all right, or all wrong."""
    is_area = key.measure in (AUC, CONTRADICTION_AUC)
    if is_area or found.value is None or found.low is None or found.high is None:
        return found
    n = found.n if found.low < found.high else max(1, round(found.n / variants))
    low, high = wilson(found.value * n, n)
    return replace(found, low=min(low, found.low), high=max(high, found.high))


def scored_columns(test_set: str, pairs: pd.DataFrame) -> list[str]:
    """Return the columns that a test set's usual scores read, besides its premises."""
    wanted = ["label", "bin", "overlap", _GROUPS.get(test_set)]
    if test_set in paths.BUILT_TEST_SETS:
        wanted += ["borrowed", "stress_phrase"]
    if _are_twins(test_set, pairs):
        wanted += DESIGN
    return [column for column in pairs if column in wanted]


def _slices_and_keys(
    test_set: str, pairs: pd.DataFrame, columns: Sequence[str], shortcuts: Sequence[Binned]
) -> tuple[list[Slice], dict[str, Key]]:
    """Do as `_view` does, and add the slices and shortcuts that params.yaml asks for."""
    name = prefix(test_set)
    wanted, keys = _view(name, pairs)
    for start, column, group in own_slices(pairs, columns):
        wanted.append(group)
        sides = _sides(start, group.by, group.name)
        sides |= {
            start + end: Key(m, group.by, group.name) for end, m in (("", ACCURACY), ("_auc", AUC))
        }
        for ending, key in sides.items():
            if keys.setdefault(ending, key) != key or ending in _MEANS:
                raise InputError(
                    f"datasets.{test_set}.slices: two scores would be named {name}{ending}. "
                    f"Rename the column {column!r} or its value {group.name!r}."
                )
    for shortcut in shortcuts:
        parts, sides = _of_shortcut(shortcut)
        if clash := sides.keys() & keys.keys():
            raise InputError(
                f"shortcuts.{shortcut.name}: two scores would be named {name}{min(clash)}. "
                "Rename it."
            )
        wanted, keys = wanted + parts, keys | sides
    return wanted, keys


def auc_slices(
    test_set: str, pairs: pd.DataFrame, columns: Sequence[str], shortcuts: Sequence[Binned]
) -> list[Slice]:
    """Return each slice of a test set that has an AUC, with that as its only measure."""
    wanted, _ = _slices_and_keys(test_set, pairs, columns, shortcuts)
    areas = (AUC, CONTRADICTION_AUC)
    return [part._replace(measures=(m,)) for part in wanted for m in part.measures if m in areas]


def named_scores(
    test_set: str,
    pairs: pd.DataFrame,
    answers: Sequence[pd.DataFrame],
    resamples: int,
    columns: Sequence[str] = (),
    shortcuts: Sequence[Binned] = (),
) -> NamedScores:
    name = prefix(test_set)
    wanted, keys = _slices_and_keys(test_set, pairs, columns, shortcuts)
    # But for Bal, a built set's rows are variants of each other: Stress* has five of each pair.
    are_variants = test_set in paths.BUILT_TEST_SETS and not test_set.endswith("_bal")
    unit = RELATION if _are_twins(name, pairs) else "premise"
    rules = Rules(
        smallest_cell=1, resamples=resamples, unit=unit, independent_rows=not are_variants
    )
    variants = len(pairs) / pairs[unit].nunique() if are_variants else 1
    tables = score(pairs, answers, wanted, rules)
    named = {
        name + ending: [_at_least_wilson(key, table[key], variants) for table in tables]
        for ending, key in keys.items()
    }
    if Key(WORST_CELL) in tables[0]:
        for ending, measure in _MEANS.items():
            named[name + ending] = [table.mean_over_bins(measure) for table in tables]
    for shortcut in shortcuts:
        start, bins = f"{name}_{shortcut.name}", list(shortcut.bins.categories)
        named[f"{start}_{WORST_CELL}"] = [t.worst(MIN_ROWS, bins, shortcut.by) for t in tables]
        for ending, measure in _MEANS.items():
            named[start + ending] = [t.mean_over_bins(measure, bins, shortcut.by) for t in tables]
    return named
