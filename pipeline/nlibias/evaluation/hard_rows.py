"""Acc_hr: accuracy on the rows where the shortcut gives the wrong label."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.common.text.labels import CONTRADICTION, ENTAILMENT

# For each set: a label, and whether the hard rows are those with it or those without.
HARD_ROWS = {
    "cwb_bal": (CONTRADICTION, False),
    "cwb_stress": (CONTRADICTION, False),
    "wob_bal": (ENTAILMENT, False),
    "wob_stress": (ENTAILMENT, True),
}


def hard_rows(kind: str, pairs: pd.DataFrame) -> NDArray[np.bool_]:
    label, wanted = HARD_ROWS[kind]
    return (pairs["label"] == label).to_numpy(dtype=bool) == wanted
