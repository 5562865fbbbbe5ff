"""From the runs in a study's folder to their scores, and what the report shows beside them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nlibias.core.answers import is_collapsed, probabilities_of, support_of
from nlibias.core.plan import BASELINE
from nlibias.runtime.paths import Run
from nlibias.scoring.estimates import Estimate
from nlibias.study.folder.contents import StudyFolder
from nlibias.study.folder.test_sets import stored_shortcuts, stored_slices
from nlibias.study.scores.results import Lineages, Results, renamed, tabulate
from nlibias.study.scores.score_names import NamedScores, named_scores, prefix
from nlibias.study.scores.stand_ins import StandIns
from nlibias.study.scores.threshold_curve import (
    BY_THRESHOLD,
    Curve,
    curve_table,
    shifted_accuracies,
)

_CONFIDENCE_ROWS = 10_000  # sampled for the figure of confidence
_PLACES = 6  # of a score in scores.csv

# A test set, some runs that answer the same rows of it, and their scores.
ScoredRuns = tuple[str, list[Run], NamedScores]


class Evaluated(NamedTuple):
    scores: pd.DataFrame
    replicates: pd.DataFrame
    lineages: Lineages
    collapsed: dict[str, list[str]]  # for each run, the test sets on which it gave one label
    curves: pd.DataFrame  # of a moved threshold
    histories: pd.DataFrame
    confidence: pd.DataFrame
    backbones: dict[str, dict[str, Any]]

    def results(self) -> Results:
        return Results(self.scores, self.replicates, self.lineages)

    def scores_csv(self, names: StandIns) -> str:
        table = renamed(self.scores, names.shown_set, names.shown)
        return table.to_csv(index=False, float_format=f"%.{_PLACES}f", lineterminator="\n")


def _answered_rows(study: StudyFolder, name: str, answers: pd.DataFrame) -> pd.DataFrame:
    return study.test_sets[name].iloc[answers.index].reset_index(drop=True)


def _scores(study: StudyFolder, collapsed: dict[str, list[str]]) -> Iterator[ScoredRuns]:
    settings = study.settings
    for name in study.test_sets:
        by_rows = defaultdict(list)
        for run, stored in study.counted.items():
            if name in stored.record.test_sets:
                by_rows[stored.record.test_sets[name]].append(run)
        for runs in by_rows.values():
            answers = [study.counted[run].answers(name) for run in runs]
            for run, table in zip(runs, answers, strict=True):
                if is_collapsed(table):
                    collapsed.setdefault(str(run), []).append(name)
            rows = _answered_rows(study, name, answers[0])
            answers = [table.reset_index(drop=True) for table in answers]
            further = stored_slices(settings, name, rows), stored_shortcuts(rows)
            resamples = settings.evaluation.resamples
            yield name, runs, named_scores(name, rows, answers, resamples, *further)


def _threshold_curves(study: StudyFolder) -> dict[Run, Curve]:
    names, resamples = (study.settings.splits.test, "hans"), study.settings.evaluation.resamples
    curves = {}
    for run, stored in study.counted.items():
        if run.method == BASELINE and set(names) <= set(stored.record.test_sets):
            answers = {name: stored.answers(name) for name in names}
            curves[run] = Curve(
                *(
                    shifted_accuracies(_answered_rows(study, name, table), table, resamples)
                    for name, table in answers.items()
                )
            )
    return curves


def _by_threshold(
    study: StudyFolder, curves: dict[Run, Curve], scored: list[ScoredRuns]
) -> Iterator[ScoredRuns]:
    """Yield the score on HANS that a moved threshold gives at each run's accuracy.

    The curve is that of the run's parent. A run without one has the mean of its backbone's curves.
    """

    def estimates(name: str) -> dict[Run, Estimate]:
        by_run = (zip(runs, named[name], strict=True) for _, runs, named in scored if name in named)
        return {run: estimate for group in by_run for run, estimate in group}

    accuracies, lineages = estimates(prefix(study.settings.splits.test)), study.lineages
    for run, on_hans in estimates("hans").items():
        baselines = [baseline for baseline in curves if baseline.backbone == run.backbone]
        parents = [other for other in baselines if lineages[str(other)] == lineages[str(run)]]
        if baselines and (accuracy := accuracies[run].replicates) is not None:
            reached = np.mean([curves[base].hans_at(accuracy) for base in parents or baselines], 0)
            estimate = Estimate.resampled(on_hans.n, reached, on_hans.units)
            yield "hans", [run], {BY_THRESHOLD: [estimate]}


def _firsts(study: StudyFolder) -> tuple[pd.DataFrame, dict[str, dict[str, Any]]]:
    """Return what the report shows of each backbone's first baseline, or else its first model."""
    name, facts = study.settings.overlap_set, {}
    confidence = [pd.DataFrame(columns=["label", "overlap", "bin", "backbone", "entailment"])]
    for run in sorted(study.counted, key=lambda run: run.method != BASELINE):
        if run.backbone in facts:
            continue
        stored = study.counted[run]
        _, labels = probabilities_of(stored.answers(study.settings.splits.test))
        facts[run.backbone] = {"labels": len(labels), "origin": stored.record.origin}
        if name in stored.record.test_sets:
            answers = stored.answers(name)
            sample = answers.sample(min(len(answers), _CONFIDENCE_ROWS), random_state=0)
            rows = _answered_rows(study, name, sample)[["label", "overlap", "bin"]]
            confidence.append(rows.assign(backbone=run.backbone, entailment=support_of(sample)))
    return pd.concat(confidence[1:] or confidence), facts


def _histories(study: StudyFolder) -> pd.DataFrame:
    lines = [
        (str(record.run), *line)
        for record in study.records
        for line in zip(*record.history.values(), strict=True)
    ]
    return pd.DataFrame(lines, columns=["run", "step", "loss", "dev_accuracy"])


def evaluate(study: StudyFolder) -> Evaluated:
    settings, collapsed = study.settings, dict[str, list[str]]()
    scored, curves = list(_scores(study, collapsed)), _threshold_curves(study)
    table, replicates = tabulate([*scored, *_by_threshold(study, curves, scored)])
    order: dict[tuple, int] = {run: place for place, run in enumerate(study.counted)}
    places = [order[run] for run in zip(*(table[key] for key in Run._fields), strict=True)]
    scores_in_turn = pd.factorize(table["score"])[0]
    table = table.iloc[np.lexsort((places, scores_in_turn))].reset_index(drop=True).round(_PLACES)
    table.insert(0, "data", settings.data_kind)
    table["training_data"] = settings.kind_of(settings.splits.train)
    table["test_data"] = table["test_set"].map({n: settings.kind_of(n) for n in study.test_sets})
    points = curve_table([(run.backbone, curve) for run, curve in curves.items()])
    lineages, histories = study.lineages, _histories(study)
    return Evaluated(table, replicates, lineages, collapsed, points, histories, *_firsts(study))
