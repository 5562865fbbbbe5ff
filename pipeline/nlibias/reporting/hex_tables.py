"""The tables that tell HEX's projection apart from its way of scoring."""

import operator
from collections.abc import Iterator, Sequence
from functools import reduce

from nlibias.reporting.score_tables import score_table
from nlibias.reporting.score_text import ABOUT_MARKS, about_covers, direction, with_interval
from nlibias.reporting.study import Study
from nlibias.reporting.study_tables import HARD, headings, with_main
from nlibias.reporting.table import ReportTable, Row
from nlibias.scoring.seeds import Measured, Seeded, combine
from nlibias.study.results import Arm

_AREAS = {name.replace("_hr", "_auc"): text.replace("Acc_hr", "AUC") for name, text in HARD.items()}


def _comparisons(study: Study) -> Iterator[tuple[str, Arm, Arm]]:
    """Yield what is changed, and the arms with and without that change."""
    settings, arms = study.settings, study.finished(study.lineup.tables["hex_effects"])
    for arm in arms:
        if arm.method in settings.in_batches:
            yield "test-batch statistics", arm, arm._replace(method=settings.trained_as(arm.method))

    def apart_from_projection(arm: Arm) -> tuple[object, ...]:
        method = settings.method(arm.method)
        batches = settings.in_batches.get(arm.method, (None, None))[1]
        return arm.backbone, method.objective, method.rows, batches

    controls = [a for a in arms if settings.method(a.method).options.get("projection") is False]
    for control in controls:
        for arm in arms:
            if arm not in controls and apart_from_projection(arm) == apart_from_projection(control):
                yield "the projection", arm, control


def _mean(study: Study, arm: Arm, scores: Sequence[str]) -> Seeded | None:
    found = [estimate.seeded for score in scores if (estimate := study.results.get(arm, score))]
    return reduce(operator.add, found) * (1 / len(found)) if len(found) == len(scores) else None


def _effect(study: Study, arm: Arm, other: Arm, scores: Sequence[str]) -> Measured | None:
    first, second = _mean(study, arm, scores), _mean(study, other, scores)
    if first is None or second is None:
        return None
    same_weights = study.settings.trained_as(arm.method) == other.method and not study.gaps
    return combine([(1, first + second * -1)] if same_weights else [(1, first), (-1, second)])


def _effects_table(study: Study) -> ReportTable:
    columns = {text: [score] for score, text in with_main(study, HARD).items()}
    columns |= {"Mean Acc_hr": list(HARD), "Mean AUC": list(_AREAS)}
    heads = ["Backbone", "Effect of", "Comparison", *columns]
    title, sources = "The effects of HEX's scoring and of its projection", [study.main, *HARD]
    table = ReportTable("hex_effects", title, "", heads, study.behind(sources), 3, prose=(2,))
    covered = set()
    for change, arm, other in _comparisons(study):
        effects = {text: _effect(study, arm, other, scores) for text, scores in columns.items()}
        entries = [with_interval(each) + direction(each) for each in effects.values()]
        table.rows.append(Row([arm.backbone, change, f"{arm.method} − {other.method}", *entries]))
        about = {**arm._asdict(), "minus": other.method, "effect_of": change}
        table.for_csv += [
            about | {"measured": text} | each._asdict() for text, each in effects.items() if each
        ]
        covered |= {each.covers for each in effects.values() if each}
    table.note = (
        f"Differences in points. {study.about_batches} Two ways of scoring the same weights are "
        f"compared seed by seed. {ABOUT_MARKS} {about_covers(covered)}"
    )
    return table


def hex_tables(study: Study) -> Iterator[ReportTable]:
    """They have no rows unless some model is scored with test batches."""
    yield _effects_table(study)
    title = "HEX with and without its projection, in each way of scoring"
    yield score_table(study, "hex_arms", title, with_main(study, HARD), note=study.about_batches)
    note = (
        "Each AUC ranks by the probability of the shortcut's label: contradiction for CWB, and "
        "entailment otherwise. A gain in Acc_hr with no gain in AUC is a moved threshold."
    )
    areas = headings(study, {f"{study.main}_auc": "{main} AUC"} | _AREAS)
    yield score_table(study, "hex_auc", "The AUCs of the same models", areas, note=note)
