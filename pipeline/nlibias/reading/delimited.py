"""CSV, TSV and their relatives. The separator and the use of quotes come from the content."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from nlibias.reading import limits
from nlibias.reading.decoding import Text
from nlibias.reading.grids import (
    SAMPLE_ROWS,
    GridRow,
    RowError,
    entry_kind,
    read_grid,
    recognised_header,
)
from nlibias.reading.sheets import Recognise, Sheet

# On a tie the first wins. The comma is last because text and decimals hold commas too.
_SEPARATORS = "\t;|,"
_SAMPLE_CHARACTERS = 20_000


def read_delimited(text: Text, recognise: Recognise | None) -> Sheet:
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARACTERS))
    head = [line[:_SAMPLE_CHARACTERS] for line in islice(text.lines(), SAMPLE_ROWS)]
    declared = re.fullmatch(r'"?sep=([^"\r])"?\s*', head[0], re.IGNORECASE) if head else None
    separator = declared[1] if declared else _separator(head, recognise)

    def lines() -> Iterator[str]:
        return chain(["\n"], islice(text.lines(), 1, None)) if declared else text.lines()

    if separator == " ":
        attempts = [_unquoted(lines(), None)]
    elif separator == "\t":
        # A spreadsheet quotes its entries, while in GLUE's files a quote is part of the text.
        attempts = [_quoted(lines(), separator, text.origin), _unquoted(lines(), separator)]
    else:
        padding = re.compile(rf'" +(?={re.escape(separator)}|\r?$)')
        unpadded = (padding.sub('"', line) for line in lines())
        attempts = [_quoted(source, separator, text.origin) for source in (lines(), unpadded)]

    errors = []
    for rows in attempts:
        try:
            return read_grid(rows, text.origin, "line", recognise, trimmed=separator == "\t")
        except RowError as error:
            errors.append(error.with_traceback(None))
    raise max(errors, key=lambda error: error.number)


def _separator(head: list[str], recognise: Recognise | None) -> str:
    """Return the separator that gives a known header, or else the most rows of one width."""

    def merit(separator: str) -> tuple[bool, bool, float]:
        sample = []
        with suppress(csv.Error):
            for entries in csv.reader(head, delimiter=separator, skipinitialspace=True):
                if any(entries := [entry.strip() for entry in entries]):
                    sample.append(entries)
        widths = Counter(len(entries) for entries in sample if len(entries) > 1)
        even = max(widths.values(), default=0) / max(1, len(sample))
        header = recognised_header(sample, recognise)
        known = header is not None and len(sample[header]) > 1
        return known, even >= 0.5, even

    rows = [line.strip() for line in head if line.strip()]
    rows = rows[1:] or rows
    if _are_decimals(rows):
        return ";"
    merits = {separator: merit(separator) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    if any(merits[best][:2]):
        return best
    if rows and all(map(_is_spaced, rows)):
        return " "
    return best if merits[best][2] else ","


def _are_decimals(rows: list[str]) -> bool:
    """Return whether each row is one probability with a decimal comma, such as 0,75."""
    return all(re.fullmatch(r"0(,\d+)?|1(,0+)?", row) for row in rows) and any(
        len(row) > len("0,0") for row in rows
    )


def _is_spaced(row: str) -> bool:
    """Return whether spaces part a row's numbers or labels; "not entailment" is one label."""
    rest = row.split()[1:]
    return bool(rest) and entry_kind(row) == "text" and "text" not in map(entry_kind, rest)


def _unquoted(lines: Iterable[str], separator: str | None) -> Iterator[GridRow]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield number, list(map(str.strip, line.split(separator)))


def _quoted(lines: Iterator[str], separator: str, origin: str) -> Iterator[GridRow]:
    dialect = csv.reader([], delimiter=separator, skipinitialspace=True, strict=True).dialect
    number = 1
    try:
        for line in lines:
            if '"' in line:
                # The reader takes further lines only while a quote is open.
                reader = csv.reader(chain([line], lines), dialect)
                entries, length = next(reader), reader.line_num
                if length > 1 and separator == "\t" and _swallows_rows(entries):
                    raise csv.Error
            else:
                entries, length = line.split(separator), 1
            if not line.isspace():
                yield number, list(map(str.strip, entries))
            number += length
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.too_long(f"{origin}, line {number}") from None
        raise RowError(
            f"{origin}, line {number}: a quote opens a field but does not close it. "
            'The file may be cut short. Inside a quoted field, write a quote as "".',
            number,
        ) from None


def _swallows_rows(entries: list[str]) -> bool:
    """Return whether a row of several lines is really whole rows between two lone quotes."""
    lines = [line for line in re.split(r"[\r\n]+", "\t".join(entries)) if line.strip(" ")]
    return all(line.count("\t") == len(entries) - 1 for line in lines)
