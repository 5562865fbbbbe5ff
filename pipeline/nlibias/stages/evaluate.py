"""Score every model on every test set."""

from collections.abc import Iterator

import pandas as pd

from nlibias.runtime import paths
from nlibias.runtime.files import write_json, write_text
from nlibias.scoring.answers import is_collapsed, probabilities_of, support_of
from nlibias.study.params import load_settings
from nlibias.study.predictions import read_answers
from nlibias.study.results import tabulate
from nlibias.study.score_names import NamedScores, named_scores
from nlibias.study.settings import BASELINE, Settings
from nlibias.systems.provenance import provenance_of

_CONFIDENCE_ROWS = 10_000  # sampled for the figure of confidence


def _describe_firsts(settings: Settings) -> None:
    """What the report shows of each backbone's first baseline; failing that, its first model."""
    firsts: dict[str, paths.Run] = {}
    for run in sorted(settings.scored_runs(), key=lambda run: run.method != BASELINE):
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
    pd.concat(confidence).to_parquet(paths.CONFIDENCE, index=False)
    write_json(paths.BACKBONES, facts)


def main() -> None:
    settings = load_settings()
    runs = settings.scored_runs()
    collapsed: dict[str, list[str]] = {}

    def scores() -> Iterator[tuple[str, NamedScores]]:
        for name, path in settings.test_sets.items():
            answers = [read_answers(run, name) for run in runs]
            for run, own in zip(runs, answers, strict=True):
                if is_collapsed(own):
                    collapsed.setdefault(str(run), []).append(name)
            pairs = pd.read_parquet(path)
            yield name, named_scores(name, pairs, answers, settings.evaluation.resamples)

    table, replicates = tabulate(runs, scores())
    table.insert(0, "data", settings.data_kind)
    table["training_data"] = settings.kind_of(paths.TRAIN)
    table["test_data"] = table["test_set"].map({n: settings.kind_of(n) for n in settings.test_sets})
    write_text(paths.SCORES, table.to_csv(index=False, float_format="%.6f", lineterminator="\n"))
    write_json(paths.COLLAPSED, collapsed)
    replicates.to_parquet(paths.REPLICATES, index=False)
    _describe_firsts(settings)
    for run_name, names in collapsed.items():
        if paths.MATCHED in names:
            print(f"Warning: {run_name} gives one label to every row of {paths.MATCHED}.")
