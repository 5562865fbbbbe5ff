"""How accurate is a system, and is something plainly wrong with it?

It may give one answer to nearly everything, or have its labels in another order.
"""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd

from nlibias.auditing.check import Case, Check
from nlibias.auditing.checks.lengths import advice_for
from nlibias.auditing.checks.operating_point import FALSE_CLAIMS, TRUE_CLAIMS, has_both_labels
from nlibias.auditing.record import DatasetScores, Finding
from nlibias.auditing.wording import NEARLY_ALL, result, rows_text, share_text, warning
from nlibias.core.answers import from_labels, has_three_labels, is_entailed, is_three_way, mark
from nlibias.core.labels import BINARY, THREE_WAY
from nlibias.data.sampling import at_most
from nlibias.render.style import percent
from nlibias.runtime.records import Record
from nlibias.scoring.cells import pooled
from nlibias.scoring.estimates import MIN_ROWS
from nlibias.scoring.statistics import Interval, sign_test

_ORDER_LEVEL = 0.001
_ORDER_GAIN = 0.1  # on each gold label that the new order touches
_ORDER_ROWS = 20_000  # ample


class LabelOrder(Record):
    """An order of the system's labels that fits the gold labels far better than its own."""

    renamed: dict[str, str]
    outputs: list[str]  # what to give --model-labels, if the system has numbered outputs
    accuracy: float


class Overall(Record):
    label_order: LabelOrder | None = None


class AccuracyCheck(Check[Overall]):
    record, position = Overall, 20

    def applies(self, case: Case) -> bool:
        return case.is_graded

    def measure(self, case: Case) -> Overall:
        return Overall(label_order=_better_order(*case.distinct))

    def findings(self, found: Overall, case: Case) -> Iterator[Finding]:
        if case.test_set.template:  # a zero-shot classifier is judged by which class wins
            return
        scores = case.scores
        yield from _one_sided(case, "It")
        if not scores.collapsed and scores.rows >= MIN_ROWS and _is_below_chance(scores):
            yield warning("It does worse than guessing. Check the order of the labels.")
        if order := found.label_order:
            remedy = {"model_labels": ",".join(order.outputs)} if order.outputs else {}
            yield warning(_order_text(order), remedy=remedy)
        yield result(_accuracy_text(scores), headline=not has_both_labels(case.pairs))

    def findings_on_rival(self, found: Overall, case: Case) -> Iterator[Finding]:
        if case.test_set.template:
            return
        name = case.system.name
        yield from _one_sided(case, name)
        if found.label_order:
            yield warning(f"{name}: {_order_text(found.label_order)}")


def _interval(scores: DatasetScores, name: str) -> Interval | None:
    value = scores.accuracy if name == "accuracy" else scores.balanced_accuracy
    low, high = scores.intervals[name].low, scores.intervals[name].high
    return None if value is None or low is None or high is None else Interval(value, low, high)


def _accuracy_text(scores: DatasetScores) -> str:
    accuracy, balanced = _interval(scores, "accuracy"), _interval(scores, "balanced_accuracy")
    assert accuracy
    labels = "three" if scores.three_way else "two"
    text = f"Accuracy is {share_text(accuracy, 1)} on {rows_text(scores)}, {labels} labels."
    if balanced:
        text += f" Balanced accuracy on two labels is {share_text(balanced, 1)}."
    return text


def _is_below_chance(scores: DatasetScores) -> bool:
    accuracy, balanced = _interval(scores, "accuracy"), _interval(scores, "balanced_accuracy")
    if accuracy is None or balanced is None:
        return False
    return balanced.high < 0.5 or (bool(scores.three_way) and accuracy.high < 1 / 3)


def _one_sided(case: Case, name: str) -> Iterator[Finding]:
    """Warn of a system that gives one answer to true and false claims alike."""
    true, false = (pooled(case.scores.overlap, label) for label in BINARY)
    for failed, other, rejects in ((true, false, True), (false, true, False)):
        if failed.counted < MIN_ROWS or failed.wrong.value < NEARLY_ALL:
            continue
        if other.accuracy is not None and other.accuracy < NEARLY_ALL:
            continue  # its labels may be the wrong way round, which another warning says
        verb, kind = ("rejects", "true") if rejects else ("accepts", "false")
        rate = percent(failed.wrong.value, 0)
        text = f"{name} {verb} nearly everything, even {rate}% of the {failed.n:,} {kind} claims."
        rows = "" if case.position else TRUE_CLAIMS if rejects else FALSE_CLAIMS
        yield warning(text + advice_for(case, rejects=rejects), rows=rows)
    if case.scores.collapsed:
        yield warning(f"{name} gives the same label to every pair.")


def _better_order(pairs: pd.DataFrame, answers: pd.DataFrame) -> LabelOrder | None:
    """Try each order. No gold label may lose by it, so a one-sided system has no better one."""
    pairs = at_most(pairs[["label"]], _ORDER_ROWS, seed=0)
    answers = answers.loc[pairs.index]
    names = THREE_WAY if has_three_labels(answers) else BINARY
    given = answers["prediction"].astype(object)
    gold = pairs["label"].to_numpy() if is_three_way(pairs, answers) else is_entailed(pairs)
    before, best = mark(pairs, answers).correct.astype(int), None
    for order in permutations(names):
        renamed = {old: new for old, new in zip(names, order, strict=True) if old != new}
        after = mark(pairs, from_labels(given.replace(renamed).to_numpy())).correct
        gains = pd.Series(after - before).groupby(gold).mean()
        fits = (gains >= _ORDER_GAIN).sum() >= 2 and gains.min() >= 0
        if not fits or (best and after.mean() <= best.accuracy):
            continue
        if sign_test(after - before, np.arange(len(after))) <= _ORDER_LEVEL:
            outputs = [renamed.get(name, name) for name in answers.attrs.get("labels", ())]
            best = LabelOrder(renamed=renamed, outputs=outputs, accuracy=float(after.mean()))
    return best


def _order_text(order: LabelOrder) -> str:
    changes = " and ".join(f"its {old} as {new}" for old, new in order.renamed.items())
    remedy = "Check the order of its labels"
    if order.outputs:
        remedy = f"The order that fits is --model-labels {','.join(order.outputs)}"
    return (
        f"The labels seem to be in another order: reading {changes} gives an accuracy of "
        f"{percent(order.accuracy)}%. {remedy}. If it is the gold labels that are misnamed, "
        "use --label-names."
    )
