"""Plain English statements, taken apart by their words' usual parts of speech.

The patterns are strict: a sentence that might be misread is passed over. Even so, some edits of
them read oddly, as in "The report published the agency".
"""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from nlibias.core.words import words

_MOST_WORDS = 16
# A whole word in lower case, with any "a" or "an" before it.
PLAIN_WORD = re.compile(r"(?<![\w'’-])(?:([Aa]n?) )?([a-z]+)(?![\w'’-])")
_PLAIN = re.compile(r"[A-Za-z][\w -]*")
# Words under which a part of a sentence need not follow from the whole.
_NEGATIVE = re.compile(
    r"\b(no|not|never|none|nobody|nothing|neither|nor|cannot|without|few|only|if|unless|or|than"
    r"|all|every\w*|each|any\w*)\b|n['’]t\b",
    re.IGNORECASE,
)
# Beside these, another number may be true as well.
_VAGUE = re.compile(
    r"\b(about|around|roughly|approximately|nearly|almost|over|under|least|most|up to|within"
    r"|before|after|since|until|by|between|above|below|prior)\b",
    re.IGNORECASE,
)
# An exchange of subject and object changes nothing here, or there is no passive.
MUTUAL = (
    "married wed met resembled joined matched equaled equalled faced dated touched bordered "
    "encountered battled played rivaled rivalled accompanied divorced adjoined lasted seemed "
    "remained appeared stayed turned"
)
# One letter for each word: definite Determiner, Other determiner, Adjective, Noun, plural noun (S),
# Proper name, Verb, a verb in the past (E), preposItion, and anything else.
_LETTERS = {"JJ": "A", "NN": "N", "NNS": "S", "NNP": "P", "NNPS": "S", "VBD": "E", "VBN": "E"}
_LETTERS |= {"VBZ": "V", "VBP": "V", "MD": "V"}
_LETTERS_OF_WORDS = dict.fromkeys(["the", "my", "our", "your", "his", "their"], "D")
_LETTERS_OF_WORDS |= dict.fromkeys(["a", "an", "her", "its", "some"], "O")
_LETTERS_OF_WORDS |= dict.fromkeys(["in", "on", "at", "during", "for", "with", "after"], "I")
_LETTERS_OF_WORDS |= dict.fromkeys(["was", "were", "had", "did", "became"], "V")
_NOUN_PHRASE = r"D[ANP]{0,2}[NSP]|P{1,3}"
_STATEMENT = re.compile(rf"({_NOUN_PHRASE})[VE].+")
_ACTION = re.compile(rf"(?:{_NOUN_PHRASE})E([DO]?[ANP]{{0,2}}[NSP])(?:(I[^VE]+)|[^ANSPVE].*)?")
_NAME = re.compile(r"(?<=[a-z] )(?<!the )[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*\b(?![ -][A-Z])")


class NounPhrase(NamedTuple):
    text: str  # as it stands inside a sentence
    is_plural: bool

    def __str__(self) -> str:
        return self.text

    def is_in(self, text: str) -> bool:
        return words(self.text)[-1] in words(text)


class Statement(NamedTuple):
    """Of an action in the past, the predicate is also given as verb, object and any
    prepositional phrase."""

    subject: NounPhrase
    predicate: str
    verb: str = ""
    object: NounPhrase | None = None
    rest: str = ""

    def __str__(self) -> str:
        return f"{self.subject} {self.predicate}"


@lru_cache(maxsize=100_000)
def tag_of(word: str) -> str:
    """Return the word's most frequent Penn Treebank tag, from Brill's lexicon."""
    from textblob.en import parser  # slow to import

    return parser.find_tags(["and", word])[1][1]


def is_negative(text: str) -> bool:
    return _NEGATIVE.search(text) is not None


def is_vague(text: str) -> bool:
    return _VAGUE.search(text) is not None


def with_article(article: str | None, word: str) -> str:
    """Return the word after "a" or "an", whichever suits it."""
    return f"{article[0]}{'n' if word[0] in 'aeiou' else ''} {word}" if article else word


def sentence(text: str) -> str:
    text = " ".join(text.split())
    return f"{text[0].upper()}{text[1:]}."


def inside(text: str) -> str:
    """Return a sentence as it would stand inside another."""
    first = text.split()[0]
    is_name = first == "I" or (tag_of(first).startswith("NNP") and is_rare(first))
    return text if is_name else text.replace(first, first.lower(), 1)


def is_rare(word: str) -> bool:
    from textblob.en import lexicon

    return word.lower() not in lexicon


def names_in(text: str) -> list[str]:
    """Return the runs of capitalised words inside a sentence that are not also common words."""
    found = _NAME.findall(text)
    return [name for name in found if tag_of(last := name.split()[-1]) == "NNP" and is_rare(last)]


def statement_of(text: str) -> Statement | None:
    """Return a short, positive sentence that starts with a definite subject and its verb."""
    text = text.strip().removesuffix(".")
    if not _PLAIN.fullmatch(text) or is_negative(text) or len(text.split()) > _MOST_WORDS:
        return None
    parts = inside(text).split()
    shape = "".join(_LETTERS_OF_WORDS.get(w) or _LETTERS.get(tag_of(w), "x") for w in parts)
    if not (found := _STATEMENT.fullmatch(shape)):
        return None
    verb = found.end(1)
    if shape[verb] == "E" and (parts[verb + 1] == "by" or "V" in shape[verb:]):
        return None  # a participle, as in "the money raised by the fair was lost"

    def noun_phrase(start: int, end: int) -> NounPhrase:
        return NounPhrase(" ".join(parts[start:end]), shape[end - 1] == "S")

    whole = Statement(noun_phrase(0, verb), " ".join(parts[verb:]))
    if not (action := _ACTION.fullmatch(shape)):
        return whole
    rest = " ".join(parts[action.end(1) :]) if action[2] else ""
    return whole._replace(verb=parts[verb], object=noun_phrase(*action.span(1)), rest=rest)


@cache
def replacements(path: Path) -> dict[str, list[str]]:
    """Read lines of `word: other, other`, which list what can replace a word almost anywhere."""
    lines = (line.split(": ") for line in path.read_text(encoding="utf-8").splitlines())
    return {word: others.split(", ") for word, others in lines}
