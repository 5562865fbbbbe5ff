"""Citation markers and links: which point at something that the sources have, and which do not."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from nlibias.core.passages import SEPARATOR, Passages
from nlibias.core.sentences import Span
from nlibias.core.words import words

_NAME = r"(?:sources?|doc(?:ument)?|ref|passage|chunk|context|cite)[\s:_#-]{0,2}"
_NUMBERS = rf"[0-9]{{1,4}}(?:\s?[,;–-]\s?(?:{_NAME})?[0-9]{{1,4}}){{0,9}}"
_MARKER = re.compile(
    rf"""\[?\[(?P<name>\^|{_NAME})?{_NUMBERS}\]\]?    # [1], [[2, 3]], [^1], [doc 2]
        | \((?P<bracketed_name>{_NAME}){_NUMBERS}\)         # (source 1)
        | 【(?:[0-9]{{1,4}}:(?P<index>[0-9]{{1,4}})|[0-9]{{1,4}})(?:†source)?】""",
    re.IGNORECASE | re.VERBOSE,
)
# How a source that holds several passages numbers them.
_NUMBERED = re.compile(rf"^\W{{0,4}}?(?:\[|{_NAME})([0-9]{{1,4}})\b", re.IGNORECASE | re.MULTILINE)
_TARGET = re.compile(r"\(((?:[^\s()]|\([^\s()]*+\)){1,2000}+)\)")
_LINK = re.compile(rf"!?\[(?P<label>\[[^][\n]{{1,30}}\]|[^][\n]{{0,300}})\]{_TARGET.pattern}")
_ADDRESS = re.compile(r"\b(?:https?://|www\.)(?:[^\s<>\"()\[\]|`]|\([^\s()]*+\))+", re.IGNORECASE)
_ENDS_A_CLAUSE = re.compile(r"[*_ \t]*(?:[.,;:!?|。，\[【\r\n]|\((?:source|doc)|$)", re.IGNORECASE)
# No clause ends in one of these, so the number after it is part of what is said.
_BEFORE_A_VALUE = re.compile(
    r"(?:\b(?:is|are|was|were|be|has|have|equals?|returns?|of|to|in|on|at|by|from|and|or|than"
    r"|interval|range|list|array|[b-z])|[=:+<])[ \t]*$"
)
_CONTEXT = 200  # characters before a marker that say what it is about


class Reference(NamedTuple):
    """A marker or an address. Without a `problem` it says nothing, and need not be read."""

    span: Span
    problem: str | None = None


class Sources:
    """What an answer can refer to."""

    def __init__(self, passages: Passages) -> None:
        self.passages, self.text = passages, SEPARATOR.join(passages)

    @cached_property
    def _words_by_passage(self) -> list[list[str]]:
        return list(map(words, self.passages))

    @cached_property
    def _vocabularies(self) -> list[set[str]]:
        return list(map(set, self._words_by_passage))

    @cached_property
    def vocabulary(self) -> set[str]:
        return set().union(*self._vocabularies)

    @cached_property
    def joined_words(self) -> str:
        """All the words with a space on each side, so that a phrase can be looked up."""
        return f" {' '.join(word for passage in self._words_by_passage for word in passage)} "

    @cached_property
    def _places(self) -> dict[int, int]:
        """For each number that can be cited, the place of its passage in the list."""
        by_order = {place + 1: place for place, text in enumerate(self.passages) if text.strip()}
        found = ((place, _NUMBERED.findall(text)) for place, text in enumerate(self.passages))
        return by_order | {int(number): place for place, numbers in found for number in numbers}

    @cached_property
    def _before_lists(self) -> set[str]:
        """The words that a list of numbers follows in the sources, as in "ports 80 and 443"."""
        pattern = r"\b(\w+)\W{1,3}[0-9]+(?:, | and | or | to |[–-])[0-9]"
        return set(re.findall(pattern, self.text.lower()))

    def has_passages(self, numbers: list[int]) -> bool:
        return self._places.keys() >= set(numbers)

    def are_about(self, numbers: list[int], said: list[str]) -> bool:
        """Return whether one of these passages has at least half as many of the words as any."""
        shared = [len(vocabulary.intersection(said)) for vocabulary in self._vocabularies]
        return 2 * max(shared[self._places[number]] for number in numbers) >= max(shared)

    def list_numbers_after(self, word: str) -> bool:
        return word in self._before_lists

    def has_address(self, address: str) -> bool:
        """Return whether the sources have this whole address, but for its scheme or final slash."""
        core = re.sub(r"(?i)^(?:https?://)?(?:www\.)?|/$", "", address)
        beginning = r"(?<![\w.@/-])(?:https?://)?(?:www\.)?"
        whole = rf"{beginning}{re.escape(core)}/?(?![.?#:]?[\w/=&%-])"
        is_address = bool(re.search(r"\w[./]\w", core))
        return is_address and core in self.text and bool(re.search(whole, self.text))


def links_in(text: str, sources: Sources) -> Iterator[Reference]:
    """Yield each address that the sources lack, and the marks and address of any other link."""
    for link in _LINK.finditer(text):
        if sources.has_address(link[2]):
            yield Reference((link.end("label") + 1, link.end()))
            if not _MARKER.fullmatch(f"[{link['label']}]"):
                yield Reference((link.start(), link.start("label")))
                yield Reference((link.end("label"), link.end("label") + 1))
        elif link[0] not in sources.text:  # as code may be: "handlers[0](event)"
            yield Reference(link.span(2), f"The sources do not have the address {link[2]}.")
    for found in _ADDRESS.finditer(text):
        if not sources.has_address(address := found[0].rstrip(".,;:!?'*_")):
            yield Reference(found.span(), f"The sources do not have the address {address}.")


def is_only_an_address(sentence: str) -> bool:
    """Return whether it is a bare address, or a numbered one as in a list of sources."""
    marker = _MARKER.match(sentence)
    return bool(_ADDRESS.fullmatch(sentence[marker.end() if marker else 0 :].strip("<>: ")))


def markers_in(text: str, sources: Sources) -> Iterator[Reference]:
    """Yield the citation markers. Any other numbers in brackets are text, and are not yielded."""
    last_end, before = -1, ""
    for marker in _MARKER.finditer(text):
        start, end = marker.span()
        # Markers in a row, as in "[1][2]", are all about the text before the first.
        if last_end < 0 or text[last_end:start].strip(" ,"):
            before = text[max(0, start - _CONTEXT) : start].rpartition("\n")[2]
        last_end = end
        numbers = [int(number) for number in re.findall("[0-9]+", marker[0])]
        numbers = [int(marker["index"]) + 1] if marker["index"] else numbers
        is_named = marker["name"] or marker["bracketed_name"] or marker[0].startswith("【")
        missing = Reference(marker.span(), f"It cites {marker[0]}, which was not given.")
        if is_named:
            yield Reference(marker.span()) if sources.has_passages(numbers) else missing
            continue
        said = words(before)
        is_after_stop = before.rstrip().endswith((".", "!", "?", "。"))
        is_at_end = is_after_stop or _ENDS_A_CLAUSE.match(text, end)
        is_value = (
            not (said and is_at_end)
            or _BEFORE_A_VALUE.search(before[-12:])
            or (not is_after_stop and sources.list_numbers_after(said[-1]))
        )
        if sources.has_passages(numbers):
            if not is_value and sources.are_about(numbers, said):
                yield Reference(marker.span())
        elif not is_value and marker[0] not in sources.text:
            is_list_of_values = len(numbers) > 1 and sources.vocabulary >= set(map(str, numbers))
            is_year = len(numbers) == 1 and numbers[0] >= 1000
            if not is_list_of_values and not is_year:
                yield missing
