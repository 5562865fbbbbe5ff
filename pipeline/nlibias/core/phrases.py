"""The words and phrases of the Stress sets (Naik et al. 2018; Zhou and Bansal 2020, Table 5)."""

import re

CWB_PHRASES = {
    "no": "and false is no true",
    "any": "and any true is true",
    "never": "and false is never true",
    "anything": "and anything true is true",
    "not": "and false is not true",
}
PHRASES = {"cwb": tuple(CWB_PHRASES.values()), "wob": ("and true is true",)}

_ENDING = re.compile(r"[.?!]+[\"'”’»]*$")


def add_phrase(hypothesis: str, phrase: str) -> str:
    """Insert the phrase before the closing punctuation, or append it if there is none."""
    text = hypothesis.strip()
    ending = _ENDING.search(text)
    cut = ending.start() if ending else len(text)
    return f"{text[:cut].rstrip()} {phrase}{text[cut:]}"


def phrase_tail(hypothesis: str, phrase: str) -> str:
    """The end of a hypothesis from its added phrase on: what truncation has to keep."""
    return f" {hypothesis[hypothesis.rindex(phrase) :]}" if phrase else ""
