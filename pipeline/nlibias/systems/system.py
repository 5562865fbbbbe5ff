"""What a system is."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

# From a table with `premise` and `hypothesis` to answers, in the same order.
System = Callable[[pd.DataFrame], pd.DataFrame]
Keep = Callable[[pd.DataFrame], None]


class Respondent:
    """A system in two steps, so that its outputs can be kept before a threshold is applied."""

    may_change = True  # unseen, as the model behind an endpoint's name can
    noise = 0.01  # by how much a number may differ when it is asked for again

    def ask(self, pairs: pd.DataFrame, keep: Keep | None = None, kept: int = 0) -> pd.DataFrame:
        """Its outputs, with the index of `pairs`. `keep` gets those that hold an answer as they
        come. `kept` counts the further pairs that were answered before."""
        raise NotImplementedError

    def read(self, outputs: pd.DataFrame) -> pd.DataFrame:
        raise NotImplementedError

    def is_answer(self, outputs: Mapping[str, Any]) -> bool:
        """Return whether one pair's outputs hold an answer, and nothing that must not be kept."""
        raise NotImplementedError

    def __call__(self, pairs: pd.DataFrame) -> pd.DataFrame:
        return self.read(self.ask(pairs).reset_index(drop=True))
