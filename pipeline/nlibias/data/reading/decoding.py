"""From bytes to lines of text: gzip, byte-order marks and encodings."""

import codecs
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

from nlibias.common.errors import InputError
from nlibias.data.reading import limits

_BLOCK = 2**20
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CODE_PAGES = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "gbk", "cp949", "cp950"]


@dataclass
class Text:
    """A text file whose encoding is known, so that it can be read more than once."""

    path: Path
    origin: str
    encoding: str

    def open(self) -> TextIO:
        return self.path.open(encoding=self.encoding, newline="")

    def lines(self) -> Iterator[str]:
        """Each line with its line end. A Markdown fence around the text becomes empty lines."""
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
        if self.encoding not in _CODE_PAGES:
            return []
        return [f"{self.origin} is not UTF-8. Its encoding was guessed to be {self.encoding}."]


def first_bytes(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The file itself, or a temporary copy of its content if it is gzip."""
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
    start = first_bytes(path, 4096)
    declared = _declared_encoding(start)
    if not declared and len(re.findall(rb"[\x00-\x08\x0e-\x1a]", start)) > len(start) / 16 + 2:
        raise InputError(f"{origin}: this is not a table. Save it as CSV, JSON lines or Parquet.")
    encoding = declared or "utf-8"
    line = _first_bad_line(path, encoding)
    if line is None:
        return Text(path, origin, encoding)
    guess = None if declared else _windows_encoding(path)
    if guess and _first_bad_line(path, guess) is None:
        return Text(path, origin, guess)
    raise InputError(
        f"{origin}, line {line}: the bytes are not valid {encoding.removesuffix('-sig').upper()}. "
        "The file is cut short or mixes encodings. Save it again as UTF-8."
    )


def _declared_encoding(start: bytes) -> str | None:
    """What a byte-order mark says, or the zero in every other byte of UTF-16 that has none."""
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    if re.match(rb"(?:[\t-~]\x00){4}", start):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(?:\x00[\t-~]){4}", start) else None


def _first_bad_line(path: Path, encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    with path.open("rb") as file:
        try:
            while block := file.read(_BLOCK):
                line += decoder.decode(block).count("\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            return line + error.object[: error.start].count(b"\n")
    return None


def _windows_encoding(path: Path) -> str | None:
    """The code page of a file that is not UTF-8; None if it is UTF-8 with damage."""
    sample = b""
    with path.open("rb") as file:
        while len(sample) < _BLOCK and (lines := file.readlines(_BLOCK)):
            sample += b"".join(line for line in lines if not line.isascii())
    as_utf8 = sample.decode("utf-8", "replace")
    invalid = as_utf8.count("\ufffd")
    if len(re.findall(r"[^\x00-\x7f]", as_utf8)) - invalid >= invalid:
        return None
    # Western text has accents here and there; other scripts have whole words above ASCII.
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    if sum(run for run in runs if run > 3) < sum(runs) / 2:
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_CODE_PAGES).best()
    return best.encoding if best else None
