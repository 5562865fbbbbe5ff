"""The conclusions of Rajaee et al. 2022. docs/methods.md explains each rule."""

import math

import numpy as np

from nlibias.core.labels import BINARY, ENTAILMENT, NON_ENTAILMENT
from nlibias.core.plan import BASELINE
from nlibias.rows.forgettables import Forgettables
from nlibias.rows.shots import Shots
from nlibias.scoring.estimates import MIN_ROWS
from nlibias.scoring.seeds import Measured, Seeded, combine
from nlibias.study.report.contents import Study
from nlibias.study.report.contrasts import (
    A_BIAS,
    LEAST_SKILL,
    POSITIVE,
    BackboneScores,
    Stated,
    Sum,
    gain,
    mean,
    of,
)
from nlibias.study.report.verdicts import MOOT, UNDECIDED, Part, Statement, Unmeasured
from nlibias.study.scores.score_names import SIDES

LOW, MIDDLE, HIGH, FULL = ("none", "0-20"), ("40-60", "60-80"), ("80-100",), ("full",)
_WHERE = {LOW: "under 20% overlap", HIGH: "80 to 99% overlap", FULL: "full overlap"}
POS, NEG = SIDES
EVEN = 0.10  # "unbiased": the paper's zero-shot HANS+ and HANS− are 4.4 points apart


def minorities(study: Study) -> Statement:
    text = "Forgettables over-represent the minorities"
    if "forgettables" not in study.statistics:
        return Statement(text, [], [])
    rng, resamples = np.random.default_rng(0), study.settings.evaluation.resamples
    # A row that is not forgettable was answered rightly in the last epoch. So for a model that
    # ignores its input, the labels' shares of such rows add up to 1 at most.
    has_collapsed = sum(study.statistics["learned"].values()) < 1 + LEAST_SKILL

    def excess(label: str, bins: tuple[str, ...]) -> Measured | Unmeasured:
        if has_collapsed:
            reason = f"{study.settings.forgettables.backbone} is at or near chance"
            return Unmeasured(MOOT, reason, "a model that learns the training rows")
        terms = []
        for weight, rows in ((1.0, "forgettables"), (-1.0, "training")):
            counts = {name: cells[label] for name, cells in study.statistics[rows].items()}
            if (total := sum(counts.values())) < MIN_ROWS:
                return Unmeasured(UNDECIDED, f"{rows}: {total} rows", f"{MIN_ROWS} or more")
            share = sum(counts[name] for name in bins) / total
            drawn = np.append(share, rng.binomial(total, share, resamples) / total)
            terms.append((weight, Seeded(total, drawn[:1], drawn[None], ("the bag of words",))))
        return combine(terms)

    parts = [
        Part(
            f"Share of {label}s {where}: forgettables minus training set",
            excess(label, bins),
            is_generated=not study.is_real(),
        )
        for label, where, bins in (
            (NON_ENTAILMENT, "at 80% overlap or more", HIGH + FULL),
            (ENTAILMENT, "under 20% overlap", LOW),
        )
    ]
    return Statement(text, parts, parts)


def _cells(scores: BackboneScores, side: str, bins: tuple[str, ...]) -> Sum:
    return mean(*(f"{scores.study.overlap_scores}_{name}_{side}" for name in bins))


def _accuracy_drop(scores: BackboneScores, side: str, bins: tuple[str, ...]) -> Sum:
    """Return how far one label's accuracy in these bins is below that in the middle ones."""
    return _cells(scores, side, MIDDLE) - _cells(scores, side, bins)


def _shown_fall(scores: BackboneScores, method: str, side: str, bins: tuple[str, ...]) -> Part:
    label, where = BINARY[SIDES.index(side)], _WHERE[bins]
    what = f"{method}: change in accuracy on {label}s, from 40 to 80% to {where}"
    return scores.shown(what, of([method], _accuracy_drop(scores, side, bins), -1))


def _bias(scores: BackboneScores, side: str, is_premise: bool = False) -> list[Part]:
    """Return the two parts of a bias: one label's accuracy falls at one end, and by more than the
    other label's does, so that the rows are not just hard.
    """
    bins = LOW if side == POS else FULL
    drop, other = (
        _accuracy_drop(scores, label, bins) for label in (side, NEG if side == POS else POS)
    )
    what = f"Baseline's loss of accuracy on {BINARY[SIDES.index(side)]}s"
    what += f", from 40 to 80% overlap to {_WHERE[bins]}"
    return [
        scores.part(text, of([BASELINE], measure), A_BIAS, is_premise)
        for text, measure in ((what, drop), (f"{what}, minus the other label's", drop - other))
    ]


def _bias_claims(scores: BackboneScores) -> Stated:
    at_full, below_full, at_low = (
        _shown_fall(scores, BASELINE, *cell) for cell in ((NEG, FULL), (NEG, HIGH), (POS, LOW))
    )
    yield Statement("The overlap bias exists", _bias(scores, NEG), [at_full])
    narrow = _accuracy_drop(scores, NEG, FULL) * 0.25 - _accuracy_drop(scores, NEG, HIGH)
    what = "A quarter of the accuracy lost at full overlap, minus that lost in bin 80-100"
    parts = [*_bias(scores, NEG, True), scores.part(what, of([BASELINE], narrow), POSITIVE)]
    yield Statement("The overlap bias appears only at full overlap", parts, [below_full])
    yield Statement("The reverse bias exists", _bias(scores, POS), [at_low])


def _debiasing_claims(scores: BackboneScores) -> Stated:
    tried = [m for m in ("long_tuning", "forgettables", "poe") if m in scores.methods("method")]
    # The paper's own table has no gain from long-tuning for RoBERTa, and none clear for BERT.
    helpful = [method for method in tried if method != "long_tuning"]
    # A model that gives all of HANS one label is at the end of the scale, whatever it has learned.
    blind = scores.at_chance(helpful, "hans")
    sets = {"hans_neg": "{hans}−", "wanli": "{wanli}"} if helpful else {}
    gains = [
        scores.part(
            f"{' and '.join(helpful)}: mean gain on {name}",
            gain(helpful, mean(score)),
            obstacle=blind if score == "hans_neg" else None,
        )
        for score, name in sets.items()
    ]
    shown = [
        scores.shown(f"{method}: gain on {name}", gain([method], mean(score)))
        for method in helpful
        for score, name in sets.items()
    ]
    yield Statement("Debiasing raises HANS− and WANLI", gains, shown)
    fall = _accuracy_drop(scores, POS, LOW)
    left = [
        scores.part(
            f"{method}: the accuracy that it loses at low overlap, minus half the baseline's loss",
            gain([method], fall, share=0.5),
            POSITIVE,
        )
        for method in tried
    ]
    parts = [*_bias(scores, POS, True), *left] if left else []
    shown = [_shown_fall(scores, method, POS, LOW) for method in tried]
    yield Statement("Debiasing leaves the reverse bias", parts, shown)
    yield _removals(scores)


def _removals(scores: BackboneScores) -> Statement:
    text, by_label = "Removing the minorities changes little", dict[str, list[str]]()
    for method in scores.methods("ablation"):
        rows = scores.study.settings.row_kinds[method]
        if isinstance(rows, Forgettables) and rows.without:
            by_label.setdefault(rows.without.label, []).append(method)
    if not by_label:
        return Statement(text, [], [])
    hans, whole = mean("hans"), ["forgettables"]
    blind, what = scores.at_chance(whole, "hans"), "forgettables: gain on {hans}"
    parts = [scores.part(f"{what}−", gain(whole, mean("hans_neg")), None, True, blind)]
    shown = [scores.shown(what, gain(whole, hans))]
    margin = shown[0].found.value / 2 if isinstance(shown[0].found, Measured) else 0.0
    if margin <= 0:
        parts.append(scores.part(what, gain(whole, hans), is_premise=True))
    for label, methods in by_label.items():
        lost = gain(methods, hans, "forgettables")
        what = f"{' and '.join(methods)}: {{hans}} minus forgettables', against half its gain"
        parts.append(scores.part(what, lost, (-max(margin, 0), math.inf)))
        shown.append(scores.shown(f"Change on {{hans}} without the minority {label}s", lost))
    return Statement(text, parts, shown)


def _prompt_claims(scores: BackboneScores) -> Stated:
    # HANS is at full overlap. A liking for one label shows in the middle bins too, and cancels.
    gap, plainly = mean("hans_pos") - mean("hans_neg"), "{hans}+ minus {hans}−"
    lean = gap - (_cells(scores, POS, MIDDLE) - _cells(scores, NEG, MIDDLE))
    named = f"{plainly}, beyond the labels' gap at 40 to 80% overlap"
    shots = {}
    for method in scores.methods("prompt"):
        if isinstance(rows := scores.study.settings.row_kinds[method], Shots):
            shots[rows.per_label, rows.balanced] = method
    zero = shots.get((0, False), "zero_shot")
    even = scores.part(f"Zero-shot: {named}", of([zero], lean), (-EVEN, EVEN))
    shown = [scores.shown(f"Zero-shot: {plainly}", of([zero], gap))]
    yield Statement("The pretrained model is unbiased", [even], shown)

    def biased(methods: list[str], is_premise: bool = False) -> Part:
        what = f"Few-shot, mean over K: {named}"
        return scores.part(what, of(methods, lean), A_BIAS, is_premise)

    parts, shown = [], []
    if few := [method for (size, balanced), method in shots.items() if size and not balanced]:
        more = scores.part(f"Few-shot minus zero-shot: {named}", gain(few, lean, zero), A_BIAS)
        parts = [biased(few), more]
        shown = [scores.shown(f"Few-shot, mean over K: {plainly}", of(few, gap))]
    yield Statement("A few shots bias it", parts, shown)

    parts, shown = [], []
    if sizes := [size for size, even in shots if size and even and (size, False) in shots]:
        plain, level = ([shots[size, balanced] for size in sizes] for balanced in (False, True))
        less = scores.part(f"Plain minus balanced: {named}", of(plain, lean) + of(level, lean, -1))
        parts = [biased(plain, True), less]
        what = f"Balanced minus plain, mean over K: {plainly}"
        shown = [scores.shown(what, of(level, gap) + of(plain, gap, -1))]
    yield Statement("Balancing the shots helps", parts, shown)


def stated(scores: BackboneScores) -> Stated:
    yield from _bias_claims(scores)
    yield from _debiasing_claims(scores)
    yield from _prompt_claims(scores)
