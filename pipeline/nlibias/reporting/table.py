"""A table, and its CSV, Markdown and LaTeX. Users' text stays text in each."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

_LATEX = {
    "\\": r"\textbackslash{}",
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "−": "$-$",
    "–": "--",
    "—": "---",
    "Δ": r"$\Delta$",
    "×": r"$\times$",
    "‘": "`",
    "’": "'",
    "“": "``",
    "”": "''",
}
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"'}
LATEX_DOCUMENT = r"""\documentclass{article}
\usepackage[a4paper,landscape,margin=12mm]{geometry}
\usepackage{booktabs,longtable}
\begin{document}
%s
\end{document}
"""


def latex(text: str) -> str:
    """Text that any pdfLaTeX sets. A character that it has no glyph for becomes its code point."""

    def one(character: str) -> str:
        if character in _LATEX:
            return _LATEX[character]
        if character.isascii():
            return character if character.isprintable() else " "
        parts = unicodedata.normalize("NFD", character)
        if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _ACCENTS:
            return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
        return f"U+{ord(character):04X}"

    return "".join(map(one, text))


def markdown(text: str) -> str:
    # An underscore inside a word, and brackets that no link follows, are not markup.
    special = r"[\\`*|<>&~$]|(?<!\w)_|_(?!\w)|\](?=[(\[:])"
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))


def spreadsheet(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula; an apostrophe makes it text."""
    formula = isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@")
    return f"'{value}" if formula else value


@dataclass(frozen=True)
class Row:
    entries: list[str]
    kind: str = "ours"  # or "difference" or "published", which a page sets apart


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
        lines = [line([markdown(c) for c in row.entries]) for row in self.rows]
        head = [line([markdown(c) for c in self.columns]), line(rules)]
        caption = f"**{markdown(self.title)}.** {markdown(f'{self.note} {caveat}')}"
        return "\n".join([caption, "", *head, *lines]) + "\n"

    def to_latex(self, caveat: str) -> str:
        """Needs the packages booktabs and longtable."""

        def line(entries: list[str]) -> str:
            return " & ".join(map(latex, entries)) + r" \\"

        width = 0.7 / max(1, len(self.prose))
        columns = "".join(
            rf"p{{{width:.2f}\linewidth}}" if i in self.prose else "l" if self.is_text(i) else "r"
            for i in range(len(self.columns))
        )
        size = r"\scriptsize" if len(self.columns) > 7 else r"\small"
        caption = rf"\textbf{{{latex(self.title)}.}} {latex(f'{self.note} {caveat}')}"
        return "\n".join(
            [
                rf"{{{size}\setlength{{\tabcolsep}}{{3pt}}\setlength{{\LTcapwidth}}{{\linewidth}}",
                rf"\begin{{longtable}}{{{columns}}}",
                rf"\caption*{{{caption}}} \\",
                *(r"\toprule", line(self.columns), r"\midrule", r"\endfirsthead"),
                *(r"\toprule", line(self.columns), r"\midrule", r"\endhead"),
                *(line(row.entries) for row in self.rows),
                *(r"\bottomrule", r"\end{longtable}}", ""),
            ]
        )

    def is_text(self, column: int) -> bool:
        return column < self.labels or column in self.prose
