"""Every model on the matched twins."""

from nlibias.reporting.contrasts import BackboneScores, mean, of
from nlibias.reporting.score_text import about_covers, mean_and_sd, means_from, with_interval
from nlibias.reporting.study import Study
from nlibias.reporting.table import ReportTable, Row
from nlibias.scoring.seeds import Measured
from nlibias.scoring.twins import BIASES

_SCORES = {"twins": "Accuracy", "twins_auc": "AUC"}


def twins_table(study: Study) -> ReportTable:
    """It has no rows if the run does not score the twins."""
    note = (
        "Under each bias are the points lost on the claims where that shortcut misleads, against "
        "their twins, with a 95% interval over facts."
    )
    heads = ["Backbone", "Method", *_SCORES.values(), *(bias.capitalize() for bias in BIASES)]
    title = "Biases on the matched twins"
    table = ReportTable("twins", title, note, heads, study.behind(_SCORES), labels=2)
    if "twins_overlap_control" not in study.results.test_sets:
        return table
    covered = set()
    for arm in study.lineup.all:
        scores = {name: study.results.get(arm, name) for name in _SCORES}
        entries = [arm.backbone, study.row_label(arm), *map(mean_and_sd, scores.values())]
        line = arm._asdict() | {name: found and found.mean for name, found in scores.items()}
        for bias in BIASES:
            lost = mean(f"twins_{bias}_control") - mean(f"twins_{bias}_misleading")
            gap = BackboneScores(study, arm.backbone).measure(of([arm.method], lost))
            entries.append(with_interval(gap if isinstance(gap, Measured) else None))
            if isinstance(gap, Measured):
                covered.add(gap.covers)
                table.for_csv.append(line | {"bias": bias} | gap._asdict())
        table.rows.append(Row(entries, values=means_from(2, scores.values()), group=arm.backbone))
    table.note += f" {about_covers(covered)}"
    return table
