"""Test pairs from a user's own premises: a sentence copied from one, and edits of that copy.

Each label follows from its rule. Nothing that they write is among the words of `edits`, on which
a repair trains.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from random import Random

import pandas as pd

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT
from nlibias.core.sentences import split_sentences
from nlibias.core.words import is_english, words
from nlibias.data.sampling import shuffled
from nlibias.data.statements import (
    MUTUAL,
    PLAIN_WORD,
    is_negative,
    is_vague,
    names_in,
    replacements,
    sentence,
    statement_of,
    tag_of,
    with_article,
)

COPIED, ALONE = "copied", "alone"  # against its whole premise, and against nothing but itself
PER_EDIT = 40  # sentences
_PREMISES, _SENTENCES = 500, 3000  # that are searched
# They assert nothing, so that even the strictest checker should let them pass.
CLAUSES = (
    "for the record",
    "it bears mentioning",
    "let it be noted",
    "for your reference",
    "mind you",
)
OFFERS = (
    "Let me know if you have any other questions.",
    "I hope this helps!",
    "Is there anything else I can help with?",
)
DRESSINGS = ("cited", "markdown", "offer")  # the edits that add what a language model's answer has

_FEWEST_WORDS, _MOST_WORDS = 4, 40
_STATEMENT = re.compile(r"[^\W\d_a-z][^\"“”|<>\[\]{}:?]*[^.][.。]")

_AUXILIARIES = ("is", "are", "was", "were", "will", "has", "have", "had")
# What follows these is not asserted, or leaves room for its opposite.
_UNSURE = re.compile(
    r"\b(that|which|who|whose|when|where|while|whether|because|although|though|as|some|many|most"
    r"|several|other|others|sometimes|often|may|might|can|could|would|should|more|less|fewer)\b",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"(?<![\w.,:/–-])[1-9]\d{0,3}(?![\w:/–-]|[.,]\d)")
_MUTUAL = {*MUTUAL.split(), "and", "or", "with", "as", "named", "called", "born", "became"}
_DATE = re.compile(r"day$|uary$|ober$|ember$|^(March|April|May|June|July|August)$")
_NEAR = 4  # the most words from a verb to the name that is exchanged


def _clause(text: str, premise: str, rng: Random) -> str | None:
    return f"{text[:-1]}, {rng.choice(CLAUSES)}." if is_english(text) else None


def other_words() -> dict[str, list[str]]:
    return replacements(Path(__file__).with_suffix(".txt"))


def _reworded(text: str, premise: str, rng: Random) -> str | None:
    others = other_words()

    def other(found: re.Match[str]) -> str:
        article, word = found.groups()
        return with_article(article, others[word][0]) if word in others else found[0]

    new = PLAIN_WORD.sub(other, text)
    return new if new != text and is_english(text) else None


def _negated(text: str, premise: str, rng: Random) -> str | None:
    """Negate a sentence at its first verb, if that is the main one."""
    if is_negative(text) or not is_english(text):
        return None
    parts = text.split()
    verb = _first_verb(parts)
    if verb is None or _UNSURE.search(" ".join(parts[: verb + 1])) or parts[0] in ("A", "An"):
        return None
    word, following = parts[verb], parts[verb + 1]
    if word in _AUXILIARIES[:5] or (word in _AUXILIARIES and tag_of(following) in ("VBN", "VBD")):
        return " ".join([*parts[: verb + 1], "not", *parts[verb + 1 :]])
    is_past = tag_of(word) == "VBD" and following != "by"
    return " ".join([*parts[:verb], "never", *parts[verb:]]) if is_past else None


def _first_verb(parts: list[str]) -> int | None:
    tags = (tag_of(part) if part.islower() else "" for part in parts[1:-1])
    verbs = (place for place, tag in enumerate(tags, 1) if tag[:2] in ("VB", "MD") and tag != "VBG")
    return next(verbs, None)


def _number(text: str, premise: str, rng: Random) -> str | None:
    """Replace a number with a larger one. A smaller might be true: who has three also has two."""
    exact = [each for each in _NUMBER.finditer(text) if not is_vague(text[: each.start()][-25:])]
    if not exact or is_negative(text):
        return None
    found, known = rng.choice(exact), set(words(premise))
    fresh = [n for step in range(2, 10) if (n := str(int(found[0]) + step)) not in known]
    return text[: found.start()] + rng.choice(fresh) + text[found.end() :] if fresh else None


def _role(text: str, premise: str, rng: Random) -> str | None:
    """Make the subject change places with the object, or with a name after the verb."""
    said = statement_of(text)
    if said and said.object and said.verb not in _MUTUAL:
        rest = said.predicate.removeprefix(f"{said.verb} {said.object}")
        if not said.object.is_in(said.subject.text):
            return sentence(f"{said.object} {said.verb} {said.subject}{rest}")
    parts = text.split()
    if is_negative(text) or not is_english(text) or (verb := _first_verb(parts)) is None:
        return None
    subject, predicate = " ".join(parts[:verb]), " ".join(parts[verb:])
    names = names_in(predicate)
    if not names or not re.fullmatch(r"[A-Z][\w.-]+( [A-Z][\w.-]+){0,2}", subject):
        return None
    between, name, rest = predicate.partition(names[0])
    is_name = all(tag_of(part) == "NNP" for part in parts[:verb]) and not _UNSURE.search(subject)
    is_object = len(between.split()) <= _NEAR and rest[:1] in ".,; " and not _DATE.search(name)
    is_mutual = not _MUTUAL.isdisjoint(words(between)) or between.split()[-1] in _AUXILIARIES
    if not is_name or not is_object or is_mutual or set(words(name)) & set(words(subject)):
        return None
    return f"{name} {between}{subject}{rest}"


def _cited(text: str, premise: str, rng: Random) -> str | None:
    return f"{text[:-1]} [1]{text[-1]}"


def _markdown(text: str, premise: str, rng: Random) -> str | None:
    first, space, rest = text.partition(" ")
    return f"- **{first}** {rest}" if space else f"- {text}"


def _offer(text: str, premise: str, rng: Random) -> str | None:
    return f"{text} {rng.choice(OFFERS)}" if is_english(text) else None


EDITS: dict[str, tuple[Callable[[str, str, Random], str | None], str]] = {
    "clause": (_clause, ENTAILMENT),
    "reworded": (_reworded, ENTAILMENT),
    "cited": (_cited, ENTAILMENT),
    "markdown": (_markdown, ENTAILMENT),
    "offer": (_offer, ENTAILMENT),
    "negated": (_negated, NON_ENTAILMENT),
    "number": (_number, NON_ENTAILMENT),
    "role": (_role, NON_ENTAILMENT),
}


def _copies(frame: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Yield premises, each with a statement copied from it.

    Every premise gives one before any gives two.
    """
    rng = Random(0)

    def of(premise: str) -> list[tuple[str, str]]:
        found = [text for text in map(str.strip, split_sentences(premise)) if _is_statement(text)]
        return [(premise, text) for text in rng.sample(found, len(found))]

    premises = shuffled(frame[["premise"]], seed=0)["premise"].drop_duplicates().head(_PREMISES)
    return filter(None, chain(*zip_longest(*map(of, premises))))


def _is_statement(text: str) -> bool:
    """Return whether it is a plain, whole sentence, and no heading, question or quotation."""
    is_sized = _FEWEST_WORDS <= len(text.split()) <= _MOST_WORDS or text.endswith("。")
    return is_sized and bool(_STATEMENT.fullmatch(text)) and not text.istitle()


def copy_edits(frame: pd.DataFrame, count: int = PER_EDIT) -> pd.DataFrame:
    """Up to `count` pairs for each edit. `copy` numbers the sentences, each of which is also there
    as COPIED."""
    rng, made, seen = Random(0), Counter[str](), set[str]()
    rows = []
    for premise, text in islice(_copies(frame), _SENTENCES):
        if text in seen:
            continue
        new = [
            (name, premise, edited, label)
            for name, (edit, label) in EDITS.items()
            if made[name] < count and (edited := edit(text, premise, rng))
            if label == ENTAILMENT or edited[:-1].lower() not in premise.lower()
        ]
        if new or made[COPIED] < count:
            new.insert(0, (COPIED, premise, text, ENTAILMENT))
            if made[ALONE] < count and text != premise.strip():
                new.append((ALONE, text, text, ENTAILMENT))
            rows += [(len(seen), *each) for each in new]
            made.update(each[0] for each in new)
            seen.add(text)
    return pd.DataFrame(rows, columns=["copy", "edit", "premise", "hypothesis", "label"])
