"""The one rule that finds sentences, for claims, evidence and overlap."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

Span = tuple[int, int]  # the start and end of a part of a text

_PARAGRAPH = re.compile(r"\S[^\n]*+(?:\n[^\S\n]*+\S[^\n]*+)*+")
_LINE = re.compile(r"\S(?:[^\n]*\S)?")
# A list's mark, a heading's, a table's, or a name and a colon, as in a record or a dialogue.
_OWN_LINE = re.compile(r"[-*+•#|>]|\d{1,3}[.)]\s|[^\s:]{1,30}:\s")
_FULL_LINE, _NARROWEST_PAGE = 0.75, 30  # of the paragraph's longest line; characters
_ONLY_A_MARK = re.compile(r"[\W_]*(\d{1,2}[.)][\W_]*)?")  # of a list

# sentencex ends no sentence between two quotes or brackets, however far apart, nor in what it takes
# for a list's item. So it is shown none of their marks. Nor can it take half an emoji.
_HIDDEN = re.compile(r"[\"'`‘’‚‛“”„‟«»‹›「」『』()•◦▪‣●\r\n\ud800-\udfff]|\[(?![^][]{0,30}\])|^\W+")
# These end nothing: an apostrophe, and a stop inside a short aside such as "(c. 1450)".
_APOSTROPHE, _ASIDE = re.compile(r"(?<=\w)['’](?=\w)"), re.compile(r"\([^()]{1,60}(?=.\))")
_CLOSING_QUOTES = re.compile(r"[\"'`’”»›」』)]*")


def unwrapped_lines(text: str) -> Iterator[Span]:
    """Yield the lines that the writer ended. One that a page's width ended runs on.

    That shows in a next line that begins in lower case, or in a line that has no room for the next
    word.
    """
    for paragraph in _PARAGRAPH.finditer(text):
        lines = list(_LINE.finditer(text, *paragraph.span()))
        runs_on = [line[0][0].islower() and not _OWN_LINE.match(line[0]) for line in lines[1:]]
        width = _FULL_LINE * max(len(line[0]) for line in lines)
        width = width if any(runs_on) else max(width, _NARROWEST_PAGE)
        start = lines[0].start()
        for (line, following), is_lower in zip(pairwise(lines), runs_on, strict=True):
            is_full = len(line[0]) + 1 + len(following[0][:20].split()[0]) >= width
            if not is_lower and (not is_full or _OWN_LINE.match(following[0])):
                yield start, line.end()
                start = following.start()
        yield start, lines[-1].end()


def sentence_spans(text: str) -> list[Span]:
    """Return where each sentence is. Together they hold all of the text but its white space."""
    spans = []
    for start, end in unwrapped_lines(text):
        cuts = [start, *(start + cut for cut in _sentence_ends(text[start:end])), end]
        for first, last in pairwise(cuts):
            if part := text[first:last].strip():
                first = text.index(part, first)
                spans.append((first, first + len(part)))
    return spans


def _sentence_ends(line: str) -> Iterator[int]:
    """Yield where each sentence of a line ends, with its closing quotes, except the last."""
    import sentencex  # short premises, as in training, do without it

    shown = _ASIDE.sub(lambda aside: re.sub("[.!?]", "x", aside[0]), _APOSTROPHE.sub("x", line))
    shown = _HIDDEN.sub(lambda marks: " " * len(marks[0]), shown)
    ends = 0
    for sentence in sentencex.segment("en", shown)[:-1]:
        if not (words := sentence.strip()) or (start := shown.find(words, ends)) < 0:
            continue
        ends = start + len(words)
        quotes = _CLOSING_QUOTES.match(line, ends)
        assert quotes
        following = line[quotes.end() : quotes.end() + 4].lstrip()[:1]
        if not (quotes[0] and (following.islower() or following in ",;")):  # "Why?" he asked.
            yield quotes.end()


@lru_cache(maxsize=256)
def split_sentences(text: str) -> tuple[str, ...]:
    """Return the distinct sentences of a text, in order. With one or none, it stays as it is."""
    parts = (" ".join(text[start:end].split()) for start, end in sentence_spans(text))
    found = [part for part in parts if not _ONLY_A_MARK.fullmatch(part)]
    return tuple(dict.fromkeys(found)) if len(found) > 1 else (text,)
