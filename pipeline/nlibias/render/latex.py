"""A table as plain LaTeX: `tabular`s that need no package and fit a two-column article."""

import math
import re
import unicodedata
from collections.abc import Iterator

from nlibias.render.table import Table, width_of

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
    "▲": r"$\uparrow$",
    "▼": r"$\downarrow$",
    "†": r"$\dagger$",
    "×": r"$\times$",
    "‘": "`",
    "’": "'",
    "“": "``",
    "”": "''",
}
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"'}
LATEX_DOCUMENT = r"""\documentclass[twocolumn]{article}
\begin{document}
%s
\end{document}
"""
# In points, with room to spare in LaTeX's article and in ACL's style.
_COLUMN, _PAGE, _HEIGHT = 210, 440, 340
_SIZES = {"small": 9, "scriptsize": 7}
_PADDING = 0.9  # in ems, around each column


def latex(text: str) -> str:
    """Return text that any pdfLaTeX sets.

    A character that it has no glyph for becomes its code point.
    """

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


def _entry(text: str, box: float | None, is_best: bool) -> str:
    if box:
        breakable = re.sub(r"\\_|/", r"\g<0>\\allowbreak{}", latex(text))
        return rf"\parbox[t]{{{box:.0f}pt}}{{\raggedright {breakable}\strut}}"
    return rf"\textbf{{{latex(text)}}}" if is_best else latex(text)


def _heading(text: str, width: float, side: str) -> str:
    """Return a heading, in several lines where one would widen its column."""
    lines: list[str] = []
    for word in text.split():
        if lines and width_of(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    stacked = r"\\".join(map(latex, lines))
    return rf"\shortstack[{side}]{{{stacked}}}" if len(lines) > 1 else stacked


def _tabulars(table: Table, widths: dict[int, float], size: int) -> Iterator[list[str]]:
    """Yield the lines of these columns, in as many parts as their height needs."""
    sides = {i: "l" if table.is_text(i) else "r" for i in widths}
    heads = " & ".join(_heading(table.columns[i], widths[i], sides[i]) for i in widths)
    parts: list[list[str]] = [[]]
    height, best = 0.0, table.best()
    for number, row in enumerate(table.rows):
        lines = {i: 1.15 * width_of(row.text(i)) / widths[i] for i in widths}
        boxes = {i: widths[i] * size for i in widths if width_of(row.text(i)) > widths[i]}
        if height > _HEIGHT and (row.text(0) or height > 1.2 * _HEIGHT):
            parts.append([])
            height = 0
        height += 1.2 * size * max([1, *(math.ceil(lines[i]) for i in boxes)])
        entries = (_entry(row.text(i), boxes.get(i), (number, i) in best) for i in widths)
        parts[-1].append(" & ".join(entries) + r" \\")
    for rows in parts:
        start = [rf"\begin{{tabular}}{{{''.join(sides.values())}}}", r"\hline", heads + r" \\"]
        yield [*start, r"\hline", *rows, r"\hline", r"\end{tabular}"]


def to_latex(table: Table) -> str:
    """Return a table as a float labelled `tab:NAME`, and further floats if it does not fit."""
    whole = table.width(_PADDING)
    choices = [
        (float_, name, size, room)
        for float_, room in (("table", _COLUMN), ("table*", _PAGE))
        for name, size in _SIZES.items()
    ]
    float_, font, size, room = next((c for c in choices if whole * c[2] <= c[3]), choices[-1])
    tabulars = [
        tabular
        for widths in table.parts(room / size, _PADDING)
        for tabular in _tabulars(table, widths, size)
    ]
    caption = latex(f"{table.title.removesuffix('.')}. {table.note}")
    first = [rf"\caption{{{caption}}}", rf"\label{{tab:{table.name}}}"]
    later = [r"\addtocounter{table}{-1}", rf"\caption{{{latex(table.title)}, continued.}}"]
    lines = []
    for index, tabular in enumerate(tabulars):
        lines += [rf"\begin{{{float_}}}[tp]", rf"\centering\{font}\setlength{{\tabcolsep}}{{3pt}}"]
        lines += [*tabular, *(later if index else first), rf"\end{{{float_}}}", ""]
    return "\n".join(lines)
