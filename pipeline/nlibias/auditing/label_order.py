"""Whether a system's labels would fit the gold labels far better in another order."""

from collections.abc import Mapping
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from nlibias.core.labels import BINARY, THREE_WAY
from nlibias.data.sampling import at_most
from nlibias.reporting.style import percent
from nlibias.scoring.answers import from_labels, has_three_labels
from nlibias.scoring.marks import is_entailed, is_three_way, mark
from nlibias.scoring.sign_test import sign_test

_LEVEL = 0.001
_GAIN = 0.1  # on each gold label that the new order touches
_ROWS = 20_000  # ample


def better_order(frame: pd.DataFrame, answers: pd.DataFrame) -> dict[str, Any] | None:
    """None unless no gold label loses by it: a system that leans to one label has no such order."""
    frame = at_most(frame[["label"]], _ROWS, seed=0)
    answers = answers.loc[frame.index]
    names = THREE_WAY if has_three_labels(answers) else BINARY
    given = answers["prediction"].astype(object)
    gold = frame["label"].to_numpy() if is_three_way(frame, answers) else is_entailed(frame)
    before, best = mark(frame, answers).correct.astype(int), None
    for order in permutations(names):
        renamed = {old: new for old, new in zip(names, order, strict=True) if old != new}
        after = mark(frame, from_labels(given.replace(renamed).to_numpy())).correct
        gains = pd.Series(after - before).groupby(gold).mean()
        fits = (gains >= _GAIN).sum() >= 2 and gains.min() >= 0
        if not fits or (best and after.mean() <= best["accuracy"]):
            continue
        if sign_test(after - before, np.arange(len(after))) <= _LEVEL:
            outputs = [renamed.get(name, name) for name in answers.attrs.get("labels", ())]
            best = {"renamed": renamed, "outputs": outputs, "accuracy": float(after.mean())}
    return best


def order_warning(found: Mapping[str, Any]) -> str:
    changes = " and ".join(f"its {old} as {new}" for old, new in found["renamed"].items())
    remedy = "Check the order of its labels"
    if found["outputs"]:
        remedy = f"The order that fits is --model-labels {','.join(found['outputs'])}"
    return (
        f"The labels seem to be in another order: reading {changes} gives an accuracy of "
        f"{percent(found['accuracy'])}%. {remedy}. If it is the gold labels that are misnamed, "
        "use --label-names."
    )
