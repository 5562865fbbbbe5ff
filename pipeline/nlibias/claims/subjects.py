"""What an English sentence or title is about, which it may take from the sentence before."""

import re
from typing import NamedTuple

from nlibias.core.words import word_spans, words
from nlibias.data.statements import is_negative, is_rare, tag_of

_PRONOUN = re.compile(
    r"\b(?:(?P<subject>it|he|she|they)(?!['’])|(?P<owner>its|his|their|her)|him|them|it|he|she"
    r"|they)\b|^(?:this|that|these|those|both|the former|the latter)\b",
    re.IGNORECASE,
)
# In "It is clear that …", the pronoun stands for nothing.
_EMPTY_IT = re.compile(r"it(?:'s|’s| is| was) (?:\w+ ){1,2}(?:that|to|whether)\b", re.IGNORECASE)
_OPENING_PHRASE = re.compile(r"[^,]{1,60}, ")
_SUBJECT_END = re.compile(r", | \(| (?:who|which|that) ")
_BEFORE_AN_OBJECT = re.compile(r"\w+ (?:[$€£0-9]|an? |the )")
_SUBJECT_WORDS, _REMEMBERED = 12, 3
_OF_A_TOPIC = ("NN", "NNS", "VBG", "VBZ", "VBP", "VB", "DT", "IN", "CC", "TO", "WP", "WRB", "PRP")
_NEUTRAL = ("key", "main", "important", "additional", "other", "general", "relevant", "various")
_ARTICLES = ("the", "a", "an")
_VERBS = ("VBZ", "VBD", "VBP", "VBN", "MD")


class Antecedent(NamedTuple):
    """The last sentence that named its own subject."""

    sentence: str
    earlier: tuple[str, ...] = ()  # the few before it, the latest first

    @property
    def subject(self) -> str | None:
        return subject_of(self.sentence)

    def under(self, title: str) -> "Antecedent | None":
        """Return it, unless the title names a new subject: "Pro plan" after "The Basic plan"."""
        earlier = set(words(self.subject or "")) - set(_ARTICLES)
        is_topic = all(map(names_a_topic, words(title))) and earlier.isdisjoint(words(title))
        return self if is_topic else None


def names_a_topic(word: str) -> bool:
    """Return whether a title's word only says what follows, as both do in "Key features"."""
    is_plain = tag_of(word) in _OF_A_TOPIC and not is_rare(word) and not is_negative(word)
    return is_plain or word in _NEUTRAL


def _without_opening(sentence: str) -> str:
    """Leave out a phrase such as "In 1889," or "However,"."""
    phrase = _OPENING_PHRASE.match(sentence)
    first = words(phrase[0])[:1] if phrase else []
    if phrase and first and tag_of(first[0]) in ("IN", "RB", "WRB", "VBG", "VBN", "TO"):
        return sentence[phrase.end() :]
    return sentence


def subject_of(sentence: str) -> str | None:
    """Return the words before a sentence's first verb, or None if it shows no such verb."""
    text = _without_opening(sentence)
    spans = word_spans(text[:400])[: 3 * _SUBJECT_WORDS]
    tokens = [text[start:end] for start, end in spans]
    tags = [*map(tag_of, tokens), ""]
    for place in range(1, len(tokens)):
        # The lexicon takes many a verb for a plural, as in "The plan costs $10".
        is_verb = tags[place] in _VERBS or (
            tags[place] == "NNS"
            and tags[place - 1] in ("NN", "NNP")
            and tags[place + 1] not in (*_VERBS, "")
            and tokens[place + 1] != "of"
        )
        if is_verb and tokens[place].islower():
            is_past = tokens[place].endswith("ed")
            if is_past and place > 1 and tags[place - 1] in ("DT", "IN", "PRP$", "JJ"):
                continue  # a participle, as in "the proposed model"
            last = place - 1 if tags[place - 1] != "RB" or place == 1 else place - 2
            subject = _SUBJECT_END.split(text[: spans[last][1]])[0]
            return subject if len(subject.split()) <= _SUBJECT_WORDS else None
    return None


def standing_alone(sentence: str, before: Antecedent | None) -> tuple[str, Antecedent | None]:
    """Return a sentence with its subject, and what the next one may refer to."""
    rest = _without_opening(sentence) if before else sentence
    earlier = (before.sentence, *before.earlier)[:_REMEMBERED] if before else ()
    pronoun, own = _PRONOUN.search(rest), Antecedent(sentence, earlier)
    if pronoun and pronoun.start() == 0:
        if before is None or _EMPTY_IT.match(rest):
            return sentence, before
        return _with_subject(sentence, rest, pronoun, before), before
    if before is None:
        return sentence, own
    if _begins_with_a_verb(rest) or _shortens(rest, before):
        is_fragment = _begins_with_a_verb(before.sentence)  # whose subject is further up
        subject = before.subject or before.sentence.rstrip(".")
        return sentence if is_fragment else f"{subject}: {sentence}", before
    if pronoun and not _may_refer_within(rest, pronoun):
        return f"{before.sentence} {sentence}", own
    return sentence, own


def _begins_with_a_verb(sentence: str) -> bool:
    """Return whether a sentence lacks its subject, as "Includes phone support" does."""
    opening = words(sentence[:40])
    first = tag_of(opening[0]) if opening else None
    return first == "VBZ" or (first == "NNS" and bool(_BEFORE_AN_OBJECT.match(sentence)))


def _shortens(sentence: str, before: Antecedent) -> bool:
    """Return whether its subject is a part of the earlier one: "The plan" of "The Basic plan"."""
    own = subject_of(sentence) if sentence.lower().startswith("the ") else None
    return bool(own) and set(words(own or "")) < {"the", *words(before.subject or "")}


def _may_refer_within(sentence: str, pronoun: re.Match[str]) -> bool:
    """Return whether the pronoun may stand for something in its own sentence.

    It may in "The shop closed its doors", and cannot in "Support comes with it".
    """
    return bool(pronoun["owner"] or (pronoun["subject"] and words(sentence[pronoun.end() :])))


def _with_subject(sentence: str, rest: str, pronoun: re.Match[str], before: Antecedent) -> str:
    """Put in the last subject that agrees with the pronoun, or else the whole sentence before.

    The subject comes first because small models reject many true claims of two sentences.
    """
    subjects = filter(None, map(subject_of, (before.sentence, *before.earlier)))
    subject = next((subject for subject in subjects if _agree(pronoun[0], subject)), None)
    if not subject or not (pronoun["subject"] or pronoun["owner"]):
        return f"{before.sentence} {sentence}"
    opening = sentence[: len(sentence) - len(rest)]
    return opening + subject + ("'s" if pronoun["owner"] else "") + rest[pronoun.end() :]


def _agree(pronoun: str, subject: str) -> bool:
    """Return whether the pronoun can stand for the subject."""
    head = re.split(r" (?:of|in|for|from|at|on|with) ", subject)[0].split()
    if head[0].lower() in ("there", "it", "he", "she", "they", "this", "we", "i", "you"):
        return False
    is_plural = "and" in head or tag_of(head[-1]) in ("NNS", "NNPS")
    if pronoun.lower() in ("he", "she", "his", "her"):
        return head[-1][0].isupper() and head[0].lower() not in _ARTICLES
    return is_plural == (pronoun.lower() in ("they", "their"))
