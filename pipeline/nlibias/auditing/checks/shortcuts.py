"""Does a system go by a shortcut that the user has named, with `--shortcut`?"""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from nlibias.auditing.check import Case, Check, RowSet, Shown
from nlibias.auditing.record import Finding
from nlibias.auditing.wording import (
    cell_title,
    cells_table,
    cleared,
    excess_mistakes,
    is_below,
    not_checked,
    share_text,
    spurious_feature_text,
)
from nlibias.render.document import Block
from nlibias.render.style import percent
from nlibias.runtime.records import Record
from nlibias.scoring.cells import RankedCells, ranked_cells_of
from nlibias.scoring.estimates import MIN_ROWS, Accuracy, Key, accuracy_of
from nlibias.scoring.shortcut import Binned
from nlibias.scoring.slices import ACCURACY, PART
from nlibias.scoring.spurious_features import FEWEST_TEXTS, SpuriousFeatures, find_spurious_features
from nlibias.shortcuts.overlap import Overlap


class ShortcutScores(Record):
    cells: dict[str, RankedCells]  # by bin
    bin: str  # the one that suggests `label`, and that the Bal set is taken from
    label: str
    bal: Accuracy
    bal_hr: Accuracy  # on the half of it where that label is wrong
    bal_others: Accuracy  # on the pairs of the other bins where it is
    # None without a system, and for overlap, which has findings of its own.
    pulls: SpuriousFeatures | None


class NamedShortcuts(Record):
    shortcuts: dict[str, ShortcutScores]


class ShortcutsCheck(Check[NamedShortcuts]):
    record, position = NamedShortcuts, 47

    def applies(self, case: Case) -> bool:
        return bool(case.test_set.shortcuts)  # which only a labelled test set has

    def measure(self, case: Case) -> NamedShortcuts:
        return NamedShortcuts(
            shortcuts={name: _scores(name, case) for name in case.test_set.shortcuts}
        )

    def findings(self, found: NamedShortcuts, case: Case) -> Iterator[Finding]:
        for name, scores in found.shortcuts.items():
            if not case.systems:
                yield _finding_on_labels(name, scores)
            elif scores.pulls:
                yield _finding_on_system(name, scores, scores.pulls)

    def show(self, found: NamedShortcuts, shown: Shown) -> Iterator[Block]:
        for name, scores in found.shortcuts.items():
            yield cells_table(name, name, scores.cells, _bal_text(scores), is_key=True)

    def row_sets(self, found: NamedShortcuts, case: Case) -> Iterator[RowSet]:
        for name, scores in found.shortcuts.items():
            binned = _binned(name, case)
            yield from case.cell_sets(name, binned.cells())
            yield case.rows_where(cell_title(name, scores.bin, None), binned.bins == scores.bin)

    def columns(self, found: NamedShortcuts, case: Case) -> dict[str, pd.Series]:
        index, binned = case.test_set.frame.index, case.test_set.binned
        return {
            f"bin_of_{name}": pd.Series(binned[name].bins, index, str) for name in found.shortcuts
        }


def _binned(name: str, case: Case) -> Binned:
    """Return a shortcut's bins for the pairs that have a prediction."""
    whole = case.test_set.binned[name]
    bins = whole.bins[case.test_set.frame.index.get_indexer(case.pairs.index)]
    return replace(whole, pairs=case.pairs, bins=bins)


def _scores(name: str, case: Case) -> ShortcutScores:
    binned, features = _binned(name, case), None
    if case.systems and not isinstance(case.test_set.shortcuts[name], Overlap):
        features = find_spurious_features(
            case.pairs, case.answers, [[each] for each in binned.bins]
        )
        if features.found:  # the system's own shortcut, which the labels need not share
            binned = replace(binned, bin=features.found[0].feature, label=features.found[0].label)
    parts = list(binned.bal())
    table = case.score([*binned.cells(), *parts])
    bal, hard, others = (table[Key(ACCURACY, PART, each.name)].as_accuracy() for each in parts)
    return ShortcutScores(
        cells=ranked_cells_of(table, binned.by),
        bin=binned.bin,
        label=binned.label,
        bal=bal,
        bal_hr=hard,
        bal_others=others,
        pulls=features,
    )


def _bal_text(scores: ShortcutScores) -> str:
    if scores.bal.accuracy is None or scores.bal_hr.counted < MIN_ROWS:
        return ""
    return (
        f"Its Bal set has {scores.bal.n:,} pairs of the bin “{scores.bin[:40]}”, half of them "
        f"{scores.label}. Accuracy is {percent(scores.bal.accuracy, 0)}% on that set, and "
        f"{share_text(scores.bal_hr.right)} on its other half (Acc_hr), against "
        f"{percent(scores.bal_others.accuracy, 0)}% on such pairs in the other bins."
    )


def _finding_on_system(name: str, scores: ShortcutScores, features: SpuriousFeatures) -> Finding:
    if not features.tried or sum(bool(both.rows) for both in scores.cells.values()) < 2:
        why = f"it takes two bins, and {FEWEST_TEXTS} different premises and hypotheses in one"
        return not_checked(f"The shortcut {name}", why)
    if not features.found:
        text = "no bin has more mistakes than its gold labels and word overlap explain"
        return cleared(f"No clear sign of the shortcut {name}: {text}.")
    texts = (
        spurious_feature_text(f"the bin “{each.feature[:40]}”", each) for each in features.found[:2]
    )
    text, rows = f"The shortcut {name}: {'; '.join(texts)}.", cell_title(name, scores.bin, None)
    return Finding(
        kind="bias", text=text, bias=name, harm=excess_mistakes(features.found), rows=rows
    )


def _finding_on_labels(name: str, scores: ShortcutScores) -> Finding:
    """Compare the two bins in which the share of entailments is lowest and highest."""
    shares = {
        value[:40]: accuracy_of(both.entailment.n, both.rows)
        for value, both in scores.cells.items()
        if both.rows >= MIN_ROWS
    }
    if len(shares) < 2:
        return not_checked(f"The shortcut {name}", f"it takes two bins of {MIN_ROWS} pairs")
    low, high = (pick(shares, key=lambda key: shares[key].right.value) for pick in (min, max))
    text = (
        f"{share_text(shares[low].right)} of the pairs in the bin “{low}” are true claims, and "
        f"{share_text(shares[high].right)} of those in “{high}”."
    )
    if is_below(shares[low], shares[high]):
        return Finding(
            kind="bias",
            text=f"The shortcut {name} is in the labels: {text}",
            bias=name,
            rows=cell_title(name, scores.bin, None),
        )
    return cleared(f"No clear sign of the shortcut {name} in the labels: {text}")
