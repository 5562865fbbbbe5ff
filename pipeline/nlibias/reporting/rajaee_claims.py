"""The conclusions of Rajaee et al. 2022. docs/claims.md explains each rule."""

import math

import numpy as np

from nlibias.core.labels import BINARY, ENTAILMENT, NON_ENTAILMENT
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
from nlibias.reporting.study import Study
from nlibias.reporting.verdicts import UNDECIDED, Part, Unmeasured
from nlibias.rows.forgettables import Forgettables
from nlibias.rows.shots import Shots
from nlibias.scoring.formulas import MIN_ROWS
from nlibias.scoring.seeds import Measured, Seeded, combine
from nlibias.study.score_names import SIDES

LOW, MIDDLE, HIGH, FULL = ("none", "0-20"), ("40-60", "60-80"), ("80-100",), ("full",)
POS, NEG = SIDES
EVEN = 0.10  # "unbiased": the paper's zero-shot HANS+ and HANS− are 4.4 points apart


def minorities(study: Study) -> list[Part]:
    rng, resamples = np.random.default_rng(0), study.settings.evaluation.resamples

    def excess(label: str, bins: tuple[str, ...]) -> Measured | Unmeasured:
        terms = []
        for weight, rows in ((1.0, "forgettables"), (-1.0, "training")):
            counts = {name: cells[label] for name, cells in study.statistics[rows].items()}
            if (total := sum(counts.values())) < MIN_ROWS:
                return Unmeasured(UNDECIDED, f"{rows}: {total} rows")
            share = sum(counts[name] for name in bins) / total
            drawn = np.append(share, rng.binomial(total, share, resamples) / total)
            terms.append((weight, Seeded(total, drawn[:1], drawn)))
        return combine(terms)

    return [
        Part(f"Share of {label}s {where}: forgettables minus training set", excess(label, bins))
        for label, where, bins in (
            (NON_ENTAILMENT, "at 80% overlap or more", HIGH + FULL),
            (ENTAILMENT, "under 20% overlap", LOW),
        )
    ]


def _cells(scores: BackboneScores, side: str, bins: tuple[str, ...]) -> Sum:
    return mean(*(f"{scores.study.overlap_scores}_{name}_{side}" for name in bins))


def _fall(scores: BackboneScores, side: str, bins: tuple[str, ...]) -> Sum:
    """How far one label's accuracy in these bins is below that in the middle ones."""
    return _cells(scores, side, MIDDLE) - _cells(scores, side, bins)


def _bias(scores: BackboneScores, side: str, is_premise: bool = False) -> list[Part]:
    """One label's accuracy falls at one end, and by more than the other's: not just hard rows."""
    bins, where = (LOW, "under 20%") if side == POS else (FULL, "at full overlap")
    own, other = (_fall(scores, each, bins) for each in (side, NEG if side == POS else POS))
    label = BINARY[SIDES.index(side)]
    return [
        scores.part(what, of([BASELINE], measure), A_BIAS, is_premise, needs_skill=False)
        for what, measure in (
            (f"Baseline's fall on {label}s: accuracy at 40 to 80% minus that {where}", own),
            ("That fall minus the other label's", own - other),
        )
    ]


def _bias_claims(scores: BackboneScores) -> Stated:
    yield "The overlap bias exists", _bias(scores, NEG)
    narrow = _fall(scores, NEG, FULL) * 0.25 - _fall(scores, NEG, HIGH)
    what = "A quarter of the fall at full overlap, minus the fall in bin 80-100"
    only = scores.part(what, of([BASELINE], narrow), POSITIVE, needs_skill=False)
    yield "The overlap bias appears only at full overlap", [*_bias(scores, NEG, True), only]
    yield "The reverse bias exists", _bias(scores, POS)


def _debiasing_claims(scores: BackboneScores) -> Stated:
    tried = [m for m in ("long_tuning", "forgettables", "poe") if m in scores.methods("method")]
    # The paper's own table has no gain from long-tuning for RoBERTa, and none clear for BERT.
    helpful = [method for method in tried if method != "long_tuning"]
    gains = [
        scores.part(f"{' and '.join(helpful)}: mean gain on {name}", gain(helpful, mean(score)))
        for score, name in (("hans_neg", "HANS−"), ("wanli", "WANLI"))
        if helpful
    ]
    yield "Debiasing raises HANS− and WANLI", gains
    fall = _fall(scores, POS, LOW)
    left = [
        scores.part(
            f"{method}: its fall on entailments minus half the baseline's",
            of([method], fall) + of([BASELINE], fall, -0.5),
            POSITIVE,
        )
        for method in tried
    ]
    yield "Debiasing leaves the reverse bias", [*_bias(scores, POS, True), *left] if left else []
    yield "Removing the minorities changes little", _removals(scores)


def _removals(scores: BackboneScores) -> list[Part]:
    by_label: dict[str, list[str]] = {}
    for method in scores.methods("ablation"):
        rows = scores.study.settings.row_kinds[method]
        if isinstance(rows, Forgettables) and rows.without:
            by_label.setdefault(rows.without.label, []).append(method)
    if not by_label:
        return []
    hans, whole = mean("hans"), ["forgettables"]
    what = "forgettables: gain on HANS−"
    premises = [scores.part(what, gain(whole, mean("hans_neg")), is_premise=True)]
    gained = scores.measure(gain(whole, hans))
    margin = gained.value / 2 if isinstance(gained, Measured) else 0.0
    if margin <= 0:
        premises.append(scores.part("forgettables: gain on HANS", gain(whole, hans), None, True))
    return premises + [
        scores.part(
            f"{' and '.join(methods)}: HANS minus forgettables', against half its gain",
            gain(methods, hans, "forgettables"),
            (-max(margin, 0), math.inf),
        )
        for methods in by_label.values()
    ]


def _prompt_claims(scores: BackboneScores) -> Stated:
    # HANS is at full overlap. A liking for one label shows in the middle bins too, and cancels.
    usual = _cells(scores, POS, MIDDLE) - _cells(scores, NEG, MIDDLE)
    lean = mean("hans_pos") - mean("hans_neg") - usual
    named = "HANS+ minus HANS−, beyond the labels' gap at 40 to 80% overlap"
    shots = {}
    for method in scores.methods("prompt"):
        if isinstance(rows := scores.study.settings.row_kinds[method], Shots):
            shots[rows.per_label, rows.balanced] = method
    zero = shots.get((0, False), "zero_shot")
    even = scores.part(f"Zero-shot: {named}", of([zero], lean), (-EVEN, EVEN))
    yield "The pretrained model is unbiased", [even]

    def biased(methods: list[str], is_premise: bool = False) -> Part:
        what = f"Few-shot, mean over K: {named}"
        return scores.part(what, of(methods, lean), A_BIAS, is_premise, needs_skill=False)

    few = [method for (size, balanced), method in shots.items() if size and not balanced]
    what = "The same, minus zero-shot's"
    more = scores.part(what, gain(few, lean, zero), A_BIAS, needs_skill=False)
    yield "A few shots bias it", [biased(few), more] if few else []
    sizes = [size for size, balanced in shots if size and balanced and (size, False) in shots]
    plain, level = ([shots[size, balanced] for size in sizes] for balanced in (False, True))
    parts = []
    if sizes:
        less = of(plain, lean) + of(level, lean, -1)
        parts = [biased(plain, True), scores.part("The same, plain minus balanced", less)]
    yield "Balancing the shots helps", parts


def stated(scores: BackboneScores) -> Stated:
    yield from _bias_claims(scores)
    yield from _debiasing_claims(scores)
    yield from _prompt_claims(scores)
