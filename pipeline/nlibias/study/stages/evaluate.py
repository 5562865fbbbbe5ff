"""Score every model on every test set."""

from nlibias.runtime import paths
from nlibias.runtime.files import sha256, write_json, write_text
from nlibias.study.evaluation import evaluate, explained_hashes, histories
from nlibias.study.metrics import write_all_metrics
from nlibias.study.results import Results
from nlibias.study.settings import load_settings
from nlibias.study.stand_ins import StandIns


def main() -> None:
    settings = load_settings()
    found = evaluate(settings, settings.scored_runs())
    write_text(paths.SCORES, found.scores_csv(StandIns(settings)))
    write_json(paths.COLLAPSED, found.collapsed)
    write_json(paths.BACKBONES, found.backbones)
    write_json(paths.TEST_SET_HASHES, {name: sha256(p) for name, p in settings.test_sets.items()})
    write_json(paths.EXPLAINED, explained_hashes(settings))
    found.replicates.to_parquet(paths.REPLICATES, index=False)
    results = Results.read(paths.SCORES, paths.REPLICATES, StandIns(settings))
    write_all_metrics(settings, results, found.backbones, paths.METRICS)
    found.confidence.to_parquet(paths.CONFIDENCE, index=False)
    histories(settings).to_parquet(paths.HISTORIES, index=False)
    for run, names in found.collapsed.items():
        if settings.splits.test in names:
            print(f"Warning: {run} gives one label to every row of {settings.splits.test}.")
