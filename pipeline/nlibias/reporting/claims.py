"""The papers' claims, each stated as differences between this run's scores."""

import math
from collections.abc import Iterator

import numpy as np

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT
from nlibias.reporting.score_tables import HARD, with_interval
from nlibias.reporting.study import Study
from nlibias.reporting.table import ReportTable, Row
from nlibias.reporting.verdicts import RULE, Claim, Part, Replicates
from nlibias.rows._added import Added
from nlibias.rows.shots import Shots
from nlibias.scoring.formulas import MIN_ROWS
from nlibias.study.results import Arm
from nlibias.study.settings import BASELINE

RAJAEE, ZHOU_BANSAL = "Rajaee et al.", "Zhou and Bansal"
SMALL = 0.03  # "changes little": R's ablations move HANS by up to 2.1 points
EVEN = 0.10  # "unbiased": R's zero-shot HANS+ and HANS− are 4.4 points apart


class Resampled:
    """One backbone's replicates. What is missing is NaN, and stays so through any arithmetic."""

    def __init__(self, study: Study, backbone: str) -> None:
        self.study, self.backbone = study, backbone
        self.missing = np.full(study.settings.evaluation.resamples + 1, np.nan)

    def __call__(self, method: str, score: str) -> Replicates:
        estimate = self.study.results.get(Arm(self.backbone, method), score)
        return estimate.replicates if estimate and estimate.n >= MIN_ROWS else self.missing

    def gain(self, method: str, score: str, over: str = BASELINE) -> Replicates:
        return self(method, score) - self(over, score)

    def lean(self, method: str, scores: str) -> Replicates:
        """Accuracy on entailments minus accuracy on non-entailments."""
        return self(method, f"{scores}_pos") - self(method, f"{scores}_neg")

    def mean(self, values: list[Replicates]) -> Replicates:
        return np.mean(values, axis=0) if values else self.missing

    def methods(self, group: str) -> list[str]:
        return [s.method for s in self.study.arms(group) if s.backbone == self.backbone]


def _minorities(study: Study) -> Claim:
    rng, resamples = np.random.default_rng(0), study.settings.evaluation.resamples

    def share(rows: str, label: str, bins: tuple[str, ...]) -> Replicates:
        counts = {name: cells[label] for name, cells in study.statistics[rows].items()}
        total = sum(counts.values())
        if total < MIN_ROWS:
            return np.full(resamples + 1, np.nan)
        value = sum(counts[name] for name in bins) / total
        return np.append(value, rng.binomial(total, value, resamples) / total)

    parts = [
        Part(
            f"Share of {label}s {where}: forgettables minus training set",
            share("forgettables", label, bins) - share("training", label, bins),
        )
        for label, where, bins in (
            (NON_ENTAILMENT, "at 80% overlap or more", ("80-100", "full")),
            (ENTAILMENT, "under 20% overlap", ("none", "0-20")),
        )
    ]
    backbone = study.settings.forgettables.backbone
    return Claim(RAJAEE, "Forgettables over-represent the minorities", backbone, parts)


def _prompt_claims(scores: Resampled) -> Iterator[tuple[str, list[Part]]]:
    shots = {}
    for name in scores.methods("prompt"):
        rows = scores.study.settings.row_kinds[name]
        if isinstance(rows, Shots) and rows.per_label:
            shots[rows.per_label, rows.balanced] = scores.lean(name, "hans")
    zero = scores.lean("zero_shot", "hans")
    yield (
        "The pretrained model is unbiased",
        [Part("Zero-shot HANS+ minus HANS−", zero, (-EVEN, EVEN))],
    )
    few = scores.mean([lean for (_, balanced), lean in shots.items() if not balanced])
    yield (
        "A few shots bias it",
        [Part("HANS+ minus HANS−, mean over K, beyond the zero-shot gap", few - abs(zero))],
    )
    sizes = [size for size, balanced in shots if balanced and (size, False) in shots]
    narrowing = scores.mean([abs(shots[size, False]) - abs(shots[size, True]) for size in sizes])
    yield (
        "Balancing the shots helps",
        [Part("Gap between HANS+ and HANS−, mean over K: plain minus balanced", narrowing)],
    )


def _rajaee_claims(scores: Resampled) -> Iterator[tuple[str, list[Part]]]:
    overlap = scores.study.overlap_scores

    def reverse(method: str, name: str) -> Replicates:
        return -scores.lean(method, f"{overlap}_{name}")

    yield (
        "The overlap bias exists",
        [Part("Bin full: entailment minus non-entailment", -reverse(BASELINE, "full"))],
    )
    yield (
        "The reverse bias exists",
        [
            Part(f"Bin {name}: non-entailment minus entailment", reverse(BASELINE, name))
            for name in ("none", "0-20")
        ],
    )
    half = reverse(BASELINE, "0-20") / 2
    tried = [m for m in ("long_tuning", "forgettables", "poe") if m in scores.methods("method")]
    left = [
        Part(f"{m}: that gap minus half the baseline's", reverse(m, "0-20") - half) for m in tried
    ]
    gap = Part("The baseline's gap in bin 0-20", 2 * half, is_premise=True)
    yield "Debiasing leaves the reverse bias", [gap, *left] if left else []
    removals = [
        Part(
            f"{m}: HANS minus forgettables'",
            scores.gain(m, "hans", "forgettables"),
            (-SMALL, SMALL),
        )
        for m in scores.methods("ablation")
        if getattr(scores.study.settings.row_kinds[m], "without", None)
    ]
    gain = Part("forgettables: gain on HANS", scores.gain("forgettables", "hans"), is_premise=True)
    yield "Removing the minorities changes little", [gain, *removals] if removals else []
    yield from _prompt_claims(scores)


def _added_data_claims(scores: Resampled) -> Iterator[tuple[str, list[Part]]]:
    added = {}
    for name in scores.methods("added_cwb") + scores.methods("added_wob"):
        rows = scores.study.settings.row_kinds[name]
        if isinstance(rows, Added):
            added[name] = rows

    def gains(kind: str, bounds: tuple[float, float] | None) -> list[Part]:
        targets = {m: f"{r.bias}_{kind}_hr" for m, r in added.items() if r.kind == "synthetic"}
        return [
            Part(f"{m}: gain in {HARD[s]}", scores.gain(m, s), bounds) for m, s in targets.items()
        ]

    yield "Synthetic data raises Acc_hr on its Stress set", gains("stress", None)
    yield "That gain does not carry over to Bal", gains("bal", (-math.inf, SMALL))
    largest = max((rows.count for rows in added.values()), default=0)
    bal = {name: f"{rows.bias}_bal" for name, rows in added.items() if rows.count == largest}
    yield (
        "Added data does not remove the bias",
        [
            Part(f"{m}: Bal accuracy minus Acc_hr", scores(m, s) - scores(m, f"{s}_hr"))
            for m, s in bal.items()
        ],
    )


def _model_claims(scores: Resampled) -> Iterator[tuple[str, list[Part]]]:
    def little_gain(method: str, over: str) -> Part:
        gain = scores.mean([scores.gain(method, score, over) for score in HARD])
        return Part(f"{method}: mean gain in Acc_hr over {over}", gain, (-math.inf, SMALL))

    yield (
        "Embedding debiasing helps little",
        [little_gain(method, BASELINE) for method in scores.methods("adversary")],
    )
    yield (
        "HEX raises Acc_hr",
        [Part(f"Gain in {name}", scores.gain("hex", score)) for score, name in HARD.items()],
    )
    yield (
        "HEX costs little accuracy",
        [Part("Change on MNLI", scores.gain("hex", "mnli"), (-SMALL, math.inf))],
    )
    kinds = scores.study.settings.row_kinds
    combined = [m for m in scores.methods("hex") if isinstance(kinds[m], Added)]
    yield "Added data adds little to HEX", [little_gain(m, "hex") for m in combined]


def claims(study: Study) -> list[Claim]:
    """Every claim, for each backbone that it is about. One without its runs has no parts."""
    backbones = [Resampled(study, b) for b in dict.fromkeys(s.backbone for s in study.results.arms)]
    first, second = [_minorities(study)], []
    for scores in backbones:
        gaps = [
            Part(
                f"{name}, below accuracy",
                scores(BASELINE, s.removesuffix("_hr")) - scores(BASELINE, s),
            )
            for s, name in HARD.items()
        ]
        stated = [("The baseline has both lexical biases", gaps), *_added_data_claims(scores)]
        if scores.backbone in study.settings.transformers:
            first += [Claim(RAJAEE, t, scores.backbone, p) for t, p in _rajaee_claims(scores)]
        else:
            stated += _model_claims(scores)
        second += [Claim(ZHOU_BANSAL, text, scores.backbone, parts) for text, parts in stated]
    return first + second


def claims_table(found: list[Claim]) -> ReportTable:
    heads = ["Paper", "Backbone", "Claim", "Verdict", "Measured", "Points", "Needs"]
    table = ReportTable("claims", "The papers' claims", RULE, heads, labels=4, prose=(2, 4))
    for claim in found:
        about = {"paper": claim.paper, "backbone": claim.backbone, "claim": claim.text}
        about["verdict"] = claim.verdict
        lead = list(about.values())
        if not claim.parts:
            table.rows.append(Row([*lead, "Its methods are not in this run", "", ""]))
            table.for_csv.append(about)
        for part in claim.parts:
            needs = part.needs + (", to judge the rest" if part.is_premise else "")
            table.rows.append(Row([*lead, part.what, with_interval(part.interval), needs]))
            numbers = part.interval._asdict() if part.interval else {}
            table.for_csv.append(about | {"measured": part.what, "needs": needs} | numbers)
            lead = [""] * len(lead)
    return table
