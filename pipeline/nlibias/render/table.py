"""A table, and how its columns are fitted to the width of a page."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from nlibias.render.style import percent

_WIDEST_LABEL, _NARROWEST_PROSE = 17.0, 11.0  # in ems; a longer text is wrapped


def width_of(text: str) -> float:
    """Return about how many ems a text takes, in a wide font."""

    def one(character: str) -> float:
        if character in " .,:;[]()/'iljft":
            return 0.35
        if character.isupper() or character in "mw%+−±*":
            return 0.85
        return 0.62 if character.isascii() else 1.0

    return sum(map(one, text))


@dataclass(frozen=True)
class Entry:
    """An entry of a table that has more to show than one text."""

    text: str
    detail: str = ""  # which a page puts under the text, such as an interval
    style: str = ""  # "strong", or "few" for a value that rests on too few rows
    in_terminal: str = ""  # what a terminal shows in place of both
    rows: str = ""  # the title of the rows behind it, to which a page links

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Row:
    entries: Sequence[str | Entry]
    kind: str = "ours"  # a page sets others apart, such as "difference" and "published"
    values: dict[int, float] = field(default_factory=dict)  # by column; the highest is made bold
    group: str = ""  # its values compete with those of the rows in the same group

    def text(self, column: int) -> str:
        return str(self.entries[column])


@dataclass
class Table:
    title: str
    columns: list[str]
    rows: list[Row] = field(default_factory=list)
    _: KW_ONLY
    note: str = ""
    name: str = ""  # for its anchor on a page, and its label in LaTeX
    labels: int = 1  # how many of the first columns name a row
    prose: tuple[int, ...] = ()  # the columns that hold sentences
    is_key: bool = False  # a short summary shows it too

    def is_text(self, column: int) -> bool:
        return column < self.labels or column in self.prose

    def best(self) -> set[tuple[int, int]]:
        """Return the row and column of each group's highest value, going by the digits shown."""
        rivals: dict[tuple[str, int], dict[int, float]] = defaultdict(dict)
        for number, row in enumerate(self.rows):
            for column, value in row.values.items():
                rivals[row.group, column][number] = float(percent(value))
        return {
            (number, column)
            for (_, column), values in rivals.items()
            for number, value in values.items()
            if value == max(values.values()) > min(values.values())
        }

    def width(self, padding: float) -> float:
        """Return the ems that it needs in one piece. Sentences take all the room there is."""
        return math.inf if self.prose else sum(self._widths()) + padding * len(self.columns)

    def parts(self, room: float, padding: float) -> list[dict[int, float]]:
        """Split the columns into parts that fit in `room` ems, and return each column's width.

        Every part repeats the columns that name a row.
        """
        widths = self._widths()
        labels, others = list(range(self.labels)), range(self.labels, len(widths))

        def spare(columns: list[int]) -> float:
            return room - sum(widths[i] + padding for i in labels + columns)

        for count in range(1, max(1, len(others)) + 1):
            groups = [group.tolist() for group in np.array_split(others, count)]
            if min(map(spare, groups)) >= 0:
                break
        parts = []
        for group in groups:
            prose = [i for i in labels + group if i in self.prose]
            extra = dict.fromkeys(prose, max(0, spare(group)) / max(1, len(prose)))
            parts.append({i: widths[i] + extra.get(i, 0) for i in labels + group})
        return parts

    def _widths(self) -> list[float]:
        """Return the ems that each column needs, if its heading and any long text are wrapped."""
        widths = []
        for index, head in enumerate(self.columns):
            widest = max((width_of(row.text(index)) for row in self.rows), default=0)
            if self.is_text(index):
                widest = min(widest, _NARROWEST_PROSE if index in self.prose else _WIDEST_LABEL)
            widths.append(max([1.0, widest, *map(width_of, head.split())]))
        return widths
