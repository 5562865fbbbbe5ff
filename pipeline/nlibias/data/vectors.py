"""Word vectors for a vocabulary: from GloVe, or from a transformer's table of token vectors."""

import gzip
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

from nlibias.core.words import normalise, words
from nlibias.runtime.errors import InputError
from nlibias.runtime.paths import WEIGHTS

GLOVE_SCALE = 0.4  # about the standard deviation of GloVe's entries
_TABLES = ("word_embeddings.weight", "tok_embeddings.weight", "shared.weight")
_CLITIC = re.compile(r"(?<=.)(?=n't\b|'(?:s|re|ve|ll|d|m)\b)")

Vectors = dict[str, NDArray[np.float32]]


def vocabulary_of(texts: Iterable[str]) -> list[str]:
    """Return every word, the most frequent first."""
    return [word for word, _ in Counter(w for text in texts for w in words(text)).most_common()]


@contextmanager
def _lines(path: Path) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        if zipfile.is_zipfile(path):
            archive = stack.enter_context(zipfile.ZipFile(path))
            if len(names := archive.namelist()) != 1:
                raise InputError(f"{path} holds {', '.join(names)}. Unzip it and name one file.")
            yield stack.enter_context(archive.open(names[0]))
        else:
            opener: Any = gzip.open if path.suffix == ".gz" else open
            yield stack.enter_context(opener(path, "rb"))


def read_glove(path: Path, vocabulary: Iterable[str]) -> Vectors:
    """Return vectors from lines of `key number number …`.

    Some keys contain spaces, so a line is split from the right. A word takes the vector of its
    own spelling, or else of the first (the most frequent) other casing.
    """
    wanted, found, size = set(vocabulary), {}, 0
    with _lines(path) as lines:
        for number, raw in enumerate(lines, start=1):
            line = raw.decode("utf-8-sig", errors="replace").rstrip("\r\n ")
            fields = line.count(" ")
            if not line or (number == 1 and fields == 1):  # word2vec's header: count and size
                continue
            size = size or fields
            first = line.partition(" ")[0]
            word = normalise(first)
            if fields > size or word not in wanted or (word in found and first != word):
                continue
            try:
                vector = np.array(line.split(" ")[1:], dtype=np.float32)
            except ValueError:
                vector = np.empty(0, dtype=np.float32)
            if len(vector) != size or not size:
                raise InputError(
                    f"{path}, line {number}: expected a word and {size or 'its'} numbers. "
                    "The file is damaged or is not in GloVe's text format."
                )
            found[word] = vector
    return found


def _parts(word: str) -> list[str]:
    """Split a contraction as GloVe's text was split: `can't` is `ca` and `n't`."""
    return _CLITIC.split(word)


def from_glove(path: Path, vocabulary: list[str]) -> Vectors:
    """Return words' GloVe vectors. A contraction that the file lacks is the mean of its parts."""
    known = read_glove(path, {*vocabulary, *(part for w in vocabulary for part in _parts(w))})
    found = {}
    for word in vocabulary:
        parts = [word] if word in known else _parts(word)
        if known.keys() >= set(parts):
            found[word] = np.mean([known[part] for part in parts], axis=0)
    return found


def from_transformer(folder: Path, vocabulary: list[str]) -> Vectors:
    """Return each word's mean token vector, centred and brought to GloVe's scale."""
    with safe_open(folder / WEIGHTS, framework="numpy") as weights:
        names = [name for name in list(weights.keys()) if name.endswith(_TABLES)]
        if not names or not (folder / "tokenizer.json").is_file():
            raise InputError(f"{folder} needs a table of token vectors and a tokenizer.json.")
        table = weights.get_tensor(names[0]).astype(np.float32)
    table = (table - table.mean(axis=0)) / table.std(axis=0).mean() * GLOVE_SCALE
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    pieces = tokenizer.encode_batch([f" {word}" for word in vocabulary], add_special_tokens=False)
    return {w: table[p.ids].mean(axis=0) for w, p in zip(vocabulary, pieces, strict=True) if p.ids}


def word_vectors(source: Path, vocabulary: list[str]) -> tuple[NDArray[np.float32], int]:
    """Return a row of zeros for unknown words, then a row per word; and how many the source had.

    A word that the source lacks starts from a small seeded random vector.
    """
    if (source / WEIGHTS).is_file():
        found = from_transformer(source, vocabulary)
    else:
        files = sorted(source.iterdir()) if source.is_dir() else [source]
        if len(files) != 1:
            raise InputError(f"{source} holds {len(files)} files. Name the one with the vectors.")
        found = from_glove(files[0], vocabulary)
    if not found:
        raise InputError(
            f"{source} has a vector for no word of the training set. Is it GloVe text?"
        )
    shape = (len(vocabulary) + 1, len(next(iter(found.values()))))
    table = np.random.default_rng(0).normal(0, GLOVE_SCALE / 4, shape).astype(np.float32)
    table[0] = 0
    for index, word in enumerate(vocabulary, start=1):
        if word in found:
            table[index] = found[word]
    return table, len(found)
