"""From the stored answers of some runs to their scores, and what the report shows beside them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from nlibias.core.plan import BASELINE
from nlibias.runtime import paths
from nlibias.scoring.answers import is_collapsed, probabilities_of, support_of
from nlibias.study.predictions import read_answers
from nlibias.study.results import tabulate
from nlibias.study.score_names import NamedScores, named_scores
from nlibias.study.settings import Settings
from nlibias.study.test_sets import filled
from nlibias.systems.provenance import provenance_of

_CONFIDENCE_ROWS = 10_000  # sampled for the figure of confidence


class Evaluated(NamedTuple):
    scores: pd.DataFrame
    replicates: pd.DataFrame
    collapsed: dict[str, list[str]]  # for each run, the test sets on which it gave one label
    confidence: pd.DataFrame
    backbones: dict[str, dict[str, Any]]

    def scores_csv(self) -> str:
        return self.scores.to_csv(index=False, float_format="%.6f", lineterminator="\n")


def _firsts(settings: Settings, runs: Sequence[paths.Run]) -> tuple[pd.DataFrame, dict]:
    """What the report shows of each backbone's first baseline; failing that, its first model."""
    firsts: dict[str, paths.Run] = {}
    for run in sorted(runs, key=lambda run: run.method != BASELINE):
        firsts.setdefault(run.backbone, run)
    name = settings.overlap_set
    pairs = pd.read_parquet(paths.pairs(name), columns=["label", "overlap", "bin"])
    sample = pairs.sample(min(len(pairs), _CONFIDENCE_ROWS), random_state=0)
    confidence, facts = [], {}
    for backbone, run in firsts.items():
        answers = read_answers(run, name)
        support = support_of(answers.iloc[sample.index])
        confidence.append(sample.assign(backbone=backbone, entailment=support))
        origin = provenance_of(run.predictions(name)).get("origin")
        facts[backbone] = {"labels": len(probabilities_of(answers)[1]), "origin": origin}
    return pd.concat(confidence), facts


def evaluate(settings: Settings, runs: Sequence[paths.Run]) -> Evaluated:
    collapsed: dict[str, list[str]] = {}

    def scores() -> Iterator[tuple[str, NamedScores]]:
        for name, path in filled(settings.test_sets).items():
            answers = [read_answers(run, name) for run in runs]
            for run, own in zip(runs, answers, strict=True):
                if is_collapsed(own):
                    collapsed.setdefault(str(run), []).append(name)
            pairs, resamples = pd.read_parquet(path), settings.evaluation.resamples
            columns = settings.datasets[name].slices if name in settings.datasets else ()
            yield name, named_scores(name, pairs, answers, resamples, columns)

    table, replicates = tabulate(runs, scores())
    table.insert(0, "data", settings.data_kind)
    table["training_data"] = settings.kind_of(settings.splits.train)
    table["test_data"] = table["test_set"].map({n: settings.kind_of(n) for n in settings.test_sets})
    return Evaluated(table, replicates, collapsed, *_firsts(settings, runs))
