"""What a system is."""

from collections.abc import Callable

import pandas as pd

# From a table with `premise` and `hypothesis` to answers, in the same order.
System = Callable[[pd.DataFrame], pd.DataFrame]
Keep = Callable[[pd.DataFrame], None]


class Respondent:
    """A system in two steps, so that its outputs can be kept before a threshold is applied."""

    def ask(self, pairs: pd.DataFrame, keep: Keep | None = None, kept: int = 0) -> pd.DataFrame:
        """Its outputs, with the index of `pairs`. `keep` gets those that hold an answer as they
        come. `kept` counts the further pairs that were answered before."""
        raise NotImplementedError

    def read(self, outputs: pd.DataFrame) -> pd.DataFrame:
        raise NotImplementedError

    def __call__(self, pairs: pd.DataFrame) -> pd.DataFrame:
        return self.read(self.ask(pairs).reset_index(drop=True))
