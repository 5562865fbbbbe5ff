"""Does the data repeat pairs, and do the copies of a pair have the same label?"""

from collections.abc import Iterator

import pandas as pd

from nlibias.auditing.check import Case, Check, Shown
from nlibias.auditing.record import Finding
from nlibias.render.document import Block, Heading, Quote
from nlibias.runtime.records import Record

_SHOWN_PAIRS, _SHOWN_CHARACTERS = 5, 300


class Conflict(Record):
    premise: str
    hypothesis: str
    labels: list[str]


class Counts(Record):
    repeated_rows: int  # that repeat an earlier pair
    conflicting_pairs: int  # that have more than one label
    examples: list[Conflict]


class Duplicates(Record):
    duplicates: Counts


class DuplicatesCheck(Check[Duplicates]):
    record, position = Duplicates, 65

    def measure(self, case: Case) -> Duplicates:
        frame, hashes = case.test_set.frame, case.test_set.hashes
        rows = pd.DataFrame({"pair": hashes, "label": pd.Categorical(frame["label"]).codes})
        distinct = rows.drop_duplicates()
        conflicts = distinct.loc[distinct["pair"].duplicated(), "pair"].unique()
        examples = [
            Conflict(
                premise=same["premise"].iloc[0][:_SHOWN_CHARACTERS],
                hypothesis=same["hypothesis"].iloc[0][:_SHOWN_CHARACTERS],
                labels=sorted(set(same["label"])),
            )
            for same in (frame[hashes == pair] for pair in conflicts[:_SHOWN_PAIRS])
        ]
        repeated = int((~case.test_set.is_first).sum())
        counts = Counts(repeated_rows=repeated, conflicting_pairs=len(conflicts), examples=examples)
        return Duplicates(duplicates=counts)

    def findings(self, found: Duplicates, case: Case) -> Iterator[Finding]:
        if not case.systems:
            counts = found.duplicates
            yield Finding(
                kind="warning" if counts.conflicting_pairs else "result",
                text=f"Of {case.scores.rows:,} rows, {counts.repeated_rows:,} repeat an earlier "
                f"pair. Pairs with conflicting labels: {counts.conflicting_pairs:,}.",
            )

    def show(self, found: Duplicates, shown: Shown) -> Iterator[Block]:
        if shown.system is None and found.duplicates.examples:
            yield Heading("Pairs with conflicting labels", 3)
            for each in found.duplicates.examples:
                texts = {"Source": each.premise, "Claim": each.hypothesis}
                yield Quote(texts, ", ".join(each.labels))
