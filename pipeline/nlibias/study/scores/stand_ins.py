"""The names under which generated sets and their scores are shown.

A generated corpus takes the place of MNLI, SNLI, HANS and WANLI in params.yaml, and the code knows
each set by that name. But no score on generated pairs is shown under the name of a real set.
"""

from collections.abc import Mapping

from nlibias.runtime import paths
from nlibias.study.params.data_kinds import REAL
from nlibias.study.params.settings import Settings
from nlibias.study.scores.score_names import prefix

_STAND_INS = {
    paths.TRAIN: "toy_train",
    paths.MATCHED: "toy_test",
    paths.MISMATCHED: "toy_dev",
    "snli": "toy_overlap",
    "hans": "toy_copies",
    "wanli": "toy_transfer",
    "cwb_bal": "toy_cwb_bal",
    "wob_bal": "toy_wob_bal",
    "cwb_stress": "toy_cwb_stress",
    "wob_stress": "toy_wob_stress",
    "cwb_stress_mismatched": "toy_cwb_stress_dev",
    "wob_stress_mismatched": "toy_wob_stress_dev",
}


def _renamed(score: str, prefixes: Mapping[str, str]) -> str:
    """Replace the longest of the prefixes that the score's name begins with."""
    matching = (prefix for prefix in prefixes if f"{score}_".startswith(f"{prefix}_"))
    old = max(matching, key=len, default="")
    return prefixes.get(old, "") + score.removeprefix(old)


class StandIns:
    def __init__(self, settings: Settings) -> None:
        present = {*settings.used_datasets, *settings.test_sets}
        # Each set that is not real, with the name that it is shown under.
        self.sets = {
            name: stand_in
            for name, stand_in in _STAND_INS.items()
            if (settings.kind_of(name) if name in present else settings.data_kind) != REAL
        }
        self._shown = {prefix(n): self.sets.get(n, prefix(n)) for n in (*_STAND_INS, *present)}
        self._internal = {shown: name for name, shown in self._shown.items()}

    def shown_set(self, name: str) -> str:
        return self.sets.get(name, name)

    def shown(self, score: str) -> str:
        """Return a score's name for the outputs: `hans_neg` may become `toy_copies_neg`."""
        return _renamed(score, self._shown)

    def internal(self, score: str) -> str:
        """Return the name that the code uses, given either of the two."""
        return _renamed(score, self._internal)

    def internal_set(self, name: str) -> str:
        return next((internal for internal, shown in self.sets.items() if shown == name), name)
