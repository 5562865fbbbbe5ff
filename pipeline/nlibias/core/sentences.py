"""Sentences that a model is to read. Overlap keeps its own, rougher rule in `words`."""

import re
from functools import lru_cache

import sentencex

# A line break ends a heading or an item, unless the text runs on in lower case.
_LINE_END = re.compile(r"\n(?![ \t]*[a-z])|\n\s*\n")
_ONLY_A_MARK = re.compile(r"[\W_]*(\d{1,2}[.)][\W_]*)?")  # of a list


@lru_cache(maxsize=256)
def split_sentences(text: str) -> tuple[str, ...]:
    """Return the distinct sentences of a text, in order. With one or none, it stays as it is."""
    lines = _LINE_END.split(text)
    parts = (" ".join(part.split()) for line in lines for part in sentencex.segment("en", line))
    found = [part for part in parts if not _ONLY_A_MARK.fullmatch(part)]
    return tuple(dict.fromkeys(found)) if len(found) > 1 else (text,)
