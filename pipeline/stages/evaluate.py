"""Step 7. Score every model on every test set (Rajaee et al. §2.3, Zhou and Bansal §5.2).

`evaluate` turns data/predictions into reports/scores.csv and reports/metrics.json, and keeps the
resamples behind their intervals in data/evaluation.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from nlibias.runtime import paths
from nlibias.runtime.files import sha256, write_json, write_text
from nlibias.study.data.stage_files import write_table
from nlibias.study.evaluation.evaluate import evaluate
from nlibias.study.evaluation.metrics import write_all_metrics
from nlibias.study.folder.publishing import FinishedRuns
from nlibias.study.models.explanations import explained_hashes
from nlibias.study.params.settings import load_settings
from nlibias.study.scores.stand_ins import StandIns


def main() -> None:
    settings = load_settings()
    finished = FinishedRuns(settings, settings.scored_runs(), with_facts=False)
    # The runs are scored as a study's folder keeps them, so publishing them changes no number.
    with TemporaryDirectory(prefix="nlibias-") as folder:
        study = finished.as_new_study(Path(folder))
        evaluated = evaluate(study)
    write_text(paths.SCORES, evaluated.scores_csv(StandIns(settings)))
    write_all_metrics(settings, evaluated.results(), evaluated.backbones, paths.METRICS)
    write_json(paths.LINEAGES, evaluated.lineages)
    write_json(paths.COLLAPSED, evaluated.collapsed)
    write_json(paths.BACKBONES, evaluated.backbones)
    write_json(paths.TEST_SET_HASHES, {name: sha256(p) for name, p in settings.test_sets.items()})
    write_json(paths.EXPLAINED, explained_hashes(settings))
    evaluated.replicates.to_parquet(paths.REPLICATES, index=False, compression="zstd")
    write_table(paths.CONFIDENCE, evaluated.confidence)
    write_table(paths.CURVES, evaluated.curves)
    write_table(paths.HISTORIES, evaluated.histories)
    for run, names in evaluated.collapsed.items():
        if settings.splits.test in names:
            print(f"Warning: {run} gives one label to every row of {settings.splits.test}.")
