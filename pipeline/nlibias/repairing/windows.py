"""Training rows whose premise is too long for the model."""

import numpy as np
import pandas as pd

from nlibias.models.base import PairModel
from nlibias.models.encoded import windows
from nlibias.scoring.answers import support_of
from nlibias.systems.network import NetworkSystem

_MARGIN = 0.9  # words differ in their number of tokens


def best_windows(model: PairModel, rows: pd.DataFrame) -> pd.DataFrame:
    """Cut each long premise to the part in which the model finds most support.

    That part decides the answer when the model is used. Keeping the start instead would teach it
    to accept claims whose evidence it has not read.
    """
    rows = rows.reset_index(drop=True)
    counts = np.array(model.encode_windows(list(rows["premise"]), list(rows["hypothesis"])).counts)
    if (counts == 1).all():
        return rows

    def parts(premise: str, count: int) -> list[str]:
        found = premise.split()
        size = max(1, int(_MARGIN * len(found) / (1 + 0.75 * (count - 1))))
        return [" ".join(part) for part in windows(found, size)]

    long = rows[counts > 1]
    long = long.assign(premise=list(map(parts, long["premise"], counts[counts > 1])))
    long = long[["premise", "hypothesis"]].explode("premise")
    answers = NetworkSystem(model, in_windows=False)(long, "Finding the evidence in long premises")
    best = long.assign(support=support_of(answers)).sort_values("support", kind="stable")
    rows.update(best["premise"].groupby(level=0).last())
    return rows
