"""A table: its layout, its CSV and its Markdown. Users' text stays text in each."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nlibias.reporting.style import percent
from nlibias.runtime.errors import printable

_WIDEST_LABEL, _NARROWEST_PROSE = 17.0, 11.0  # in ems; a longer text is wrapped


def width_of(text: str) -> float:
    """About how many ems a text takes, in a wide font."""

    def one(character: str) -> float:
        if character in " .,:;[]()/'iljft":
            return 0.35
        if character.isupper() or character in "mw%+−±*":
            return 0.85
        return 0.62 if character.isascii() else 1.0

    return sum(map(one, text))


def as_markdown(text: str) -> str:
    """On one line. An underscore inside a word, and an interval's brackets, are no markup."""
    special = r"[\\`*|<>&~$]|(?<![^\W_])_|_(?![^\W_])|\[(?![\d+−-])|\](?=[(\[:])"
    return re.sub(special, r"\\\g<0>", printable(" ".join(text.split())))


def spreadsheet(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula; an apostrophe makes it text."""
    formula = isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@")
    return f"'{value}" if formula else value


@dataclass(frozen=True)
class Row:
    entries: list[str]
    kind: str = "ours"  # or "difference" or "published", which a page sets apart
    values: dict[int, float] = field(default_factory=dict)  # by column, where higher is better
    group: str = ""  # the rows that they compete with


@dataclass
class ReportTable:
    name: str  # of its files
    title: str
    note: str
    columns: list[str]
    sources: tuple[str, ...]  # the tables of pairs that it rests on
    labels: int = 1  # the first columns, which name a row
    prose: tuple[int, ...] = ()  # the columns that hold sentences
    rows: list[Row] = field(default_factory=list)  # for people
    for_csv: list[dict[str, Any]] = field(default_factory=list)  # the numbers, for programs

    def to_csv(self, data_kind: str) -> str:
        frame = pd.DataFrame(self.for_csv).map(spreadsheet).convert_dtypes()
        frame.insert(0, "data", data_kind)
        return frame.to_csv(index=False, float_format="%.6g", lineterminator="\n")

    def to_markdown(self, caveat: str) -> str:
        def line(entries: list[str]) -> str:
            return f"| {' | '.join(entries)} |"

        rules = ["---" if self.is_text(i) else "---:" for i in range(len(self.columns))]
        lines = [line([as_markdown(c) for c in row.entries]) for row in self.rows]
        head = [line([as_markdown(c) for c in self.columns]), line(rules)]
        caption = f"**{as_markdown(self.title)}.** {as_markdown(f'{self.note} {caveat}')}"
        return "\n".join([caption, "", *head, *lines]) + "\n"

    def best(self) -> set[tuple[int, int]]:
        """The row and column of the highest value, as it is shown, among each group's rivals."""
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

    def _widths(self) -> list[float]:
        """What each column needs, if its heading and any long text are wrapped."""
        widths = []
        for index, head in enumerate(self.columns):
            widest = max(width_of(row.entries[index]) for row in self.rows)
            if self.is_text(index):
                widest = min(widest, _NARROWEST_PROSE if index in self.prose else _WIDEST_LABEL)
            widths.append(max(1.0, widest, *map(width_of, head.split())))
        return widths

    def width(self, padding: float) -> float:
        return math.inf if self.prose else sum(self._widths()) + padding * len(self.columns)

    def parts(self, room: float, padding: float) -> list[dict[int, float]]:
        """Columns that fit in so many ems, with their widths. Each part repeats the labels."""
        widths = self._widths()
        labels, others = list(range(self.labels)), range(self.labels, len(widths))

        def spare(columns: list[int]) -> float:
            return room - sum(widths[i] + padding for i in labels + columns)

        for count in range(1, len(others) + 1):
            groups = [group.tolist() for group in np.array_split(others, count)]
            if min(map(spare, groups)) >= 0:
                break
        parts = []
        for group in groups:
            prose = [i for i in labels + group if i in self.prose]
            extra = dict.fromkeys(prose, max(0, spare(group)) / max(1, len(prose)))
            parts.append({i: widths[i] + extra.get(i, 0) for i in labels + group})
        return parts

    def is_text(self, column: int) -> bool:
        return column < self.labels or column in self.prose
