"""The cue words and Stress phrases of a task. Those of the papers suit English alone."""

from nlibias.core.plan import Section
from nlibias.data.stress import CWB_PHRASES, PHRASES


class Cues(Section):
    words: tuple[str, ...] = tuple(CWB_PHRASES)  # that suggest a contradiction
    phrases: dict[str, tuple[str, ...]] = PHRASES  # that change no label, for `cwb` and `wob`


PAPERS = Cues()
