"""The conclusions of Zhou and Bansal 2020. docs/methods.md explains each rule."""

import math

from nlibias.core.labels import THREE_WAY
from nlibias.core.plan import BASELINE
from nlibias.rows._added import Added
from nlibias.scoring.slices import HARD_ROWS
from nlibias.study.report.contents import HEX_WEIGHT
from nlibias.study.report.contrasts import (
    A_BIAS,
    POSITIVE,
    BackboneScores,
    Stated,
    Sum,
    gain,
    mean,
    of,
)
from nlibias.study.report.tables import HARD
from nlibias.study.report.verdicts import MOOT, Part, Statement, Unmeasured
from nlibias.study.scores.score_names import of_label

BIASES = ("cwb", "wob")
LITTLE_GAIN = (-math.inf, 0.05)  # half of the 9.7 points that HEX gains in the paper
LITTLE_LOSS = (-0.03, math.inf)  # HEX loses 1.4 in the paper
FEW_ROWS = 500  # added, which the paper finds too few to move Bal
LARGE_SHARE = 0.05  # of the training set, as the paper's 20,000 added rows are of MNLI


def _shortcut(scores: BackboneScores, test_set: str) -> Sum:
    """Return the hard rows' fall from MNLI matched to this set, minus the other rows' fall.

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


def _shown_gap(scores: BackboneScores, method: str, test_set: str) -> Part:
    """Return the paper's own measure of a bias."""
    what = f"{method}: Acc_hr minus Acc on {{{test_set}}}"
    return scores.shown(what, of([method], mean(f"{test_set}_hr") - mean(test_set)))


def _baseline_biases(scores: BackboneScores) -> Statement:
    parts = [
        scores.part(
            f"{bias.upper()}: the accuracy lost against {{main}} where the shortcut is wrong, "
            "minus that lost on the other rows; mean of "
            f"{{{bias}_bal}} and {{{bias}_stress}}",
            of(
                [BASELINE],
                mean(*(_shortcut(scores, f"{bias}_{kind}") for kind in ("bal", "stress"))),
            ),
            A_BIAS,
        )
        for bias in BIASES
    ]
    shown = [_shown_gap(scores, BASELINE, f"{bias}_bal") for bias in BIASES]
    return Statement("The baseline has both lexical biases", parts, shown)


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
    raised, limited, on_stress, on_bal = [], [], [], []
    for bias, methods in _by_bias(_added(scores), "synthetic").items():
        stress, bal = f"{bias}_stress_hr", f"{bias}_bal_hr"
        what, gained = f"Mean gain in {HARD[stress]} over the sizes", gain(methods, mean(stress))
        raised.append(scores.part(what, gained))
        rest = gain(methods, mean(stress) * 0.5 - mean(bal))
        limited += [
            scores.part(what, gained, is_premise=True),
            scores.part(
                f"Half the gain in {HARD[stress]}, minus that in {HARD[bal]}", rest, POSITIVE
            ),
        ]
        on_stress.append(scores.shown(what, gained))
        what = f"Mean gain in {HARD[bal]} over the sizes"
        on_bal.append(scores.shown(what, gain(methods, mean(bal))))
    yield Statement("Synthetic data raises Acc_hr on its Stress set", raised, on_stress)
    yield Statement("Most of that gain does not carry over to Bal", limited, on_bal)


def _repeats(scores: BackboneScores) -> Statement:
    text = "Repeated original rows raise Acc_hr on Bal"
    if not (repeated := _by_bias(_added(scores), "origin", FEW_ROWS)):
        return Statement(text, [], [])
    contrast = [
        summand._replace(weight=summand.weight / len(repeated))
        for bias, methods in repeated.items()
        for summand in gain(methods, mean(f"{bias}_bal_hr"))
    ]
    sets = " and ".join(f"{{{bias}_bal}}" for bias in repeated)
    what = f"Mean gain in Acc_hr on {sets}, with more than {FEW_ROWS} rows added"
    return Statement(text, [scores.part(what, contrast)], [scores.shown(what, contrast)])


def _remaining(scores: BackboneScores) -> Statement:
    text = "Added data does not remove the bias"
    if not (added := _added(scores)):
        return Statement(text, [], [])
    largest = max(rows.count for rows in added.values())
    sets = {method: f"{rows.bias}_bal" for method, rows in added.items() if rows.count == largest}
    shortcuts = {method: _shortcut(scores, name) for method, name in sets.items()}
    # That a few rows leave the bias says nothing about whether many would remove it.
    enough = max(
        FEW_ROWS + 1, round(LARGE_SHARE * scores.study.statistics["training_rows"]["used"])
    )
    too_few = Unmeasured(MOOT, f"at most {largest:,} rows were added", f"{enough:,} or more")
    what = "the accuracy lost from {main} to Bal where the shortcut is wrong, minus that elsewhere"
    before = of([BASELINE], mean(*shortcuts.values()))
    parts = [scores.part(f"Baseline: {what}", before, A_BIAS, is_premise=True)] + [
        scores.part(
            f"{method}: {what}",
            of([method], left) + of([BASELINE], left, 0),  # which lends its variance over seeds
            obstacle=too_few if largest < enough else None,
        )
        for method, left in shortcuts.items()
    ]
    return Statement(text, parts, [_shown_gap(scores, *item) for item in sets.items()])


def _hex_claims(scores: BackboneScores, method: str, suffix: str) -> Stated:
    measures = {HARD[name]: mean(name) for name in HARD if "_bal" in name}
    measures["Acc_hr, mean of {cwb_stress} and {wob_stress}"] = mean(
        *(name for name in HARD if "_stress" in name)
    )
    gains = [scores.part(f"Gain in {name}", gain([method], m)) for name, m in measures.items()]
    shown = [scores.shown(f"Gain in {HARD[name]}", gain([method], mean(name))) for name in HARD]
    yield Statement(f"HEX raises Acc_hr{suffix}", gains, shown)
    what, change = "Change on {main}", gain([method], mean(scores.study.main))
    parts, shown = [scores.part(what, change, LITTLE_LOSS)], [scores.shown(what, change)]
    yield Statement(f"HEX costs little accuracy{suffix}", parts, shown)


def _helps_little(scores: BackboneScores, text: str, references: dict[str, str]) -> Statement:
    """State that each method gains little over its reference."""
    contrasts = {
        f"{method}: mean gain in the four Acc_hr over {over}": gain([method], mean(*HARD), over)
        for method, over in references.items()
    }
    parts = [scores.part(what, contrast, LITTLE_GAIN) for what, contrast in contrasts.items()]
    return Statement(text, parts, [scores.shown(*item) for item in contrasts.items()])


def _all_hex_claims(scores: BackboneScores) -> Stated:
    """The claims go by HEX as its authors ran it. Each other form has verdicts that name it."""
    study, settings = scores.study, scores.study.settings

    def form(method: str) -> tuple[str, object]:
        return settings.method(method).objective, settings.in_batches.get(method, (None, None))[1]

    methods = scores.methods("hex")
    combined = [method for method in methods if isinstance(settings.row_kinds[method], Added)]
    plain = [method for method in methods if method not in combined]
    papers = [method for method in plain if study.bow_weight(method) == HEX_WEIGHT]
    as_released = [m for m in papers if m in settings.in_batches and form(m)[0] == "hex_released"]
    main = next(iter(as_released + papers), None) if plain else "hex"
    for method in sorted(plain, key=lambda method: method != main) or ["hex"]:
        alone = ", each row alone" if as_released and method not in settings.in_batches else ""
        suffix = f": {study.label(method)}{alone}" if method != main else ""
        yield from _hex_claims(scores, method, suffix)

    in_batches = [method for method in combined if method in settings.in_batches]
    references = {
        method: next((other for other in plain if form(other) == form(method)), "hex")
        for method in in_batches or combined
    }
    yield _helps_little(scores, "Added data adds little to HEX", references)


def stated(scores: BackboneScores) -> Stated:
    is_encoder = scores.backbone in scores.study.settings.encoders
    yield _baseline_biases(scores)
    yield from _synthetic_claims(scores)
    if is_encoder:  # the paper finds no such gain for BERT
        yield _repeats(scores)
    yield _remaining(scores)
    if is_encoder:
        adversaries = dict.fromkeys(scores.methods("adversary"), BASELINE)
        yield _helps_little(scores, "Embedding debiasing helps little", adversaries)
        yield from _all_hex_claims(scores)
