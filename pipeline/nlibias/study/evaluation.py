"""From the stored answers of some runs to their scores, and what the report shows beside them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nlibias.core.answers import is_collapsed, probabilities_of, provenance_of, support_of
from nlibias.core.plan import BASELINE
from nlibias.runtime import paths
from nlibias.runtime.files import sha256
from nlibias.study.results import renamed, tabulate
from nlibias.study.score_names import NamedScores, named_scores
from nlibias.study.settings import Settings
from nlibias.study.shortcuts import on_test_set
from nlibias.study.stage_files import filled, read_answers, splits_have_three_labels
from nlibias.study.stand_ins import StandIns

_CONFIDENCE_ROWS = 10_000  # sampled for the figure of confidence


class Evaluated(NamedTuple):
    scores: pd.DataFrame
    replicates: pd.DataFrame
    collapsed: dict[str, list[str]]  # for each run, the test sets on which it gave one label
    confidence: pd.DataFrame
    backbones: dict[str, dict[str, Any]]

    def scores_csv(self, names: StandIns) -> str:
        table = renamed(self.scores, names.shown_set, names.shown)
        return table.to_csv(index=False, float_format="%.6f", lineterminator="\n")


def _answered(run: paths.Run, test_set: str) -> pd.DataFrame:
    """Return a run's answers, without the rows that `evaluation.samples` left out."""
    return read_answers(run, test_set).dropna(subset="prediction")


def _firsts(settings: Settings, runs: Sequence[paths.Run]) -> tuple[pd.DataFrame, dict]:
    """Return what the report shows of each backbone's first baseline; failing that, its first
    model.
    """
    firsts: dict[str, paths.Run] = {}
    for run in sorted(runs, key=lambda run: run.method != BASELINE):
        firsts.setdefault(run.backbone, run)
    name = settings.overlap_set
    pairs = pd.read_parquet(paths.pairs(name), columns=["label", "overlap", "bin"])
    confidence, facts = [], {}
    for backbone, run in firsts.items():
        answers = _answered(run, name)
        sample = answers.sample(min(len(answers), _CONFIDENCE_ROWS), random_state=0)
        rows = pairs.iloc[sample.index]
        confidence.append(rows.assign(backbone=backbone, entailment=support_of(sample)))
        origin = provenance_of(run.predictions(name)).get("origin")
        facts[backbone] = {"labels": len(probabilities_of(answers)[1]), "origin": origin}
    return pd.concat(confidence), facts


def evaluate(settings: Settings, runs: Sequence[paths.Run]) -> Evaluated:
    collapsed: dict[str, list[str]] = {}

    def scores() -> Iterator[tuple[str, list[paths.Run], NamedScores]]:
        for name, path in filled(settings.test_sets).items():
            pairs, resamples = pd.read_parquet(path), settings.evaluation.resamples
            columns = settings.datasets[name].slices if name in settings.datasets else ()
            by_sample = defaultdict(list)
            for run in runs:
                by_sample[settings.sample_size(run.backbone, name)].append(run)
            by_sample.pop(0, None)
            for members in by_sample.values():
                answers = [_answered(run, name) for run in members]
                for run, own in zip(members, answers, strict=True):
                    if is_collapsed(own):
                        collapsed.setdefault(str(run), []).append(name)
                sample = pairs.iloc[answers[0].index].reset_index(drop=True)
                answers = [own.reset_index(drop=True) for own in answers]
                binned = on_test_set(settings, name, sample)
                yield name, members, named_scores(name, sample, answers, resamples, columns, binned)

    table, replicates = tabulate(scores())
    order: dict[tuple, int] = {run: place for place, run in enumerate(runs)}
    places = [order[run] for run in zip(*(table[key] for key in paths.Run._fields), strict=True)]
    scores_in_turn = pd.factorize(table["score"])[0]
    table = table.iloc[np.lexsort((places, scores_in_turn))].reset_index(drop=True)
    table.insert(0, "data", settings.data_kind)
    table["training_data"] = settings.kind_of(settings.splits.train)
    table["test_data"] = table["test_set"].map({n: settings.kind_of(n) for n in settings.test_sets})
    return Evaluated(table, replicates, collapsed, *_firsts(settings, runs))


def explained(settings: Settings) -> dict[str, tuple[paths.Run, paths.Run]]:
    """Return the two models that LIME explains on each test set: a baseline, and the first with
    HEX.
    """
    with_hex = [run for family, run in settings.families() if family == "hex"]
    return {
        name: (run._replace(method=BASELINE), run)
        for run in with_hex[:1]
        for name in ("cwb_bal", "cwb_stress")
        if name in filled(settings.built_test_sets)
        and splits_have_three_labels()
        and settings.sample_size(run.backbone, name) != 0
    }


def explained_hashes(settings: Settings) -> dict[str, list[str]]:
    """Return the hashes of those models' predictions, which change with the models and
    the pairs.
    """
    found = explained(settings).items()
    return {name: [sha256(run.predictions(name)) for run in runs] for name, runs in found}


def histories(settings: Settings) -> pd.DataFrame:
    """Return the lines of every run's history.csv that have a loss."""
    files = {str(run): run.under(paths.RECORDS) / paths.HISTORY for _, run in settings.families()}
    found = [pd.read_csv(path).assign(run=name) for name, path in files.items() if path.exists()]
    lines = pd.concat(found) if found else pd.DataFrame()
    return lines.reindex(columns=["run", "step", "loss", "dev_accuracy"]).dropna()
