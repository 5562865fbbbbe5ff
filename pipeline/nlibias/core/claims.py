"""The claims in an answer: its sentences, without what only dresses them.

A language model's answer has Markdown, citation markers and courtesies. No source supports those,
so a checker that reads them rejects true answers. A sentence is left out only if it is made of
words that can assert nothing, since whatever is left out passes unchecked.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from nlibias.core.sentences import split_sentences
from nlibias.core.words import words

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_MARKDOWN = re.compile(r"[*_`|]|\]\(|^\s{0,3}(?:#|[-+>]\s|\d+[.)]\s|={3}|-{3})", re.MULTILINE)
_MORE_THAN = re.compile(r"^>(?= ?\d)", re.MULTILINE)  # which begins no quotation
_SOURCE_NUMBER = r"(?:\^|(?:sources?|doc(?:ument)?|ref|passage|chunk|context|cite)[\s:_#-]{0,2})"
_NUMBERS = r"\d{1,3}(?:\s?[,;–-]\s?" + _SOURCE_NUMBER + r"?\d{1,3}){0,9}"
_CITATION = re.compile(
    rf"""[ \t]?(?:
        \[?\[{_SOURCE_NUMBER}?{_NUMBERS}\]\]?(?:\([^\s()]{{1,500}}\))?  # [1], [doc 2], [3](url)
        | \({_SOURCE_NUMBER}{_NUMBERS}\)                                # (source 1)
        | 【\d[^】\s]{{0,80}}】
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# After one of these, numbers in brackets are part of what is said: "the range is [1, 5]".
_BEFORE_A_VALUE = re.compile(
    r"(?:\b(?:is|are|was|were|of|to|returns|interval|range|list|array|[b-z])|=)$"
)
_LINK_ALONE = re.compile(r"\W*(?:sources?:\s*)?https?://\S+", re.IGNORECASE)
_ATTRIBUTION = re.compile(
    r"^(?:according to|based on) (?:the|this|these|your) (?:(?:provided|given|retrieved) )?"
    r"(?:context|documents?|sources?|text|passages?|article|information)(?: provided)?, (?=\w)",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"(?:please |just )?(?:let me know|feel free|don't hesitate|do not hesitate|if you)"
    r"|(?:i )?hope|(?:i'm|i am|i'd be|i would be)? ?(?:happy|glad) to|i'm here to"
    r"|(?:is there )?anything else|(?:would|do) you|(?:can|may|shall|should|how can) i"
    r"|thanks|thank you|you're welcome|(?:that's a |what a )?(?:great|good) question"
    r"|have a (?:great|good|nice)|(?:sure|certainly|of course|hello|hi|hi there)(?:$| here| i)"
    r"|here(?:'s| is| are)"
)
_PLAIN_WORDS = frozenset(
    """a about additional am an and answer answers any anything are article as ask asking assist
    assistance at background based be brief can certainly clarification clarify concise conclusion
    context course day detail details do document documents don't else explain explanation facts
    feel find follow following for found free from further glad go good great happy have hello help
    helped helpful helps here here's hesitate hi hope how i i'd i'm if in info information into is
    it just key know learn let like main may me more need needed nice not notes of on or other out
    overview passage please points provide provided question questions quick reach references
    regarding shall short should some something source sources summary sure takeaways tell text
    thank thanks that that's the there these thing this to today topic up useful want welcome what
    with would you you'd you're your""".split()  # noqa: SIM905
)
_TOPIC = re.compile(r"\b(?:about|on|regarding|with|of) (\S+(?: \S+){0,5})$")
_LIST_OF_SOURCES = re.compile(r"^[\W_]{0,8}(?:sources|references|citations)[\W_]{0,8}$", re.I)


def claims_in(answer: str, source: str) -> tuple[str, ...]:
    """Return the distinct sentences of an answer that its source has to support, as plain text.

    An answer that has no such sentence is returned as it is, so that it does not pass unchecked.
    """
    text = _CITATION.sub(_unless_a_value, _without_list_of_sources(answer))
    blocks = _blocks(text) if _MARKDOWN.search(text) else [text]
    sentences = [each for block in blocks for each in split_sentences(block)]
    claims = [
        _ATTRIBUTION.sub("", each)
        for each in sentences
        if words(each) and not _claims_nothing(each, source)
    ]
    return tuple(dict.fromkeys(claims)) or (answer,)


def _unless_a_value(marker: re.Match[str]) -> str:
    before = marker.string[max(0, marker.start() - 10) : marker.start()]
    is_value = _BEFORE_A_VALUE.search(before) and not re.search(r"[^\W\d]|\^", marker[0])
    return marker[0] if is_value else ""


def _without_list_of_sources(answer: str) -> str:
    """Remove the lines under a heading such as "Sources:" that begin with a citation marker."""
    kept, is_listing = [], False
    for line in answer.split("\n"):
        if not (is_listing and _CITATION.match(line.lstrip("-* \t"))):
            kept.append(line)
        is_listing = is_listing or bool(_LIST_OF_SOURCES.match(line))
    return "\n".join(kept)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # which plain answers never need

    return MarkdownIt("commonmark", {"html": False}).enable("table")


def _blocks(markdown: str) -> Iterator[str]:
    """Yield the text of each paragraph, item and row. A heading gets a colon, as a lead-in has."""
    tokens, number = _parser().parse(_MORE_THAN.sub(r"\\>", markdown)), ""
    heads: list[str] = []
    cells: list[str] = []
    for token, before in zip(tokens, [None, *tokens], strict=False):
        text, within = _text_of(token.children or []), before.type if before else ""
        if token.type == "table_open":
            heads = []
        elif token.type == "list_item_open":  # "1984. It began." is no item of a list
            number = f"{token.info}{token.markup} " if len(token.info) > 2 else ""
        elif token.type in ("fence", "code_block"):
            yield token.content.strip()
        elif token.type == "tr_close" and cells:
            yield "; ".join(f"{head}: {cell}" for head, cell in zip(heads, cells, strict=True))
            cells = []
        elif within in ("th_open", "td_open"):
            (heads if within == "th_open" else cells).append(text)
        elif token.type == "inline":
            is_title = within == "heading_open" or re.fullmatch(r"\*\*[^*.]+\*\*", token.content)
            yield f"{text.removesuffix(':')}:" if is_title else number + text
            number = ""


def _text_of(tokens: Sequence["Token"]) -> str:
    def piece(place: int, token: "Token") -> str:
        if token.type.endswith("break"):
            return "\n"
        if token.tag not in ("em", "strong"):
            return token.content
        around = (
            "".join(each.content for each in tokens[max(0, place - 1) : place])[-1:]
            + "".join(each.content for each in tokens[place + 1 : place + 2])[:1]
        )
        return token.markup if re.fullmatch(r"[0-9a-z]{2}", around) else ""  # as in 5*3*2

    return "".join(piece(place, token) for place, token in enumerate(tokens))


def _claims_nothing(sentence: str, source: str) -> bool:
    """Return whether it is a bare link, a heading, a lead-in or a courtesy.

    Beyond plain words, those may name their topic, if they do so as the source does.
    """
    said = " ".join(words(sentence))
    is_lead_in = sentence.rstrip().endswith(":")
    if _LINK_ALONE.fullmatch(sentence) or (is_lead_in and said.isalpha() and said.isascii()):
        return True
    if not is_lead_in and not _COURTESY.match(said):
        return False
    if _PLAIN_WORDS.issuperset(said.split()):
        return True
    known = f" {' '.join(words(source))} "
    topics = [(said[: found.start()], found[1]) for found in _each_topic(said)]
    return any(
        _PLAIN_WORDS.issuperset(frame.split()) and f" {topic.removeprefix('the ')} " in known
        for frame, topic in [*topics, *[("", said)] * is_lead_in]
    )


def _each_topic(said: str) -> Iterator[re.Match[str]]:
    start = 0
    while found := _TOPIC.search(said, start):
        yield found
        start = found.start(1)
