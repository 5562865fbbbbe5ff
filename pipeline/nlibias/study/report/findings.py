"""What the report says in sentences: its findings, gaps and warnings."""

from collections.abc import Iterator, Sequence

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT
from nlibias.data.matching import seen_warnings
from nlibias.render.style import percent
from nlibias.runtime.paths import Run
from nlibias.scoring.estimates import MIN_ROWS
from nlibias.scoring.shortcut import BAL_HARD, OTHERS
from nlibias.study.report.contents import Study
from nlibias.study.report.figures import overlap_of
from nlibias.study.report.score_text import with_interval
from nlibias.study.report.threshold import threshold_findings
from nlibias.study.scores.results import Arm

_NAMED_RUNS = 8  # more are counted by backbone


def findings(study: Study) -> Iterator[str]:
    for arm in study.baselines():
        overall, cells = study.results.get(arm, study.main), overlap_of(study, arm)
        right = percent(overall.mean if overall else None)
        test_set = study.set_name(study.settings.splits.test)
        sentences = [f"The {arm} gets {right}% of {test_set} right."]
        covers = ", rows only" if study.results.seeds[arm] == 1 else ""
        for name, label, template in (
            ("full", NON_ENTAILMENT, "accepts {} of the {} at full overlap"),
            ("0-20", ENTAILMENT, "rejects {} of the {} in overlap bin 0-20"),
        ):
            if (cell := cells[name][label]).n >= MIN_ROWS:
                wrong, low, high = (percent(share, 0) for share in cell.wrong)
                mistake = template.format(f"{wrong}%", study.rows_labelled(label))
                sentences.append(
                    f"On {study.overlap_name} it {mistake} (interval {low} to {high}{covers})."
                )
        yield " ".join([*sentences, *_on_shortcuts(study, arm)])
    yield from threshold_findings(study)


def _on_shortcuts(study: Study, arm: Arm) -> Iterator[str]:
    """Say whether a model does worse where a shortcut misleads than on such pairs elsewhere."""
    for name in study.settings.shortcuts:
        start = f"{study.main}_{name}"
        hard, others = (study.results.get(arm, f"{start}_{end}") for end in (BAL_HARD, OTHERS))
        if not hard or not others or min(hard.n, others.n) < MIN_ROWS:
            yield f"The shortcut {name} could not be checked: its Bal set has too few rows."
            continue
        gap = hard.minus(others)
        verdict = "It goes by" if gap.high < 0 else "It is not shown to go by"
        yield (
            f"{verdict} the shortcut {name}: its Acc_hr is {with_interval(gap)} points from its "
            "accuracy on such pairs in the other bins."
        )


def _left_out(study: Study) -> Iterator[str]:
    binary = [getattr(study.settings.splits, part) for part in study.statistics.get("binary", ())]
    if binary:
        yield (
            f"{' and '.join(binary)} {'have' if binary[1:] else 'has'} two labels, so what needs "
            "three is left out: the explanations"
            + (", and the words that give a label away." if study.train in binary else ".")
        )
    if study.is_left_out("wob_bal"):
        yield "The Bal sets are left out, since bal.per_side is 0."
    elif "cwb_bal" in study.statistics.get("left_out", ()):
        yield "CWB Bal is left out, since too few test pairs have a cue word. See task.cue_words."
    if {"cwb_stress", "wob_stress"} & set(study.statistics.get("left_out", ())):
        yield "A Stress set is left out, since it has no phrase in this language. See task.phrases."


def listed_runs(runs: Sequence[Run]) -> str:
    """Name a few runs. Of many, give each backbone's number and seeds."""
    if len(runs) <= _NAMED_RUNS:
        return ", ".join(map(str, runs))
    parts = []
    for backbone in dict.fromkeys(run.backbone for run in runs):
        seeds = [run.seed for run in runs if run.backbone == backbone]
        distinct = ", ".join(map(str, sorted(set(seeds))))
        plural = "s" if len(set(seeds)) > 1 else ""
        parts.append(f"{len(seeds):,} of {backbone} (seed{plural} {distinct})")
    return "; ".join(parts)


def gaps(study: Study) -> Iterator[str]:
    for reason in dict.fromkeys(study.gaps.values()):
        runs = [run for run, gap in study.gaps.items() if gap == reason]
        yield f"{reason.capitalize()}: {listed_runs(runs)}."


def warnings(study: Study) -> Iterator[str]:
    splits = study.settings.splits
    yield from seen_warnings(study.statistics["seen"], (splits.test, splits.dev))
    yield from _left_out(study)
    yield from study.cautions
    for name, origin in study.origins.items():
        yield (
            f"{origin['model']}, the start of every {name} model, was trained by someone else. If "
            "on MNLI, it has seen the rows that CWB Bal borrows: read Acc_hr on the dev rows. If "
            "on SNLI, its training rows must stay out of that test set: see the table of data sets."
        )
    for name, facts in study.backbones.items():
        if facts["labels"] == 2:
            yield (
                f"{name} has two labels, so all its scores are binary, {study.main_name} and "
                "Acc_hr too."
            )
    for run, test_sets in study.collapsed.items():
        if splits.test in test_sets:
            name = study.set_name(splits.test)
            yield f"{run} gives one label to every row of {name}. Its scores mean nothing."
    on_hans = [run for run, test_sets in study.collapsed.items() if "hans" in test_sets]
    if on_hans:
        yield (
            f"These give one label to every row of {study.set_name('hans')}, as small models often "
            f"do, since all its rows have full overlap: {', '.join(on_hans)}."
        )
    worst = (
        study.results.get(arm, f"{study.overlap_scores}_worst_cell") for arm in study.results.arms
    )
    if few := [cell.n for cell in worst if cell and cell.n < MIN_ROWS]:
        yield (
            f"For {len(few)} of {len(study.results.arms)} methods the worst cell of "
            f"{study.overlap_name} has fewer than {MIN_ROWS} rows, down to {min(few)}. Tables give "
            "its n; metrics.json does not."
        )
    if 1 in study.results.seeds.values():
        assumed = (
            " One marked “seed variance assumed” takes that luck to be as large as that of the "
            "others in its comparison."
        )
        yield (
            "Some methods have one seed. An interval or verdict marked “rows only” covers the "
            "choice of test rows, but not the luck of training, which can be larger."
        ) + (assumed if max(study.results.seeds.values()) > 1 else "")
