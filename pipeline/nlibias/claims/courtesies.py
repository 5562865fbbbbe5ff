"""English words that address the reader, and say nothing about the world.

What is listed here passes unread. So no word of it may affirm, deny or describe anything.
"""

import re

from nlibias.core.words import word_spans, words

_OPENINGS = re.compile(
    r"(?:please |just )?(?:let me know|feel free|don't hesitate|do not hesitate|if you)"
    r"|(?:i )?hope|(?:i'm|i am|i'd be|i would be)? ?(?:happy|glad) to|i'm here to"
    r"|(?:is there )?anything else|(?:would|do) you|(?:can|may|shall|should|how can) i"
    r"|thanks|thank you|you're welcome|(?:that's a |what a )?(?:great|good) question"
    r"|have a (?:great|good|nice) day|(?:sure|certainly|of course|hello|hi there|hi)$"
    r"|(?:(?:sure|certainly|of course) )?(?P<lead_in>here(?:'s| is| are))"
)
_FURTHER_WORDS = frozenset(
    """a about additional an and answer any anything article ask asking assist assistance brief
    can clarification clarify concise context detail details document documents else explain
    explanation facts find follow for found further have help helped helpful helps i if in info
    information is it key know learn like main me more need of on or other out overview passage
    please points provide provided question questions quick reach regarding short some something
    summary takeaways tell text that the there these this to today topic up want what with would
    you you'd your""".split()  # noqa: SIM905
)
_INVITATIONS = re.compile(r"\b(?:please )?(?:feel free|don't hesitate|just|let me know)\b")
_BEFORE_A_TOPIC = ("about", "on", "regarding", "with", "of")
_LONGEST = 40  # words
_HEADING = (
    r"(?:(?:in|key|main|short|brief|final) )?"
    r"(?:summary|answer|overview|conclusion|details|points|facts|takeaways|notes?)"
    r"|sources?|references|citations|tl;dr"
)
_PREFIX = re.compile(
    r"(?:(?:according to|based on) (?:the|this|these|your) (?:(?:provided|given|retrieved) )?"
    r"(?:context|documents?|sources?|text|passages?|article|information)(?: provided)?"
    rf"|in (?:summary|short|conclusion))\W{{0,2}}, +|(?:{_HEADING}) *: *",
    re.IGNORECASE,
)


def courtesy_in(sentence: str, sources_words: str, is_title: bool) -> int:
    """Return how many of a sentence's first characters are a courtesy: all, some or none.

    An offer may name its topic, in the words of the sources. The topic of a lead-in, as in "Here is
    a summary of the Basic plan:", is left to be read.
    """
    if is_title and re.fullmatch(rf"(?:{_HEADING}):?", sentence.strip(), re.IGNORECASE):
        return len(sentence)
    start = prefix.end() if (prefix := _PREFIX.match(sentence)) else 0
    said = words(sentence[start:])
    if len(said) > _LONGEST or not (opening := _OPENINGS.match(" ".join(said))):
        return start

    def is_courtesy(count: int) -> bool:
        rest = " ".join(said[:count])[opening.end() :]
        is_whole_word = rest[:1] in ("", " ")
        return is_whole_word and _FURTHER_WORDS.issuperset(_INVITATIONS.sub("", rest).split())

    if is_courtesy(len(said)):
        return len(sentence)
    spans = word_spans(sentence[start:])
    for count in range(len(said) - 1, len(opening[0].split()), -1):
        if said[count - 1] in _BEFORE_A_TOPIC and is_courtesy(count):
            if opening["lead_in"] and len(spans) == len(said):
                return start + spans[count][0]
            topic = " ".join(said[count:]).removeprefix("the ")
            return len(sentence) if f" {topic} " in sources_words else start
    return start
