"""Limits on input, far above real use, so that a wrong file is refused before it fills memory."""

from nlibias.runtime.errors import InputError

ROW_CHARACTERS = 10_000_000
COLUMNS = 2_000
NESTING = 100
# A compressed file is refused only if it passes both of these.
EXPANSION = 200
EXPANDED_BYTES = 256 * 2**20


def too_long(place: str) -> InputError:
    return InputError(
        f"{place}: the row is longer than the limit of {ROW_CHARACTERS:,} characters. "
        "Check for a quote that is never closed, or shorten the text."
    )


def too_deep(place: str) -> InputError:
    return InputError(
        f"{place}: values are nested deeper than the limit of {NESTING} levels. "
        "Save flat records, one for each row."
    )


def check_columns(count: int, place: str) -> None:
    if count > COLUMNS:
        raise InputError(
            f"{place}: more than the limit of {COLUMNS:,} columns. Save one row for each pair."
        )


def check_expansion(packed: int, unpacked: int, origin: str) -> None:
    if unpacked > max(EXPANDED_BYTES, EXPANSION * packed):
        raise InputError(
            f"{origin}: it unpacks to more than the limit of {EXPANSION} times its size. "
            "If that is right, save the table as uncompressed CSV or JSON lines."
        )


def check_nesting(value: object, place: str) -> None:
    level = [value]
    for _ in range(NESTING + 1):
        containers = [item for item in level if isinstance(item, list | tuple | dict)]
        if not containers:
            return
        level = [v for c in containers for v in (c.values() if isinstance(c, dict) else c)]
    raise too_deep(place)
