"""What an edit is, what it may draw on, and how one is found by its module's name."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from random import Random
from typing import NamedTuple

import pandas as pd

from nlibias.core.words import measure
from nlibias.data.statements import Statement, names_in, statement_of
from nlibias.runtime.plugins import find_class

PACKAGE = "nlibias.data.edits"
_TRIES = 3  # for each pair, so that a small table can give more rows than it has


class Pair(NamedTuple):
    premise: str
    hypothesis: str
    label: str
    unedited: str = ""  # the hypothesis as it was, where the edit keeps its meaning


class Material:
    """The pairs to edit, and the sentences and names that an edit can borrow from them."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.pairs = list(map(Pair, rows["premise"], rows["hypothesis"], rows["label"]))

    @cached_property
    def statements(self) -> dict[str, Statement]:
        """The hypotheses that are plain statements."""
        found = {pair.hypothesis: statement_of(pair.hypothesis) for pair in self.pairs}
        return {text: statement for text, statement in found.items() if statement}

    @cached_property
    def names(self) -> list[str]:
        return sorted({name for pair in self.pairs for name in names_in(pair.hypothesis)})

    @cached_property
    def _listed(self) -> list[Statement]:
        return list(self.statements.values())

    def unrelated(self, text: str, rng: Random) -> Statement | None:
        """Return a statement about something that the text does not mention."""
        drawn = rng.sample(self._listed, min(10, len(self._listed)))
        return next((each for each in drawn if not each.subject.is_in(text)), None)


class Edit:
    def apply(self, pair: Pair, material: Material, rng: Random) -> list[Pair]:
        """New pairs, such as a true one and its false twin; none if the rule does not apply."""
        raise NotImplementedError


def find_edit(name: str) -> type[Edit]:
    """Return the one Edit that the module nlibias.data.edits.<name> defines."""
    return find_class(PACKAGE, name, Edit, "edit")


def edited(material: Material, name: str, count: int, seed: int) -> pd.DataFrame:
    """Up to `count` distinct pairs by one edit, with its name in the column `edit`."""
    edit, rng = find_edit(name)(), Random(f"{seed} {name}")

    def distinct() -> Iterator[Pair]:
        seen = set()
        for _ in range(_TRIES):
            for pair in rng.sample(material.pairs, len(material.pairs)):
                for new in edit.apply(pair, material, rng):
                    if new not in seen:
                        seen.add(new)
                        yield new

    rows = pd.DataFrame(islice(distinct(), count), columns=Pair._fields, dtype="str")
    return rows.assign(edit=name, **measure(rows["premise"], rows["hypothesis"]))
