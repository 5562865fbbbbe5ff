"""The conclusions of Zhou and Bansal 2020. docs/claims.md explains each rule."""

import math

from nlibias.core.labels import THREE_WAY
from nlibias.core.plan import BASELINE
from nlibias.reporting.contrasts import (
    A_BIAS,
    POSITIVE,
    BackboneScores,
    Stated,
    Sum,
    gain,
    mean,
    of,
)
from nlibias.reporting.study import HEX_WEIGHT
from nlibias.reporting.study_tables import HARD
from nlibias.reporting.verdicts import Part
from nlibias.rows._added import Added
from nlibias.scoring.slices import HARD_ROWS
from nlibias.study.score_names import of_label

BIASES = ("cwb", "wob")
LITTLE_GAIN = (-math.inf, 0.05)  # half of the 9.7 points that HEX gains in the paper
LITTLE_LOSS = (-0.03, math.inf)  # HEX loses 1.4 in the paper
FEW_ROWS = 500  # added, which the paper finds too few to move Bal


def _shortcut(scores: BackboneScores, test_set: str) -> Sum:
    """The hard rows' fall from MNLI matched to this set, minus the other rows' fall.

    MNLI's labels are weighted as they are in these rows, or a constant answer would fall too.
    """
    marked, is_hard = HARD_ROWS[test_set]

    def fall(hard: bool) -> Sum:
        labels = [label for label in THREE_WAY if ((label == marked) == is_hard) == hard]
        counts = {label: scores.rows(of_label(test_set, label)) for label in labels}
        total = sum(counts.values())
        before = Sum(
            tuple((of_label(scores.study.main, x), n / total) for x, n in counts.items() if n)
        )
        return before - mean(f"{test_set}_{'hr' if hard else 'easy'}")

    return fall(True) - fall(False)


def _baseline_biases(scores: BackboneScores) -> list[Part]:
    return [
        scores.part(
            f"{bias.upper()}: the hard rows' fall from MNLI, minus the others'; mean of Bal "
            "and Stress",
            of(
                [BASELINE],
                mean(*(_shortcut(scores, f"{bias}_{kind}") for kind in ("bal", "stress"))),
            ),
            A_BIAS,
            needs_skill=False,
        )
        for bias in BIASES
    ]


def _added(scores: BackboneScores) -> dict[str, Added]:
    kinds = scores.study.settings.row_kinds
    methods = scores.methods(*(f"added_{bias}" for bias in BIASES))
    return {name: rows for name in methods if isinstance(rows := kinds[name], Added)}


def _by_bias(added: dict[str, Added], kind: str, more_than: int = 0) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for method, rows in added.items():
        if rows.kind == kind and rows.count > more_than:
            found.setdefault(rows.bias, []).append(method)
    return found


def _synthetic_claims(scores: BackboneScores) -> Stated:
    raised, limited = [], []
    for bias, methods in _by_bias(_added(scores), "synthetic").items():
        stress, bal = f"{bias}_stress_hr", f"{bias}_bal_hr"
        what = f"Mean gain in {HARD[stress]} over the sizes"
        raised.append(scores.part(what, gain(methods, mean(stress))))
        rest = gain(methods, mean(stress) * 0.5 - mean(bal))
        limited += [
            scores.part(what, gain(methods, mean(stress)), is_premise=True),
            scores.part(f"Half of that, minus the gain in {HARD[bal]}", rest, POSITIVE),
        ]
    yield "Synthetic data raises Acc_hr on its Stress set", raised
    yield "Most of that gain does not carry over to Bal", limited


def _repeats(scores: BackboneScores) -> list[Part]:
    if not (repeated := _by_bias(_added(scores), "origin", FEW_ROWS)):
        return []
    contrast = [
        (weight / len(repeated), method, measure)
        for bias, methods in repeated.items()
        for weight, method, measure in gain(methods, mean(f"{bias}_bal_hr"))
    ]
    what = f"Mean gain in Acc_hr on each one's Bal set, with more than {FEW_ROWS} rows added"
    return [scores.part(what, contrast)]


def _remaining(scores: BackboneScores) -> list[Part]:
    if not (added := _added(scores)):
        return []
    largest = max(rows.count for rows in added.values())
    shortcuts = {
        method: _shortcut(scores, f"{rows.bias}_bal")
        for method, rows in added.items()
        if rows.count == largest
    }
    what = "the hard rows' fall from MNLI to Bal, minus the others'"
    before = of([BASELINE], mean(*shortcuts.values()))
    return [scores.part(f"Baseline: {what}", before, A_BIAS, True, needs_skill=False)] + [
        # With no weight, the baseline only lends its seeds' variance.
        scores.part(f"{method}: {what}", of([method], left) + of([BASELINE], left, 0))
        for method, left in shortcuts.items()
    ]


def _hex_claims(scores: BackboneScores, method: str) -> Stated:
    is_plain = method == "hex" and scores.study.bow_weight(method) in (None, HEX_WEIGHT)
    suffix = "" if is_plain else f": {scores.study.label(method)}"
    measures = {HARD[name]: mean(name) for name in HARD if "_bal" in name}
    measures["Acc_hr, mean of the Stress sets"] = mean(*(s for s in HARD if "_stress" in s))
    gains = [scores.part(f"Gain in {name}", gain([method], m)) for name, m in measures.items()]
    yield f"HEX raises Acc_hr{suffix}", gains
    cost = scores.part(
        f"Change on {scores.study.main_name}", gain([method], mean(scores.study.main)), LITTLE_LOSS
    )
    yield f"HEX costs little accuracy{suffix}", [cost]


def _model_claims(scores: BackboneScores) -> Stated:
    def little(method: str, over: str) -> Part:
        what = f"{method}: mean gain in the four Acc_hr over {over}"
        return scores.part(what, gain([method], mean(*HARD), over), LITTLE_GAIN)

    adversaries = scores.methods("adversary")
    yield "Embedding debiasing helps little", [little(method, BASELINE) for method in adversaries]
    kinds = scores.study.settings.row_kinds
    combined = [method for method in scores.methods("hex") if isinstance(kinds[method], Added)]
    for method in [m for m in scores.methods("hex") if m not in combined] or ["hex"]:
        yield from _hex_claims(scores, method)
    yield "Added data adds little to HEX", [little(method, "hex") for method in combined]


def stated(scores: BackboneScores) -> Stated:
    is_encoder = scores.backbone in scores.study.settings.encoders
    yield "The baseline has both lexical biases", _baseline_biases(scores)
    yield from _synthetic_claims(scores)
    if is_encoder:  # the paper finds no such gain for BERT
        yield "Repeated original rows raise Acc_hr on Bal", _repeats(scores)
    yield "Added data does not remove the bias", _remaining(scores)
    if is_encoder:
        yield from _model_claims(scores)
