"""From bytes to lines of text, through gzip and any usual encoding."""

import gzip
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TextIO

import chardet

from nlibias.reading import limits
from nlibias.runtime.errors import InputError

_BLOCK = 2**20
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "mac-roman"),
    *("cp874", "cp932", "gb18030", "cp949", "big5hkscs"),
)


@dataclass
class Text:
    """A text file whose encoding is known, so that it can be read more than once."""

    path: Path
    origin: str
    encoding: str
    is_guess: bool

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding=self.encoding, newline="") as file:
                yield file
        except UnicodeError:
            raise InputError(
                f"{self.origin}: some bytes are not valid {self.encoding}. The file is cut short "
                "or mixes encodings. Save it again as UTF-8."
            ) from None

    def lines(self) -> Iterator[str]:
        """Yield each line with its ending, and blank lines in place of a Markdown fence."""
        with self.open() as file:
            fenced = False
            read_line = partial(file.readline, limits.ROW_CHARACTERS + 1)
            for number, line in enumerate(iter(read_line, ""), 1):
                if len(line) > limits.ROW_CHARACTERS:
                    raise limits.too_long(f"{self.origin}, line {number}")
                if (fenced or number == 1) and re.fullmatch(r"```\w*\s*", line):
                    fenced = not fenced
                    line = "\n"
                yield line

    def notes(self) -> list[str]:
        if not self.is_guess:
            return []
        return [
            f"{self.origin} is not UTF-8. Its encoding was guessed to be {self.encoding}. "
            "If its text looks wrong, save it again as UTF-8."
        ]


def first_bytes(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """Yield the file itself, or a temporary copy of its content if it is gzip."""
    if first_bytes(path, 2) != b"\x1f\x8b":
        yield path
        return
    packed = path.stat().st_size
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "unpacked")
        try:
            with gzip.open(path) as source, copy.open("wb") as target:
                while block := source.read(_BLOCK):
                    target.write(block)
                    limits.check_expansion(packed, target.tell(), str(path))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(
                f"{path}: the gzip file is damaged or cut short ({error}). Copy it again."
            ) from None
        yield copy


def text_of(path: Path, origin: str) -> Text:
    content = path.read_bytes()
    found = chardet.detect(
        content,
        max_bytes=len(content),  # a file's only accent may be on its last line
        prefer_superset=True,
        compat_names=False,
        include_encodings=_ENCODINGS,
        no_match_encoding=None,
    )
    if (encoding := found["encoding"]) is None:
        raise InputError(f"{origin}: this is not a table. Save it as CSV, JSON lines or Parquet.")
    return Text(path, origin, encoding, is_guess=found["confidence"] < 1 and "utf" not in encoding)
