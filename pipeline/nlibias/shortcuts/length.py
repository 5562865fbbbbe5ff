"""A long hypothesis seems to be neutral, since a writer makes one by adding details."""

import pandas as pd

from nlibias.core.labels import NEUTRAL
from nlibias.core.words import words
from nlibias.scoring.shortcut import Shortcut


class Length(Shortcut):
    suggests = NEUTRAL

    def feature(self, pairs: pd.DataFrame) -> list[int]:
        return [len(words(text)) for text in pairs["hypothesis"]]
