"""The tables that params.yaml names, with its methods, scores and display names."""

from collections.abc import Iterator

from nlibias.core.plan import BASELINE
from nlibias.reporting.score_text import (
    ABOUT_MARKS,
    ABOUT_SCORES,
    about_covers,
    difference_columns,
    direction,
    marked,
    means_from,
)
from nlibias.reporting.study import Study
from nlibias.reporting.table import ReportTable, Row
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, suggest
from nlibias.study.settings import OwnTable


def _table(study: Study, name: str, own: OwnTable) -> ReportTable:
    results, arms = study.results, study.lineup.tables[name]
    names, scores = study.stand_ins, {}
    for given, heading in own.scores.items():
        if (score := names.internal(given)) not in results.test_sets:
            raise InputError(
                f"{paths.PARAMS}: tables.{name}.scores: there is no score {given!r}. "
                f"{suggest(names.shown(given), map(names.shown, results.test_sets))}"
            )
        # A heading of the user's may name the real set, so a generated set has none.
        scores[score] = heading if names.shown(score) == given else names.shown(score)
    labels = 1 + (len({arm.backbone for arm in arms}) > 1)
    heads = [*["Backbone", "Method"][-labels:], *scores.values()]
    table = ReportTable(name, own.title or name, "", heads, study.behind(scores), labels)
    covered = set()
    for arm in arms:
        ours = [results.get(arm, score) for score in scores]
        shown = [
            own.backbones.get(arm.backbone, arm.backbone),
            own.methods[arm.method] + study.gap(arm),
        ]
        entries = shown[-labels:]
        for score, found in zip(scores, ours, strict=True):
            gap = results.gap(arm, BASELINE, score)
            entries.append(marked(found) + direction(gap))
            line = {**arm._asdict(), "seeds": results.seeds.get(arm, 0)}
            line["score"] = names.shown(score)
            line |= {key: getattr(found, key, None) for key in ("n", "mean", "sd")}
            table.for_csv.append(line | difference_columns(BASELINE, gap))
            covered |= {gap.covers} if gap else set()
        table.rows.append(Row(entries, values=means_from(labels, ours), group=arm.backbone))
    for method in [each for each in own.methods if each not in {arm.method for arm in arms}]:
        entries = ["", f"{own.methods[method]} (not in runs)"][-labels:]
        table.rows.append(Row(entries + [marked(None)] * len(scores)))
    table.note = ABOUT_SCORES
    if covered:
        table.note += f" Against the baseline, {ABOUT_MARKS} {about_covers(covered)}"
    return table


def own_tables(study: Study) -> Iterator[ReportTable]:
    for name, own in study.settings.tables.items():
        yield _table(study, name, own)
